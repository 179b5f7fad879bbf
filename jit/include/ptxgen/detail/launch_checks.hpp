#pragma once

#include <ptxgen/device.hpp>

namespace ptxgen::detail {

/// Throws unless a GPU takes this grid and block for the kernel.
void check_shape(const KernelSource& source, const LaunchOptions& options);

}  // namespace ptxgen::detail
