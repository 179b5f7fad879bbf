// Floating-point arithmetic. It is done in doubles, which hold every operand exactly and have
// enough spare bits that rounding the result a second time changes nothing. An approximate
// instruction gives the rounded true value.

#include <algorithm>
#include <cmath>

#include "instructions/numbers.hpp"
#include "step.hpp"

namespace ptxgen::sim {
namespace {

using ptx::Type;

class Arithmetic {
 public:
  explicit Arithmetic(const Opcode& opcode)
      : format{opcode.type(),
               opcode.has("ftz") && (opcode.type() != Type::f64 || opcode.has("approx"))},
        rounding{rounding_named(opcode.which({"rz", "rm", "rp"}))},
        saturates_{opcode.has("sat")},
        rectifies_{opcode.has("relu")},
        is_pair_{is_pair(opcode.type())} {}

  /// The instruction that gives `function` of its sources' values.
  template <class... Doubles>
  Semantics of(double (*function)(Doubles...)) const {
    const auto run =
        lanewise([*this, function](std::conditional_t<true, Bits, Doubles>... sources) {
          const Bits low = finish(function(format.value(sources)...));
          return is_pair_ ? low | finish(function(format.value(sources >> 16)...)) << 16 : low;
        });
    return {[run, mode = rounding](Step& step) {
              const HostRounding scope{mode};
              run(step);
            },
            Undefined::passed_on};
  }

  FloatFormat format;
  Rounding rounding;

 private:
  [[nodiscard]] Bits finish(double value) const {
    if (saturates_) value = saturated(value);
    if (rectifies_) value = rectified(value);
    return format.number(value, rounding);
  }

  bool saturates_;
  bool rectifies_;
  bool is_pair_;
};

/// The first of `operands` that is a NaN, or else `result`. Only f64 shows which NaN an H100 picks.
double nan_or(double result, std::initializer_list<double> operands) {
  const auto* nan = std::ranges::find_if(operands, [](double x) { return std::isnan(x); });
  return nan == operands.end() ? result : quieted(*nan);
}

double add(double a, double b) { return nan_or(a + b, {b, a}); }
double subtract(double a, double b) { return nan_or(a - b, {b, a}); }
double multiply(double a, double b) { return nan_or(a * b, {b, a}); }
double divide(double a, double b) { return nan_or(a / b, {a, b}); }
double fused(double a, double b, double c) { return nan_or(std::fma(a, b, c), {b, c, a}); }
double fused_narrow(double a, double b, double c) { return sum_for_narrowing(a * b, c); }
double negate(double a) { return nan_or(-a, {a}); }
double absolute(double a) { return nan_or(std::fabs(a), {a}); }
double reciprocal(double a) { return 1 / a; }
double root(double a) { return std::sqrt(a); }
double reciprocal_root(double a) { return 1 / std::sqrt(a); }
double sine(double a) { return std::sin(a); }
double cosine(double a) { return std::cos(a); }
double logarithm(double a) { return std::log2(a); }
double power(double a) { return std::exp2(a); }
double tangent(double a) { return std::tanh(a); }

double reciprocal_of_upper_word(double a) {
  return 1 / std::bit_cast<double>(std::bit_cast<Bits>(a) >> 32 << 32);
}

/// It multiplies by a reciprocal, and takes one that is too small for 0.
double divide_roughly(double a, double b) {
  return std::fabs(b) > 0x1p126 ? a * std::copysign(0, b) : a / b;
}

/// A min or a max, perhaps with `.NaN` or with `.xorsign.abs`.
template <double (*kPick)(double, double), bool kKeepsNan, bool kOfSizes>
double extreme(double a, double b) {
  if (kKeepsNan && std::isunordered(a, b)) return NAN;
  if (!kOfSizes) return kPick(a, b);
  const double size = kPick(std::fabs(a), std::fabs(b));
  return std::signbit(a) != std::signbit(b) ? -size : size;
}

template <double (*kPick)(double, double)>
auto extreme_for(const Opcode& opcode) {
  if (opcode.has("xorsign"))
    return opcode.has("NaN") ? extreme<kPick, true, true> : extreme<kPick, false, true>;
  return opcode.has("NaN") ? extreme<kPick, true, false> : kPick;
}

Semantics test_property(const Opcode& opcode, const FloatFormat& format) {
  return pure([format, nan = opcode.has_any({"notanumber"}),
               infinite = opcode.has_any({"infinite", "number"}),
               subnormal = opcode.has_any({"subnormal", "finite", "number"}),
               normal = opcode.has_any({"normal", "finite", "number"})](Bits a) {
    const double value = format.value(a);
    return std::isnan(value)        ? nan
           : std::isinf(value)      ? infinite
           : format.is_subnormal(a) ? subnormal
                                    : normal;
  });
}

Bound on_numbers(const Opcode& opcode, const FloatFormat& format) {
  if (opcode.is({"testp"})) return test_property(opcode, format);
  if (opcode.is({"copysign"}))
    return pure([sign = format.sign()](Bits a, Bits b) { return (a & sign) | (b & ~sign); });
  return std::nullopt;
}

/// The commonest instructions, for which the host's own floats give the GPU's bits but for NaNs.
Bound in_floats(const Opcode& opcode) {
  if (opcode.type() != Type::f32 || opcode.words().size() != (opcode.has("rn") ? 3 : 2))
    return std::nullopt;
  constexpr auto in = [](Bits a) { return std::bit_cast<float>(static_cast<std::uint32_t>(a)); };
  constexpr auto out = [](float a) {
    return std::isnan(a) ? 0x7fffffff : std::bit_cast<std::uint32_t>(a);
  };
  if (opcode.is({"add"})) return pure([=](Bits a, Bits b) { return out(in(a) + in(b)); });
  if (opcode.is({"sub"})) return pure([=](Bits a, Bits b) { return out(in(a)-in(b)); });
  if (opcode.is({"mul"})) return pure([=](Bits a, Bits b) { return out(in(a)*in(b)); });
  if (!opcode.is({"fma"})) return std::nullopt;
  return pure([=](Bits a, Bits b, Bits c) { return out(std::fma(in(a), in(b), in(c))); });
}

}  // namespace

Bound bind_floating(const Opcode& opcode) {
  if (!is_float(opcode.type())) return std::nullopt;
  if (Bound quick = in_floats(opcode)) return quick;
  const Arithmetic arithmetic{opcode};
  const std::string_view name = opcode.mnemonic();
  if (name == "fma" || name == "mad") {
    const bool rounds_twice =
        opcode.type() != Type::f64 && arithmetic.rounding == Rounding::nearest;
    return arithmetic.of(rounds_twice ? fused_narrow : fused);
  }
  static const std::map<std::string_view, double (*)(double, double)> binary{
      {"add", add}, {"sub", subtract}, {"mul", multiply}, {"div", divide}};
  static const std::map<std::string_view, double (*)(double)> unary{
      {"neg", negate},  {"abs", absolute},          {"rcp", reciprocal},
      {"sqrt", root},   {"rsqrt", reciprocal_root}, {"sin", sine},
      {"cos", cosine},  {"lg2", logarithm},         {"ex2", power},
      {"tanh", tangent}};
  if (name == "min") return arithmetic.of(extreme_for<smaller>(opcode));
  if (name == "max") return arithmetic.of(extreme_for<larger>(opcode));
  if (name == "div" && opcode.has("approx")) return arithmetic.of(divide_roughly);
  if (name == "rcp" && opcode.has("approx") && opcode.type() == Type::f64)
    return arithmetic.of(reciprocal_of_upper_word);
  if (binary.contains(name)) return arithmetic.of(binary.at(name));
  if (unary.contains(name)) return arithmetic.of(unary.at(name));
  return on_numbers(opcode, arithmetic.format);
}

}  // namespace ptxgen::sim
