#pragma once

#include <ptxgen/detail/decode/costs.hpp>

namespace ptxgen::decode_detail {

/// The constants for more than kMostDecodeTokens. One fit to all timings picks worse configs on
/// both sides of that. `tools/costs/fit.py --prompts` rewrites their values.
inline constexpr Costs kPromptCosts{
    .softness = 4.396,
    .int4_to_halves_us = 0.06305,
    .int4_to_e4m3_us = 0.03047,
    .mxfp4_to_halves_us = 0.0852,
    .mxfp4_to_e4m3_us = 0.0328,
    .nvfp4_us = 0.07708,
    .rounded_at_once_us = 0.05088,
    .rounded_us = 0.06872,
    .rounded_in_two_us = 0.09908,
    .promotion_us = 0.0001391,
    .wgmma_us = 0.02855,
    .e4m3_wgmma_us = 0.04815,
    .issued_share = 0.328,
    .multiply_us = 0.001554,
    .e4m3_multiply_us = 0.0009194,
    .step_latency_us = 0.1983,
    .promoted_step_latency_us = 0.1217,
    .block_latency_us = 0.005151,
    .own_issue = 0.9597,
    .own_multiply = 0.0224,
    .own_promoted_multiply = 0.3812,
    .x_latency_us = 0.2802,
    .weight_latency_us = 0.007878,
    .sm_byte_us = 7.414e-06,
    .l2_byte_us = 9.704e-09,
    .shallow_ring = 1.041,
    .multicast_factor = 1.033,
    .quantizer_crowding = 0.1188,
    .cluster_crowding = 0.462,
    .drift = 0.005187,
    .drift_us = 198.7,
    .throttling = 0.3796,
    .throttling_us = 1.202,
    .rounded_throttling = 0.3776,
    .start_us = 0.1149,
    .busy_start_us = 0.7352,
    .full_start_us = 0.3282,
    .idle_gain = 1.681,
    .ramp_steps = 1.843,
    .segment_us = 0.1788,
    .segment_sum_us = 0.00747,
    .fixup_us = 1.944,
    .part_us = 0.0007148,
    .part_sum_us = 0.00651,
    .cluster_fixup_us = 0.007853,
    .cluster_part_us = 0.2449,
    .cluster_sum_us = 0.001094,
    .clearing_us = 0.7493,
    .quantizer_us = 2.371,
    .quantizer_input_us = 1.854e-05,
    .quantizer_value_us = 1.555e-06,
};

}  // namespace ptxgen::decode_detail
