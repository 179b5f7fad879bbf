#pragma once

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/detail/limits.hpp>

namespace ptxgen::decode_detail {

/// The constants of decode's cost model. `tools/costs/fit.py --decode` rewrites their values from
/// timings. They belong together, and are not the hardware's own rates.
struct Costs {
  double softness = 2.538;  ///< The limits on a K step combine as a norm of this order.

  // For an SM to issue the instructions of one WeightBlock
  double int4_to_halves_us = 0.06081;
  double int4_to_e4m3_us = 0.02899;
  double mxfp4_to_halves_us = 0.08369;
  double mxfp4_to_e4m3_us = 0.04085;
  double nvfp4_us = 0.09315;
  double rounded_us = 0.07904;
  double rounded_in_two_us = 0.1119;  ///< Where the scales have more bits than the activations.
  double promotion_us = 0.0001901;    ///< For each token and group.
  double wgmma_us = 0.02665;
  double e4m3_wgmma_us = 0.04203;
  double issued_share = 0.1213;  ///< Of the tensor cores' time.

  // The tensor cores, for one WeightBlock and token
  double multiply_us = 0.001445;
  double e4m3_multiply_us = 0.0007947;

  // One consumer's way through a K step
  double step_latency_us = 0.1038;
  double block_latency_us = 0.01455;
  double own_issue = 0.9706;  ///< The shares of its own work that it cannot overlap.
  double own_multiply = 0.022;
  double own_promoted_multiply = 0.04503;

  // Feeding an SM
  double x_latency_us = 0.2917;  ///< These two are divided by the stages in flight.
  double weight_latency_us = 0.009077;
  double sm_byte_us = 5.682e-06;
  double l2_byte_us = 3.024e-08;
  double shallow_ring = 0.1221;  ///< That share on top, over the square of the stages in flight.
  double multicast_factor = 1.05;

  // The share of the next launch's blocks that join one of their own on an SM
  double quantizer_crowding = 0.2659;  ///< After a quantizer,
  double cluster_crowding = 0.3531;    ///< and in clusters whose size is no power of two.

  // Over a long launch, blocks drift apart. The next launch then puts two on the SMs that are idle.
  double drift = 0.1839;    ///< The most that this adds, as a share,
  double drift_us = 77.49;  ///< and the length of launch at which it adds half.

  // Busy tensor cores draw so much power that the clock falls.
  double throttling = 0.2905;    ///< The most that this adds, as a share,
  double throttling_us = 1.533;  ///< and their time on an average SM at which it adds half.

  // What comes on top
  double start_us = 1.037;
  double busy_start_us = 1.655;   ///< Where a block takes a whole SM,
  double full_start_us = 0.9548;  ///< and where two do.
  double idle_gain = 1.473;       ///< Those fall with this power of the SMs in use.
  double segment_us = 0.01057;
  double segment_sum_us = 0.008771;  ///< For each of a warpgroup's sums.
  double fixup_us = 1.899;
  double part_us = 0.0006405;
  double part_sum_us = 0.009076;
  double cluster_fixup_us = 0.04256;
  double cluster_part_us = 0.06453;
  double cluster_sum_us = 0.01609;
  double clearing_us = 1.366;  ///< Of a bare workspace's counters.
  double quantizer_us = 1.133;
  double quantizer_input_us = 0.0001429;  ///< For each value of a token,
  double quantizer_value_us = 2.18e-06;   ///< and of all tokens.
};

/// The time of one of many launches that follow one another.
[[nodiscard]] double estimate_us(const DecodeProblem& problem, const DecodeOptions& options,
                                 const DecodeConfig& config, const DecodeBlueprint& plan,
                                 const tile::HostPartition& partition, const detail::Limits& limits,
                                 const Costs& costs = {});

}  // namespace ptxgen::decode_detail
