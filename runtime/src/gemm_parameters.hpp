#pragma once

#include <ptxgen/detail/gemm/reading.hpp>

#include "gemm_copies.hpp"

/// From a launch's checked operands to what its kernels take.
namespace ptxgen::detail {

/// All but the workspace's addresses.
[[nodiscard]] gemm_detail::Operands parameter_of(const GemmOperands& operands,
                                                 const OperandCopies& copies,
                                                 const GemmConfig& config,
                                                 const gemm_detail::GemmBlueprint& blueprint,
                                                 const gemm_detail::Reading& reading);

/// Fills in the fields for a reduction kernel, and returns its number of blocks.
std::int64_t plan_reduction(gemm_detail::Operands& parameter, const tile::HostPartition& partition,
                            const tile::ReductionNeeds& needs, int sm_count);

/// A kernel's tensor maps, in the order of its parameters. Those that it will not use are blank.
struct GemmMaps {
  GemmMaps(const Device& device, const GemmOperands& operands, const OperandCopies& copies,
           const gemm_detail::GemmBlueprint& blueprint, const gemm_detail::Reading& reading);

  static constexpr std::size_t kMost = 6;

  std::array<TensorMap, kMost> maps;
  std::size_t count = 0;
};

}  // namespace ptxgen::detail
