// Picks a config from the rows that a group can be expected to have.

#include <cmath>

#include <ptxgen/detail/grouped/blueprint.hpp>
#include <ptxgen/detail/limits.hpp>
#include <ptxgen/support/math.hpp>

namespace ptxgen {
namespace {

using namespace grouped_detail;
using detail::Limits;
using tile::kSlabRows;

/// What the routing is expected to be like.
struct Expectation {
  Expectation(const GroupedProblem& problem, std::int64_t rows)
      : busy_groups{std::min(problem.groups, rows)},
        mean_rows{static_cast<double>(rows) / static_cast<double>(busy_groups)},
        many_rows{std::min(1.5 * mean_rows + 2 * std::sqrt(mean_rows), static_cast<double>(rows))} {
  }

  /// Of all groups, along their rows.
  [[nodiscard]] std::int64_t tiles(int rows) const {
    return static_cast<std::int64_t>(static_cast<double>(busy_groups) *
                                     std::max(mean_rows / rows + 0.5, 1.0));
  }

  std::int64_t busy_groups;
  double mean_rows;
  double many_rows;  ///< Few groups have more.
};

/// So many blocks already take all that the memory gives.
int enough_blocks(int sm_count) { return 2 * sm_count / 3; }

/// Wide tiles load least for each product, unless they are mostly padding or too few to go round.
int width_for(const GroupedProblem& problem, std::int64_t token_tiles, int widest, int sm_count) {
  constexpr int kLoadCost = 64;
  const auto cost = [&](int width) {
    const std::int64_t tiles = ceil_div(problem.n, width) * token_tiles;
    return std::max<std::int64_t>(tiles, enough_blocks(sm_count)) * (width + kLoadCost);
  };
  int best = widest;
  for (int width = widest; width >= kSlabRows; width -= kSlabRows) {
    if (cost(width) < cost(best)) best = width;
  }
  return best;
}

GemmConfig gemm_config(const GroupedProblem& problem, const Expectation& usual,
                       const Limits& limits, const GemmChoices& given) {
  constexpr int kDeepestRing = 12;
  const int line = tile::kWidestSwizzle / size_of(problem.dtype);
  const bool is_hopper = has_wgmma(limits.arch);
  // Tall tiles read the weights, which are not in L2, least often. FP8 has no registers for them.
  const bool is_tall = is_hopper && is_half(problem.dtype) && usual.mean_rows > 3 * kSlabRows;
  const int rows = usual.mean_rows <= kSlabRows ? kSlabRows : (is_tall ? 4 : 2) * kSlabRows;
  const bool is_large = is_hopper && rows > kSlabRows;
  const int widest = is_large && !is_tall                      ? tile::kLargestTile
                     : is_hopper || size_of(problem.dtype) > 1 ? 2 * kSlabRows
                                                               : kSlabRows;
  const int width = width_for(problem, usual.tiles(rows), widest, limits.sm_count);
  const std::int64_t across = ceil_div(problem.n, width);
  const std::int64_t tiles = across * usual.tiles(rows);
  const bool is_one_wave = tiles >= enough_blocks(limits.sm_count) && tiles <= limits.sm_count;

  GemmConfig config;
  config.swapped = given.swapped.value_or(false);
  config.tile =
      given.tile.value_or(config.swapped ? TileShape{2 * tile::kCoreRows, 2 * kSlabRows, line}
                                         : TileShape{rows, width, line});
  config.takes_turns = given.takes_turns.value_or(false);
  const int slabs = gemm_detail::as_seen(config).tile.m / kSlabRows;
  config.consumers = given.consumers.value_or(slabs % 2 == 0 || config.takes_turns ? 2 : slabs);
  // Two blocks can share their tokens, unless an odd tile along N leaves one idle too often.
  const bool shares = is_large && !given.tile && !config.swapped && limits.sm_count >= 2 &&
                      (across % 2 == 0 || across > 16);
  config.cluster = given.cluster.value_or(ClusterShape{1, shares ? 2 : 1});
  config.schedule = given.schedule.value_or(is_one_wave && !is_large ? Schedule::data_parallel
                                                                     : Schedule::hybrid);
  config.splits = given.splits.value_or(1);
  config.reduction = given.reduction.value_or(config.reduction);
  config.loads = given.loads.value_or(config.loads);
  config.native = given.native.value_or(false);
  config.stages = given.stages.value_or(2);
  const GroupedBlueprint checked{problem, config, limits.arch};
  const auto fits = [&](GemmConfig deeper) {
    ++deeper.stages;
    return gemm_detail::GemmBlueprint{as_gemm(problem), deeper, limits.arch, problem.groups}
               .memory.bytes() <= limits.shared_bytes;
  };
  while (!given.stages && config.stages < kDeepestRing && fits(config)) ++config.stages;
  return config;
}

/// Decode's own planner weighs the tiles, on one layer with as much work as all the groups have.
DecodeConfig decode_config(const GroupedProblem& problem, const Expectation& usual,
                           const DeviceInfo& device, const Limits& limits, DecodeChoices given) {
  constexpr int kMostTokens = 128;
  const auto many = static_cast<int>(std::min<double>(usual.many_rows, kMostTokens));
  DecodeProblem layer = as_decode(problem);
  layer.m = given.tile ? std::max(given.tile->tokens, 1) : round_up(many, many > 32 ? 16 : 8);
  layer.n = std::min(problem.n * usual.tiles(static_cast<int>(layer.m)), decode_detail::kMaxSize);
  given.schedule = given.schedule.value_or(Schedule::hybrid);
  given.cluster = given.cluster.value_or(1);
  given.blocks_per_sm = given.blocks_per_sm.value_or(1);

  std::vector<DecodePlan> plans = decode_candidates(
      layer, device, {.config = given, .arch = limits.arch, .sm_count = limits.sm_count});
  for (DecodePlan& plan : plans) {
    plan.estimated_us *= static_cast<double>(round_up(problem.n, plan.config.tile.rows));
    if (decode_detail::shape_fault(layer, plan.config, limits.arch, problem.groups))
      plan.estimated_us = HUGE_VAL;
  }
  DecodeConfig config = std::ranges::min_element(plans, {}, &DecodePlan::estimated_us)->config;
  while (!given.stages && config.stages > 2 &&
         GroupedBlueprint{problem, config, limits.arch}.shared_bytes >
             limits.shared_bytes_for(config.blocks_per_sm))
    --config.stages;
  return config;
}

}  // namespace

GroupedPlan plan_grouped(const GroupedProblem& problem, const DeviceInfo& device,
                         const GroupedOptions& options) {
  const Limits limits{device, options.arch, options.sm_count};
  check_problem(problem, limits.arch);
  const std::int64_t rows = options.usual_m.value_or(problem.m);
  require(rows >= 0 && rows <= problem.m, "usual_m is {}, but must be 0 to m ({})", rows,
          problem.m);
  const Expectation usual{problem, std::max<std::int64_t>(rows, 1)};
  GroupedConfig config =
      problem.packed ? GroupedConfig{decode_config(problem, usual, device, limits,
                                                   parse_decode_choices(options.config))}
                     : gemm_config(problem, usual, limits, parse_gemm_choices(options.config));
  const GroupedBlueprint blueprint{problem, config, limits.arch};
  require(blueprint.shared_bytes <= limits.shared_bytes,
          "the config takes {} bytes of shared memory, but the device has {}",
          blueprint.shared_bytes, limits.shared_bytes);
  const int blocks = blueprint.team.blocks();
  const int sm_count = limits.sms_in_clusters(blocks);
  const tile::GroupsParameter work = blueprint.work(problem, sm_count);
  if (work.most_left_over == 0)
    std::visit([](auto& each) { each.schedule = Schedule::data_parallel; }, config);
  return {problem,
          config,
          limits.arch,
          sm_count,
          static_cast<int>(work.workers) * blocks,
          blueprint.team.threads(),
          blueprint.shared_bytes,
          blueprint.workspace(work).bytes()};
}

}  // namespace ptxgen
