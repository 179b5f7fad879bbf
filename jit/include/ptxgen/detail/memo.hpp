#pragma once

#include <functional>
#include <string>

#include <ptxgen/device.hpp>

/// Planning and generating take longer than loading a cubin, so a GPU's cache keeps their results
/// too. A key must determine the result in every process of one build.
namespace ptxgen::detail {

[[nodiscard]] std::string memo(const Device& device, const std::string& key,
                               const std::function<std::string()>& make);

/// Device::load for the library's own kernels.
[[nodiscard]] Function load_built_in(const Device& device, const std::string& key,
                                     const std::function<KernelSource()>& generate);

}  // namespace ptxgen::detail
