#pragma once

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/detail/limits.hpp>

namespace ptxgen::decode_detail {

/// The time of one of many launches that follow one another on an H100.
[[nodiscard]] double estimate_us(const DecodeProblem& problem, const DecodeConfig& config,
                                 const DecodeBlueprint& plan, const tile::HostPartition& partition,
                                 const detail::Limits& limits);

}  // namespace ptxgen::decode_detail
