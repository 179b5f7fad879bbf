// Lists the configs that the caller's choices leave open, and keeps those that cost least.

#include <algorithm>

#include <ptxgen/detail/gemm/costs.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

#include "kernels/gemm/candidates.hpp"

namespace ptxgen {
namespace {

using namespace gemm_detail;
using detail::Limits;
using detail::WorkspaceLayout;

constexpr std::size_t kMostPartialBytes = std::size_t{1} << 35;

/// Why candidates were refused. If all are, the one that passed the most checks tells the caller
/// best which choice to change.
class Refusals {
 public:
  enum class Check { config, device, schedule, workspace };

  bool passes(Check check, std::optional<Error> fault) {
    if (!fault) return true;
    if (!error_ || check > furthest_) {
      error_ = std::move(fault);
      furthest_ = check;
    }
    return false;
  }

  template <class... Args>
  bool passes(Check check, bool condition, fmt::format_string<Args...> message, Args&&... args) {
    if (condition || (error_ && check <= furthest_)) return condition;
    return passes(
        check, Error{ErrorCode::invalid_argument, formatted(message, std::forward<Args>(args)...)});
  }

  [[noreturn]] void raise() const { throw Error{error_.value()}; }

 private:
  std::optional<Error> error_;
  Check furthest_ = Check::config;
};

class Search {
 public:
  Search(const GemmProblem& problem, const Limits& limits, const GemmOptions& options, int count)
      : problem_{problem},
        options_{options},
        given_{options.config},
        limits_{limits},
        count_{static_cast<std::size_t>(count)} {
    if (given_.tile || given_.cluster) given_.swapped = given_.swapped.value_or(false);
    if (given_.tile || given_.consumers) given_.takes_turns = given_.takes_turns.value_or(false);
    if (given_.schedule || given_.splits || options.few_kernels)
      given_.reduction = given_.reduction.value_or(GemmReduction::last_block);
  }

  std::vector<GemmPlan> run() && {
    bounds_copies_ = !given_.loads;
    try_kernels(given_.loads.value_or(GemmLoads::vectors));
    if (best_.empty() && !given_.loads && lacks_room_to_copy_) {
      try_kernels(GemmLoads::elements);
      // The caller's choices may need wgmma, and with it the copies, however large.
      bounds_copies_ = false;
      if (best_.empty()) try_kernels(GemmLoads::vectors);
    }
    if (best_.empty()) refusals_.raise();
    return std::move(best_);
  }

 private:
  using Check = Refusals::Check;

  /// For a cluster of the caller's choice, the device is asked once the kernel is loaded.
  [[nodiscard]] int sms_for(const GemmConfig& config) const {
    return given_.cluster ? limits_.sm_count
                          : limits_.sms_in_clusters(config.cluster.m * config.cluster.n);
  }

  /// The most promising come first, until the rest cannot win.
  void try_kernels(GemmLoads loads) {
    const Core core =
        core_of(problem_, target_of(loads, limits_.arch), given_.native.value_or(false));
    std::vector<std::pair<double, GemmConfig>> ranked;
    for (const GemmConfig& config :
         candidate_kernels(problem_, given_, loads, limits_.arch, options_.few_kernels)) {
      const bool is_unchecked = given_.tile || given_.cluster;
      ranked.emplace_back(is_unchecked ? 0 : least_us(problem_, config, core, limits_.sm_count),
                          config);
    }
    std::ranges::stable_sort(ranked, {}, &std::pair<double, GemmConfig>::first);
    for (const auto& [least, config] : ranked) {
      if (best_.size() == count_ && least > best_.back().estimated_us) break;
      if (refusals_.passes(Check::config, config_fault(problem_, config, limits_.arch)))
        try_kernel(config, core);
    }
  }

  void try_kernel(GemmConfig config, Core core) {
    const Tiling tiling{problem_, config};
    const int blocks = config.cluster.m * config.cluster.n;
    if (!refusals_.passes(Check::device, blocks <= limits_.sm_count,
                          "cluster is {}x{}, but sm_count is {}", config.cluster.m,
                          config.cluster.n, limits_.sm_count) ||
        !refusals_.passes(
            Check::device, tiling.is_within_limit(),
            "the problem is {}x{}x{}, but may have at most {} K steps in all its tiles", problem_.m,
            problem_.n, problem_.k, tile::kMaxSteps)) {
      return;
    }
    // So many parts of each tile give every SM one.
    const auto filling = static_cast<int>(std::min(
        sms_for(config) / (std::max<std::int64_t>(tiling.tiles(), 1) * blocks), tiling.tile_steps));
    std::vector reductions{GemmReduction::last_block};
    // Turns gain nothing with a tile for each block.
    if (config.takes_turns && !given_.takes_turns && !options_.few_kernels &&
        tiling.tiles() * blocks <= sms_for(config))
      return;
    if (core == Core::warpgroup && filling >= 2 && !config.takes_turns &&
        problem_.dtype != DType::s8) {
      reductions.push_back(GemmReduction::kernel);
      if (blocks == 1 && limits_.has_remote_stores) reductions.push_back(GemmReduction::cluster);
    }
    for (const GemmReduction reduction : chosen_or(given_.reduction, reductions)) {
      config.reduction = reduction;
      try_schedules(config, tiling, filling);
    }
  }

  void try_schedules(GemmConfig config, const Tiling& tiling, int filling) {
    const bool must_split =
        given_.splits.value_or(1) != 1 || config.reduction != GemmReduction::last_block;
    const std::vector<Schedule> open =
        must_split ? std::vector{Schedule::split_k}
                   : std::vector{Schedule::data_parallel, Schedule::split_k, Schedule::hybrid};
    std::optional<GemmBlueprint> blueprint;
    for (const Schedule schedule : chosen_or(given_.schedule, open)) {
      config.schedule = schedule;
      for (const int splits : chosen_or(given_.splits, candidate_splits(config, filling))) {
        config.splits = splits;
        if (!refusals_.passes(Check::schedule, schedule_fault(config))) continue;
        // Only a cluster's memory depends on the splits.
        if (!blueprint || config.reduction == GemmReduction::cluster) {
          blueprint.emplace(fit_ring(problem_, config, limits_, given_.stages));
          if (!refusals_.passes(Check::config, register_fault(config, *blueprint))) return;
        }
        if (fits_device(*blueprint, tiling)) try_config(config, *blueprint, tiling);
      }
    }
  }

  [[nodiscard]] std::vector<int> candidate_splits(const GemmConfig& config, int filling) const {
    if (config.schedule != Schedule::split_k) return {1};
    const bool is_cluster = config.reduction == GemmReduction::cluster;
    const int most = is_cluster ? std::min(filling, tile::kLargestCluster) : filling;
    std::vector<int> splits;
    for (int each = std::max(most / 2, 2); each < most; each += 1 + each / 4)
      splits.push_back(each);
    if (most >= 2 || given_.schedule || given_.reduction) splits.push_back(std::max(most, 2));
    return splits;
  }

  bool fits_device(const GemmBlueprint& blueprint, const Tiling& tiling) {
    const int parts = blueprint.team.cluster_depth;
    return refusals_.passes(Check::schedule, blueprint.memory.bytes() <= limits_.shared_bytes,
                            "the config takes {} bytes of shared memory, but the device has {}",
                            blueprint.memory.bytes(), limits_.shared_bytes) &&
           refusals_.passes(Check::schedule,
                            parts <= std::min<std::int64_t>(tiling.tile_steps, limits_.sm_count),
                            "splits is {}, but there are {} K steps and {} SMs for a cluster",
                            parts, tiling.tile_steps, limits_.sm_count);
  }

  void try_config(const GemmConfig& config, const GemmBlueprint& blueprint, const Tiling& tiling) {
    GemmPlan plan{.problem = problem_,
                  .config = config,
                  .arch = limits_.arch,
                  .sm_count = sms_for(config),
                  .block_size = blueprint.team.threads(),
                  .shared_bytes = blueprint.memory.bytes()};
    if (has_output(problem_)) {
      const tile::HostPartition partition = partition_of(tiling, config, plan.sm_count);
      // That would be data_parallel in more code.
      if (partition.split_tiles == 0 && config.schedule != Schedule::data_parallel &&
          !given_.schedule && !given_.splits && !given_.reduction) {
        return;
      }
      const WorkspaceLayout layout{reduction_needs(problem_, config, blueprint, partition),
                                   copies_for(blueprint)};
      if (!fits_workspace(config.schedule, layout)) return;
      plan.grid_size = static_cast<int>(partition.workers) * blueprint.team.blocks();
      plan.workspace_bytes = layout.bytes();
      plan.estimated_us =
          estimate_us(problem_, config, blueprint, partition, layout.operand_bytes, limits_);
    }
    const auto place =
        std::ranges::upper_bound(best_, plan.estimated_us, {}, &GemmPlan::estimated_us);
    if (static_cast<std::size_t>(place - best_.begin()) >= count_) return;
    best_.insert(place, plan);
    if (best_.size() > count_) best_.pop_back();
  }

  /// With no room to align operands, the plan is for aligned ones. Launches with others then load
  /// element by element.
  [[nodiscard]] std::size_t copies_for(const GemmBlueprint& blueprint) const {
    const std::size_t all = copy_bytes(problem_, options_, blueprint);
    if (WorkspaceLayout{.operand_bytes = all}.bytes() <= options_.max_workspace_bytes) return all;
    return copy_bytes(problem_, {.alignment = GemmAlignment::aligned}, blueprint);
  }

  bool fits_workspace(Schedule schedule, const WorkspaceLayout& layout) {
    const auto& [needs, copies] = layout;
    const std::size_t limit = options_.max_workspace_bytes;
    const bool is_over_budget = bounds_copies_ && copies > copy_budget(problem_);
    lacks_room_to_copy_ |=
        is_over_budget || WorkspaceLayout{.operand_bytes = copies}.bytes() > limit;
    return !is_over_budget &&
           refusals_.passes(Check::workspace, layout.has_room_for_counters(),
                            "schedule {} needs {} bytes of counters, but the limit is {}",
                            to_string(schedule), needs.counter_bytes,
                            WorkspaceLayout::kCounterRoom) &&
           refusals_.passes(Check::workspace, needs.partial_bytes <= kMostPartialBytes,
                            "schedule {} needs {} bytes of partial sums, but the limit is {}",
                            to_string(schedule), needs.partial_bytes, kMostPartialBytes) &&
           refusals_.passes(
               Check::workspace, layout.bytes() <= limit,
               "schedule {} needs a workspace of {} bytes, but max_workspace_bytes is {}",
               to_string(schedule), layout.bytes(), limit);
  }

  const GemmProblem& problem_;
  const GemmOptions& options_;
  GemmChoices given_;
  Limits limits_;
  std::size_t count_;
  std::vector<GemmPlan> best_;
  bool bounds_copies_ = false;
  bool lacks_room_to_copy_ = false;
  Refusals refusals_;
};

}  // namespace

std::vector<GemmPlan> gemm_candidates(const GemmProblem& problem, const DeviceInfo& device,
                                      const GemmOptions& options, int count) {
  const Limits limits{device, options.arch, options.sm_count};
  check_problem(problem, limits.arch);
  const GemmChoices launch_only{.schedule = options.config.schedule,
                                .splits = options.config.splits};
  require(!options.few_kernels || options.config == launch_only,
          "few_kernels is set, so the config may choose only schedule and splits");
  require(count >= 1, "count is {}, but must be at least 1", count);
  std::vector<GemmPlan> plans = Search{problem, limits, options, count}.run();
  const double least = has_output(problem) ? limits.streaming_us(operand_bytes(problem)) : 0;
  for (GemmPlan& plan : plans) plan.estimated_us = std::max(plan.estimated_us, least);
  return plans;
}

std::vector<GemmConfig> few_gemm_kernels(const GemmProblem& problem, const DeviceInfo& device,
                                         const GemmOptions& options) {
  const Limits limits{device, options.arch, options.sm_count};
  check_problem(problem, limits.arch);
  std::vector<GemmConfig> configs = few_kernels(problem, limits.arch);
  for (GemmConfig& config : configs) {
    static_cast<void>(fit_ring(problem, config, limits, {}));
    config = kernel_config(config, /*runs_any_schedule=*/true);
  }
  return configs;
}

GemmPlan plan_gemm(const GemmProblem& problem, const DeviceInfo& device,
                   const GemmOptions& options) {
  return gemm_candidates(problem, device, options, 1).front();
}

}  // namespace ptxgen
