#pragma once

#include <map>

#include <ptxgen/ptx/validator.hpp>

namespace ptxgen::ptx {

/// What the names of a module refer to.
struct Globals {
  std::map<std::string_view, const ir::Variable*> variables;
  std::map<std::string_view, const ir::Function*> functions;  ///< Each one's first declaration.
};

/// Checks all of a module but the statements of its functions.
[[nodiscard]] Globals check_declarations(const ir::Module& module, std::vector<Diagnostic>& faults);

[[nodiscard]] std::string version_too_low(std::string_view what, int needed,
                                          const ir::Module& module);

/// Whether what is passed as the one can be received as the other.
[[nodiscard]] bool are_alike(const ir::Variable& a, const ir::Variable& b);

/// Whether both have a place in a text, and `a`'s is the later one.
[[nodiscard]] bool comes_after(ir::Position a, ir::Position b);

}  // namespace ptxgen::ptx
