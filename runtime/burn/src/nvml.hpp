#pragma once

#include <ptxgen/burn.hpp>

namespace ptxgen::burn_detail {

struct Sensors {
  std::string uuid;
  std::function<SensorReading()> read;
};

/// Those of the GPU at this bus address. Throws `unavailable` if NVML is missing or does not know
/// the GPU. Opening and reading throw `device_failure` if NVML has lost it.
[[nodiscard]] Sensors open_nvml(const std::string& bus_id);

}  // namespace ptxgen::burn_detail
