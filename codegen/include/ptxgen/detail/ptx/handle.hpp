#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <variant>

#include <ptxgen/ptx/types.hpp>

/// The untyped operations behind the templates of the builder.
namespace ptxgen::ptx::detail {

class Emitter;
class ModuleState;

/// One of a module's variables or functions.
struct ModuleSymbol {
  const ModuleState* module = nullptr;
  std::size_t index = 0;
};

/// A register of a kernel that is being built.
struct Handle {
  Emitter* emitter = nullptr;
  std::uint32_t reg = 0;
  Type type = Type::b32;
};

/// A register or a C++ number, and the line that uses it.
struct Input {
  std::variant<Handle, std::int64_t, double> value;
  Where where;
};

/// An address: a register plus a constant number of bytes.
struct Place {
  Handle base;
  std::int64_t offset = 0;
  Space space = Space::generic;
  Type element = Type::b8;
};

enum class Op { add, sub, mul, mul_high, div, rem, min, max, bit_and, bit_or, bit_xor, shl, shr };
enum class Comparison { eq, ne, lt, le, gt, ge };

Handle binary(Op op, const Input& a, const Input& b);
Handle compare(Comparison comparison, const Input& a, const Input& b);
Handle negate(const Input& a);
Handle invert(const Input& a);
Handle multiply_add(const Input& a, const Input& b, const Input& c);
Handle select(const Input& condition, const Input& a, const Input& b);
Handle convert(Type type, const Input& a);
Handle reinterpret(Type type, const Input& a);
Handle unary(std::string_view opcode, Handle x, Where where);
Handle shuffle(std::string_view mode, Handle value, const Input& operand);
Handle copy(const Input& a);
Handle expect_type(Type type, Handle value, Where where);
void assign(Handle variable, const Input& value);
void rename(Handle value, std::string_view name, Where where);

/// `place` moved on by `count` times `stride` bytes.
Place advance(const Place& place, const Input& count, int stride);
Place to_global(Handle generic_address, Type element, Where where);
Handle load(const Place& place, Where where);
void store(const Place& place, const Input& value);
Handle atomic(std::string_view operation, const Place& place, std::initializer_list<Input> values);

}  // namespace ptxgen::ptx::detail
