#pragma once

#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include <ptxgen/detail/ptx/isa.hpp>
#include <ptxgen/ptx/validator.hpp>

namespace ptxgen::ptx {

/// Throws the diagnostic as an Error that reads `file:line: message`.
[[noreturn]] void raise(const Diagnostic& diagnostic);

/// The lowest target and version that meet both.
[[nodiscard]] isa::Needs combine(const isa::Needs& a, const isa::Needs& b);

/// Checks instructions, one at a time, against the ISA table and a target.
class InstructionChecker {
 public:
  struct Result {
    const isa::Signature* signature = nullptr;  ///< Null if no row of the table fits.
    isa::Needs needs{};
    std::optional<Diagnostic> fault{};
  };

  explicit InstructionChecker(Arch target) : target_{target} {}

  /// Adds a row for this checker alone. Its texts are copied.
  void add_form(const isa::Form& form);

  [[nodiscard]] const std::vector<isa::Signature>& signatures_of(const std::string& opcode);

  [[nodiscard]] Result check(const ir::Instruction& instruction, const ir::Function& function,
                             Where where);

 private:
  Arch target_;
  std::deque<std::string> texts_;
  std::vector<isa::Form> own_forms_;
  std::unordered_map<std::string, std::vector<isa::Signature>> signatures_;
};

/// Validates with a checker for the module's target that has looked its opcodes up already.
[[nodiscard]] std::vector<Diagnostic> validate(const ir::Module& module,
                                               InstructionChecker& checker);

}  // namespace ptxgen::ptx
