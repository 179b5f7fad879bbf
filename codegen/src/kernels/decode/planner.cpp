// Lists the configs that can run a problem, and orders them by the cost model.

#include <algorithm>
#include <set>

#include <ptxgen/detail/decode/prompt_costs.hpp>
#include <ptxgen/detail/decode/workspace.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

#include "kernels/config_faults.hpp"
#include "kernels/decode/shared_kernels.hpp"

namespace ptxgen {
namespace {

using namespace decode_detail;
using config_faults::fault;
using config_faults::kMostStages;
using detail::Limits;

constexpr int kMostSplits = 8;
constexpr int kNarrowestForPrompts = 64;

/// The caller's choice, or else the planner's.
template <class T>
std::vector<T> choices(const std::optional<T>& chosen, const std::vector<T>& usual) {
  return chosen ? std::vector<T>{*chosen} : usual;
}

/// Each has one slab of the tile, or two.
std::vector<int> consumers_for(int slabs) {
  if (slabs == tile::kMostConsumers) return {slabs / 2, slabs};
  return {slabs > tile::kMostConsumers ? slabs / 2 : slabs};
}

class Planner {
 public:
  Planner(const DecodeProblem& problem, const Limits& limits, const DecodeOptions& options)
      : problem_{problem}, options_{options}, given_{options.config}, limits_{limits} {
    problem_.m = std::max<std::int64_t>(problem.m, 1);
    if (given_.splits && !given_.schedule) given_.schedule = Schedule::split_k;
    if (options.batch_invariant) fix_order_of_sums();
  }

  std::vector<DecodePlan> run() {
    if (options_.few_kernels && problem_.m > kMostDecodeTokens && has_wgmma(limits_.arch) &&
        options_.config == DecodeChoices{})
      add_few_kernels();
    if (plans_.empty()) add_all();
    if (plans_.empty())
      throw first_fault_.value_or(Error{ErrorCode::unsupported, "no config fits"});
    std::ranges::stable_sort(plans_, {}, &DecodePlan::estimated_us);
    return std::move(plans_);
  }

 private:
  void add_few_kernels() {
    const DecodeChoices before = given_;
    for (const auto& [rows, tokens, blocks_per_sm, cluster, is_deep] :
         shared_kernels(problem_, limits_.arch)) {
      if (cluster > 1 && (before.splits.value_or(cluster) != cluster || !limits_.has_remote_stores))
        continue;
      given_.cluster = cluster;
      if (cluster > 1) given_.schedule = Schedule::split_k;
      const int consumers = consumers_for(rows / WeightBlock::kRows).front();
      const std::size_t count = plans_.size();
      // The deeper one, if K, the registers and shared memory allow it.
      for (const int depth : {2 * WeightBlock::kDepth, WeightBlock::kDepth}) {
        const bool is_allowed =
            depth == WeightBlock::kDepth || (!options_.batch_invariant && is_deep);
        if (is_allowed && plans_.size() == count)
          add_schedules({{rows, tokens, depth}, consumers, 2, 2, blocks_per_sm});
      }
      given_ = before;
    }
  }

  void add_all() {
    for (const DecodeTile& tile : choices(given_.tile, tiles())) {
      const int slabs = tile.rows / WeightBlock::kRows;
      for (const int consumers : choices(given_.consumers, consumers_for(slabs))) {
        for (const int blocks_per_sm :
             choices(given_.blocks_per_sm,
                     has_wgmma(limits_.arch) ? std::vector{1, 2} : std::vector{1}))
          add_schedules({tile, consumers, 2, 2, blocks_per_sm});
      }
    }
  }

  /// A token's bits depend on where K is cut, and on nothing else in a config. So that is decided
  /// from the layer and the device alone.
  void fix_order_of_sums() {
    require(given_.schedule.value_or(Schedule::split_k) == Schedule::split_k,
            "schedule is {}, but batch_invariant needs split_k",
            to_string(given_.schedule.value_or(Schedule::split_k)));
    const std::int64_t tiles = ceil_div(problem_.n, DecodeTile{}.rows);
    given_.schedule = Schedule::split_k;
    given_.splits =
        given_.splits.value_or(std::clamp<std::int64_t>(limits_.sm_count / tiles, 1, kMostSplits));
  }

  /// The width of the fewest tiles of at most that width, made equal.
  [[nodiscard]] int evened(int most) const {
    return static_cast<int>(ceil_div(problem_.m, ceil_div(problem_.m, most)));
  }

  [[nodiscard]] std::vector<DecodeTile> tiles() const {
    std::set<int> widths;
    for (const int most : {32, 64, 96, 128, 192, 256}) {
      const int width = evened(most);
      if (problem_.m > 4 * most && most < 96 && has_wgmma(limits_.arch)) continue;
      widths.insert(round_up(width, width > 64 ? 16 : 8));
      if (width > 16) widths.insert(round_up(width, 16));
    }
    // Which number of tiles fills the SMs best depends on N too.
    for (int most = kNarrowestForPrompts; most <= tile::kLargestTile && has_wgmma(limits_.arch);
         most += tile::kCoreRows) {
      if (problem_.m > kMostDecodeTokens) widths.insert(round_up(evened(most), tile::kCoreRows));
    }

    std::vector<DecodeTile> all;
    for (const int width : widths) {
      for (const int rows : {64, 128, 192, 256, 384}) {
        all.push_back({rows, width, WeightBlock::kDepth});
        if (!options_.batch_invariant) all.push_back({rows, width, 2 * WeightBlock::kDepth});
      }
    }
    return all;
  }

  bool accepts(const std::optional<Error>& error) {
    if (error && !first_fault_) first_fault_ = error;
    return !error;
  }

  /// X comes from L2 and needs only a few stages. The weights get all the rest.
  void choose_stages(DecodeConfig& config) const {
    constexpr int kBarrierBytes = 1024;
    constexpr int kQuantizerBytes = 2048;
    const DecodeBlueprint least{problem_, config, limits_.arch};
    const int room =
        limits_.shared_bytes_for(config.blocks_per_sm) - kBarrierBytes -
        (least.team.spare_registers != 0 ? kQuantizerBytes : 0) -
        (least.cluster_sums ? least.cluster_sums->inboxes.count * least.cluster_sums->inboxes.stride
                            : 0);
    const int x_bytes = least.x.buffers.stride;
    const int weight_bytes = least.weights.stride;
    const int enough = std::max(1024 / config.tile.depth, 3);
    config.x_stages =
        given_.x_stages.value_or(std::clamp(room / (x_bytes + weight_bytes), 2, enough));
    config.stages = given_.stages.value_or(
        std::clamp((room - std::clamp(config.x_stages, 0, kMostStages) * x_bytes) / weight_bytes, 2,
                   kMostStages));
    // The barriers of a fix-up and the gaps between regions may take a little more.
    const int limit = limits_.shared_bytes_for(config.blocks_per_sm);
    if (given_.stages || given_.x_stages || config.x_stages == 2) return;
    if (DecodeBlueprint{problem_, config, limits_.arch}.memory.bytes() > limit) --config.x_stages;
  }

  void add_schedules(DecodeConfig config) {
    const bool has_clusters = has_wgmma(limits_.arch);
    const std::int64_t tiles = ceil_div(problem_.n, std::max(config.tile.rows, 1)) *
                               ceil_div(problem_.m, std::max(config.tile.tokens, 1));
    const auto splits = static_cast<int>(
        std::clamp<std::int64_t>(config.blocks_per_sm * limits_.sm_count / tiles, 1, kMostSplits));
    std::vector schedules{Schedule::data_parallel};
    if (splits > 1) schedules.push_back(Schedule::split_k);
    if (tiles * kMostSplits >= limits_.sm_count)
      schedules.push_back(tiles < 2 * limits_.sm_count ? Schedule::stream_k : Schedule::hybrid);

    for (const Schedule schedule : choices(given_.schedule, schedules)) {
      config.schedule = schedule;
      if (schedule == Schedule::split_k) {
        add_splits(config, splits);
        continue;
      }
      config.splits = given_.splits.value_or(1);
      for (const int cluster :
           choices(given_.cluster,
                   has_clusters && config.tile.tokens >= 32 ? std::vector{1, 2} : std::vector{1})) {
        config.cluster = cluster;
        add(config);
      }
    }
  }

  /// `filling` parts of each tile would take all the room that the SMs have.
  void add_splits(DecodeConfig config, int filling) {
    std::vector<int> usual{filling};
    for (int splits = filling - 1; splits >= 2 && 2 * config.blocks_per_sm * splits >= filling;
         --splits)
      usual.push_back(splits);
    const std::optional<int> given =
        given_.cluster > 1 && !given_.splits ? given_.cluster : given_.splits;
    for (const int splits : choices(given, usual)) {
      config.splits = splits;
      const bool may_be_cluster = has_wgmma(limits_.arch) && limits_.has_remote_stores &&
                                  splits > 1 && splits <= tile::kLargestCluster;
      for (const int cluster :
           choices(given_.cluster, may_be_cluster ? std::vector{1, splits} : std::vector{1})) {
        config.cluster = cluster;
        add(config);
      }
    }
  }

  void add(DecodeConfig config) {
    if (!accepts(shape_fault(problem_, config, limits_.arch)) || !accepts(size_fault(config)))
      return;
    choose_stages(config);
    if (!accepts(config_fault(problem_, config, limits_.arch))) return;
    const DecodeBlueprint blueprint{problem_, config, limits_.arch};
    if (accepts(device_fault(config, blueprint))) add_plan(config, blueprint);
  }

  [[nodiscard]] std::optional<Error> device_fault(const DecodeConfig& config,
                                                  const DecodeBlueprint& blueprint) const {
    const int room = limits_.shared_bytes_for(config.blocks_per_sm);
    if (blueprint.memory.bytes() <= room) return std::nullopt;
    return fault("the config takes {} bytes of shared memory, but the device has {} for a block",
                 blueprint.memory.bytes(), room);
  }

  [[nodiscard]] std::optional<Error> size_fault(const DecodeConfig& config) const {
    const std::int64_t k = round_up(problem_.packed_k(), WeightBlock::kDepth);
    // A slab holds whole blocks and no more, so a K step must not run past its end.
    if (k % config.tile.depth != 0)
      return fault("tile.depth is {}, but k is {}, which allows only {}", config.tile.depth,
                   problem_.k, WeightBlock::kDepth);
    if (config.cluster > limits_.sm_count)
      return fault("cluster is {}, but there are {} SMs", config.cluster, limits_.sm_count);
    if (splits_in_cluster(config) && config.splits > k / config.tile.depth)
      return fault("cluster is {}, but there are only {} K steps to split", config.cluster,
                   k / config.tile.depth);
    return std::nullopt;
  }

  void add_plan(const DecodeConfig& config, const DecodeBlueprint& blueprint) {
    DecodeProblem launched = problem_;
    launched.m = std::min(problem_.m, tokens_per_launch(problem_, config));
    const tile::HostPartition partition = divide_work(launched, config, limits_.sm_count).partition;
    // That would be data_parallel's work, with a slower kernel.
    if (!given_.schedule && config.schedule != Schedule::data_parallel &&
        partition.split_tiles == 0)
      return;
    if (!workspace_layout(launched, config, blueprint, partition).has_room_for_counters()) {
      accepts(Error{ErrorCode::unsupported,
                    formatted("{} tiles are split, which is more than a workspace can count",
                              partition.split_tiles)});
      return;
    }
    const double launch_us = estimate_us(launched, options_, config, blueprint, partition, limits_,
                                         problem_.m > kMostDecodeTokens ? kPromptCosts : Costs{});
    plans_.push_back(
        {.problem = problem_,
         .config = config,
         .arch = limits_.arch,
         .sm_count = limits_.sm_count,
         .grid_size = static_cast<int>(partition.workers) * sharers_of(config),
         .block_size = blueprint.team.threads(),
         .shared_bytes = blueprint.memory.bytes(),
         .workspace_bytes = workspace_bound(config, blueprint, partition),
         .estimated_us = launch_us * static_cast<double>(ceil_div(problem_.m, launched.m))});
  }

  /// Fewer tokens can split more of their tiles, but never into more shares than there are workers.
  [[nodiscard]] std::size_t workspace_bound(const DecodeConfig& config,
                                            const DecodeBlueprint& blueprint,
                                            tile::HostPartition partition) const {
    const bool may_split_more =
        config.schedule == Schedule::stream_k || config.schedule == Schedule::hybrid;
    if (may_split_more && problem_.m > config.tile.tokens)
      partition.split_shares = partition.split_tiles = limits_.sm_count / config.cluster;
    detail::WorkspaceLayout layout = workspace_layout(problem_, config, blueprint, partition);
    if (options_.quantize_from) layout.operand_bytes += quantized_x_bytes(problem_, config);
    return layout.bytes();
  }

  DecodeProblem problem_;
  const DecodeOptions& options_;
  DecodeChoices given_;
  Limits limits_;
  std::vector<DecodePlan> plans_;
  std::optional<Error> first_fault_;
};

}  // namespace

std::vector<DecodePlan> decode_candidates(const DecodeProblem& problem, const DeviceInfo& device,
                                          const DecodeOptions& options) {
  // Unlike a GEMM's, this option may name more SMs than there are.
  const Limits limits{device, options.arch,
                      std::min(options.sm_count.value_or(device.sm_count), device.sm_count)};
  check_problem(problem, limits.arch);
  require(!options.quantize_from || problem.activations == DType::e4m3,
          "quantize_from is given, but the activations are {} and not e4m3",
          to_string(problem.activations));
  const WeightBlock block{problem.weights, problem.activations};
  const double least =
      limits.streaming_us(static_cast<double>(block.layer_bytes(problem.n, problem.packed_k())));
  std::vector<DecodePlan> plans = Planner{problem, limits, options}.run();
  for (DecodePlan& plan : plans) {
    plan.problem = problem;
    plan.estimated_us = std::max(plan.estimated_us, least);
  }
  return plans;
}

DecodePlan plan_decode(const DecodeProblem& problem, const DeviceInfo& device,
                       const DecodeOptions& options) {
  return decode_candidates(problem, device, options).front();
}

}  // namespace ptxgen
