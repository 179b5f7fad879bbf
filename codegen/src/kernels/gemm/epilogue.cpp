// GemmEpilogue, and the built-in ones, which are written as any user's would be.

#include <ptxgen/kernels/epilogue.hpp>

#include <array>
#include <numbers>

#include <ptxgen/ptx/math.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen {
namespace {

using namespace ptx;

/// 2 to the nearest whole power, times a Taylor series for the rest.
Val<f64> exp_of(const Val<f64>& x) {
  constexpr double kLargest = 708;
  constexpr double kLn2Rest = 0x1.abc9e3b39803fp-56;
  constexpr double kRounder = 0x1.8p52;
  constexpr int kTerms = 13;
  const Val<f64> held = min(max(x, -kLargest), kLargest);
  const Val<f64> shifted = mad(held, std::numbers::log2e, kRounder);
  const Val<f64> power = shifted - kRounder;
  const Val<f64> rest = mad(power, -kLn2Rest, mad(power, -std::numbers::ln2, held));
  Val<f64> series = mad(rest, 1.0 / kTerms, 1.0);
  for (int i = kTerms - 1; i >= 1; --i) series = mad(series, rest * (1.0 / i), 1.0);
  return series * reinterpret<f64>((reinterpret<u64>(shifted) + 1023) << 52);
}

/// x / (1 + e⁻²ᵗ), which is x · (1 + tanh t) / 2.
Value times_gate(const EpilogueElement& element, const Value& t) {
  const Value& x = element.value;
  if (x.type() == Type::f64) return x / (exp_of((t * -2.0).as<f64>()) + 1.0);
  // tanh is twice as fast, and its 11 bits are all that a 16-bit output keeps.
  if (size_of(element.output) <= 2) {
    const Value half = x * 0.5;
    return mad(half, fast_tanh(t.as<f32>()), half);
  }
  return x * fast_reciprocal(fast_exp2((t * (-2 * std::numbers::log2e)).as<f32>()) + 1.0F);
}

Value add_input(const EpilogueElement& element) { return element.value + element.inputs[0]; }

}  // namespace

GemmEpilogue::GemmEpilogue(std::string name, std::vector<EpilogueInput> inputs, Function function)
    : name_{std::move(name)}, inputs_{std::move(inputs)}, function_{std::move(function)} {
  require(!is_empty(), "the epilogue '{}' has no function", printable(name_));
  require(inputs_.size() <= kMostInputs, "the epilogue '{}' has {} inputs, but the limit is {}",
          printable(name_), inputs_.size(), kMostInputs);
}

Value GemmEpilogue::operator()(const EpilogueElement& element) const {
  if (is_empty()) return element.value;
  Value result = function_(element);
  require(result.type() == element.value.type(), "the epilogue '{}' returns {}, but must return {}",
          printable(name_), to_string(result.type()), to_string(element.value.type()));
  return result;
}

GemmEpilogue GemmEpilogue::then(const GemmEpilogue& next) const {
  if (is_empty() || next.is_empty()) return is_empty() ? next : *this;
  require(!is_gated() || !next.is_gated(), "'{}' and '{}' are both gated, but only one may be",
          printable(name_), printable(next.name_));
  std::vector<EpilogueInput> inputs = inputs_;
  inputs.insert(inputs.end(), next.inputs_.begin(), next.inputs_.end());
  const std::size_t own = inputs_.size() - (is_gated() ? before_gate_->inputs_.size() : 0);
  const Function in_turn = [first = *this, next, own](const EpilogueElement& element) {
    EpilogueElement part = element;
    part.inputs = element.inputs.first(own);
    part.value = first(part);
    part.inputs = element.inputs.subspan(own);
    return next(part);
  };
  GemmEpilogue all{name_ + "+" + next.name_, inputs, next.is_gated() ? next.function_ : in_turn};
  all.before_gate_ =
      next.is_gated() ? std::make_shared<GemmEpilogue>(then(*next.before_gate_)) : before_gate_;
  return all;
}

GemmEpilogue GemmEpilogue::gated(std::string name, std::vector<EpilogueInput> inputs,
                                 Function function) {
  GemmEpilogue all{std::move(name), std::move(inputs), std::move(function)};
  all.before_gate_ = std::make_shared<GemmEpilogue>();
  return all;
}

GemmEpilogue GemmEpilogue::swiglu() {
  return gated("swiglu", {}, [](const EpilogueElement& element) {
    return times_gate(element, element.value * 0.5) * element.up.value();
  });
}

GemmEpilogue GemmEpilogue::bias(EpilogueInput::Shape shape, std::optional<DType> dtype) {
  return {"bias", {{"bias", shape, dtype}}, add_input};
}

GemmEpilogue GemmEpilogue::residual(std::optional<DType> dtype) {
  return {"residual", {{"residual", EpilogueInput::Shape::matrix, dtype}}, add_input};
}

GemmEpilogue GemmEpilogue::relu() {
  // Unlike max, this keeps a NaN.
  return {"relu", {}, [](const EpilogueElement& element) {
            return select(!(element.value < 0.0), element.value, 0.0);
          }};
}

GemmEpilogue GemmEpilogue::gelu() {
  return {"gelu", {}, [](const EpilogueElement& element) {
            constexpr double kSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
            constexpr double kCubic = 0.044715;
            const Value& x = element.value;
            return times_gate(element, x * mad(x * x, kSlope * kCubic, kSlope));
          }};
}

GemmEpilogue GemmEpilogue::silu() {
  return {"silu", {}, [](const EpilogueElement& element) {
            return times_gate(element, element.value * 0.5);
          }};
}

GemmEpilogue parse_gemm_epilogue(std::string_view text) {
  constexpr std::array<std::string_view, 7> kNames{"none", "bias", "residual", "relu",
                                                   "gelu", "silu", "swiglu"};
  constexpr std::size_t kMostSteps = 16;
  const std::array known{GemmEpilogue{},        GemmEpilogue::bias(), GemmEpilogue::residual(),
                         GemmEpilogue::relu(),  GemmEpilogue::gelu(), GemmEpilogue::silu(),
                         GemmEpilogue::swiglu()};
  const std::vector<std::string_view> names = split(text, ",;+_ ");
  require(names.size() <= kMostSteps, "the epilogue has {} steps, but the limit is {}",
          names.size(), kMostSteps);
  GemmEpilogue all;
  for (const std::string_view name : names)
    all = all.then(known[index_of_name("epilogue", name, kNames)]);
  return all;
}

}  // namespace ptxgen
