#pragma once

#include <ptxgen/ptx/ir.hpp>

namespace ptxgen::ptx {

/// Makes the builder's output shorter to read, and changes nothing that it computes: `x.set(a + b)`
/// becomes one instruction, and registers that nothing mentions are dropped.
void tidy(ir::Function& function);

}  // namespace ptxgen::ptx
