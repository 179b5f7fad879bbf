// Lists the configs that the caller's choices leave open, and keeps the one that costs least.

#include <algorithm>

#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/support/fail.hpp>

#include "kernels/gemm/cost_model.hpp"

namespace ptxgen {
namespace {

using namespace gemm_detail;

constexpr int kMostSms = 4096;
constexpr int kDeepestRing = 8;

/// The caller's choice alone, or else all the `candidates`.
template <class T>
std::vector<T> chosen_or(const std::optional<T>& choice, std::vector<T> candidates) {
  return choice ? std::vector<T>{*choice} : std::move(candidates);
}

std::vector<TileShape> candidate_tiles() {
  std::vector<TileShape> tiles;
  for (const int m : {64, 128, 192, 256}) {
    for (int n = 8; n <= 256; n += 8) tiles.push_back({m, n, 64});
  }
  return tiles;
}

/// Two consumers keep the tensor cores busy between them, if the rows divide that way.
int consumers_for(const TileShape& tile) {
  const int slabs = tile.m / tile::kSlabRows;
  return slabs % 2 == 0 ? 2 : std::max(slabs, 1);
}

class Search {
 public:
  Search(const GemmProblem& problem, const DeviceInfo& device, const GemmOptions& options)
      : problem_{problem},
        device_{device},
        options_{options},
        sm_count_{options.sm_count.value_or(device.sm_count)} {}

  GemmPlan run() && {
    const GemmChoices& choices = options_.config;
    for (const TileShape& tile : chosen_or(choices.tile, candidate_tiles())) {
      for (const ClusterShape& cluster : chosen_or(choices.cluster, {{1, 1}, {2, 1}, {1, 2}})) {
        try_kernel({.tile = tile,
                    .stages = choices.stages.value_or(2),
                    .consumers = choices.consumers.value_or(consumers_for(tile)),
                    .cluster = cluster});
      }
    }
    if (!best_) throw Error{first_fault_.value()};
    return *best_;
  }

 private:
  /// Keeps the first reason for a refusal. It comes from the least demanding candidate, so if all
  /// are refused, it is the one that points at the caller's choice.
  bool accept(std::optional<Error> fault) {
    const bool accepted = !fault;
    if (!first_fault_) first_fault_ = std::move(fault);
    return accepted;
  }

  template <class... Args>
  bool accept_if(bool condition, fmt::format_string<Args...> message, Args&&... args) {
    if (!condition && !first_fault_) {
      first_fault_ =
          Error{ErrorCode::invalid_argument, fmt::format(message, std::forward<Args>(args)...)};
    }
    return condition;
  }

  [[nodiscard]] GemmBlueprint blueprint_of(const GemmConfig& config) const {
    return {problem_, config, max_shared_bytes(device_.arch)};
  }

  /// The most stages that leave each warp two buffers for its output.
  [[nodiscard]] int deepest_ring(GemmConfig config) const {
    for (config.stages = kDeepestRing; config.stages > 2; --config.stages) {
      const GemmBlueprint blueprint = blueprint_of(config);
      if (blueprint.memory.bytes() <= device_.shared_bytes_per_block &&
          blueprint.staging.buffers_per_warp() >= std::min(2, blueprint.staging.chunks())) {
        break;
      }
    }
    return config.stages;
  }

  void try_kernel(GemmConfig config) {
    if (!accept(config_fault(problem_, config, device_.shared_bytes_per_block))) return;
    if (!options_.config.stages) config.stages = deepest_ring(config);
    const GemmBlueprint blueprint = blueprint_of(config);
    const TileGrid grid = tile_grid(problem_, config);
    if (accept_if(blueprint.memory.bytes() <= device_.shared_bytes_per_block,
                  "the config takes {} bytes of shared memory, but the device has {}",
                  blueprint.memory.bytes(), device_.shared_bytes_per_block) &&
        accept_if(blueprint.team.blocks() <= sm_count_, "cluster is {}x{}, but sm_count is {}",
                  config.cluster.m, config.cluster.n, sm_count_) &&
        accept_if(grid.is_within_limit(), "the problem is {}, but may have at most {} K steps in all its tiles",
                  to_string(problem_), tile::kMaxSteps)) {
      try_schedules(config, blueprint, grid);
    }
  }

  void try_schedules(GemmConfig config, const GemmBlueprint& blueprint, const TileGrid& grid) {
    const GemmChoices& choices = options_.config;
    const std::vector<Schedule> open =
        choices.splits.value_or(1) != 1
            ? std::vector{Schedule::split_k}
            : std::vector{Schedule::data_parallel, Schedule::split_k, Schedule::hybrid};
    for (const Schedule schedule : chosen_or(choices.schedule, open)) {
      config.schedule = schedule;
      for (const int splits : chosen_or(choices.splits, candidate_splits(schedule, blueprint, grid))) {
        config.splits = splits;
        if (accept(schedule_fault(config))) try_config(config, blueprint);
      }
    }
  }

  /// From 2 up to as many as give every SM one part.
  [[nodiscard]] std::vector<int> candidate_splits(Schedule schedule, const GemmBlueprint& blueprint,
                                                  const TileGrid& grid) const {
    if (schedule != Schedule::split_k) return {1};
    const std::int64_t blocks = std::max<std::int64_t>(grid.rows * grid.columns, 1) * blueprint.team.blocks();
    const int most = std::max(static_cast<int>(std::min(sm_count_ / blocks, grid.tile_steps)), 2);
    std::vector<int> splits;
    for (int each = 2; each < most; each += 1 + each / 4) splits.push_back(each);
    splits.push_back(most);
    return splits;
  }

  void try_config(const GemmConfig& config, const GemmBlueprint& blueprint) {
    GemmPlan plan{.problem = problem_,
                  .config = config,
                  .arch = device_.arch,
                  .sm_count = sm_count_,
                  .block_size = blueprint.team.threads(),
                  .shared_bytes = blueprint.memory.bytes()};
    if (problem_.m != 0 && problem_.n != 0) {
      const tile::WorkParameter work = divide_work(problem_, config, sm_count_);
      const tile::ReductionNeeds needs =
          tile::reduction_needs(work.partition, blueprint.team, blueprint.sums.registers());
      plan.grid_size = static_cast<int>(work.partition.workers) * blueprint.team.blocks();
      plan.workspace_bytes = workspace_bytes(needs);
      plan.estimated_us = estimate_us(problem_, config, blueprint, work);
      if (!accept_if(needs.counter_bytes <= kWorkspaceCounterBytes,
                     "schedule {} splits {} tiles, which takes {} bytes of counters, but the limit is {}",
                     to_string(config.schedule), work.partition.split_tiles, needs.counter_bytes,
                     kWorkspaceCounterBytes) ||
          !accept_if(plan.workspace_bytes <= options_.max_workspace_bytes,
                     "schedule {} needs a workspace of {} bytes, but max_workspace_bytes is {}",
                     to_string(config.schedule), plan.workspace_bytes,
                     options_.max_workspace_bytes)) {
        return;
      }
    }
    if (!best_ || plan.estimated_us < best_->estimated_us) best_ = plan;
  }

  const GemmProblem& problem_;
  const DeviceInfo& device_;
  const GemmOptions& options_;
  int sm_count_;
  std::optional<GemmPlan> best_;
  std::optional<Error> first_fault_;
};

}  // namespace

GemmPlan plan_gemm(const GemmProblem& problem, const DeviceInfo& device, const GemmOptions& options) {
  check_problem(problem, device.arch);
  require(device.sm_count >= 1 && device.sm_count <= kMostSms,
          "the device's sm_count is {}, but must be 1 to {}", device.sm_count, kMostSms);
  const int sm_count = options.sm_count.value_or(device.sm_count);
  require(sm_count >= 1 && sm_count <= device.sm_count, "sm_count is {}, but must be 1 to {}",
          sm_count, device.sm_count);
  require(device.shared_bytes_per_block <= max_shared_bytes(device.arch),
          "the device's shared_bytes_per_block is {}, but {} has at most {}",
          device.shared_bytes_per_block, to_string(device.arch), max_shared_bytes(device.arch));
  return Search{problem, device, options}.run();
}

}  // namespace ptxgen
