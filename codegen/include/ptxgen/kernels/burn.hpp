#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <ptxgen/device_info.hpp>
#include <ptxgen/kernel_source.hpp>

namespace ptxgen {

/// A kind of load for a burn test, in the order of the report.
enum class BurnProfile { fp32_tf32, fp16_tensor, fp8_e4m3, fp8_e5m2, fp4_e2m1, fp64, lcg, memory };

[[nodiscard]] std::span<const BurnProfile> all_burn_profiles();
[[nodiscard]] std::string_view to_string(BurnProfile profile);
[[nodiscard]] BurnProfile parse_burn_profile(std::string_view text);

/// The profile's kernels, for 64 MB. The first is the load. A second, which all but `lcg` have,
/// checks what that has left in memory.
[[nodiscard]] std::vector<KernelSource> generate_burn(BurnProfile profile,
                                                      const DeviceInfo& device);

}  // namespace ptxgen
