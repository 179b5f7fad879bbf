#include <ptxgen/detail/gemm/blueprint.hpp>

#include <fmt/format.h>

#include "kernels/config_faults.hpp"

namespace ptxgen::gemm_detail {
namespace {

using namespace config_faults;
using tile::kLargestCluster;
using tile::kLargestTile;
using tile::kSlabRows;
using tile::Major;
using tile::OperandTile;

constexpr int kMostConsumers = 3;

/// What a consumer needs beside its sums. With fewer, ptxas spills.
constexpr int kWorkingRegisters = 32;

OperandTile a_tile(const GemmProblem& problem, const GemmConfig& config) {
  const Major major = kernel_view(problem).transa == Transpose::n ? Major::k : Major::mn;
  return {problem.dtype, major, config.tile.m, config.tile.k, config.cluster.n};
}

OperandTile b_tile(const GemmProblem& problem, const GemmConfig& config) {
  const Major major = kernel_view(problem).transb == Transpose::n ? Major::mn : Major::k;
  return {problem.dtype, major, config.tile.n, config.tile.k, config.cluster.m};
}

std::optional<Error> range_fault(const GemmConfig& config) {
  const auto& [m, n, k] = config.tile;
  if (auto error = first_outside({
          Range{"tile.m", m, kSlabRows, kLargestTile, kSlabRows},
          Range{"tile.n", n, tile::kCoreRows, kLargestTile, tile::kCoreRows},
          Range{"stages", config.stages, 2, kMostStages},
          Range{"consumers", config.consumers, 1, kMostConsumers},
          Range{"cluster.m", config.cluster.m, 1, kLargestCluster},
          Range{"cluster.n", config.cluster.n, 1, kLargestCluster},
      })) {
    return error;
  }
  if (k != 16 && k != 32 && k != 64 && k != 128) {
    return fault("tile.k is {}, but must be 16, 32, 64 or 128", k);
  }
  return std::nullopt;
}

std::optional<Error> combination_fault(const GemmProblem& problem, const GemmConfig& config) {
  if (config.tile.m % (config.consumers * kSlabRows) != 0) {
    return fault("tile.m is {}, but {} consumers need a multiple of {}", config.tile.m,
                 config.consumers, config.consumers * kSlabRows);
  }
  if (config.cluster.m * config.cluster.n > kLargestCluster) {
    return fault("cluster is {}x{}, but may have at most {} blocks", config.cluster.m,
                 config.cluster.n, kLargestCluster);
  }
  for (const OperandTile& operand : {a_tile(problem, config), b_tile(problem, config)}) {
    if (operand.can_be_sliced()) continue;
    return fault("cluster is {}x{}, but a tile of {} lines cannot be cut into {} multiples of {}",
                 config.cluster.m, config.cluster.n, operand.panel().rows, operand.sharers,
                 tile::kCoreRows);
  }
  return std::nullopt;
}

}  // namespace

GemmBlueprint::GemmBlueprint(const GemmProblem& problem, const GemmConfig& config, int shared_limit)
    : team{config.consumers, config.cluster.m, config.cluster.n},
      sums{config.tile.m / (config.consumers * kSlabRows), config.tile.n},
      ring{memory, config.stages},
      a{ring.add(memory, "tiles of A", a_tile(problem, config))},
      b{ring.add(memory, "tiles of B", b_tile(problem, config))},
      staging{memory, shared_limit, team, sums, problem.dtype} {}

std::optional<Error> schedule_fault(const GemmConfig& config) {
  const int most = config.schedule == Schedule::split_k ? tile::kMaxSharesPerTile : 1;
  const std::string_view schedule = to_string(config.schedule);
  if (config.splits >= 1 && config.splits <= most) return std::nullopt;
  return fault("splits is {}, but must be 1{} with schedule {}", config.splits,
               most == 1 ? "" : fmt::format(" to {}", most), schedule);
}

std::optional<Error> config_fault(const GemmProblem& problem, const GemmConfig& config,
                                  int shared_limit) {
  if (auto error = range_fault(config)) return error;
  if (auto error = schedule_fault(config)) return error;
  if (auto error = combination_fault(problem, config)) return error;

  const GemmBlueprint blueprint{problem, config, shared_limit};
  const auto& [m, n, k] = config.tile;
  const int room = blueprint.team.consumer_registers() - kWorkingRegisters;
  if (blueprint.sums.registers() > room) {
    return fault(
        "tile is {}x{}x{}, which takes {} registers a thread with {} consumers, but the "
        "limit is {}",
        m, n, k, blueprint.sums.registers(), config.consumers, room);
  }
  if (blueprint.memory.bytes() > shared_limit) {
    return fault(
        "stages is {}, which takes {} bytes of shared memory with tile {}x{}x{}, but the "
        "limit is {}",
        config.stages, blueprint.memory.bytes(), m, n, k, shared_limit);
  }
  return std::nullopt;
}

}  // namespace ptxgen::gemm_detail
