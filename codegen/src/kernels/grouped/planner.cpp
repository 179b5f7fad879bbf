// Picks a config from the rows that a group can be expected to have.

#include <cmath>

#include <ptxgen/detail/grouped/blueprint.hpp>
#include <ptxgen/detail/limits.hpp>
#include <ptxgen/support/format.hpp>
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

/// Nothing is left to split then, and a kernel that cannot starts sooner.
bool is_one_wave(std::int64_t tiles, int sm_count) {
  return tiles >= enough_blocks(sm_count) && tiles <= sm_count;
}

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

/// With tokens as the columns, a product is no wider than its group. That needs sums without
/// promotion, and the transposing writer. Two warps cannot gather the tokens of such a tile in
/// time.
bool gains_by_swapping(const GroupedProblem& problem, const Expectation& usual, Arch arch) {
  return has_wgmma(arch) && is_half(problem.dtype) &&
         is_half(dtype_of(as_gemm(problem), GemmOperand::d)) && usual.many_rows > kSlabRows &&
         (!problem.gathers || usual.many_rows <= 2 * kSlabRows);
}

TileShape tile_for(const GroupedProblem& problem, const Expectation& usual, const Limits& limits,
                   bool is_swapped) {
  constexpr int kMiddle = 2 * kSlabRows;
  const int line = tile::kWidestSwizzle / size_of(problem.dtype);
  const bool is_hopper = has_wgmma(limits.arch);
  if (is_swapped) {
    const bool is_narrowed = is_hopper && is_half(problem.dtype);
    return {!is_narrowed || usual.many_rows <= 2 * tile::kCoreRows ? 2 * tile::kCoreRows
            : usual.many_rows <= kMiddle                           ? kMiddle
                                                                   : tile::kLargestTile,
            kMiddle, line};
  }
  const int rows = usual.mean_rows <= kSlabRows ? kSlabRows : kMiddle;
  const int widest = is_hopper && rows > kSlabRows             ? tile::kLargestTile
                     : is_hopper || size_of(problem.dtype) > 1 ? kMiddle
                                                               : kSlabRows;
  return {rows, width_for(problem, usual.tiles(rows), widest, limits.sm_count), line};
}

GemmConfig gemm_config(const GroupedProblem& problem, const Expectation& usual,
                       const Limits& limits, const GemmChoices& given) {
  constexpr int kDeepestRing = 12;
  const bool has_shape =
      given.tile || given.cluster || given.consumers || given.takes_turns || given.stages;
  GemmConfig config;
  config.swapped =
      given.swapped.value_or(!has_shape && gains_by_swapping(problem, usual, limits.arch));
  const TileShape best = tile_for(problem, usual, limits, config.swapped);
  const bool is_large = has_wgmma(limits.arch) && best.m > kSlabRows;
  const std::int64_t across = ceil_div(problem.n, best.n);
  config.tile = given.tile.value_or(best);
  config.takes_turns = given.takes_turns.value_or(false);
  const int slabs = gemm_detail::as_seen(config).tile.m / kSlabRows;
  config.consumers = given.consumers.value_or(slabs % 2 == 0 || config.takes_turns ? 2 : slabs);
  // Two blocks can share their tokens, unless an odd tile along N leaves one idle too often.
  const bool shares = is_large && !given.tile && !problem.gathers && limits.sm_count >= 2 &&
                      (across % 2 == 0 || across > 16);
  config.cluster = given.cluster.value_or(ClusterShape{1, shares ? 2 : 1});
  const bool is_whole = !is_large && is_one_wave(across * usual.tiles(best.m), limits.sm_count);
  config.schedule = given.schedule.value_or(is_whole ? Schedule::data_parallel : Schedule::hybrid);
  config.splits = given.splits.value_or(1);
  config.reduction = given.reduction.value_or(config.reduction);
  config.loads = given.loads.value_or(config.loads);
  config.native = given.native.value_or(false);
  config.stages = given.stages.value_or(2);
  const GroupedBlueprint checked{problem, config, limits.arch};
  const auto fits = [&](GemmConfig deeper) {
    ++deeper.stages;
    return gemm_detail::GemmBlueprint{as_gemm(problem), deeper, limits.arch, grouping_of(problem)}
               .memory.bytes() <= limits.shared_bytes;
  };
  while (!given.stages && config.stages < kDeepestRing && fits(config)) ++config.stages;
  return config;
}

/// Two kinds of tiles beat those that suit a single layer. With many tokens, it is the widest,
/// which narrows to its group. With few and many waves, it is one that leaves half of the SM free,
/// where the next launch gets ready.
void prefer_tile(const GroupedProblem& problem, const Expectation& usual, const Limits& limits,
                 DecodeChoices& choices) {
  constexpr int kRows = 2 * kSlabRows;
  constexpr int kDepth = decode_detail::WeightBlock::kDepth;
  constexpr int kStep = 32;
  std::vector<DecodeConfig> wishes;
  const auto wish_for = [&](int tokens, int blocks_per_sm) {
    // Deep steps of 16-bit tokens would leave a wide tile too short a ring.
    const bool is_deep = ceil_div(problem.k, kDepth) % 2 == 0 &&
                         tokens * size_of(problem.dtype) <= tile::kLargestTile;
    if (is_deep) wishes.push_back({{kRows, tokens, 2 * kDepth}, 2, 2, 2, blocks_per_sm});
    wishes.push_back({{kRows, tokens, kDepth}, 2, 2, 2, blocks_per_sm});
  };
  const auto many =
      static_cast<int>(std::min<double>(std::ceil(usual.many_rows), tile::kLargestTile));
  const std::int64_t tiles = ceil_div(problem.n, kRows) * usual.tiles(kStep);
  for (int tokens = round_up(many, kStep); tokens > kRows; tokens -= kStep) wish_for(tokens, 1);
  if (problem.m > tile::kCoreRows && many <= kStep &&
      2 * tiles >= std::int64_t{3} * limits.sm_count)
    wish_for(round_up(many, kStep / 2), 2);
  const auto fitting = std::ranges::find_if(wishes, [&](const DecodeConfig& wish) {
    return !decode_detail::shape_fault(as_decode(problem), wish, limits.arch, grouping_of(problem));
  });
  if (fitting == wishes.end()) return;
  choices.tile = fitting->tile;
  choices.blocks_per_sm = fitting->blocks_per_sm;
}

/// Otherwise decode's own planner weighs the tiles, on one layer with as much work as all the
/// groups have.
DecodeConfig decode_config(const GroupedProblem& problem, const Expectation& usual,
                           const DeviceInfo& device, const Limits& limits, DecodeChoices given) {
  constexpr int kMostTokens = 128;
  const bool has_schedule = given.schedule.has_value();
  if (has_wgmma(limits.arch) && given == DecodeChoices{.schedule = given.schedule})
    prefer_tile(problem, usual, limits, given);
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
    if (decode_detail::shape_fault(layer, plan.config, limits.arch, grouping_of(problem)))
      plan.estimated_us = HUGE_VAL;
  }
  DecodeConfig config = std::ranges::min_element(plans, {}, &DecodePlan::estimated_us)->config;
  while (!given.stages && config.stages > 2 &&
         GroupedBlueprint{problem, config, limits.arch}.shared_bytes >
             limits.shared_bytes_for(config.blocks_per_sm))
    --config.stages;
  const std::int64_t tiles =
      ceil_div(problem.n, config.tile.rows) * usual.tiles(config.tile.tokens);
  if (!has_schedule && is_one_wave(tiles, limits.sm_count))
    config.schedule = Schedule::data_parallel;
  return config;
}

/// Tiles for about as many tokens as a group has, with the nearest first.
std::vector<std::string> other_configs(const GroupedProblem& problem, const Expectation& usual) {
  std::vector<int> widths{8, 16, 32, 64, 96, 128, 160, 256};
  const double ideal = std::min(usual.many_rows, problem.packed ? 140.0 : 256.0);
  std::ranges::stable_sort(widths, {}, [&](int each) { return std::abs(std::log(each / ideal)); });
  const int line = tile::kWidestSwizzle / size_of(problem.dtype);
  std::vector<std::string> all;
  for (const int tokens : widths) {
    for (const int outputs : {128, 256, 192, 64}) {
      for (const std::string_view more :
           problem.packed ? std::array{"256", "128", "256,blocks_per_sm=2", "128,blocks_per_sm=2"}
                          : std::array{"swapped=yes,cluster=1x2", "cluster=1x2", "swapped=yes",
                                       "cluster=1x1"}) {
        all.push_back(problem.packed ? formatted("tile={}x{}x{}", outputs, tokens, more)
                                     : formatted("tile={}x{}x{},{}", tokens, outputs, line, more));
      }
    }
  }
  return all;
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
  if (blueprint.workspace(work).bytes() == 0)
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

std::vector<GroupedPlan> grouped_detail::candidates(const GroupedProblem& problem,
                                                    const DeviceInfo& device,
                                                    const GroupedOptions& options) {
  std::vector<GroupedPlan> plans{plan_grouped(problem, device, options)};
  const Expectation usual{problem, std::max<std::int64_t>(options.usual_m.value_or(problem.m), 1)};
  std::vector<std::string> texts = other_configs(problem, usual);
  texts.insert(texts.begin(), "schedule=data_parallel");
  for (const std::string& text : texts) {
    GroupedOptions narrowed = options;
    narrowed.config = options.config.empty() ? text : options.config + "," + text;
    try {
      const GroupedPlan plan = plan_grouped(problem, device, narrowed);
      if (std::ranges::count(plans, plan.config, &GroupedPlan::config) == 0) plans.push_back(plan);
    } catch (const Error&) {
      // The device or the caller's choices rule it out.
      continue;
    }
  }
  return plans;
}

}  // namespace ptxgen
