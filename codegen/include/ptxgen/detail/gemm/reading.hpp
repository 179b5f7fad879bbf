#pragma once

#include <ptxgen/detail/gemm/parameters.hpp>
#include <ptxgen/detail/gemm/work.hpp>

namespace ptxgen::gemm_detail {

/// Where and how far ahead a launch asks for its operands. None of this changes a result.
struct Reading {
  /// `l2_bytes` is 0 if it is not known.
  Reading(const GemmProblem& problem, const Tiling& tiling, const GemmConfig& config,
          const GemmBlueprint& blueprint, const tile::HostPartition& partition,
          std::size_t l2_bytes = 0);

  std::uint32_t early_steps = 0;
  /// These two have the kernel's A first, and then its B.
  std::array<OperandReads, 2> operands{};
  std::array<bool, 2> fetches_line_pairs{};
  bool moves_tiles = false;  ///< Those that overhang, inwards.
};

}  // namespace ptxgen::gemm_detail
