// The rules that a config must keep.

#include <bit>

#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/detail/tile/core_shapes.hpp>

#include "kernels/config_faults.hpp"

namespace ptxgen::gemm_detail {
namespace {

using namespace config_faults;
using tile::kLargestCluster;
using tile::kLargestTile;
using tile::kSlabRows;

constexpr int kMostConsumers = 3;

std::optional<Error> core_fault(const GemmProblem& problem, const GemmConfig& config, Arch arch) {
  if (auto error = config.native ? native_fault(problem, config, arch) : std::nullopt) return error;
  const Core core = core_of(problem, target_of(config.loads, arch), config.native);
  if (core == Core::warpgroup || core == Core::tensor_memory) return std::nullopt;
  const std::string_view field = config.cluster != ClusterShape{}                ? "cluster"
                                 : config.reduction != GemmReduction::last_block ? "reduction"
                                                                                 : "";
  if (field.empty()) return std::nullopt;
  return fault("{} is chosen, but that needs wgmma: sm_90a, loads=vectors, and neither f32 nor f64",
               field);
}

/// What block scales and s8 rule out.
std::optional<Error> type_fault(const GemmProblem& problem, const GemmConfig& config, Core core) {
  if (problem.scales == GemmScales::block && config.takes_turns)
    return fault("consumers take turns, but with block scales they must share each tile");
  if (problem.dtype != DType::s8) return std::nullopt;
  if (config.reduction != GemmReduction::last_block)
    return fault("reduction is chosen, but s8 needs last_block");
  constexpr int kIntegerStep = 2 * tile::kCoreRows;
  const int columns = as_seen(config).tile.n;
  if (core != Core::warpgroup || columns < 2 * kIntegerStep) return std::nullopt;
  return first_outside({Range{config.swapped ? "tile.m" : "tile.n", columns, kIntegerStep,
                              kLargestTile, kIntegerStep}});
}

std::optional<Error> range_fault(const GemmProblem& problem, const GemmConfig& config, Core core) {
  const auto& [rows, columns, depth] = as_seen(config).tile;
  const int step = column_step(core, columns);
  if (auto error = first_outside({
          Range{config.swapped ? "tile.n" : "tile.m", rows, kSlabRows, kLargestTile, kSlabRows},
          Range{config.swapped ? "tile.m" : "tile.n", columns, step, widest_tile(problem.dtype),
                step},
          Range{"stages", config.stages, 2, kMostStages},
          Range{"consumers", config.consumers, config.takes_turns ? 2 : 1, kMostConsumers},
          Range{"cluster.m", config.cluster.m, 1, kLargestCluster},
          Range{"cluster.n", config.cluster.n, 1, kLargestCluster},
      })) {
    return error;
  }
  const int least = problem.dtype == DType::f64 ? 16 : tile::multiply_depth(problem.dtype);
  const int most = 2 * tile::kWidestSwizzle / size_of(problem.dtype);
  if (depth < least || depth > most || !std::has_single_bit(static_cast<unsigned>(depth)))
    return fault("tile.k is {}, but must be a power of two from {} to {}", depth, least, most);
  return std::nullopt;
}

std::optional<Error> division_fault(const GemmProblem& problem, const GemmConfig& config,
                                    Core core) {
  const GemmConfig seen = as_seen(config);
  const View view{problem, config.swapped};
  const int row_step = (config.takes_turns ? 1 : config.consumers) * kSlabRows;
  if (seen.tile.m % row_step != 0) {
    return fault("tile.{} is {}, but {} consumers need a multiple of {}",
                 config.swapped ? 'n' : 'm', seen.tile.m, config.consumers, row_step);
  }
  if (config.cluster.m * config.cluster.n > kLargestCluster) {
    return fault("cluster is {}x{}, but may have at most {} blocks", config.cluster.m,
                 config.cluster.n, kLargestCluster);
  }
  for (const tile::OperandTile& operand :
       tiles_in_ring(view, seen, core == Core::tensor_memory ? core : Core::warpgroup)) {
    if (operand.can_be_sliced()) continue;
    return fault("cluster is {}x{}, but a tile of {} lines cannot be cut into {} multiples of {}",
                 config.cluster.m, config.cluster.n, operand.panel().rows, operand.slices(),
                 tile::kCoreRows);
  }
  return std::nullopt;
}

}  // namespace

int column_step(Core core, int columns) {
  constexpr int kWarpStep = 32;
  constexpr int kThreadStep = 64;
  if (core == Core::warpgroup || core == Core::tensor_memory || columns <= 2 * tile::kCoreRows)
    return tile::kCoreRows;
  return core == Core::warp || columns <= kWarpStep ? kWarpStep : kThreadStep;
}

std::optional<Error> schedule_fault(const GemmConfig& config) {
  const bool is_cluster = config.reduction == GemmReduction::cluster;
  const std::string_view schedule = to_string(config.schedule);
  if (config.reduction != GemmReduction::last_block && config.schedule != Schedule::split_k)
    return fault("schedule is {}, but that reduction needs split_k", schedule);
  if (config.reduction != GemmReduction::last_block && config.takes_turns)
    return fault("consumers take turns, but that needs reduction=last_block");
  if (is_cluster && config.cluster != ClusterShape{})
    return fault("cluster is {}x{}, but must be 1x1 when the parts of a tile are a cluster",
                 config.cluster.m, config.cluster.n);
  if (is_cluster) return first_outside({Range{"splits", config.splits, 2, kLargestCluster}});
  const int most = config.schedule == Schedule::split_k ? tile::kMaxSharesPerTile : 1;
  if (config.splits >= 1 && config.splits <= most) return std::nullopt;
  return fault("splits is {}, but must be 1{} with schedule {}", config.splits,
               most == 1 ? "" : formatted(" to {}", most), schedule);
}

std::optional<Error> register_fault(const GemmConfig& config, const GemmBlueprint& blueprint) {
  const auto& [m, n, k] = config.tile;
  const tile::TeamShape& team = blueprint.team;
  int spare =
      (blueprint.uses_tma() && can_move_registers(blueprint.target) ? team.consumer_registers()
                                                                    : team.registers_at_entry()) -
      blueprint.registers_needed();
  // ptxas wants each wgmma to fit in the registers at entry, whatever setmaxnreg adds later.
  constexpr int kBesideMultiply = 32;
  const int widest = blueprint.a_in_registers ? blueprint.sums.columns : blueprint.partial_columns;
  spare = std::min(spare, team.registers_at_entry() - kBesideMultiply - widest / 2);
  if (spare < 0) {
    return fault(
        "tile is {}x{}x{}, which takes {} registers a thread with {} consumers, but the "
        "limit is {}",
        m, n, k, blueprint.sum_registers(), config.consumers, blueprint.sum_registers() + spare);
  }
  return std::nullopt;
}

std::optional<Error> config_fault(const GemmProblem& problem, const GemmConfig& config, Arch arch) {
  if (auto error = core_fault(problem, config, arch)) return error;
  const Core core = core_of(problem, target_of(config.loads, arch), config.native);
  if (auto error = range_fault(problem, config, core)) return error;
  if (auto error = schedule_fault(config)) return error;
  if (auto error = type_fault(problem, config, core)) return error;
  if (auto error = division_fault(problem, config, core)) return error;

  const GemmBlueprint blueprint{problem, config, arch};
  if (auto error = register_fault(config, blueprint)) return error;
  const auto& [m, n, k] = config.tile;
  if (blueprint.memory.bytes() > max_shared_bytes(arch)) {
    return fault(
        "stages is {}, which takes {} bytes of shared memory with tile {}x{}x{}, but the "
        "limit is {}",
        config.stages, blueprint.memory.bytes(), m, n, k, max_shared_bytes(arch));
  }
  return std::nullopt;
}

}  // namespace ptxgen::gemm_detail
