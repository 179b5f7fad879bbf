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
Value gated(const EpilogueElement& element, const Value& t) {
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
  std::vector<EpilogueInput> all = inputs_;
  all.insert(all.end(), next.inputs_.begin(), next.inputs_.end());
  return {name_ + "+" + next.name_, all, [first = *this, next](const EpilogueElement& element) {
            EpilogueElement part = element;
            part.inputs = element.inputs.first(first.inputs_.size());
            part.value = first(part);
            part.inputs = element.inputs.subspan(first.inputs_.size());
            return next(part);
          }};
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
            return gated(element, x * mad(x * x, kSlope * kCubic, kSlope));
          }};
}

GemmEpilogue GemmEpilogue::silu() {
  return {"silu", {}, [](const EpilogueElement& element) {
            return gated(element, element.value * 0.5);
          }};
}

GemmEpilogue parse_gemm_epilogue(std::string_view text) {
  constexpr std::array<std::string_view, 6> kNames{"none", "bias", "residual",
                                                   "relu", "gelu", "silu"};
  constexpr std::size_t kMostSteps = 16;
  const std::array known{GemmEpilogue{},       GemmEpilogue::bias(), GemmEpilogue::residual(),
                         GemmEpilogue::relu(), GemmEpilogue::gelu(), GemmEpilogue::silu()};
  const std::vector<std::string_view> names = split(text, ",;+_ ");
  require(names.size() <= kMostSteps, "the epilogue has {} steps, but the limit is {}",
          names.size(), kMostSteps);
  GemmEpilogue all;
  for (const std::string_view name : names)
    all = all.then(known[index_of_name("epilogue", name, kNames)]);
  return all;
}

}  // namespace ptxgen
