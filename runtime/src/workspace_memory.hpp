#pragma once

#include <ptxgen/device.hpp>

namespace ptxgen::detail {

/// The size of memory that is offered as a workspace. Throws if it cannot be one.
[[nodiscard]] std::size_t checked_workspace_size(DeviceSpan memory);

}  // namespace ptxgen::detail
