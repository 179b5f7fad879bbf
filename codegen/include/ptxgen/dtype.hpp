#pragma once

#include <cstdint>
#include <string_view>

namespace ptxgen {

/// The type of a matrix's elements. Each kernel says which ones it takes.
enum class DType { bf16, f16, e4m3, e5m2, tf32, f32, f64 };

[[nodiscard]] std::string_view to_string(DType dtype);
[[nodiscard]] DType parse_dtype(std::string_view text);

/// Bytes that one element takes in memory.
[[nodiscard]] int size_of(DType dtype);

/// The bits of the element nearest to `value`, with ties to even. What is too large becomes
/// infinity, or NaN in e4m3, which has no infinity.
[[nodiscard]] std::uint64_t encode(DType dtype, double value);

/// The value of an element, which is always exact.
[[nodiscard]] double decode(DType dtype, std::uint64_t bits);

[[nodiscard]] double largest_finite(DType dtype);

/// The most that rounding to `dtype` can move a number whose magnitude is at most `magnitude`.
[[nodiscard]] double rounding_error(DType dtype, double magnitude);

}  // namespace ptxgen
