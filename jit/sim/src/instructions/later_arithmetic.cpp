// The arithmetic and the conversions that came with sm_100.

#include <algorithm>
#include <cmath>

#include "instructions/fragments.hpp"
#include "instructions/numbers.hpp"

namespace ptxgen::sim {
namespace {

using ptx::Type;

/// On two f32 at once, or with an f16 or a bf16 in place of all but the last.
Semantics add_or_multiply(const Opcode& opcode) {
  const bool is_two = opcode.has("f32x2");
  const FloatFormat single{Type::f32, opcode.has("ftz")};
  const FloatFormat factor = is_two ? single : FloatFormat{opcode.type(1)};
  const Rounding rounding = rounding_named(opcode.which({"rz", "rm", "rp"}));
  const auto one = [=, name = opcode.mnemonic().front(), saturates = opcode.has("sat")](
                       Bits a, Bits b, Bits c) {
    const double left = factor.value(a) * (name == 'a' || name == 's' ? 1 : factor.value(b));
    const double right = (name == 's' ? -1 : 1) * single.value(name == 'f' ? c : b);
    double value = name == 'm' ? left : sum_for_narrowing(left, right);
    // An exact sum of zero has the sign of its rounding.
    if (value == 0 && name != 'm' && rounding == Rounding::down) value = -(-left - right);
    return single.number(saturates ? saturated(value) : value, rounding);
  };
  const auto all = [=](Bits a, Bits b, Bits c) {
    return one(a, b, c) | (is_two ? one(a >> 32, b >> 32, c >> 32) << 32 : 0);
  };
  return opcode.is({"fma"}) ? pure(all) : pure([=](Bits a, Bits b) { return all(a, b, 0); });
}

Semantics extreme_of_three(const Opcode& opcode) {
  return pure(
      [pick = extreme_of_singles(opcode)](Bits a, Bits b, Bits c) { return pick(pick(a, b), c); });
}

/// Floats of 4 and 6 bits have neither infinity nor NaN.
Semantics convert_small_pair(const Opcode& opcode, std::string_view pair) {
  const OperandFormat small{pair.substr(0, pair.find('x'))};
  const int shift = small.bits == 4 ? 4 : 8;
  const FloatFormat wide{opcode.type()};
  const bool rectifies = opcode.has("relu");
  const auto widen = [=](Bits a) {
    return wide.number(rectifies ? rectified(small.value(a)) : small.value(a));
  };
  if (!opcode.has("satfinite"))
    return pure([=](Bits a) { return widen(a >> shift) << 16 | widen(a); });
  const auto narrow = [=, sign = Bits{1} << (small.bits - 1)](Bits a) {
    const double value = rectifies ? rectified(wide.value(a)) : wide.value(a);
    if (std::isnan(value)) return sign - 1;
    Bits code = 0;
    for (; code < sign - 1; ++code) {
      const double middle = (small.value(code) + small.value(code + 1)) / 2;
      if (std::abs(value) < middle || (std::abs(value) == middle && code % 2 == 0)) break;
    }
    return code | (std::signbit(value) ? sign : 0);
  };
  return pure([=](Bits high, Bits low) { return narrow(high) << shift | narrow(low); });
}

Semantics convert_scales(const Opcode& opcode) {
  constexpr Bits kNan = 0xff;
  const FloatFormat wide{opcode.type()};
  const auto widen = [=](Bits a) { return wide.number(value_of_scale(a, true)); };
  if (opcode.has("rn")) return pure([=](Bits a) { return widen(a >> 8) << 16 | widen(a); });
  const auto narrow = [=, is_up = opcode.has("rp"), is_held = opcode.has("satfinite")](Bits a) {
    const double size = std::abs(wide.value(a));
    if (std::isnan(size)) return kNan;
    Bits code = std::clamp(std::ilogb(size), -127, 128) + 127;
    if (is_up && size > value_of_scale(code, true)) ++code;
    return is_held ? std::min(code, kNan - 1) : code;
  };
  if (opcode.has("bf16x2")) return pure([=](Bits a) { return narrow(a >> 16) << 8 | narrow(a); });
  return pure([=](Bits high, Bits low) { return narrow(high) << 8 | narrow(low); });
}

}  // namespace

std::function<Bits(Bits, Bits)> extreme_of_singles(const Opcode& opcode) {
  return [format = FloatFormat{Type::f32, opcode.has("ftz")}, keeps_nan = opcode.has("NaN"),
          mask = opcode.has("abs") ? Bits{0x7fffffff} : ~Bits{0},
          pick = opcode.is({"min"}) || opcode.has("min") ? smaller : larger](Bits a, Bits b) {
    const double x = format.value(a & mask);
    const double y = format.value(b & mask);
    return format.number(keeps_nan && std::isunordered(x, y) ? NAN : pick(x, y));
  };
}

Bound bind_later_arithmetic(const Opcode& opcode) {
  if (!opcode.is_later()) return std::nullopt;
  if (opcode.is({"add", "sub", "mul", "fma"})) return add_or_multiply(opcode);
  if (opcode.is({"min", "max"})) return extreme_of_three(opcode);
  if (opcode.has("ue8m0x2")) return convert_scales(opcode);
  const std::string_view pair = opcode.which({"e2m1x2", "e2m3x2", "e3m2x2"});
  return pair.empty() ? Bound{} : convert_small_pair(opcode, pair);
}

}  // namespace ptxgen::sim
