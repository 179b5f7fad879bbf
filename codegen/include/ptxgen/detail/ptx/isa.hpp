#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <ptxgen/arch.hpp>
#include <ptxgen/ptx/types.hpp>

namespace ptxgen::ptx::isa {

/// The lowest target and PTX version (times ten) that have a feature.
struct Needs {
  Arch arch = Arch::sm_50;
  int version = 0;
};

/// 8.0 for 80.
[[nodiscard]] std::string version_text(int version);

/// One row of the instruction table. isa_table.cpp explains the notation.
struct Form {
  std::string_view pattern;
  std::string_view operands;
  Needs needs{};
};

struct SpecialRegister {
  std::string_view name;
  Type type = Type::u32;
  Needs needs{};
};

[[nodiscard]] std::span<const Form> forms();
[[nodiscard]] std::span<const SpecialRegister> special_registers();

/// The modifiers that a name in capitals stands for, separated by `|`; empty for any other word.
[[nodiscard]] std::string_view modifier_set(std::string_view name);

enum class OperandKind {
  value,      ///< A register, or where it is only read, a constant.
  source,     ///< A value, a special register or the address of a variable.
  immediate,  ///< An integer constant.
  vector,     ///< `count` values in braces.
  pair,       ///< A value and a predicate, as `a|p`.
  address,
  tensor,  ///< A tensor map with `count` coordinates.
  label,
  function,
  list,
  sink,
};

/// What one operand of one opcode must be.
struct OperandRule {
  OperandKind kind = OperandKind::value;
  Type type = Type::b32;
  Space space = Space::generic;
  int count = 1;
  bool read = true;
  bool written = false;
  bool may_be_negated = false;
  bool may_be_wider = false;  ///< ld, st and cvt may keep a narrow integer in a wide register.
};

/// A form with its modifiers chosen.
struct Signature {
  const Form* form = nullptr;
  std::vector<OperandRule> operands;
};

/// The signatures of all `rows` that spell `opcode`. Several may, with different operands.
[[nodiscard]] std::vector<Signature> lookup(std::string_view opcode,
                                            std::span<const Form> rows = forms());

/// What is wrong with how a row is written; empty if nothing is.
[[nodiscard]] std::string notation_fault(const Form& form);

/// Every opcode that a row stands for.
[[nodiscard]] std::vector<std::string> spellings(const Form& form);

/// Whether an opcode or a special register that the table lacks may well be real PTX.
[[nodiscard]] bool is_plausible_opcode(std::string_view opcode);
[[nodiscard]] bool is_plausible_special_register(std::string_view name);

/// Its index in special_registers().
[[nodiscard]] std::optional<std::uint32_t> find_special_register(std::string_view name);
[[nodiscard]] std::optional<Type> find_type(std::string_view name);
[[nodiscard]] std::optional<Space> find_space(std::string_view name);

}  // namespace ptxgen::ptx::isa
