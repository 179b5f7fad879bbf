#pragma once

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/detail/limits.hpp>

namespace ptxgen::decode_detail {

/// The constants of decode's cost model. `tools/costs/fit.py --decode` rewrites their values from
/// timings. They belong together, and are not the hardware's own rates.
struct Costs {
  double softness = 2.544;  ///< The limits on a K step combine as a norm of this order.

  // For an SM to issue the instructions of one WeightBlock
  double int4_to_halves_us = 0.06461;
  double int4_to_e4m3_us = 0.03038;
  double mxfp4_to_halves_us = 0.09383;
  double mxfp4_to_e4m3_us = 0.03914;
  double nvfp4_us = 0.09986;
  double rounded_at_once_us = 0.06461;
  double rounded_us = 0.08829;
  double rounded_in_two_us = 0.1207;  ///< Where the scales have more bits than the activations.
  double promotion_us = 0.0003152;    ///< For each token and group.
  double wgmma_us = 0.0274;
  double e4m3_wgmma_us = 0.04655;
  double issued_share = 0.04693;  ///< Of the tensor cores' time.

  // The tensor cores, for one WeightBlock and token
  double multiply_us = 0.0015;
  double e4m3_multiply_us = 0.0007895;

  // One consumer's way through a K step
  double step_latency_us = 0.1014;
  double block_latency_us = 0.01876;
  double own_issue = 0.7718;  ///< The shares of its own work that it cannot overlap.
  double own_multiply = 0.2487;
  double own_promoted_multiply = 0.2363;

  // Feeding an SM
  double x_latency_us = 0.3046;  ///< These two are divided by the stages in flight.
  double weight_latency_us = 0.007856;
  double sm_byte_us = 4.988e-06;
  double l2_byte_us = 3.078e-08;
  double shallow_ring = 0.1462;  ///< That share on top, over the square of the stages in flight.
  double multicast_factor = 1.055;

  // The share of the next launch's blocks that join one of their own on an SM
  double quantizer_crowding = 0.2319;  ///< After a quantizer,
  double cluster_crowding = 0.3077;    ///< and in clusters whose size is no power of two.

  // Over a long launch, blocks drift apart. The next launch then puts two on the SMs that are idle.
  double drift = 0.1804;    ///< The most that this adds, as a share,
  double drift_us = 62.28;  ///< and the length of launch at which it adds half.

  // Busy tensor cores draw so much power that the clock falls.
  double throttling = 0.2425;          ///< The most that this adds, as a share,
  double throttling_us = 1.159;        ///< and their time on an average SM at which it adds half.
  double rounded_throttling = 0.2769;  ///< The most with rounded weights, which use all their bits.

  // What comes on top
  double start_us = 0.8906;
  double busy_start_us = 1.799;   ///< Where a block takes a whole SM,
  double full_start_us = 0.9937;  ///< and where two do.
  double idle_gain = 1.533;       ///< Those fall with this power of the SMs in use.
  double segment_us = 0.03747;
  double segment_sum_us = 0.008783;  ///< For each of a warpgroup's sums.
  double fixup_us = 2.106;
  double part_us = 0.0004621;
  double part_sum_us = 0.008092;
  double cluster_fixup_us = 0.1094;
  double cluster_part_us = 0.06937;
  double cluster_sum_us = 0.01181;
  double clearing_us = 1.277;  ///< Of a bare workspace's counters.
  double quantizer_us = 1.241;
  double quantizer_input_us = 0.0001531;  ///< For each value of a token,
  double quantizer_value_us = 2.034e-06;  ///< and of all tokens.
};

/// The time of one of many launches that follow one another.
[[nodiscard]] double estimate_us(const DecodeProblem& problem, const DecodeOptions& options,
                                 const DecodeConfig& config, const DecodeBlueprint& plan,
                                 const tile::HostPartition& partition, const detail::Limits& limits,
                                 const Costs& costs = {});

}  // namespace ptxgen::decode_detail
