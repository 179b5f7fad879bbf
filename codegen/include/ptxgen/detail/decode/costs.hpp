#pragma once

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/detail/limits.hpp>

namespace ptxgen::decode_detail {

/// The constants of decode's cost model. `tools/costs/fit.py --decode` rewrites their values from
/// timings. They belong together, and are not the hardware's own rates.
struct Costs {
  double softness = 1.867;  ///< The limits on a K step combine as a norm of this order.
  double staggered_softness = 3;  ///< Where the consumers take turns, they overlap better.

  // For an SM to issue the instructions of one WeightBlock
  double int4_to_halves_us = 0.05662;
  double int4_to_e4m3_us = 0.04462;
  double mxfp4_to_halves_us = 0.0934;
  double mxfp4_to_e4m3_us = 0.05023;
  double nvfp4_us = 0.08657;
  double rounded_us = 0.1229;
  double promotion_us = 0.0003475;  ///< For each token and group.
  double wgmma_us = 0.03762;
  double e4m3_wgmma_us = 0.03644;
  double issued_share = 0.02657;  ///< Of the tensor cores' time.

  // The tensor cores, for one WeightBlock and token
  double multiply_us = 0.001884;
  double e4m3_multiply_us = 0.001034;

  // One consumer's way through a K step
  double step_latency_us = 0.1023;
  double block_latency_us = 0.01605;
  double own_issue = 0.6611;  ///< The shares of its own work that it cannot overlap.
  double own_multiply = 0.525;
  double own_promoted_multiply = 0.4614;

  // Feeding an SM
  double x_latency_us = 0.1359;  ///< These two are divided by the stages in flight.
  double weight_latency_us = 0.01368;
  double sm_byte_us = 1.822e-07;
  double l2_byte_us = 3.952e-08;
  double shallow_ring = 0.07841;  ///< That share on top, over the square of the stages in flight.
  double multicast_factor = 1.081;

  // The share of the next launch's blocks that join one of their own on an SM
  double quantizer_crowding = 0.2259;  ///< After a quantizer,
  double cluster_crowding = 0.3269;    ///< and in clusters whose size is no power of two.

  // Over a long launch, blocks drift apart. The next launch then puts two on the SMs that are idle.
  double drift = 0.4432;    ///< The most that this adds, as a share,
  double drift_us = 159.6;  ///< and the length of launch at which it adds half.

  // What comes on top
  double start_us = 1.013;
  double busy_start_us = 1.883;  ///< Where a block takes a whole SM,
  double full_start_us = 1.052;  ///< and where two do.
  double idle_gain = 2.106;      ///< Those fall with this power of the SMs in use.
  double segment_us = 0.003005;
  double segment_sum_us = 0.004721;  ///< For each of a warpgroup's sums.
  double fixup_us = 1.94;
  double part_us = 0.009701;
  double part_sum_us = 0.008842;
  double cluster_fixup_us = 0.0023;
  double cluster_part_us = 0.05589;
  double cluster_sum_us = 0.01866;
  double clearing_us = 1.5;  ///< Of a bare workspace's counters.
  double quantizer_us = 1.278;
  double quantizer_input_us = 0.0001535;  ///< For each value of a token,
  double quantizer_value_us = 1.568e-06;  ///< and of all tokens.
};

/// The time of one of many launches that follow one another.
[[nodiscard]] double estimate_us(const DecodeProblem& problem, const DecodeOptions& options,
                                 const DecodeConfig& config, const DecodeBlueprint& plan,
                                 const tile::HostPartition& partition, const detail::Limits& limits,
                                 const Costs& costs = {});

}  // namespace ptxgen::decode_detail
