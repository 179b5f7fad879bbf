// A launch starts, multiplies while its weights stream in, and adds up split tiles. Unless memory
// is the limit, the busiest SM's K steps are.

#include <algorithm>
#include <bit>
#include <cmath>

#include <ptxgen/detail/decode/costs.hpp>
#include <ptxgen/support/math.hpp>

namespace ptxgen::decode_detail {
namespace {

/// The time of things that overlap, but not perfectly: somewhat more than the longest.
double overlapped(double order, std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) sum += std::pow(time, order);
  return std::pow(sum, 1 / order);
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

struct Model {
  const DecodeProblem& problem;
  const DecodeOptions& options;
  const DecodeConfig& config;
  const DecodeBlueprint& plan;
  const tile::HostPartition& partition;
  const detail::Limits& limits;
  const Costs& costs;

  Load load = load_of(partition, config.schedule);
  double blocks = static_cast<double>(partition.workers) * plan.team.blocks();
  double blocks_per_sm = std::ceil(blocks / limits.sms_in_clusters(config.cluster));
  double running_blocks = std::min<double>(blocks, limits.sm_count* config.blocks_per_sm);
  double share_of_sms = std::min(blocks / limits.sm_count, 1.0);
  /// Whether the next launch has room beside this one.
  bool leaves_room = config.blocks_per_sm > blocks_per_sm;
  bool signals_early = steps_before_signal(config, plan, partition) == 0;
  double block_sums = plan.sums.registers() * config.consumers;

  /// How many blocks of this launch the busiest SM runs at once, on average over launches.
  [[nodiscard]] double neighbours() const {
    if (!leaves_room) return std::min<double>(blocks_per_sm, config.blocks_per_sm);
    const bool is_odd_cluster = !std::has_single_bit(static_cast<unsigned>(config.cluster));
    return 1 + std::min(1.0, (options.quantize_from ? costs.quantizer_crowding : 0) +
                                 (is_odd_cluster ? costs.cluster_crowding : 0));
  }

  [[nodiscard]] double unpack_us() const {
    const bool is_e4m3 = plan.block.is_for_e4m3;
    if (plan.rounds_at_once) return costs.rounded_at_once_us;
    if (plan.rounds)
      return problem.weights.scale_type == problem.activations ? costs.rounded_us
                                                               : costs.rounded_in_two_us;
    if (plan.block.is_nvfp4()) return costs.nvfp4_us;
    if (problem.weights.type == WeightType::int4)
      return is_e4m3 ? costs.int4_to_e4m3_us : costs.int4_to_halves_us;
    return is_e4m3 ? costs.mxfp4_to_e4m3_us : costs.mxfp4_to_halves_us;
  }

  [[nodiscard]] double multiply_us() const {
    return config.tile.tokens *
           (plan.block.is_for_e4m3 ? costs.e4m3_multiply_us : costs.multiply_us);
  }

  [[nodiscard]] double throttling() const {
    const double weight_blocks = static_cast<double>(problem.n * problem.packed_k()) /
                                 (WeightBlock::kRows * WeightBlock::kDepth);
    const double busy = weight_blocks * static_cast<double>(problem.m) / config.tile.tokens *
                        multiply_us() / limits.sm_count;
    return 1 + (plan.rounds ? costs.rounded_throttling : costs.throttling) * busy /
                   (busy + costs.throttling_us);
  }

  [[nodiscard]] double step_us() const {
    const WeightBlock& block = plan.block;
    const double tokens = config.tile.tokens;
    const double depth = static_cast<double>(config.tile.depth) / WeightBlock::kDepth;
    const int additions = !plan.has_partial_sums ? 0 : block.is_folded() ? 1 : block.groups();
    const double products = block.is_for_e4m3 ? costs.e4m3_wgmma_us : costs.wgmma_us;
    const double issue = unpack_us() + costs.promotion_us * tokens * additions + products;
    const double multiply = multiply_us();
    const double own =
        issue * costs.own_issue +
        multiply * (plan.has_partial_sums ? costs.own_promoted_multiply : costs.own_multiply);
    const double latency =
        (plan.has_partial_sums ? costs.promoted_step_latency_us : costs.step_latency_us) +
        depth * costs.block_latency_us;
    const double on_sm = neighbours();
    const double sm_blocks = on_sm * plan.slabs * depth;
    const double x_bytes = plan.x.buffers.stride;
    const double weight_bytes = plan.weights.stride;
    return (plan.team.blocks() > 1 ? costs.multicast_factor : 1) *
           overlapped(
               costs.softness,
               {sm_blocks * (issue + costs.issued_share * multiply), sm_blocks * multiply,
                latency + depth * plan.sums.slabs * own, costs.x_latency_us / (config.x_stages - 1),
                costs.weight_latency_us / (config.stages - 1),
                on_sm * costs.sm_byte_us * (x_bytes + weight_bytes),
                running_blocks * costs.l2_byte_us * (x_bytes / plan.team.blocks() + weight_bytes)});
  }

  [[nodiscard]] double work_us() const {
    const double waves = std::ceil(blocks_per_sm / config.blocks_per_sm);
    const double segment = costs.segment_us + costs.segment_sum_us * block_sums * neighbours();
    return waves * ((load.steps + costs.ramp_steps) * step_us() + load.segments * segment) +
           (waves - 1) * costs.start_us;
  }

  [[nodiscard]] double start_us() const {
    if (options.quantize_from) {
      const auto inputs = static_cast<double>(problem.k);
      return costs.start_us + costs.quantizer_us + costs.quantizer_input_us * inputs +
             costs.quantizer_value_us * inputs * static_cast<double>(problem.m);
    }
    if (leaves_room) return costs.start_us;
    return costs.start_us +
           (config.blocks_per_sm == 1 ? costs.busy_start_us : costs.full_start_us) *
               std::pow(share_of_sms, costs.idle_gain);
  }

  [[nodiscard]] double fixup_us() const {
    if (plan.cluster_sums) {
      return costs.cluster_fixup_us + costs.cluster_part_us * load.parts +
             costs.cluster_sum_us * block_sums;
    }
    if (load.parts == 1) return 0;
    return costs.fixup_us + load.parts * (costs.part_us + costs.part_sum_us * block_sums) +
           (options.bare_workspace ? costs.clearing_us : 0);
  }

  [[nodiscard]] double total_us() const {
    // These are not fitted, so that timings from one class of memory also hold for another.
    constexpr double kShareOfBandwidth = 0.96;
    constexpr double kOrder = 6;
    const auto bytes = static_cast<double>(plan.block.layer_bytes(problem.n, problem.packed_k()));
    const double stream = 1e6 * bytes / (kShareOfBandwidth * limits.memory_class().bandwidth);
    const double gaps = 1 + costs.shallow_ring / std::pow(config.stages - 1, 2);
    const double busy = overlapped(kOrder, {work_us() * throttling(), stream * gaps});
    const bool may_drift = leaves_room && !signals_early && share_of_sms > 0.5;
    const double drift = may_drift ? costs.drift * busy / (busy + costs.drift_us) : 0;
    return start_us() + busy * (1 + drift) + fixup_us();
  }
};

}  // namespace

double estimate_us(const DecodeProblem& problem, const DecodeOptions& options,
                   const DecodeConfig& config, const DecodeBlueprint& plan,
                   const tile::HostPartition& partition, const detail::Limits& limits,
                   const Costs& costs) {
  return Model{problem, options, config, plan, partition, limits, costs}.total_us();
}

}  // namespace ptxgen::decode_detail
