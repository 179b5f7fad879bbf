#pragma once

#include <cstdint>
#include <string_view>

namespace ptxgen::ptx {

/// A type as PTX spells it.
enum class Type : std::uint8_t {
  pred,
  b8,
  b16,
  b32,
  b64,
  u8,
  u16,
  u32,
  u64,
  s8,
  s16,
  s32,
  s64,
  f16,
  f16x2,
  bf16,
  bf16x2,
  f32,
  f64,
  b128,
};

/// A state space: the memory that an address points into.
enum class Space : std::uint8_t { generic, global, shared, shared_cluster, param, local, constant };

[[nodiscard]] std::string_view to_string(Type type);
[[nodiscard]] std::string_view to_string(Space space);
[[nodiscard]] int bit_width(Type type);
[[nodiscard]] bool is_float(Type type);
[[nodiscard]] bool is_signed_integer(Type type);

/// Names a Type at compile time, as in `Val<u32>`.
template <Type kValue>
struct Tag {
  static constexpr Type kType = kValue;
};

using pred = Tag<Type::pred>;
using u8 = Tag<Type::u8>;
using u16 = Tag<Type::u16>;
using u32 = Tag<Type::u32>;
using u64 = Tag<Type::u64>;
using s16 = Tag<Type::s16>;
using s32 = Tag<Type::s32>;
using s64 = Tag<Type::s64>;
using f16 = Tag<Type::f16>;
using bf16 = Tag<Type::bf16>;
using f32 = Tag<Type::f32>;
using f64 = Tag<Type::f64>;

/// Stands in for a Tag where the type is known only while generating.
struct Dynamic {};

/// A line of C++. As a default argument, `Where::here()` is the line of the call.
struct Where {
  const char* file = "";
  int line = 0;

  static constexpr Where here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }
};

}  // namespace ptxgen::ptx
