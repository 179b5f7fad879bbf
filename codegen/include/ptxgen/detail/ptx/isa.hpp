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

/// The lowest target and version that meet both.
[[nodiscard]] Needs combine(const Needs& a, const Needs& b);

/// 8.0 for 80.
[[nodiscard]] std::string version_text(int version);

/// One row of the instruction table. table/table.hpp explains the notation.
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

/// Whether the table has every instruction of that version.
[[nodiscard]] bool is_complete_for(int version);

enum class OperandKind {
  value,      ///< A register, or where it is only read, a constant.
  source,     ///< A value, a special register or the address of a variable.
  immediate,  ///< An integer constant.
  vector,     ///< `count` values in braces.
  pair,       ///< A value and a predicate, as `a|p`.
  address,
  tensor,         ///< A tensor map, a texture or a surface, with `count` coordinates.
  tensor_memory,  ///< An address there.
  label,
  function,
  targets,  ///< Where an indirect call or branch may go.
  list,
  sink,
};

/// Which bytes or halves of a register a video instruction may select.
enum class Selection { none, part, halves, bytes };

/// The constants that an operand may be, as `0..15`, `4|8|16`, `24..256%8` or `%32`.
struct Limits {
  std::string_view text;

  [[nodiscard]] bool allow(std::int64_t constant) const;
  /// The lowest that is allowed, or 0 if there is none.
  [[nodiscard]] std::int64_t lowest() const;
  /// As in `a multiple of 8 from 24 to 256`.
  [[nodiscard]] std::string describe() const;
};

/// What one operand of one opcode must be.
struct OperandRule {
  OperandKind kind = OperandKind::value;
  Type type = Type::b32;
  Space space = Space::generic;
  int count = 1;
  bool read = true;
  bool written = false;
  bool may_be_wider = false;  ///< ld, st and cvt may keep a narrow value in a wide register.
  bool may_be_special = false;
  bool has_predicate = false;  ///< A vector that is followed by `|p`.
  bool is_raw = false;         ///< Of a type that no register has, so it must be an untyped one.
  Selection selection = Selection::none;
  Limits limits{};
};

/// A form with its modifiers and its operands chosen.
struct Signature {
  const Form* form = nullptr;
  std::vector<OperandRule> operands;
  Needs needs{};
};

/// The signatures of all `rows` that spell `opcode`. Several may, with different operands.
[[nodiscard]] std::vector<Signature> lookup(std::string_view opcode,
                                            std::span<const Form> rows = forms());

/// What is wrong with how a row is written; empty if nothing is.
[[nodiscard]] std::string notation_fault(const Form& form);

/// Every opcode that a row stands for, with its modifiers in the row's order.
[[nodiscard]] std::vector<std::string> spellings(const Form& form);

/// Whether an opcode that the table lacks has the look of real PTX.
[[nodiscard]] bool is_plausible_opcode(std::string_view opcode);

/// The sizes in a modifier such as `m16n8k16`.
struct Shape {
  int m = 0;
  int n = 0;
  int k = 0;
};

[[nodiscard]] std::optional<Shape> find_shape(std::string_view modifier);

/// The width of the type that a modifier names, which may be one that no register has, such as
/// `e4m3`. It is 0 for any other modifier.
[[nodiscard]] int bits_of_type(std::string_view modifier);

/// Its index in special_registers().
[[nodiscard]] std::optional<std::uint32_t> find_special_register(std::string_view name);
[[nodiscard]] std::optional<Type> find_type(std::string_view name);
[[nodiscard]] std::optional<Space> find_space(std::string_view name);

}  // namespace ptxgen::ptx::isa
