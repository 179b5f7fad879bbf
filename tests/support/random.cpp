#include "support/random.hpp"

#include <ptxgen/detail/gemm/blueprint.hpp>

namespace ptxgen::test {

std::int64_t Random::size(std::int64_t most) {
  return between<std::int64_t>(1,
                               std::max<std::int64_t>(most >> pick({0, 0, 0, 1, 1, 2, 3, 6}), 1));
}

GemmProblem Random::problem_kind() {
  const auto transpose = [&] {
    return pick({Transpose::n, Transpose::n, Transpose::t, Transpose::c});
  };
  return {.dtype = pick({DType::bf16, DType::f16}),
          .transa = transpose(),
          .transb = transpose(),
          .layout = pick({Layout::row_major, Layout::column_major})};
}

GemmConfig Random::config_for(const GemmProblem& problem) {
  while (true) {
    GemmConfig config{.tile = {64 * between(1, 4), 8 * between(1, 32), pick({16, 32, 64, 64, 128})},
                      .stages = between(2, 6),
                      .consumers = between(1, 3),
                      .cluster = pick<ClusterShape>(
                          {{1, 1}, {2, 1}, {1, 2}, {2, 1}, {1, 2}, {2, 2}, {3, 1}, {1, 4}, {4, 2}}),
                      .schedule = pick({Schedule::data_parallel, Schedule::split_k,
                                        Schedule::stream_k, Schedule::hybrid})};
    if (config.schedule == Schedule::split_k) config.splits = between(2, 7);
    if (!gemm_detail::config_fault(problem, config, max_shared_bytes(Arch::sm_90a))) return config;
  }
}

}  // namespace ptxgen::test
