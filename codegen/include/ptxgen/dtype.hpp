#pragma once

#include <cstdint>
#include <string_view>

namespace ptxgen {

/// The type of a matrix's elements. Each kernel says which ones it takes.
enum class DType { bf16, f16, e4m3, e5m2, tf32, f32, f64, s8, s32 };

[[nodiscard]] std::string_view to_string(DType dtype);
[[nodiscard]] DType parse_dtype(std::string_view text);

/// Bytes that one element takes in memory.
[[nodiscard]] int size_of(DType dtype);

[[nodiscard]] constexpr bool is_fp8(DType dtype) {
  return dtype == DType::e4m3 || dtype == DType::e5m2;
}

[[nodiscard]] constexpr bool is_integer(DType dtype) {
  return dtype == DType::s8 || dtype == DType::s32;
}

/// Whether it is one of the two 16-bit floats.
[[nodiscard]] constexpr bool is_half(DType dtype) {
  return dtype == DType::bf16 || dtype == DType::f16;
}

/// The bits of the element nearest to `value`, with ties to even. What is too large becomes
/// infinity, or NaN in e4m3, which has no infinity. An integer stops at its limits, and NaN is 0.
[[nodiscard]] std::uint64_t encode(DType dtype, double value);

/// The value of an element, which is always exact.
[[nodiscard]] double decode(DType dtype, std::uint64_t bits);

[[nodiscard]] double largest_finite(DType dtype);

/// The most that rounding to `dtype` can move a number whose magnitude is at most `magnitude`.
[[nodiscard]] double rounding_error(DType dtype, double magnitude);

}  // namespace ptxgen
