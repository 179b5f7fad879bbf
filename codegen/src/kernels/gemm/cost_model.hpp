#pragma once

#include <ptxgen/detail/gemm/blueprint.hpp>

namespace ptxgen::gemm_detail {

/// The time of one launch in microseconds, with operands that are not yet in L2.
[[nodiscard]] double estimate_us(const GemmProblem& problem, const GemmConfig& config,
                                 const GemmBlueprint& blueprint,
                                 const tile::HostPartition& partition);

}  // namespace ptxgen::gemm_detail
