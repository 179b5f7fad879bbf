// Kernels that serve every size.

#include <ptxgen/detail/gemm/blueprint.hpp>

namespace ptxgen::gemm_detail {
namespace {

constexpr std::size_t kMostKernels = 4;

struct Shape {
  int rows, columns, consumers;
  ClusterShape cluster{};
  bool takes_turns = false;
  int step_bytes = tile::kWidestSwizzle;
};

/// A type takes the first in each row that it has a kernel for. The rows' first shapes are the four
/// that, by the cost model, lose least on random products of 16-bit numbers.
const std::array<std::vector<Shape>, kMostKernels> kShapes{{
    {{128, 192, 2, {2, 1}, true}, {128, 192, 2, {2, 1}}, {128, 128, 2}, {128, 64, 2}},
    {{128, 128, 2, {2, 1}, true}, {128, 128, 2, {2, 1}}, {64, 128, 1}, {64, 64, 2, {}, true}},
    {{64, 128, 2, {2, 1}, true}, {64, 64, 1}},
    {{64, 64, 1, {2, 4}, false, 2 * tile::kWidestSwizzle}, {64, 32, 1}},
}};

}  // namespace

std::vector<GemmConfig> few_kernels(const GemmProblem& problem, Arch arch) {
  std::vector<GemmConfig> kernels;
  for (const std::vector<Shape>& row : kShapes) {
    for (const auto& [rows, columns, consumers, cluster, takes_turns, step_bytes] : row) {
      const GemmConfig config{.tile = {rows, columns, step_bytes / size_of(problem.dtype)},
                              .stages = 2,
                              .consumers = consumers,
                              .cluster = cluster,
                              .takes_turns = takes_turns};
      if (config_fault(problem, config, arch)) continue;
      kernels.push_back(config);
      break;
    }
  }
  return kernels;
}

GemmConfig config_without_copies(const GemmProblem& problem) {
  return {.tile = {128, 64, tile::kWidestSwizzle / size_of(problem.dtype)},
          .stages = 3,
          .consumers = 2,
          .schedule = Schedule::data_parallel,
          .loads = GemmLoads::elements};
}

}  // namespace ptxgen::gemm_detail
