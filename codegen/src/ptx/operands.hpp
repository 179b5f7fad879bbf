#pragma once

#include <string>

#include <ptxgen/detail/ptx/isa.hpp>
#include <ptxgen/detail/ptx/scalars.hpp>
#include <ptxgen/ptx/ir.hpp>

namespace ptxgen::ptx {

/// PTX's rule: untyped bits go with everything of their width, and integers with each other.
[[nodiscard]] bool go_together(Type a, Type b);

/// Whether the guard and the operands are what the signature wants.
[[nodiscard]] bool fits(const ir::Instruction& instruction, const isa::Signature& signature,
                        const ir::Function& function);

/// Why they fit none of these, going by the one that comes closest.
[[nodiscard]] std::string explain_misfit(const ir::Instruction& instruction,
                                         std::span<const isa::Signature> signatures,
                                         const ir::Function& function);

/// What is wrong with operands that each fit, but not together. Empty if nothing is.
[[nodiscard]] std::string combination_fault(const ir::Instruction& instruction);

}  // namespace ptxgen::ptx
