#pragma once

#include <ptxgen/burn.hpp>

namespace ptxgen::burn_detail {

/// A reader of the GPU at this bus address. Throws `unavailable` if NVML is missing or lacks it.
[[nodiscard]] std::function<SensorReading()> open_nvml(const std::string& bus_id);

}  // namespace ptxgen::burn_detail
