#pragma once

#include <span>

#include "program/program.hpp"

namespace ptxgen::sim {

/// Gives the declared registers of one function's code their slots, from `first` on, and returns
/// the first that is still free. Registers that live inside one straight run of code share slots,
/// which keeps a warp small.
[[nodiscard]] std::uint32_t assign_slots(std::span<Instruction> code, std::uint32_t first);

}  // namespace ptxgen::sim
