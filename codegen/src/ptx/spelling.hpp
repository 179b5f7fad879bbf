#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>

#include <ptxgen/detail/ptx/handle.hpp>
#include <ptxgen/ptx/ir.hpp>

/// How PTX writes the builder's types, opcodes, numbers and arrays.
namespace ptxgen::ptx::detail {

/// The untyped bits of the same width, which is how `mov`, `ld` and `st` treat small floats.
[[nodiscard]] Type storage_type(Type type);
[[nodiscard]] Type bits_type(Type type);

/// An opcode from its mnemonic and modifiers, less those that are empty.
[[nodiscard]] std::string spell(std::initializer_list<std::string_view> words);

/// The bits of a C++ number as `type`, which it must fit.
[[nodiscard]] std::variant<ir::Integer, ir::Float> encode_number(const Input& number, Type type);

/// A checked declaration of an array.
[[nodiscard]] ir::Variable make_array(std::string_view name, Space space, Type type,
                                      std::int64_t length, Where where);

}  // namespace ptxgen::ptx::detail
