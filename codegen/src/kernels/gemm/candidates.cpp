#include "kernels/gemm/candidates.hpp"

#include <algorithm>

#include <ptxgen/support/math.hpp>

namespace ptxgen::gemm_detail {
namespace {

using tile::kLargestTile;
using tile::kSlabRows;

constexpr int kDeepestRing = 12;

/// In a kernel's view. A width is of use only if no narrower one of its kind gives as few tiles.
std::vector<TileShape> candidate_tiles(const View& view, Core core) {
  const int line = tile::kWidestSwizzle / size_of(view.a.dtype);
  const int other = core == Core::warpgroup ? 2 * line : std::max(line / 2, 16);
  std::vector<TileShape> tiles;
  for (int n = tile::kCoreRows; n <= widest_tile(view.a.dtype); n += tile::kCoreRows) {
    const int step = std::max(column_step(core, n), n > kLargestTile ? 16 : 0);
    const int kind = std::max(n % 64 == 0 ? 64 : n % 16 == 0 ? 16 : 8, step);
    if (n % step != 0) continue;
    if (n > kind && ceil_div(view.b.extent, n - kind) == ceil_div(view.b.extent, n)) continue;
    for (int m = kSlabRows; m <= kLargestTile; m += kSlabRows) {
      if (m - kSlabRows >= std::max<std::int64_t>(view.a.extent, 1)) break;
      if (n > kLargestTile && m != 2 * kSlabRows) continue;
      tiles.push_back({m, n, line});
      if (other != line) tiles.push_back({m, n, other});
      if (core != Core::warpgroup && n <= 2 * tile::kCoreRows) tiles.push_back({m, n, 2 * line});
    }
  }
  return tiles;
}

/// Two consumers keep the tensor cores busy between them, if the rows divide that way.
int consumers_for(const TileShape& tile) {
  const int slabs = tile.m / kSlabRows;
  return slabs % 2 == 0 ? 2 : std::max(slabs, 1);
}

/// With more than 96 f32 sums a thread, the fma core is no faster, takes seconds to assemble and
/// may spill.
bool has_too_many_sums(const TileShape& tile, Core core) {
  return core == Core::thread && tile.m * tile.n > 96 * tile::kWarpgroupSize * consumers_for(tile);
}

/// It pays where D has few lines, which leave much of a tile's 64-row slabs empty, or where its
/// stores are no slower.
bool may_swap(const GemmProblem& problem, Core core) {
  const std::int64_t lines = View{problem, false}.a.extent;
  if (core != Core::warpgroup) return lines < kSlabRows;
  const bool is_ragged = lines < 4 * kLargestTile && lines % (2 * kSlabRows) != 0;
  return lines <= kLargestTile || is_ragged || problem.dtype == DType::tf32 ||
         (is_half(problem.dtype) && trades_sums(problem, core));
}

std::vector<ClusterShape> candidate_clusters(const GemmChoices& given, Core core) {
  std::vector<ClusterShape> clusters{{1, 1}, {2, 1}, {1, 2}, {2, 2}, {3, 1}, {1, 3},
                                     {4, 1}, {1, 4}, {4, 2}, {2, 4}, {8, 1}, {1, 8}};
  // More than two blocks leave SMs idle, which whoever has chosen a schedule does not expect.
  const int most_blocks = core != Core::warpgroup || given.reduction == GemmReduction::cluster ? 1
                          : given.schedule || given.splits                                     ? 2
                                                           : tile::kLargestCluster;
  std::erase_if(clusters, [&](ClusterShape each) { return each.m * each.n > most_blocks; });
  return chosen_or(given.cluster, clusters);
}

/// Adds it with consumers that share each tile, and with consumers that take turns.
void add_teams(std::vector<GemmConfig>& all, GemmConfig config, const GemmChoices& given,
               Core core) {
  constexpr int kLargestLoneTile = 192 * 128;
  const TileShape tile = as_seen(config).tile;
  if (!given.takes_turns.value_or(false)) {
    config.consumers = given.consumers.value_or(consumers_for(tile));
    all.push_back(config);
  }
  const bool may_pay =
      (core == Core::warpgroup || tile.m == kSlabRows) && tile.m * tile.n <= kLargestLoneTile &&
      config.cluster.m * config.cluster.n <= 2 && config.reduction == GemmReduction::last_block;
  if (given.takes_turns.value_or(may_pay)) {
    config.takes_turns = true;
    // A consumer that reads its operands itself waits for them, so a third has gaps to fill.
    for (const int consumers :
         chosen_or(given.consumers, core == Core::warpgroup ? std::vector{2} : std::vector{2, 3})) {
      config.consumers = consumers;
      all.push_back(config);
    }
  }
}

}  // namespace

std::vector<GemmConfig> candidate_kernels(const GemmProblem& problem, const GemmChoices& given,
                                          GemmLoads loads, Arch arch, bool are_few) {
  if (are_few) {
    return loads == GemmLoads::vectors ? few_kernels(problem, arch)
                                       : std::vector{config_without_copies(problem)};
  }
  const bool native = given.native.value_or(false);
  const Core core = core_of(problem, target_of(loads, arch), native);
  if (core == Core::tensor_memory && loads == GemmLoads::vectors)
    return tensor_memory_kernels(problem, given);
  GemmConfig config{.stages = given.stages.value_or(2),
                    .reduction = given.reduction.value_or(GemmReduction::last_block),
                    .loads = loads,
                    .native = native};
  // The reduction decides what else shared memory must hold.
  if (config.reduction != GemmReduction::last_block) {
    config.schedule = Schedule::split_k;
    config.splits = given.splits.value_or(2);
  }
  const std::vector<ClusterShape> clusters = candidate_clusters(given, core);
  std::vector<GemmConfig> all;
  for (const bool swapped :
       chosen_or(given.swapped,
                 may_swap(problem, core) ? std::vector{false, true} : std::vector{false})) {
    config.swapped = swapped;
    for (const TileShape& tile : chosen_or(given.tile, candidate_tiles({problem, swapped}, core))) {
      if (!given.tile && has_too_many_sums(tile, core)) continue;
      config.tile = swapped && !given.tile ? TileShape{tile.n, tile.m, tile.k} : tile;
      for (const ClusterShape& cluster : clusters) {
        config.cluster = cluster;
        add_teams(all, config, given, core);
      }
    }
  }
  return all;
}

// More stages gain more than the output buffers that they displace.
GemmBlueprint fit_ring(const GemmProblem& problem, GemmConfig& config, const detail::Limits& limits,
                       std::optional<int> stages) {
  const GemmConfig seen = as_seen(config);
  const int columns = config.native ? seen.tile.n / seen.cluster.m : seen.tile.n;
  const int stage_bytes = (seen.tile.m + columns) * seen.tile.k * size_of(problem.dtype);
  config.stages = stages.value_or(std::clamp(limits.shared_bytes / stage_bytes, 2, kDeepestRing));
  for (;; --config.stages) {
    GemmBlueprint blueprint{problem, config, limits.arch};
    if (stages || config.stages == 2 || blueprint.memory.bytes() <= limits.shared_bytes)
      return blueprint;
  }
}

}  // namespace ptxgen::gemm_detail
