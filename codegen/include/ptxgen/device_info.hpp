#pragma once

#include <cstddef>
#include <string>

#include <ptxgen/arch.hpp>

namespace ptxgen {

/// All that a planner knows about a GPU.
struct DeviceInfo {
  std::string name{};
  Arch arch = Arch::sm_90a;
  int sm_count = 0;
  int shared_bytes_per_block = 0;
  std::size_t l2_bytes = 0;
  std::size_t memory_bytes = 0;
  int driver_version = 0;  ///< The CUDA version that it supports, as in 13000, or 0 if it has none.
  int compute_capability = 0;   ///< Times ten, or 0 if it is just that of `arch`.
  double memory_bandwidth = 0;  ///< The peak, in bytes a second, or 0 if it is not known.
};

[[nodiscard]] inline int compute_capability_of(const DeviceInfo& device) {
  return device.compute_capability != 0 ? device.compute_capability : sm_number(device.arch);
}

/// A stand-in for planning with no GPU at hand. It has the target's shared memory, and an H100's
/// caches and SM count.
[[nodiscard]] DeviceInfo describe_device(Arch arch);

}  // namespace ptxgen
