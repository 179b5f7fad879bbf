// cvt

#include <algorithm>
#include <cmath>

#include <ptxgen/dtype.hpp>

#include "instructions/numbers.hpp"
#include "step.hpp"

namespace ptxgen::sim {
namespace {

using ptx::Type;

double whole(double value, Rounding rounding) {
  switch (rounding) {
    case Rounding::zero: return std::trunc(value);
    case Rounding::down: return std::floor(value);
    case Rounding::up: return std::ceil(value);
    default: return std::nearbyint(value);
  }
}

Semantics integer_to_float(Type to, const IntegerFormat& read, Rounding rounding) {
  if (to != Type::f64) {
    return pure([=, format = FloatFormat{to}](Bits a) {
      return format.number(integer_for_narrowing(read(a)), rounding);
    });
  }
  return pure([=](Bits a) {
    const HostRounding scope{rounding};
    // A long double holds any integer, and volatile keeps its rounding inside the scope.
    const volatile auto exact = static_cast<long double>(read(a));
    const volatile auto rounded = static_cast<double>(exact);
    return std::bit_cast<Bits>(double{rounded});
  });
}

Semantics float_to_integer(const IntegerFormat& to, const FloatFormat& from, Rounding rounding) {
  const Wide for_nan = to.bits == 64 || from.bits() == 64 ? to(Bits{1} << (to.bits - 1)) : 0;
  return pure([=](Bits a) {
    const double value = whole(from.value(a), rounding);
    if (std::isnan(value)) return for_nan;
    return std::clamp(static_cast<Wide>(std::clamp(value, -0x1p65, 0x1p65)), to.lowest(),
                      to.highest());
  });
}

Semantics float_to_float(const Opcode& opcode, Rounding rounding) {
  const bool flushes = opcode.has("ftz");
  const FloatFormat to{opcode.type(0), flushes && opcode.type(0) == Type::f32};
  const FloatFormat from{opcode.type(1), flushes && opcode.type(1) == Type::f32};
  const bool is_whole = !opcode.which({"rni", "rzi", "rmi", "rpi"}).empty();
  if (opcode.type(0) == Type::f32 && opcode.type(1) == Type::bf16)
    return pure([](Bits a) { return a << 16; });
  if (opcode.type(0) == opcode.type(1) && !is_whole && !flushes && !opcode.has("sat"))
    return pure([](Bits a) { return a; });
  const auto convert = [=, saturates = opcode.has("sat")](Bits a) {
    double value = from.value(a);
    // Flushing is done in f32, where every NaN becomes the GPU's own.
    if (flushes && from.bits() == 32) value = from.value(from.number(value));
    if (std::isnan(value) && std::max(to.bits(), from.bits()) == 64) return to.nan_like(value);
    if (is_whole) value = whole(value, rounding);
    if (saturates) value = value > 0 ? std::min(value, 1.0) : 0;
    return to.number(value, rounding);
  };
  if (opcode.operands().size() == 2) return pure(convert);
  return pure([convert](Bits high, Bits low) { return convert(high) << 16 | convert(low); });
}

/// Ties go away from zero, and a NaN only loses its low bits.
Bits to_tf32(Bits a) {
  constexpr Bits kHalfStep = 0x1000;
  const bool is_finite = std::isfinite(FloatFormat{Type::f32}.value(a));
  return (a + (is_finite ? kHalfStep : 0)) & -(2 * kHalfStep);
}

Semantics to_fp8_pair(DType dtype) {
  const auto convert = [dtype, largest = largest_finite(dtype)](Bits a) {
    const double value = FloatFormat{Type::f32}.value(a);
    return encode(dtype,
                  std::isnan(value) ? std::abs(value) : std::clamp(value, -largest, largest));
  };
  return pure([convert](Bits high, Bits low) { return convert(high) << 8 | convert(low); });
}

}  // namespace

Bound bind_conversion(const Opcode& opcode) {
  if (!opcode.is({"cvt"})) return std::nullopt;
  if (opcode.has("tf32")) return pure([](Bits a) { return to_tf32(a); });
  if (opcode.has("satfinite")) return to_fp8_pair(opcode.has("e4m3x2") ? DType::e4m3 : DType::e5m2);
  const Type to = opcode.type(0);
  const Type from = opcode.type(1);
  const Rounding rounding = rounding_named(opcode.which({"rz", "rm", "rp", "rzi", "rmi", "rpi"}));
  if (is_float(to) && is_float(from)) return float_to_float(opcode, rounding);
  if (is_float(to)) return integer_to_float(to, IntegerFormat{from}, rounding);
  if (is_float(from))
    return float_to_integer(IntegerFormat{to}, FloatFormat{from, opcode.has("ftz")}, rounding);
  return pure([write = IntegerFormat{to}, read = IntegerFormat{from}](Bits a) {
    return write(static_cast<Bits>(read(a)));
  });
}

}  // namespace ptxgen::sim
