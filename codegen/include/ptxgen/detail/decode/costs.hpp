#pragma once

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/detail/limits.hpp>

namespace ptxgen::decode_detail {

/// The constants of decode's cost model. `tools/costs/fit.py --decode` rewrites their values from
/// timings. They belong together, and are not the hardware's own rates.
struct Costs {
  double softness = 2.861;  ///< The limits on a K step combine as a norm of this order.

  // For an SM to issue the instructions of one WeightBlock
  double int4_to_halves_us = 0.06014;
  double int4_to_e4m3_us = 0.0378;
  double mxfp4_to_halves_us = 0.09194;
  double mxfp4_to_e4m3_us = 0.04397;
  double nvfp4_us = 0.08964;
  double rounded_us = 0.07709;
  double rounded_in_two_us = 0.1104;  ///< Where the scales have more bits than the activations.
  double promotion_us = 0.0002484;    ///< For each token and group.
  double wgmma_us = 0.02984;
  double e4m3_wgmma_us = 0.03516;
  double issued_share = 0.1745;  ///< Of the tensor cores' time.

  // The tensor cores, for one WeightBlock and token
  double multiply_us = 0.001489;
  double e4m3_multiply_us = 0.0008493;

  // One consumer's way through a K step
  double step_latency_us = 0.1159;
  double block_latency_us = 0.006312;
  double own_issue = 1.009;  ///< The shares of its own work that it cannot overlap.
  double own_multiply = 0.01292;
  double own_promoted_multiply = 0.05302;

  // Feeding an SM
  double x_latency_us = 0.3028;  ///< These two are divided by the stages in flight.
  double weight_latency_us = 0.009463;
  double sm_byte_us = 6.692e-06;
  double l2_byte_us = 2.616e-08;
  double shallow_ring = 0.128;  ///< That share on top, over the square of the stages in flight.
  double multicast_factor = 1.037;

  // The share of the next launch's blocks that join one of their own on an SM
  double quantizer_crowding = 0.3011;  ///< After a quantizer,
  double cluster_crowding = 0.2888;    ///< and in clusters whose size is no power of two.

  // Over a long launch, blocks drift apart. The next launch then puts two on the SMs that are idle.
  double drift = 0.1614;    ///< The most that this adds, as a share,
  double drift_us = 49.26;  ///< and the length of launch at which it adds half.

  // Busy tensor cores draw so much power that the clock falls.
  double throttling = 0.2851;    ///< The most that this adds, as a share,
  double throttling_us = 1.244;  ///< and their time on an average SM at which it adds half.

  // What comes on top
  double start_us = 1.114;
  double busy_start_us = 1.641;   ///< Where a block takes a whole SM,
  double full_start_us = 0.9379;  ///< and where two do.
  double idle_gain = 1.406;       ///< Those fall with this power of the SMs in use.
  double segment_us = 0.002397;
  double segment_sum_us = 0.008714;  ///< For each of a warpgroup's sums.
  double fixup_us = 1.765;
  double part_us = 0.0008573;
  double part_sum_us = 0.00909;
  double cluster_fixup_us = 0.007388;
  double cluster_part_us = 0.06253;
  double cluster_sum_us = 0.01388;
  double clearing_us = 0.6136;  ///< Of a bare workspace's counters.
  double quantizer_us = 1.216;
  double quantizer_input_us = 0.0001498;  ///< For each value of a token,
  double quantizer_value_us = 2.084e-06;  ///< and of all tokens.
};

/// The time of one of many launches that follow one another.
[[nodiscard]] double estimate_us(const DecodeProblem& problem, const DecodeOptions& options,
                                 const DecodeConfig& config, const DecodeBlueprint& plan,
                                 const tile::HostPartition& partition, const detail::Limits& limits,
                                 const Costs& costs = {});

}  // namespace ptxgen::decode_detail
