#pragma once

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/detail/limits.hpp>

namespace ptxgen::decode_detail {

/// The constants of decode's cost model. `tools/costs/fit.py --decode` rewrites their values from
/// timings. They belong together, and are not the hardware's own rates.
struct Costs {
  double softness = 2.06;             ///< The limits on a K step combine as a norm of this order.
  double staggered_softness = 2.128;  ///< Where the consumers take turns, they overlap better.

  // For an SM to issue the instructions of one WeightBlock
  double int4_to_halves_us = 0.05833;
  double int4_to_e4m3_us = 0.04159;
  double mxfp4_to_halves_us = 0.09416;
  double mxfp4_to_e4m3_us = 0.04942;
  double nvfp4_us = 0.09452;
  double rounded_us = 0.09;
  double rounded_in_two_us = 0.1376;  ///< Where the scales have more bits than the activations.
  double promotion_us = 0.0003583;    ///< For each token and group.
  double wgmma_us = 0.0393;
  double e4m3_wgmma_us = 0.03811;
  double issued_share = 0.03799;  ///< Of the tensor cores' time.

  // The tensor cores, for one WeightBlock and token
  double multiply_us = 0.001921;
  double e4m3_multiply_us = 0.001057;

  // One consumer's way through a K step
  double step_latency_us = 0.1003;
  double block_latency_us = 0.02438;
  double own_issue = 0.6807;  ///< The shares of its own work that it cannot overlap.
  double own_multiply = 0.5535;
  double own_promoted_multiply = 0.4208;

  // Feeding an SM
  double x_latency_us = 0.07061;  ///< These two are divided by the stages in flight.
  double weight_latency_us = 0.01031;
  double sm_byte_us = 1.834e-07;
  double l2_byte_us = 4.925e-08;
  double shallow_ring = 0.1039;  ///< That share on top, over the square of the stages in flight.
  double multicast_factor = 1.074;

  // The share of the next launch's blocks that join one of their own on an SM
  double quantizer_crowding = 0.2514;  ///< After a quantizer,
  double cluster_crowding = 0.2987;    ///< and in clusters whose size is no power of two.

  // Over a long launch, blocks drift apart. The next launch then puts two on the SMs that are idle.
  double drift = 0.309;    ///< The most that this adds, as a share,
  double drift_us = 76.5;  ///< and the length of launch at which it adds half.

  // What comes on top
  double start_us = 0.9709;
  double busy_start_us = 1.721;  ///< Where a block takes a whole SM,
  double full_start_us = 1.081;  ///< and where two do.
  double idle_gain = 1.806;      ///< Those fall with this power of the SMs in use.
  double segment_us = 0.002297;
  double segment_sum_us = 0.005914;  ///< For each of a warpgroup's sums.
  double fixup_us = 1.754;
  double part_us = 0.001804;
  double part_sum_us = 0.0104;
  double cluster_fixup_us = 0.002225;
  double cluster_part_us = 0.05961;
  double cluster_sum_us = 0.01939;
  double clearing_us = 1.69;  ///< Of a bare workspace's counters.
  double quantizer_us = 1.281;
  double quantizer_input_us = 9.445e-05;  ///< For each value of a token,
  double quantizer_value_us = 3.149e-06;  ///< and of all tokens.
};

/// The time of one of many launches that follow one another.
[[nodiscard]] double estimate_us(const DecodeProblem& problem, const DecodeOptions& options,
                                 const DecodeConfig& config, const DecodeBlueprint& plan,
                                 const tile::HostPartition& partition, const detail::Limits& limits,
                                 const Costs& costs = {});

}  // namespace ptxgen::decode_detail
