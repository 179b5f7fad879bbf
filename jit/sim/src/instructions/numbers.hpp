#pragma once

#include <algorithm>
#include <string_view>

#include <ptxgen/ptx/types.hpp>

#include "lanes.hpp"

/// PTX's number types, as the host computes with them.
namespace ptxgen::sim {

/// Wide enough for the product of any two signed integers, and exact for all but that of two u64.
__extension__ using Wide = __int128;

struct IntegerFormat {
  explicit IntegerFormat(ptx::Type type)
      : bits{bit_width(type)}, is_signed{is_signed_integer(type)} {}
  IntegerFormat(int width, bool has_sign) : bits{width}, is_signed{has_sign} {}

  [[nodiscard]] Wide operator()(Bits value) const {
    return is_signed ? Wide{sign_extended(value, bits)} : Wide{low_bits(value, bits)};
  }
  [[nodiscard]] Wide lowest() const { return is_signed ? -(Wide{1} << (bits - 1)) : 0; }
  [[nodiscard]] Wide highest() const { return lowest() + (Wide{1} << bits) - 1; }
  [[nodiscard]] Wide clamp(Wide value) const { return std::clamp(value, lowest(), highest()); }

  int bits;
  bool is_signed;
};

enum class Rounding { nearest, zero, down, up };

/// From `rn` or `rni` and so on. Anything else is to nearest.
[[nodiscard]] Rounding rounding_named(std::string_view modifier);

/// Makes the host's own arithmetic round that way for as long as it lives.
class HostRounding {
 public:
  explicit HostRounding(Rounding rounding);
  HostRounding(const HostRounding&) = delete;
  HostRounding& operator=(const HostRounding&) = delete;
  ~HostRounding();

 private:
  bool is_changed_;
};

/// One floating-point number of a type, which for f16x2 and bf16x2 is each half.
class FloatFormat {
 public:
  explicit FloatFormat(ptx::Type type, bool flushes_subnormals = false);

  [[nodiscard]] int bits() const { return 1 + exponent_bits_ + fraction_bits_; }
  [[nodiscard]] Bits sign() const { return Bits{1} << (bits() - 1); }
  [[nodiscard]] bool is_subnormal(Bits number) const;

  [[nodiscard]] double value(Bits number) const;

  /// Rounds once. A NaN becomes the GPU's own, except in f64.
  [[nodiscard]] Bits number(double value, Rounding rounding = Rounding::nearest) const;

  [[nodiscard]] double largest() const { return value(infinity() - 1); }

  /// The quiet NaN with the sign of `nan` and as much of its payload as fits.
  [[nodiscard]] Bits nan_like(double nan) const;

 private:
  [[nodiscard]] Bits infinity() const {
    return low_bits(~Bits{0}, exponent_bits_) << fraction_bits_;
  }

  int exponent_bits_;
  int fraction_bits_;
  bool flushes_;
};

constexpr bool is_pair(ptx::Type type) {
  return type == ptx::Type::f16x2 || type == ptx::Type::bf16x2;
}

[[nodiscard]] double quieted(double nan);

/// Minus zero is the smaller zero, and a NaN loses to a number.
[[nodiscard]] double smaller(double a, double b);
[[nodiscard]] double larger(double a, double b);

/// What `.sat` and `.relu` do to a result, in which a NaN becomes 0 and stays, respectively.
[[nodiscard]] inline double saturated(double value) { return value > 0 ? std::min(value, 1.0) : 0; }
[[nodiscard]] inline double rectified(double value) { return value <= 0 ? 0 : value; }

// These round to a double whose last bit is set if it is not exact, so that rounding it again to a
// narrower type gives what rounding once would.

[[nodiscard]] double sum_for_narrowing(double a, double b);
[[nodiscard]] double integer_for_narrowing(Wide integer);

}  // namespace ptxgen::sim
