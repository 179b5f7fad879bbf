// The instruction table: all of PTX 9.0, in a file for each family. A missing instruction
// is a new row.
//
// A pattern is a name, then a slot per modifier: `.a|b` is a choice, `?` makes the slot optional,
// and a word in capitals is one of the sets in modifiers.cpp. `#` in a modifier is wgmma's N, a
// multiple of 8, and `##` one of 16.
// Slots that follow the name with no space belong to it, and keep their place. The others may come
// in any order, except that types, state spaces, layouts, operations and priorities each keep
// theirs.
//
// An operand is one of:
//   T, U       a value of the opcode's first or second type; W is T at twice the width
//   u32, pred  a value of that type. A predicate that is read may be negated
//   ~T         data for ld, st or cvt: a vector under .v2, .v4 or .v8, and it may sit in wider
//              registers unless it is .async
//   *b32       a register that is declared as untyped bits, for a type that no register has
//   %T         a value or a special register
//   &T         a value, a special register or the address of a variable
//   {2*b32}    a vector. Its length may be x (from .x1, .x2, …), 2x, 4x, v (from .v2, .v4 or .v8),
//              n/2 (half of wgmma's N), d-2 (from .3d to .5d) or lanes (4 for each block of
//              .cta_group)
//   {A}        a lane's registers of the matrix A, B, C or D; {F} for the one that wmma moves
//   T|pred     two results
//   []         an address in the opcode's state space; [shared] names the space
//   [tmem]     an address in tensor memory, which is a 32-bit register and an offset. With [*tmem],
//              the register is declared as untyped bits
//   [tensor]   a tensor map, with as many coordinates as .1d to .5d says
//   [2*f32]    a texture or a surface, with its coordinates; d stands for those of .1d to .3d
//   ()         the results or arguments of a call
//   targets    the label of a .callprototype, .calltargets or .branchtargets, or a table of
//   functions u32.part   a video operand, which may select a byte or a half; likewise .halves and
//   .bytes imm, label, function, _
// `=` before an operand means that it is written, and `+` that it is read and written. After it:
//   <0..15>    limits it where it is a constant, as do <4|8|16>, <24..256%8>, <%32> and <none>
//   /b         gives another operand that may stand in its place
//   ?          makes it optional, and `?modifier` ties it to that modifier

#pragma once

#include <ptxgen/detail/ptx/isa.hpp>

namespace ptxgen::ptx::isa {

constexpr Needs since(int version) { return {Arch::sm_50, version}; }

inline constexpr Needs kSm60{Arch::sm_60, 50};
inline constexpr Needs kSm70{Arch::sm_70, 60};
inline constexpr Needs kSm75{Arch::sm_75, 70};
inline constexpr Needs kSm80{Arch::sm_80, 70};
inline constexpr Needs kSm90{Arch::sm_90, 78};
inline constexpr Needs kAsync{Arch::sm_90, 80};
inline constexpr Needs kSm90a{Arch::sm_90a, 80};

[[nodiscard]] std::span<const Form> integer_forms();
[[nodiscard]] std::span<const Form> floating_forms();
[[nodiscard]] std::span<const Form> conversion_forms();
[[nodiscard]] std::span<const Form> memory_forms();
[[nodiscard]] std::span<const Form> control_forms();
[[nodiscard]] std::span<const Form> synchronisation_forms();
[[nodiscard]] std::span<const Form> copy_forms();
[[nodiscard]] std::span<const Form> matrix_forms();
[[nodiscard]] std::span<const Form> texture_forms();
[[nodiscard]] std::span<const Form> blackwell_forms();

/// The modifiers that a word in capitals stands for, separated by `|`; empty for any other word.
[[nodiscard]] std::string_view modifier_set(std::string_view name);

/// What an opcode's modifiers need, if they came later than its instruction.
[[nodiscard]] Needs needs_of_modifiers(std::span<const std::string_view> words);

/// The same for its operands.
[[nodiscard]] Needs needs_of_operands(std::string_view mnemonic,
                                      std::span<const OperandRule> operands);

}  // namespace ptxgen::ptx::isa
