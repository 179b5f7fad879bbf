#pragma once

#include <string_view>

#include "state.hpp"

namespace ptxgen::sim {

/// Clocks count the instructions that the device has run.
[[nodiscard]] Lanes read_special_register(std::string_view name, const Warp& warp);
[[nodiscard]] bool is_clock(std::string_view name);

}  // namespace ptxgen::sim
