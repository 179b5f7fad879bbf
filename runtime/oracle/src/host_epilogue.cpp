#include "host_epilogue.hpp"

#include <cmath>
#include <numbers>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::oracle {
namespace {

enum class Step { add, relu, gelu, silu };

Step step_named(std::string_view name) {
  if (name == "bias" || name == "residual") return Step::add;
  if (name == "relu") return Step::relu;
  if (name == "gelu") return Step::gelu;
  require(name == "silu", "the epilogue '{}' is not built in, so the oracle needs a HostEpilogue",
          printable(name));
  return Step::silu;
}

double gelu(double x) {
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

double silu(double x) { return x / (1 + std::exp(-x)); }

}  // namespace

HostEpilogue host_version_of(const GemmEpilogue& epilogue, const GemmProblem& problem) {
  constexpr double kSteepest = 1.13;
  std::vector<Step> steps;
  for (const std::string_view name : split(epilogue.name(), "+")) steps.push_back(step_named(name));
  require(std::ranges::count(steps, Step::add) == std::ssize(epilogue.inputs()),
          "the epilogue '{}' is not built in, so the oracle needs a HostEpilogue",
          printable(epilogue.name()));
  const double ulp = 2 * rounding_error(sum_dtype(problem), 1);
  // The GPU's tanh is good to 11 bits, and half of x is multiplied by it.
  const bool uses_tanh =
      sum_dtype(problem) == DType::f32 && size_of(dtype_of(problem, GemmOperand::d)) <= 2;
  const double gate_error = 8 * ulp + (uses_tanh ? 0x1p-12 : 0);

  return [=](const HostElement& element) {
    auto [x, error] = element.estimate;
    auto input = element.inputs.begin();
    for (const Step step : steps) {
      if (step == Step::add) {
        x += *input;
        error += ulp * (std::abs(x) + std::abs(*input++));
      } else if (step == Step::relu) {
        x = x < 0 ? 0 : x;
      } else {
        error = kSteepest * error + gate_error * (std::abs(x) + error);
        x = step == Step::gelu ? gelu(x) : silu(x);
      }
    }
    return Estimate{x, error};
  };
}

}  // namespace ptxgen::oracle
