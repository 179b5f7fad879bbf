#include "ptx/spelling.hpp"

#include <ptxgen/dtype.hpp>

#include "ptx/module_state.hpp"
#include "ptx/names.hpp"

namespace ptxgen::ptx::detail {
namespace {

/// A number fits if it does so as signed or as unsigned, so that masks can be written either way.
bool fits(std::int64_t number, Type type) {
  const int bits = bit_width(type);
  if (type == Type::pred) return number == 0 || number == 1;
  return bits == 64 ||
         (number >= -(std::int64_t{1} << (bits - 1)) && number < (std::int64_t{1} << bits));
}

std::int64_t most_bytes(Space space) {
  switch (space) {
    case Space::global: return std::int64_t{1} << 36;
    case Space::constant: return 64 << 10;
    default: return 512 << 10;
  }
}

}  // namespace

Type bits_type(Type type) {
  switch (bit_width(type)) {
    case 8: return Type::b8;
    case 16: return Type::b16;
    case 32: return Type::b32;
    case 64: return Type::b64;
    default: return type;
  }
}

std::string spell(std::initializer_list<std::string_view> words) {
  std::string opcode;
  for (const std::string_view word : words) {
    if (!opcode.empty() && !word.empty()) opcode += '.';
    opcode += word;
  }
  return opcode;
}

Type storage_type(Type type) {
  return is_float(type) && type != Type::f32 && type != Type::f64 ? bits_type(type) : type;
}

std::variant<ir::Integer, ir::Float> encode_number(const Input& number, Type type) {
  const auto* integer = std::get_if<std::int64_t>(&number.value);
  const double value =
      integer != nullptr ? static_cast<double>(*integer) : std::get<double>(number.value);
  if (type == Type::f32) return ir::Float{type, encode(DType::f32, value)};
  if (type == Type::f64) return ir::Float{type, encode(DType::f64, value)};
  if (type == Type::f16 || type == Type::bf16) {
    return ir::Integer{
        static_cast<std::int64_t>(encode(type == Type::f16 ? DType::f16 : DType::bf16, value))};
  }
  if (integer == nullptr || is_float(type) || !fits(*integer, type)) {
    refuse(number.where, "the number {} does not fit in {}", value, to_string(type));
  }
  return ir::Integer{*integer};
}

ir::Variable make_array(std::string_view name, Space space, Type type, std::int64_t length,
                        Where where) {
  constexpr int kAlignment = 16;
  if (type == Type::pred) refuse(where, "memory cannot hold a predicate");
  const std::int64_t most = most_bytes(space) / (bit_width(type) / 8);
  if (length < 1 || length > most)
    refuse(where, "the length is {}, but must be 1 to {}", length, most);
  check_name("array", name, where);
  return {std::string{name}, space, storage_type(type), kAlignment, length};
}

}  // namespace ptxgen::ptx::detail
