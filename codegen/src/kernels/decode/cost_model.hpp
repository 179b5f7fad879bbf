#pragma once

#include <ptxgen/detail/decode/blueprint.hpp>

namespace ptxgen::decode_detail {

/// The time of one of many launches that follow one another on an H100.
[[nodiscard]] double estimate_us(const DecodeProblem& problem, const DecodeConfig& config,
                                 const DecodeBlueprint& plan, const tile::HostPartition& partition,
                                 int sm_count);

}  // namespace ptxgen::decode_detail
