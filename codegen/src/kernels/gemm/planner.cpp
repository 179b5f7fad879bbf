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
  for (const int k : {64, 128}) {
    for (const int m : {64, 128, 192, 256}) {
      for (int n = 8; n <= 256; n += 8) tiles.push_back({m, n, k});
    }
  }
  return tiles;
}

/// Two consumers keep the tensor cores busy between them, if the rows divide that way.
int consumers_for(const TileShape& tile) {
  const int slabs = tile.m / tile::kSlabRows;
  return slabs % 2 == 0 ? 2 : std::max(slabs, 1);
}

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
    return condition || passes(check, Error{ErrorCode::invalid_argument,
                                            fmt::format(message, std::forward<Args>(args)...)});
  }

  [[noreturn]] void raise() const { throw Error{error_.value()}; }

 private:
  std::optional<Error> error_;
  Check furthest_ = Check::config;
};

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
    if (!best_) refusals_.raise();
    return *best_;
  }

 private:
  using Check = Refusals::Check;

  [[nodiscard]] GemmBlueprint blueprint_of(const GemmConfig& config) const {
    return {problem_, config, max_shared_bytes(device_.arch)};
  }

  /// More stages gain more than the output buffers that they displace.
  [[nodiscard]] int deepest_ring(GemmConfig config) const {
    const int stage_bytes =
        (config.tile.m + config.tile.n) * config.tile.k * size_of(problem_.dtype);
    config.stages = std::clamp(device_.shared_bytes_per_block / stage_bytes, 2, kDeepestRing);
    while (config.stages > 2 &&
           blueprint_of(config).memory.bytes() > device_.shared_bytes_per_block) {
      --config.stages;
    }
    return config.stages;
  }

  void try_kernel(GemmConfig config) {
    if (!refusals_.passes(Check::config,
                          config_fault(problem_, config, max_shared_bytes(device_.arch))))
      return;
    if (!options_.config.stages) config.stages = deepest_ring(config);
    const GemmBlueprint blueprint = blueprint_of(config);
    const Tiling tiling{problem_, config};
    if (refusals_.passes(Check::device, blueprint.memory.bytes() <= device_.shared_bytes_per_block,
                         "the config takes {} bytes of shared memory, but the device has {}",
                         blueprint.memory.bytes(), device_.shared_bytes_per_block) &&
        refusals_.passes(Check::device, blueprint.team.blocks() <= sm_count_,
                         "cluster is {}x{}, but sm_count is {}", config.cluster.m, config.cluster.n,
                         sm_count_) &&
        refusals_.passes(
            Check::device, tiling.is_within_limit(),
            "the problem is {}x{}x{}, but may have at most {} K steps in all its tiles", problem_.m,
            problem_.n, problem_.k, tile::kMaxSteps)) {
      try_schedules(config, blueprint, tiling);
    }
  }

  void try_schedules(GemmConfig config, const GemmBlueprint& blueprint, const Tiling& tiling) {
    const GemmChoices& choices = options_.config;
    const std::vector<Schedule> open =
        choices.splits.value_or(1) != 1
            ? std::vector{Schedule::split_k}
            : std::vector{Schedule::data_parallel, Schedule::split_k, Schedule::hybrid};
    for (const Schedule schedule : chosen_or(choices.schedule, open)) {
      config.schedule = schedule;
      for (const int splits :
           chosen_or(choices.splits, candidate_splits(schedule, blueprint, tiling))) {
        config.splits = splits;
        if (refusals_.passes(Check::schedule, schedule_fault(config)))
          try_config(config, blueprint);
      }
    }
  }

  /// From 2 up to as many as give every SM one part.
  [[nodiscard]] std::vector<int> candidate_splits(Schedule schedule, const GemmBlueprint& blueprint,
                                                  const Tiling& tiling) const {
    if (schedule != Schedule::split_k) return {1};
    const std::int64_t blocks = std::max<std::int64_t>(tiling.tiles(), 1) * blueprint.team.blocks();
    const auto most = static_cast<int>(std::min(sm_count_ / blocks, tiling.tile_steps));
    std::vector<int> splits;
    for (int each = 2; each < most; each += 1 + each / 4) splits.push_back(each);
    if (most >= 2 || options_.config.schedule) splits.push_back(std::max(most, 2));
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
      const tile::HostPartition partition = divide_work(problem_, config, sm_count_).partition;
      const tile::ReductionNeeds needs =
          tile::reduction_needs(partition, blueprint.team, blueprint.sums.registers());
      if (!fits_workspace(config.schedule, needs)) return;
      plan.grid_size = static_cast<int>(partition.workers) * blueprint.team.blocks();
      plan.workspace_bytes = workspace_bytes(needs);
      plan.estimated_us = estimate_us(problem_, config, blueprint, partition);
    }
    if (!best_ || plan.estimated_us < best_->estimated_us) best_ = plan;
  }

  bool fits_workspace(Schedule schedule, const tile::ReductionNeeds& needs) {
    return refusals_.passes(Check::workspace, needs.counter_bytes <= kWorkspaceCounterBytes,
                            "schedule {} needs {} bytes of counters, but the limit is {}",
                            to_string(schedule), needs.counter_bytes, kWorkspaceCounterBytes) &&
           refusals_.passes(
               Check::workspace, workspace_bytes(needs) <= options_.max_workspace_bytes,
               "schedule {} needs a workspace of {} bytes, but max_workspace_bytes is {}",
               to_string(schedule), workspace_bytes(needs), options_.max_workspace_bytes);
  }

  const GemmProblem& problem_;
  const DeviceInfo& device_;
  const GemmOptions& options_;
  int sm_count_;
  std::optional<GemmPlan> best_;
  Refusals refusals_;
};

}  // namespace

GemmPlan plan_gemm(const GemmProblem& problem, const DeviceInfo& device,
                   const GemmOptions& options) {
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
