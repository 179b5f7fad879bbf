#pragma once

#include <string>

#include <ptxgen/detail/ptx/isa.hpp>
#include <ptxgen/detail/ptx/scalars.hpp>
#include <ptxgen/ptx/ir.hpp>

namespace ptxgen::ptx {

/// Whether the guard and the operands are what the signature wants.
[[nodiscard]] bool fits(const ir::Instruction& instruction, const isa::Signature& signature,
                        const ir::Function& function);

/// Why they are not.
[[nodiscard]] std::string explain_misfit(const ir::Instruction& instruction,
                                         const isa::Signature& signature,
                                         const ir::Function& function);

}  // namespace ptxgen::ptx
