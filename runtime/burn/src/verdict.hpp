#pragma once

#include <ptxgen/burn.hpp>

namespace ptxgen::burn_detail {

/// Warns of SMs that did no work, and of SMs and GPUs that are much slower than their siblings.
void point_out_stragglers(BurnReport& report);

/// What its faults, errors and throttling amount to.
[[nodiscard]] BurnStatus status_of(const BurnGpuReport& gpu);

}  // namespace ptxgen::burn_detail
