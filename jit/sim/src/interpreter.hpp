#pragma once

#include "state.hpp"

namespace ptxgen::sim {

/// Runs a warp until it has executed about `budget` instructions, or has none that it can.
void run_warp(Warp& warp, int budget);

/// Whether the lanes are back at an instruction with nothing changed, in them or in memory.
[[nodiscard]] bool goes_nowhere(Warp& warp, Mask lanes, std::uint32_t instruction);

}  // namespace ptxgen::sim
