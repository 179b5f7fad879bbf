// The constants are microseconds, fitted to some 10,000 timings of the planner's candidates on an
// H100, with L2 cold.

#include "kernels/decode/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include <ptxgen/support/math.hpp>

namespace ptxgen::decode_detail {
namespace {

// For one block of weights, by [is MXFP4][is for e4m3].
constexpr double kUnpack[2][2] = {{0.098, 0.0899}, {0.155, 0.0611}};
constexpr double kScalePerToken = 0.000972;
constexpr double kMultiplyPerToken = 0.00253;
constexpr double kBlockLatency = 0.126;
constexpr double kShareInLatency = 0.426;  ///< Of a consumer's own work, what it cannot overlap.

constexpr double kStepPerConsumer = 0.0374;
constexpr double kRingLatency = 0.433;
constexpr double kPerByteFromL2 = 6.59e-6;
constexpr double kPerByteFromMemory = 3.18e-7;

constexpr double kStart = 0.234;
constexpr double kStartOnBusySm = 1.6;
constexpr double kSegment = 0.58;
constexpr double kSegmentPerSum = 0.0127;
constexpr double kMeetInMemory = 3.15;
constexpr double kMeetPerPart = 0.0874;
constexpr double kMeetPerPartAndSum = 0.0109;
constexpr double kMeetInCluster = 0.551;
constexpr double kMeetInClusterPerSum = 0.0339;

/// How much longer it takes when some SMs get two blocks of one launch.
constexpr double kCrowding = 1.7;
/// A cluster lies within one group of SMs, so those of more than two blocks leave some over.
constexpr double kSmsInWideClusters = 7.0 / 8;

/// The time of things that overlap, but not perfectly: a little more than the longest.
double overlapped(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) sum += std::pow(time, 4);
  return std::pow(sum, 0.25);
}

double step_us(const DecodeConfig& config, const DecodeBlueprint& plan) {
  const WeightBlock& block = plan.block;
  const double depth = static_cast<double>(config.tile.depth) / WeightBlock::kDepth;
  const int additions = !plan.has_partial_sums ? 0 : block.is_folded() ? 1 : block.groups();
  const double unpack = kUnpack[block.format.type == WeightType::mxfp4][block.is_for_e4m3] +
                        kScalePerToken * config.tile.tokens * additions;
  const double multiply = kMultiplyPerToken * config.tile.tokens * (block.is_for_e4m3 ? 0.5 : 1);
  const double bytes = plan.slabs * plan.slab_step_bytes +
                       static_cast<double>(plan.x.tile.bytes()) / plan.team.blocks();
  return overlapped(
      {plan.slabs * depth * unpack + kStepPerConsumer * config.consumers,
       plan.slabs * depth * multiply,
       depth * (kBlockLatency + plan.sums.slabs * kShareInLatency * (unpack + multiply)),
       bytes * kPerByteFromL2, kRingLatency / std::min(config.stages, config.x_stages)});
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
                int sm_count) {
  const double waves =
      std::ceil(blocks / (sm_count * (config.cluster > 2 ? kSmsInWideClusters : 1)));
  if (config.blocks_per_sm == 1) return waves;
  const bool leaves_sms_idle = plan.signals_at_start && blocks < sm_count;
  return waves > 1 || leaves_sms_idle ? kCrowding * std::ceil(waves / 2) : 1;
}

}  // namespace

double estimate_us(const DecodeProblem& problem, const DecodeConfig& config,
                   const DecodeBlueprint& plan, const tile::HostPartition& partition,
                   int sm_count) {
  const Load load = load_of(partition, config.schedule);
  const int sums = plan.sums.registers();
  const double work =
      (load.steps * step_us(config, plan) + load.segments * (kSegment + kSegmentPerSum * sums)) *
      crowding(config, plan, static_cast<double>(partition.workers) * plan.team.blocks(), sm_count);
  const auto bytes = static_cast<double>(ceil_div(problem.n, WeightBlock::kRows) *
                                         plan.block.slab_bytes(problem.packed_k()));
  const double meeting =
      plan.cluster_sums ? kMeetInCluster + kMeetInClusterPerSum * sums
      : load.parts > 1  ? kMeetInMemory + load.parts * (kMeetPerPart + kMeetPerPartAndSum * sums)
                        : 0;
  return kStart + (config.blocks_per_sm == 1 ? kStartOnBusySm : 0) +
         overlapped({work, bytes * kPerByteFromMemory}) + meeting;
}

}  // namespace ptxgen::decode_detail
