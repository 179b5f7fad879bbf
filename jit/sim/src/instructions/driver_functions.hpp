#pragma once

#include "step.hpp"

namespace ptxgen::sim {

/// Runs vprintf or __assertfail for one lane, whose arguments are in the callee's parameters.
/// Returns its result.
Bits call_driver_function(const Step& step, int lane, const Callee& callee);

}  // namespace ptxgen::sim
