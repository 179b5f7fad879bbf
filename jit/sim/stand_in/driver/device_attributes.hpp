#pragma once

#include <cuda.h>

#include <ptxgen/device_info.hpp>

namespace ptxgen::stand_in {

inline constexpr int kMostThreads = 1024;

/// What a block can have unless its kernel has asked for more.
inline constexpr int kUsualSharedBytes = 48 << 10;

/// It is 0 for every feature that the simulator lacks.
[[nodiscard]] int device_attribute(const DeviceInfo& device, CUdevice_attribute which);

}  // namespace ptxgen::stand_in
