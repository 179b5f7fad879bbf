// The constants are microseconds, fitted to some 10,000 timings of the planner's candidates on an
// H100, with L2 cold.

#include "kernels/decode/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include <ptxgen/support/math.hpp>

namespace ptxgen::decode_detail {
namespace {

// For one block of weights.
constexpr double kInt4ToHalves = 0.0907;
constexpr double kInt4ToE4m3 = 0.0812;
constexpr double kMxfp4ToHalves = 0.17;  // Above its own time, which gives better picks.
constexpr double kMxfp4ToE4m3 = 0.0747;
constexpr double kScalePerToken = 0.000707;
constexpr double kMultiplyPerToken = 0.00205;
constexpr double kBlockLatency = 0.124;
constexpr double kShareInLatency = 0.417;  ///< Of a consumer's own work, what it cannot overlap.

constexpr double kStepPerConsumer = 0.039;
constexpr double kRingLatency = 0.0644;
constexpr double kMemoryLatency = 0.344;
constexpr double kPerByteFromMemory = 2.98e-7;

constexpr double kStart = 0.971;
constexpr double kStartOnBusySm = 1.37;
constexpr double kSegment = 0.407;
constexpr double kSegmentPerSum = 0.0132;
constexpr double kMeetInMemory = 2.4;
constexpr double kMeetPerPartAndSum = 0.026;
constexpr double kMeetInCluster = 0.323;
constexpr double kMeetInClusterPerSum = 0.0181;

/// How much longer it takes when some SMs get two blocks of one launch.
constexpr double kCrowding = 1.77;

/// The time of things that overlap, but not perfectly: a little more than the longest.
double overlapped(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) sum += std::pow(time, 4);
  return std::pow(sum, 0.25);
}

double unpack_us(const WeightBlock& block) {
  if (block.format.type == WeightType::int4) return block.is_for_e4m3 ? kInt4ToE4m3 : kInt4ToHalves;
  // NVFP4 has no timings of its own. Its kernel is MXFP4's, but for a few instructions.
  return block.is_for_e4m3 ? kMxfp4ToE4m3 : kMxfp4ToHalves;
}

double step_us(const DecodeConfig& config, const DecodeBlueprint& plan) {
  const WeightBlock& block = plan.block;
  const double depth = static_cast<double>(config.tile.depth) / WeightBlock::kDepth;
  const int additions = !plan.has_partial_sums ? 0 : block.is_folded() ? 1 : block.groups();
  const double unpack = unpack_us(block) + kScalePerToken * config.tile.tokens * additions;
  const double multiply = kMultiplyPerToken * config.tile.tokens * (block.is_for_e4m3 ? 0.5 : 1);
  return overlapped(
      {plan.slabs * depth * unpack + kStepPerConsumer * config.consumers,
       plan.slabs * depth * multiply,
       depth * (kBlockLatency + plan.sums.slabs * kShareInLatency * (unpack + multiply)),
       kRingLatency / std::min(config.stages, config.x_stages),
       kMemoryLatency / (config.stages - 1)});
}

/// The work of the busiest worker.
struct Load {
  double steps = 0;
  double segments = 0;
  double parts = 1;  ///< That meet on a tile.
};

Load load_of(const tile::HostPartition& partition, Schedule schedule) {
  const double tile_steps = partition.tile_steps.value;
  const double shares = ceil_div(partition.shares, partition.workers);
  if (partition.split_tiles == 0) return {shares * tile_steps, shares};
  const double length = partition.short_length.value + (partition.long_shares != 0 ? 1 : 0);
  if (schedule == Schedule::split_k)
    return {shares * length, shares, static_cast<double>(partition.group_shares.value)};
  return {length + (shares - 1) * tile_steps, shares + length / tile_steps,
          1 + tile_steps / length};
}

double crowding(const DecodeConfig& config, const DecodeBlueprint& plan, double blocks,
                const detail::Limits& limits) {
  const double waves = std::ceil(blocks / limits.sms_in_clusters(config.cluster));
  if (config.blocks_per_sm == 1) return waves;
  const bool leaves_sms_idle = plan.signals_at_start && blocks < limits.sm_count;
  return waves > 1 || leaves_sms_idle ? kCrowding * std::ceil(waves / 2) : 1;
}

}  // namespace

double estimate_us(const DecodeProblem& problem, const DecodeConfig& config,
                   const DecodeBlueprint& plan, const tile::HostPartition& partition,
                   const detail::Limits& limits) {
  const Load load = load_of(partition, config.schedule);
  const int sums = plan.sums.registers();
  const double work =
      (load.steps * step_us(config, plan) + load.segments * (kSegment + kSegmentPerSum * sums)) *
      crowding(config, plan, static_cast<double>(partition.workers) * plan.team.blocks(), limits);
  const auto bytes = static_cast<double>(plan.block.layer_bytes(problem.n, problem.packed_k()));
  const double meeting = plan.cluster_sums ? kMeetInCluster + kMeetInClusterPerSum * sums
                         : load.parts > 1  ? kMeetInMemory + load.parts * kMeetPerPartAndSum * sums
                                           : 0;
  return kStart + (config.blocks_per_sm == 1 ? kStartOnBusySm : 0) +
         overlapped({work, bytes * kPerByteFromMemory}) + meeting;
}

}  // namespace ptxgen::decode_detail
