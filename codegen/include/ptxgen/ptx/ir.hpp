#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <ptxgen/arch.hpp>
#include <ptxgen/ptx/types.hpp>

/// PTX as plain data. Nothing here is checked: see validator.hpp.
namespace ptxgen::ptx::ir {

/// An index into Function::registers.
struct Reg {
  std::uint32_t id = 0;
  bool negated = false;  ///< As in `!%p`, or in vmad's `-%r`.
  /// The bytes or halves that a video instruction takes, as in `%r.b3210`. It ends with a zero.
  std::array<char, 7> selector{};
};

struct Integer {
  std::int64_t value = 0;
};

/// The bits of an f32 or f64 constant.
struct Float {
  Type type = Type::f32;
  std::uint64_t bits = 0;
};

/// A register such as `%tid.x`. Its number may differ from one release to the next.
struct Special {
  std::uint32_t id = 0;

  /// Names have no `%`. This throws if there is no such register.
  [[nodiscard]] static Special named(std::string_view name);
  [[nodiscard]] std::string_view name() const;
};

/// A parameter, a variable, a function or a label: an index into Function::symbols.
struct Symbol {
  std::uint32_t id = 0;
  std::int32_t offset = 0;  ///< As in `table+8`.
};

/// `_`: a result that nobody wants.
struct Sink {};

using Scalar = std::variant<Reg, Integer, Float, Special, Symbol, Sink>;

/// `{a, b, …}`
struct Vector {
  std::vector<Scalar> items;
  bool ends_with_predicate = false;  ///< The last item stands after the braces, as in `{a, b}|p`.
};

/// `(a, b, …)`: the results or the arguments of a call.
struct List {
  std::vector<Scalar> items;
};

/// `a|b`: the two results of one instruction.
struct Pair {
  Scalar first;
  Scalar second;
};

/// `[base+offset]`, or `[base, {coordinates}]` where the base is a tensor map.
struct Address {
  Scalar base;
  std::int64_t offset = 0;
  std::vector<Scalar> coordinates{};
};

using Operand = std::variant<Scalar, Vector, List, Pair, Address>;

struct Instruction {
  std::string opcode;  ///< With its modifiers, as in `ld.global.u32`.
  std::vector<Operand> operands;
  std::optional<Reg> guard{};
};

struct Label {
  Symbol symbol;
};

struct Comment {
  std::string text;
};

/// `.pragma "text";`
struct Pragma {
  std::string text;
};

/// `.loc`: the source of the instructions that follow.
struct SourceLine {
  int file = 0;
  int line = 0;
  int column = 0;
};

/// A place in PTX text, from 1. It is all zeros for what was not parsed.
struct Position {
  int line = 0;
  int column = 0;
};

struct Statement {
  std::variant<Instruction, Label, Comment, Pragma, SourceLine> content;
  int depth = 0;  ///< How many loops and branches enclose it.
  Where where{};
  Position position{};
};

struct Register {
  std::string name;  ///< Without the `%`.
  Type type = Type::b32;
};

enum class Linkage { internal, visible, external, weak, common };

/// The address of a variable or function, as an initial value.
struct Pointer {
  std::string name;
  std::int64_t offset = 0;
  bool generic = false;
  std::optional<int> byte{};  ///< Only that byte of the address, as in `0xff00(table)` for 1.
};

/// A parameter or a variable.
struct Variable {
  std::string name;
  Space space = Space::param;
  Type type = Type::b8;
  int alignment = 0;                     ///< 0 for the type's own.
  std::optional<std::int64_t> length{};  ///< Set for an array; 0 where the length is left open.
  Linkage linkage = Linkage::internal;
  std::vector<std::variant<Integer, Float, Pointer>> initial{};
  Position position{};
  bool is_managed = false;
  std::string opaque_type{};  ///< `texref`, `samplerref` or `surfref`, in place of `type`.

  [[nodiscard]] std::int64_t bytes() const { return bit_width(type) / 8 * length.value_or(1); }
};

/// A hint between a function's parameters and its body, as in `.maxntid 256, 1, 1`.
struct Directive {
  std::string name;  ///< Without the dot.
  std::vector<int> values{};
};

/// Where an indirect call or branch may go. The instruction mentions it by its name.
struct Targets {
  enum class Kind { prototype, functions, labels };

  std::string name;
  Kind kind = Kind::prototype;
  std::vector<Symbol> list{};       ///< Of `.calltargets` or `.branchtargets`.
  std::vector<Variable> results{};  ///< Of `.callprototype`.
  std::vector<Variable> parameters{};
  Position position{};
};

struct Function {
  std::string name;
  bool is_kernel = true;
  bool has_body = true;
  Linkage linkage = Linkage::visible;
  std::vector<Variable> results{};
  std::vector<Variable> parameters{};
  std::vector<Directive> directives{};
  std::vector<Register> registers{};
  std::vector<Variable> variables{};
  std::vector<std::string> symbols{};  ///< The names that the body mentions.
  std::vector<Statement> body{};
  Position position{};
  std::vector<Targets> targets{};
  std::string alias_of{};  ///< What `.alias` gives a function that has no body.
  bool is_unread = false;  ///< Its body could not be read, and is empty here.

  /// The product of a directive's values, if it is there.
  [[nodiscard]] std::optional<std::int64_t> directive(std::string_view directive_name) const;
  void set_directive(std::string_view directive_name, int value);
};

/// `.file`
struct SourceFile {
  int number = 0;
  std::string name;  ///< As it stands between its quotes.
};

struct Module {
  std::vector<std::string> header{};  ///< Lines of the opening comment.
  int version = 0;                    ///< Times ten.
  Arch target = Arch::sm_90a;
  std::vector<Variable> variables{};
  std::vector<Function> functions{};
  std::vector<SourceFile> files{};
  Position position{};  ///< Of `.target`.
};

}  // namespace ptxgen::ptx::ir
