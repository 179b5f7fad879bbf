#pragma once

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/detail/limits.hpp>

namespace ptxgen::decode_detail {

/// The constants of decode's cost model, with their values for up to kMostDecodeTokens.
/// `tools/costs/fit.py --decode` rewrites those from timings. They belong together, and are not the
/// hardware's own rates.
struct Costs {
  double softness = 1.911;  ///< The limits on a K step combine as a norm of this order.

  // For an SM to issue the instructions of one WeightBlock
  double int4_to_halves_us = 0.06008;
  double int4_to_e4m3_us = 0.03119;
  double mxfp4_to_halves_us = 0.0796;
  double mxfp4_to_e4m3_us = 0.04047;
  double nvfp4_us = 0.07751;
  double rounded_at_once_us = 0.06461;
  double rounded_us = 0.08829;
  double rounded_in_two_us = 0.1207;  ///< Where the scales have more bits than the activations.
  double promotion_us = 1.905e-05;    ///< For each token and group.
  double wgmma_us = 0.0226;
  double e4m3_wgmma_us = 0.04224;
  double issued_share = 0.004672;  ///< Of the tensor cores' time.

  // The tensor cores, for one WeightBlock and token
  double multiply_us = 0.002005;
  double e4m3_multiply_us = 0.001085;

  // One consumer's way through a K step
  double step_latency_us = 0.06771;
  double promoted_step_latency_us = 0.07579;  ///< With a second set of sums.
  double block_latency_us = 0.03183;
  double own_issue = 0.7426;  ///< The shares of its own work that it cannot overlap.
  double own_multiply = 0.2649;
  double own_promoted_multiply = 0.2017;

  // Feeding an SM
  double x_latency_us = 0.1699;  ///< These two are divided by the stages in flight.
  double weight_latency_us = 0.002462;
  double sm_byte_us = 1.645e-07;
  double l2_byte_us = 3.798e-08;
  double shallow_ring = 0.2824;  ///< That share on top of memory's time, over the stages squared.
  double multicast_factor = 1.094;

  // The share of the next launch's blocks that join one of their own on an SM
  double quantizer_crowding = 0.3111;  ///< After a quantizer,
  double cluster_crowding = 0.4113;    ///< and in clusters whose size is no power of two.

  // Over a long launch, blocks drift apart. The next launch then puts two on the SMs that are idle.
  double drift = 1.261;     ///< The most that this adds, as a share,
  double drift_us = 430.6;  ///< and the length of launch at which it adds half.

  // Busy tensor cores draw so much power that the clock falls.
  double throttling = 0.1664;          ///< The most that this adds, as a share,
  double throttling_us = 0.429;        ///< and their time on an average SM at which it adds half.
  double rounded_throttling = 0.2769;  ///< The most with rounded weights, which use all their bits.

  // What comes on top
  double start_us = 0.9853;
  double busy_start_us = 2.241;  ///< Where a block takes a whole SM,
  double full_start_us = 1.096;  ///< and where two do.
  double idle_gain = 2.331;      ///< Those fall with this power of the SMs in use.
  double ramp_steps = 0.005958;  ///< The K steps that it takes to get going.
  double segment_us = 0.003894;
  double segment_sum_us = 0.0031;  ///< For each of a warpgroup's sums.
  double fixup_us = 2.369;
  double part_us = 0.000329;
  double part_sum_us = 0.007941;
  double cluster_fixup_us = 0.003487;
  double cluster_part_us = 0.0625;
  double cluster_sum_us = 0.01928;
  double clearing_us = 2.684;  ///< Of a bare workspace's counters.
  double quantizer_us = 1.102;
  double quantizer_input_us = 8.403e-05;  ///< For each value of a token,
  double quantizer_value_us = 4.82e-06;   ///< and of all tokens.
};

/// The time of one of many launches that follow one another.
[[nodiscard]] double estimate_us(const DecodeProblem& problem, const DecodeOptions& options,
                                 const DecodeConfig& config, const DecodeBlueprint& plan,
                                 const tile::HostPartition& partition, const detail::Limits& limits,
                                 const Costs& costs);

}  // namespace ptxgen::decode_detail
