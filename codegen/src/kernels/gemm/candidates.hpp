#pragma once

#include <ptxgen/detail/gemm/work.hpp>
#include <ptxgen/detail/limits.hpp>

/// What the planner weighs.
namespace ptxgen::gemm_detail {

/// The caller's choice alone, or else all the `candidates`.
template <class T>
std::vector<T> chosen_or(const std::optional<T>& choice, std::vector<T> candidates) {
  return choice ? std::vector<T>{*choice} : std::move(candidates);
}

/// Tiles, clusters and consumers that agree with `given`. They have not been checked, and their
/// stages and schedules are still open.
[[nodiscard]] std::vector<GemmConfig> candidate_kernels(const GemmProblem& problem,
                                                        const GemmChoices& given, GemmLoads loads,
                                                        Arch arch, bool are_few);

/// The same for tcgen05.
[[nodiscard]] std::vector<GemmConfig> tensor_memory_kernels(const GemmProblem& problem,
                                                            const GemmChoices& given);

/// Gives the config the deepest ring that fits, unless `stages` is chosen.
[[nodiscard]] GemmBlueprint fit_ring(const GemmProblem& problem, GemmConfig& config,
                                     const detail::Limits& limits, std::optional<int> stages);

}  // namespace ptxgen::gemm_detail
