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
  using enum DType;
  GemmProblem problem{.dtype = pick({bf16, bf16, f16, e4m3, e4m3, e5m2, tf32, f32, f64}),
                      .transa = transpose(),
                      .transb = transpose(),
                      .layout = pick({Layout::row_major, Layout::column_major}),
                      .batch = pick({1, 1, 1, 2, 3})};
  if (between(0, 2) == 0) problem.output = pick({bf16, f16, e4m3, e5m2, f32, f64});
  if (size_of(problem.dtype) != 1) return problem;
  problem.dtype_b = pick({e4m3, e5m2});
  problem.scales = pick({GemmScales::tensor, GemmScales::row});
  problem.fast_accumulation = between(0, 3) == 0;
  return problem;
}

GemmConfig Random::config_for(const GemmProblem& problem, Arch arch) {
  const GemmLoads loads = between(0, 7) == 0 ? GemmLoads::elements : GemmLoads::vectors;
  const bool has_wgmma = gemm_detail::core_of(problem, gemm_detail::target_of(loads, arch)) ==
                         gemm_detail::Core::warpgroup;
  const GemmReduction reduction =
      has_wgmma && problem.dtype != DType::s8
          ? pick({GemmReduction::last_block, GemmReduction::last_block, GemmReduction::last_block,
                  GemmReduction::cluster, GemmReduction::kernel})
          : GemmReduction::last_block;
  while (true) {
    GemmConfig config{
        .tile = {64 * between(1, 4), between(0, 7) == 0 ? pick({8, 16, 32}) : 8 * between(1, 48),
                 pick({32, 64, 128, 128, 256}) / size_of(problem.dtype)},
        .stages = between(2, 6),
        .consumers = between(1, 3),
        .cluster = pick<ClusterShape>(
            {{1, 1}, {2, 1}, {1, 2}, {2, 1}, {1, 2}, {2, 2}, {3, 1}, {1, 4}, {4, 2}, {1, 8}}),
        .schedule = pick(
            {Schedule::data_parallel, Schedule::split_k, Schedule::stream_k, Schedule::hybrid}),
        .swapped = between(0, 3) == 0,
        .reduction = reduction,
        .loads = loads,
        .takes_turns = between(0, 2) == 0};
    if (config.swapped) std::swap(config.tile.m, config.tile.n);
    if (config.schedule == Schedule::split_k) config.splits = between(2, 7);
    if (!gemm_detail::config_fault(problem, config, arch)) return config;
  }
}

GemmConfig Random::native_config_for(const GemmProblem& problem, Arch arch) {
  while (true) {
    GemmConfig config = config_for(problem, arch);
    config.native = true;
    config.loads = GemmLoads::vectors;
    if (gemm_detail::core_of(problem, arch, true) == gemm_detail::Core::tensor_memory) {
      const int blocks = between(1, 2);
      config.tile = {128, 16 * blocks * between(1, 16 / blocks), config.tile.k};
      config.cluster = {blocks, 1};
      config.consumers = 2;
      config.takes_turns = false;
      config = gemm_detail::as_seen(config);
    }
    if (!gemm_detail::config_fault(problem, config, arch)) return config;
  }
}

GemmEpilogue Random::epilogue() {
  return parse_gemm_epilogue(
      pick({"", "", "", "", "", "bias", "bias,gelu", "relu,residual", "residual,bias,silu"}));
}

}  // namespace ptxgen::test
