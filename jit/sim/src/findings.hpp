#pragma once

#include <string>
#include <vector>

#include "state.hpp"

namespace ptxgen::sim {

[[nodiscard]] Site site_of(const LaunchShape& launch, Agent agent, std::uint32_t instruction);

/// The instruction as its PTX line has it.
[[nodiscard]] std::string text_of(const Program& program, const Instruction& instruction);

/// As in `reads`, or `atomically writes`.
[[nodiscard]] std::string verb_of(const Access& access);

/// Where the threads of these warps stand and what they wait for, one remark for each place.
[[nodiscard]] std::vector<Remark> describe_waits(const std::vector<Warp*>& warps);

}  // namespace ptxgen::sim
