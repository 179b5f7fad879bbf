#pragma once

#include <ptxgen/detail/gemm/reading.hpp>
#include <ptxgen/detail/limits.hpp>

#include "gemm_copies.hpp"

/// From a launch's checked operands to what its kernels take.
namespace ptxgen::detail {

/// What follows from a launch's sizes alone. The problem must have output.
struct GemmDivision {
  GemmDivision(const GemmProblem& problem, const GemmConfig& config,
               const gemm_detail::GemmBlueprint& blueprint, const Limits& limits);

  gemm_detail::Tiling tiling;
  tile::WorkParameter work;
  tile::ReductionNeeds needs;
  gemm_detail::Reading reading;
  tile::Divisor<std::uint32_t> matrix_tiles;
  std::array<tile::Box, 2> boxes;  ///< Of the kernel's A and B.
};

/// All but the workspace's addresses.
[[nodiscard]] gemm_detail::Operands parameter_of(const GemmOperands& operands,
                                                 const OperandCopies& copies,
                                                 const gemm_detail::GemmBlueprint& blueprint,
                                                 const GemmDivision& division);

/// Fills in the fields for a reduction kernel, and returns its number of blocks.
std::int64_t plan_reduction(gemm_detail::Operands& parameter, const tile::HostPartition& partition,
                            const tile::ReductionNeeds& needs, int sm_count);

/// A kernel's tensor maps, in the order of its parameters. Those that it will not use are blank.
struct GemmMaps {
  GemmMaps(const Device& device, const GemmOperands& operands, const OperandCopies& copies,
           const gemm_detail::GemmBlueprint& blueprint, const GemmDivision& division);

  static constexpr std::size_t kMost = 6;

  std::array<TensorMap, kMost> maps;
  std::size_t count = 0;
};

}  // namespace ptxgen::detail
