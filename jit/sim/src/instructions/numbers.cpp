#include "instructions/numbers.hpp"

#include <algorithm>
#include <cfenv>
#include <cmath>

namespace ptxgen::sim {
namespace {

using ptx::Type;

constexpr int kDoubleFraction = 52;
constexpr int kDoubleBias = 1023;

bool is_bfloat(Type type) { return type == Type::bf16 || type == Type::bf16x2; }

}  // namespace

Rounding rounding_named(std::string_view modifier) {
  if (modifier.starts_with("rz")) return Rounding::zero;
  if (modifier.starts_with("rm")) return Rounding::down;
  return modifier.starts_with("rp") ? Rounding::up : Rounding::nearest;
}

HostRounding::HostRounding(Rounding rounding) : is_changed_{rounding != Rounding::nearest} {
  constexpr std::array kModes{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  if (is_changed_) std::fesetround(kModes[static_cast<std::size_t>(rounding)]);
}

HostRounding::~HostRounding() {
  if (is_changed_) std::fesetround(FE_TONEAREST);
}

FloatFormat::FloatFormat(Type type, bool flushes_subnormals)
    : exponent_bits_{type == Type::f64                      ? 11
                     : type == Type::f32 || is_bfloat(type) ? 8
                                                            : 5},
      fraction_bits_{(type == Type::f64   ? 63
                      : type == Type::f32 ? 31
                                          : 15) -
                     exponent_bits_},
      flushes_{flushes_subnormals} {}

bool FloatFormat::is_subnormal(Bits number) const {
  return (number & infinity()) == 0 && low_bits(number, fraction_bits_) != 0;
}

double FloatFormat::value(Bits number) const {
  if (flushes_ && is_subnormal(number)) number &= sign();
  if (bits() == 64) return std::bit_cast<double>(number);
  if (exponent_bits_ == 8)
    return std::bit_cast<float>(static_cast<std::uint32_t>(number << (32 - bits())));

  // Moved into a double's fields, it is right but for the bias.
  const Bits magnitude = low_bits(number, bits() - 1);
  const Bits moved = magnitude << (kDoubleFraction - fraction_bits_);
  const Bits scale = Bits(2 * kDoubleBias + 1 - (1 << (exponent_bits_ - 1))) << kDoubleFraction;
  const double size = magnitude >= infinity()
                          ? std::bit_cast<double>(moved | Bits{0x7ff} << kDoubleFraction)
                          : std::bit_cast<double>(moved) * std::bit_cast<double>(scale);
  return (number & sign()) != 0 ? -size : size;
}

Bits FloatFormat::number(double value, Rounding rounding) const {
  const auto source = std::bit_cast<Bits>(value);
  const Bits sign_bit = std::signbit(value) ? sign() : 0;
  if (bits() == 64) return flushes_ && is_subnormal(source) ? sign_bit : source;
  if (std::isnan(value)) return sign() - 1;
  if (std::isinf(value)) return sign_bit | infinity();
  if (value == 0) return sign_bit;

  const int lowest = 2 - (1 << (exponent_bits_ - 1));
  const int exponent = static_cast<int>(low_bits(source, 63) >> kDoubleFraction) - kDoubleBias;
  const Bits significand = low_bits(source, kDoubleFraction) | Bits{1} << kDoubleFraction;
  // What is flushed is first rounded as if exponents had no floor.
  const int floor = flushes_ ? lowest - 1 : lowest;
  const int dropped =
      std::min(kDoubleFraction - fraction_bits_ + std::max(floor - exponent, 0), 63);
  const Bits rest = low_bits(significand, dropped);
  const Bits half = Bits{1} << (dropped - 1);
  const bool is_outwards = rounding == (sign_bit != 0 ? Rounding::down : Rounding::up);
  Bits kept = significand >> dropped;
  if (rounding == Rounding::nearest ? rest + (kept & 1) > half : is_outwards && rest != 0) ++kept;

  // The leading one, and any carry from rounding, add to the exponent field.
  const std::int64_t magnitude =
      (std::int64_t{std::max(exponent, floor) - lowest} << fraction_bits_) +
      static_cast<std::int64_t>(kept);
  if (flushes_ && magnitude < std::int64_t{1} << fraction_bits_) return sign_bit;
  const Bits largest = rounding == Rounding::nearest || is_outwards ? infinity() : infinity() - 1;
  return sign_bit | std::min<Bits>(magnitude, largest);
}

Bits FloatFormat::nan_like(double nan) const {
  const Bits payload = low_bits(std::bit_cast<Bits>(quieted(nan)), kDoubleFraction);
  return (std::signbit(nan) ? sign() : 0) | infinity() |
         payload >> (kDoubleFraction - fraction_bits_);
}

double quieted(double nan) {
  return std::bit_cast<double>(std::bit_cast<Bits>(nan) | Bits{1} << (kDoubleFraction - 1));
}

double smaller(double a, double b) {
  if (std::isnan(a)) return std::isnan(b) ? quieted(b) : b;
  return b < a || (a == b && std::signbit(b)) ? b : a;
}

double larger(double a, double b) {
  if (std::isnan(a)) return std::isnan(b) ? quieted(b) : b;
  return b > a || (a == b && std::signbit(a)) ? b : a;
}

double sum_for_narrowing(double a, double b) {
  const double sum = a + b;
  const double b_part = sum - a;
  const double error = (a - (sum - b_part)) + (b - b_part);
  if (!std::isfinite(sum) || error == 0 || (std::bit_cast<Bits>(sum) & 1) != 0) return sum;
  return std::nextafter(sum, error * HUGE_VAL);
}

double integer_for_narrowing(Wide integer) {
  constexpr Bits kBelowDouble = (1 << 11) - 1;
  auto magnitude = static_cast<Bits>(integer < 0 ? -integer : integer);
  if (magnitude >> (kDoubleFraction + 1) != 0 && (magnitude & kBelowDouble) != 0)
    magnitude = (magnitude & ~kBelowDouble) | (kBelowDouble + 1);
  return integer < 0 ? -static_cast<double>(magnitude) : static_cast<double>(magnitude);
}

}  // namespace ptxgen::sim
