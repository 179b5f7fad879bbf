#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <ptxgen/arch.hpp>
#include <ptxgen/ptx/types.hpp>

/// PTX as plain data. Nothing here is checked: see validator.hpp.
namespace ptxgen::ptx::ir {

/// An index into Function::registers.
struct Reg {
  std::uint32_t id = 0;
};

struct Integer {
  std::int64_t value = 0;
};

/// The bits of an f32 or f64 constant.
struct Float {
  Type type = Type::f32;
  std::uint64_t bits = 0;
};

/// A register such as `%tid.x`: an index into isa::special_registers().
struct Special {
  std::uint32_t id = 0;
};

/// A parameter, a variable or a label: an index into Function::symbols.
struct Symbol {
  std::uint32_t id = 0;
};

/// `_`: a result that nobody wants.
struct Sink {};

using Scalar = std::variant<Reg, Integer, Float, Special, Symbol, Sink>;

/// `{a, b, …}`
struct Vector {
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

using Operand = std::variant<Scalar, Vector, Pair, Address>;

/// `@p` or `@!p`
struct Guard {
  Reg predicate;
  bool negated = false;
};

struct Instruction {
  std::string opcode;  ///< With its modifiers, as in `ld.global.u32`.
  std::vector<Operand> operands;
  std::optional<Guard> guard{};
};

struct Label {
  Symbol symbol;
};

struct Comment {
  std::string text;
};

struct Statement {
  std::variant<Instruction, Label, Comment> content;
  int depth = 0;  ///< How many loops and branches enclose it.
  Where where{};
};

struct Register {
  std::string name;  ///< Without the `%`.
  Type type = Type::b32;
};

/// A parameter or a variable.
struct Variable {
  std::string name;
  Type type = Type::b8;
  int alignment = 0;            ///< 0 for the type's own.
  std::optional<int> length{};  ///< Set for an array; 0 for dynamic shared memory.
};

struct Function {
  std::string name;
  std::vector<Variable> parameters{};
  std::optional<int> max_threads{};
  std::optional<int> max_registers{};
  std::optional<int> cluster_size{};
  std::vector<Register> registers{};
  std::vector<std::string> symbols{};  ///< The names that the body mentions.
  std::vector<Statement> body{};
};

struct Module {
  std::vector<std::string> header{};  ///< Lines of the opening comment.
  int version = 0;                    ///< Times ten.
  Arch target = Arch::sm_90a;
  std::vector<Variable> shared{};
  std::vector<Function> functions{};
};

}  // namespace ptxgen::ptx::ir
