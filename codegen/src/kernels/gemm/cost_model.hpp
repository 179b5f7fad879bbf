#pragma once

#include <ptxgen/detail/gemm/work.hpp>

namespace ptxgen::gemm_detail {

/// A cluster lies within one group of SMs, so those of more than two blocks leave some over.
[[nodiscard]] int sms_in_clusters(int sm_count, int cluster_size);

/// How long a launch takes on an H100, after `copy_bytes` of operands have been copied.
[[nodiscard]] double estimate_us(const GemmProblem& problem, const GemmConfig& config,
                                 const GemmBlueprint& blueprint,
                                 const tile::HostPartition& partition, std::size_t copy_bytes,
                                 int sm_count);

/// No config with this tile and cluster takes less, which spares the planner most of its
/// candidates.
[[nodiscard]] double least_us(const GemmProblem& problem, const GemmConfig& config, Core core,
                              int sm_count);

}  // namespace ptxgen::gemm_detail
