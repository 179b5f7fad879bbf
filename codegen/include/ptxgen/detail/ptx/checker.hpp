#pragma once

#include <climits>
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

  /// Of the rows that fit, it prefers one that the target and `version` have.
  [[nodiscard]] Result check(const ir::Instruction& instruction, const ir::Function& function,
                             Where where, int version = INT_MAX);

 private:
  Arch target_;
  std::deque<std::string> texts_;
  std::vector<isa::Form> own_forms_;
  std::unordered_map<std::string, std::vector<isa::Signature>> signatures_;
};

/// What to make of an opcode that the table lacks, though it has the look of PTX.
enum class Strangers {
  judged,     ///< It is an error where the table is complete.
  tolerated,  ///< It is only unsupported, so that a driver can have the last word.
};

/// Validates with a checker for the module's target that has looked its opcodes up already.
[[nodiscard]] std::vector<Diagnostic> validate(const ir::Module& module,
                                               InstructionChecker& checker,
                                               Strangers strangers = Strangers::judged);

}  // namespace ptxgen::ptx
