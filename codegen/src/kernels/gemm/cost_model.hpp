#pragma once

#include <ptxgen/detail/gemm/work.hpp>
#include <ptxgen/detail/limits.hpp>

namespace ptxgen::gemm_detail {

/// How long a launch takes on an H100, after `copy_bytes` of operands have been copied.
[[nodiscard]] double estimate_us(const GemmProblem& problem, const GemmConfig& config,
                                 const GemmBlueprint& blueprint,
                                 const tile::HostPartition& partition, std::size_t copy_bytes,
                                 const detail::Limits& limits);

/// No config with this tile and cluster takes less, which spares the planner most of its
/// candidates.
[[nodiscard]] double least_us(const GemmProblem& problem, const GemmConfig& config, Core core,
                              int sm_count);

}  // namespace ptxgen::gemm_detail
