// The configs that use a GPU's own instructions, on the GPUs where they have to be asked for.

#include <ptxgen/detail/gemm/blueprint.hpp>

#include "kernels/config_faults.hpp"
#include "kernels/gemm/candidates.hpp"

namespace ptxgen::gemm_detail {
namespace {

using namespace config_faults;
using tile::TensorMemoryCore;

constexpr int kColumnStep = 16;  ///< For each block.

}  // namespace

bool has_native_path(const GemmProblem& problem, Arch arch) {
  if (has_wgmma(arch) || is_integer(problem.dtype) || problem.scales == GemmScales::block)
    return false;
  return can_run(arch, Arch::sm_90) || (can_run(arch, Arch::sm_89) && is_fp8(problem.dtype));
}

std::optional<Error> native_fault(const GemmProblem& problem, const GemmConfig& config, Arch arch) {
  if (!has_native_path(problem, arch)) {
    return fault("native is chosen, but {} has only one path for {}{}", to_string(arch),
                 to_string(problem.dtype),
                 problem.scales == GemmScales::block ? " with block scales" : "");
  }
  if (config.loads != GemmLoads::vectors)
    return fault("native is chosen, but that needs loads=vectors");
  if (core_of(problem, arch, true) != Core::tensor_memory) return std::nullopt;

  if (config.reduction != GemmReduction::last_block || config.takes_turns)
    return fault("tcgen05 needs reduction=last_block and turns=no");
  const auto [first, second] = config.swapped ? std::pair{"n", "m"} : std::pair{"m", "n"};
  const GemmConfig seen = as_seen(config);
  if (seen.cluster.m < 1 || seen.cluster.m > 2 || seen.cluster.n != 1) {
    return fault("cluster is {}x{}, but tcgen05 needs one block, or two along {}", config.cluster.m,
                 config.cluster.n, first);
  }
  if (seen.tile.m != TensorMemoryCore::kRows || config.consumers != TensorMemoryCore::kConsumers) {
    return fault("tile.{} is {} with {} consumers, but tcgen05 needs {} with {}", first,
                 seen.tile.m, config.consumers, TensorMemoryCore::kRows,
                 TensorMemoryCore::kConsumers);
  }
  const int step = kColumnStep * seen.cluster.m;
  const std::string name = formatted("tile.{}", second);
  return first_outside({Range{name, seen.tile.n, step, tile::kLargestTile, step}});
}

std::vector<GemmConfig> tensor_memory_kernels(const GemmProblem& problem,
                                              const GemmChoices& given) {
  std::vector<GemmConfig> all;
  for (const bool swapped : chosen_or(given.swapped, {false, true})) {
    if (swapped && !given.swapped && View{problem, false}.a.extent >= TensorMemoryCore::kRows)
      continue;
    for (const int blocks : {2, 1}) {
      for (const int columns : {256, 192, 128, 64, 32, kColumnStep}) {
        const GemmConfig own = as_seen({.tile = {TensorMemoryCore::kRows, columns,
                                                 tile::kWidestSwizzle / size_of(problem.dtype)},
                                        .cluster = {blocks, 1},
                                        .swapped = swapped});
        const GemmConfig config{.tile = given.tile.value_or(own.tile),
                                .stages = given.stages.value_or(2),
                                .consumers = given.consumers.value_or(TensorMemoryCore::kConsumers),
                                .cluster = given.cluster.value_or(own.cluster),
                                .swapped = swapped,
                                .reduction = given.reduction.value_or(GemmReduction::last_block),
                                .takes_turns = given.takes_turns.value_or(false),
                                .native = true};
        if (std::ranges::count(all, config) == 0) all.push_back(config);
      }
    }
  }
  return all;
}

}  // namespace ptxgen::gemm_detail
