#include <ptxgen/dtype.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen {
namespace {

/// A binary floating-point format: sign, exponent, fraction, then any unused low bits.
struct Format {
  int exponent_bits;
  int fraction_bits;
  int unused_bits = 0;
  bool has_infinity = true;

  [[nodiscard]] int sign_bit() const { return exponent_bits + fraction_bits; }
  [[nodiscard]] int lowest_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
  [[nodiscard]] std::uint64_t nan() const { return (std::uint64_t{1} << sign_bit()) - 1; }
  [[nodiscard]] std::uint64_t overflow() const {
    return has_infinity ? nan() >> fraction_bits << fraction_bits : nan();
  }
  /// The exponent that `magnitude` is stored with; subnormals share the lowest.
  [[nodiscard]] int exponent_of(double magnitude) const {
    constexpr int kDoubleFraction = 52;
    constexpr int kDoubleBias = 1023;
    const auto biased = std::bit_cast<std::uint64_t>(std::abs(magnitude)) >> kDoubleFraction;
    return std::max(static_cast<int>(biased) - kDoubleBias, lowest_exponent());
  }
};

constexpr std::array<std::string_view, 9> kNames{"bf16", "f16", "e4m3", "e5m2", "tf32",
                                                 "f32",  "f64", "s8",   "s32"};
constexpr std::array kFormats{Format{8, 7},  Format{5, 10},     Format{4, 3, 0, false},
                              Format{5, 2},  Format{8, 10, 13}, Format{8, 23},
                              Format{11, 52}};

[[noreturn]] void refuse(DType dtype) {
  fail(ErrorCode::invalid_argument, "dtype is {}, which is no DType", static_cast<int>(dtype));
}

std::size_t index_of(DType dtype) {
  const auto index = static_cast<std::size_t>(dtype);
  if (index >= kNames.size()) refuse(dtype);
  return index;
}

std::uint64_t encode_magnitude(const Format& format, double magnitude) {
  if (std::isnan(magnitude)) return format.nan();
  if (std::isinf(magnitude)) return format.overflow();
  const int exponent = format.exponent_of(magnitude);
  // The significand's leading one, and any carry from rounding it, add to the exponent field.
  const auto significand = static_cast<std::uint64_t>(
      std::nearbyint(std::ldexp(magnitude, format.fraction_bits - exponent)));
  const auto field = static_cast<std::uint64_t>(exponent - format.lowest_exponent());
  return std::min((field << format.fraction_bits) + significand, format.overflow());
}

double decode_magnitude(const Format& format, std::uint64_t bits) {
  if (bits >= format.overflow()) {
    const bool infinite = format.has_infinity && bits == format.overflow();
    return infinite ? std::numeric_limits<double>::infinity()
                    : std::numeric_limits<double>::quiet_NaN();
  }
  const std::uint64_t field = std::max<std::uint64_t>(bits >> format.fraction_bits, 1) - 1;
  const std::uint64_t significand = bits - (field << format.fraction_bits);
  return std::ldexp(static_cast<double>(significand),
                    static_cast<int>(field) + format.lowest_exponent() - format.fraction_bits);
}

}  // namespace

std::string_view to_string(DType dtype) { return kNames[index_of(dtype)]; }

DType parse_dtype(std::string_view text) {
  const std::string name = lower_case(trim(text));
  if (name == "int8" || name == "i8") return DType::s8;
  if (name == "int32" || name == "i32") return DType::s32;
  return static_cast<DType>(index_of_name("dtype", text, kNames));
}

int size_of(DType dtype) {
  // A launch asks dozens of times.
  static constexpr auto kSizes = [] {
    std::array<int, kNames.size()> sizes{};
    sizes[static_cast<int>(DType::s8)] = sizeof(std::int8_t);
    sizes[static_cast<int>(DType::s32)] = sizeof(std::int32_t);
    std::ranges::transform(kFormats, sizes.begin(), [](const Format& format) {
      return (1 + format.exponent_bits + format.fraction_bits + format.unused_bits) / 8;
    });
    return sizes;
  }();
  return kSizes[index_of(dtype)];
}

std::uint64_t encode(DType dtype, double value) {
  if (is_integer(dtype)) {
    const double largest = largest_finite(dtype);
    const auto whole = static_cast<std::int32_t>(
        std::isnan(value) ? 0 : std::clamp(std::nearbyint(value), -largest - 1, largest));
    return dtype == DType::s8 ? static_cast<std::uint8_t>(whole)
                              : static_cast<std::uint32_t>(whole);
  }
  const Format& format = kFormats[index_of(dtype)];
  const std::uint64_t sign = std::signbit(value) ? std::uint64_t{1} << format.sign_bit() : 0;
  return (sign | encode_magnitude(format, std::abs(value))) << format.unused_bits;
}

double decode(DType dtype, std::uint64_t bits) {
  if (dtype == DType::s8) return static_cast<std::int8_t>(bits);
  if (dtype == DType::s32) return static_cast<std::int32_t>(bits);
  const Format& format = kFormats[index_of(dtype)];
  bits >>= format.unused_bits;
  const double magnitude = decode_magnitude(format, bits & format.nan());
  return (bits >> format.sign_bit() & 1) != 0 ? -magnitude : magnitude;
}

double largest_finite(DType dtype) {
  if (is_integer(dtype)) return std::ldexp(1.0, 8 * size_of(dtype) - 1) - 1;
  const Format& format = kFormats[index_of(dtype)];
  return decode_magnitude(format, format.overflow() - 1);
}

double rounding_error(DType dtype, double magnitude) {
  if (is_integer(dtype)) return 0.5;
  const Format& format = kFormats[index_of(dtype)];
  return std::ldexp(0.5, format.exponent_of(magnitude) - format.fraction_bits);
}

}  // namespace ptxgen
