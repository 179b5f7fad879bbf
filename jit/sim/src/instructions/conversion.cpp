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

/// What `.sat`, `.relu` and `.satfinite` do to a value before it is rounded.
class Clamp {
 public:
  Clamp(const Opcode& opcode, double largest)
      : saturates_{opcode.has("sat")},
        rectifies_{opcode.has("relu")},
        largest_{opcode.has("satfinite") ? largest : HUGE_VAL} {}

  [[nodiscard]] bool changes_nothing() const {
    return !saturates_ && !rectifies_ && std::isinf(largest_);
  }

  [[nodiscard]] double operator()(double value) const {
    if (saturates_) return saturated(value);
    return std::clamp(rectifies_ ? rectified(value) : value, -largest_, largest_);
  }

 private:
  bool saturates_;
  bool rectifies_;
  double largest_;
};

Semantics integer_to_float(const Opcode& opcode, Rounding rounding) {
  const IntegerFormat read{opcode.type(1)};
  const FloatFormat format{opcode.type(0)};
  if (opcode.has("sat")) return pure([=](Bits a) { return format.number(read(a) > 0 ? 1 : 0); });
  if (format.bits() != 64)
    return pure([=](Bits a) { return format.number(integer_for_narrowing(read(a)), rounding); });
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
    return to.clamp(static_cast<Wide>(std::clamp(value, -0x1p65, 0x1p65)));
  });
}

Semantics float_to_float(const Opcode& opcode, Rounding rounding) {
  const bool flushes = opcode.has("ftz") && opcode.type(0) != Type::f16;
  const FloatFormat to{opcode.type(0), flushes && opcode.type(0) == Type::f32};
  const FloatFormat from{opcode.type(1), flushes && opcode.type(1) == Type::f32};
  const bool is_whole = opcode.has_any({"rni", "rzi", "rmi", "rpi"});
  const Clamp clamp{opcode, to.largest()};
  const bool only_widens = (opcode.type(0) == opcode.type(1) && to.bits() > 16) ||
                           (opcode.type(0) == Type::f32 && opcode.type(1) == Type::bf16);
  if (only_widens && !is_whole && !flushes && clamp.changes_nothing())
    return pure([=](Bits a) { return low_bits(a, from.bits()) << (to.bits() - from.bits()); });
  const auto convert = [=](Bits a) {
    double value = from.value(a);
    // Flushing is done in f32, where every NaN becomes the GPU's own.
    if (flushes && from.bits() == 32) value = from.value(from.number(value));
    value = clamp(is_whole && !std::isnan(value) ? whole(value, rounding) : value);
    if (std::isnan(value) && std::max(to.bits(), from.bits()) == 64) return to.nan_like(value);
    return to.number(value, rounding);
  };
  if (opcode.operands().size() == 2) return pure(convert);
  return pure([convert](Bits high, Bits low) { return convert(high) << 16 | convert(low); });
}

/// With `.rna`, ties go away from zero, and a NaN only loses its low bits, and with `.satfinite` a
/// step.
Semantics to_tf32(const Opcode& opcode) {
  constexpr Bits kStep = 0x2000;
  const FloatFormat format{Type::f32};
  return pure([format, clamp = Clamp{opcode, largest_finite(DType::tf32)},
               is_away = opcode.has("rna"), is_nearest = opcode.has("rn"),
               nan_step = opcode.has("satfinite") ? kStep : 0](Bits a) {
    const double value = format.value(a);
    a = std::isnan(value) && is_away ? a - nan_step : format.number(clamp(value));
    if (std::isfinite(value))
      a += is_away ? kStep / 2 : is_nearest ? kStep / 2 - 1 + a / kStep % 2 : 0;
    return a & -kStep;
  });
}

Semantics convert_fp8_pair(const Opcode& opcode) {
  const DType dtype = opcode.has("e4m3x2") ? DType::e4m3 : DType::e5m2;
  const FloatFormat format{opcode.type()};
  const Clamp clamp{opcode, largest_finite(dtype)};
  const auto narrow = [=](Bits a) {
    const double value = format.value(a);
    return encode(dtype, std::isnan(value) ? std::abs(value) : clamp(value));
  };
  const auto widen = [=](Bits a) { return format.number(clamp(decode(dtype, low_bits(a, 8)))); };
  if (!opcode.has("satfinite")) return pure([=](Bits a) { return widen(a >> 8) << 16 | widen(a); });
  if (opcode.has("f16x2")) return pure([=](Bits a) { return narrow(a >> 16) << 8 | narrow(a); });
  return pure([=](Bits high, Bits low) { return narrow(high) << 8 | narrow(low); });
}

/// Two saturated integers go into the low bits, above which comes any third source.
Semantics pack_integers(const Opcode& opcode) {
  const std::string_view type = opcode.type_names().front();
  const IntegerFormat to{ptx::isa::bits_of_type(type), type.front() == 's'};
  const auto both = [to](Bits high, Bits low) {
    const auto part = [&](Bits a) {
      return low_bits(static_cast<Bits>(to.clamp(sign_extended(a, 32))), to.bits);
    };
    return part(high) << to.bits | part(low);
  };
  if (to.bits == 16) return pure(both);
  return pure(
      [=](Bits high, Bits low, Bits rest) { return rest << 2 * to.bits | both(high, low); });
}

}  // namespace

Bound bind_conversion(const Opcode& opcode) {
  if (!opcode.is({"cvt"})) return std::nullopt;
  if (opcode.has("pack")) return pack_integers(opcode);
  if (opcode.has("tf32")) return to_tf32(opcode);
  if (opcode.has_any({"e4m3x2", "e5m2x2"})) return convert_fp8_pair(opcode);
  const Type to = opcode.type(0);
  const Type from = opcode.type(1);
  const Rounding rounding = rounding_named(opcode.which({"rz", "rm", "rp", "rzi", "rmi", "rpi"}));
  if (is_float(to) && is_float(from)) return float_to_float(opcode, rounding);
  if (is_float(to)) return integer_to_float(opcode, rounding);
  if (is_float(from))
    return float_to_integer(IntegerFormat{to}, FloatFormat{from, opcode.has("ftz")}, rounding);
  const IntegerFormat write{to};
  const IntegerFormat read{from};
  if (opcode.has("sat")) return pure([=](Bits a) { return write.clamp(read(a)); });
  return pure([=](Bits a) { return write(static_cast<Bits>(read(a))); });
}

}  // namespace ptxgen::sim
