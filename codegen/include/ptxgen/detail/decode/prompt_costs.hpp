#pragma once

#include <ptxgen/detail/decode/costs.hpp>

namespace ptxgen::decode_detail {

/// The constants for more than kMostDecodeTokens. One fit to all timings picks worse configs on
/// both sides of that. `tools/costs/fit.py --prompts` rewrites their values.
inline constexpr Costs kPromptCosts{
    .softness = 4.485,
    .int4_to_halves_us = 0.06186,
    .int4_to_e4m3_us = 0.02982,
    .mxfp4_to_halves_us = 0.08623,
    .mxfp4_to_e4m3_us = 0.03264,
    .nvfp4_us = 0.07445,
    .rounded_at_once_us = 0.0496,
    .rounded_us = 0.06654,
    .rounded_in_two_us = 0.09609,
    .promotion_us = 0.0001396,
    .wgmma_us = 0.0282,
    .e4m3_wgmma_us = 0.0463,
    .issued_share = 0.3327,
    .multiply_us = 0.001518,
    .e4m3_multiply_us = 0.0009046,
    .step_latency_us = 0.1929,
    .promoted_step_latency_us = 0.1153,
    .block_latency_us = 0.003079,
    .own_issue = 0.9991,
    .own_multiply = 0.02589,
    .own_promoted_multiply = 0.4028,
    .x_latency_us = 0.2752,
    .weight_latency_us = 0.00788,
    .sm_byte_us = 7.247e-06,
    .l2_byte_us = 1.821e-08,
    .shallow_ring = 1.039,
    .multicast_factor = 1.035,
    .quantizer_crowding = 0.1627,
    .cluster_crowding = 0.4907,
    .drift = 0.003797,
    .drift_us = 248.1,
    .throttling = 0.4061,
    .throttling_us = 1.177,
    .rounded_throttling = 0.4071,
    .start_us = 0.2202,
    .busy_start_us = 0.7465,
    .full_start_us = 0.3162,
    .idle_gain = 1.68,
    .ramp_steps = 1.812,
    .segment_us = 0.1753,
    .segment_sum_us = 0.007363,
    .fixup_us = 1.928,
    .part_us = 0.0006737,
    .part_sum_us = 0.006418,
    .cluster_fixup_us = 0.002097,
    .cluster_part_us = 0.2442,
    .cluster_sum_us = 0.0009464,
    .clearing_us = 0.6554,
    .quantizer_us = 2.377,
    .quantizer_input_us = 8.387e-06,
    .quantizer_value_us = 1.522e-06,
};

}  // namespace ptxgen::decode_detail
