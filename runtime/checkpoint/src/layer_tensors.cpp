#include "layer_tensors.hpp"

#include <algorithm>
#include <cmath>

#include <ptxgen/support/format.hpp>
#include <ptxgen/support/math.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::checkpoint {

std::int64_t LayerTensors::stated_inputs(const Tensor& codes, int per_word) const {
  const Tensor shape{tensors_, name_ + ".weight_shape", {"I64", "I32"}};
  shape.expect_shape({2}, "a matrix");
  const auto k = std::clamp<std::int64_t>(shape.integer(1), 0, codes.extent(1, 2) * per_word + 1);
  codes.expect_shape({shape.integer(0), ceil_div(k, per_word)}, "weight_shape");
  return k;
}

void LayerTensors::read_groups(const std::string& suffix, std::int64_t groups,
                               std::span<std::int32_t> group_of) const {
  if (!has(suffix)) return;
  const Tensor given{tensors_, name_ + suffix, {"I32", "I64"}};
  // An empty one, or one of -1, was never filled in.
  if (given.size() == 0 || given.integer(0) == -1) return;
  given.expect_shape({std::ssize(group_of)}, "the layer");
  for (std::int64_t i = 0; i < std::ssize(group_of); ++i) {
    const std::int64_t group = given.integer(i);
    if (group < 0 || group >= groups)
      given.refuse(formatted("it has {}, but there are {} groups", group, groups));
    group_of[i] = static_cast<std::int32_t>(group);
  }
}

bool LayerTensors::has_lowered_zeros(const Tensor& zeros, int bits, const LayerSettings& settings,
                                     const Checkpoint::Warn& warn) const {
  const bool as_labelled = settings.has_lowered_zeros;
  if (!settings.is_symmetric) return as_labelled;
  const std::uint32_t ones = ~0U / ((1U << bits) - 1);
  const std::uint32_t mislabelled = (ones << (bits - 1)) - (as_labelled ? 0 : ones);
  for (std::int64_t i = 0; i < zeros.size(); ++i) {
    if (static_cast<std::uint32_t>(zeros.integer(i)) != mislabelled) return as_labelled;
  }
  warn(formatted(
      "layer {} is labelled GPTQ v{}, but has the zero points of v{}, and is read as that",
      printable(name_), as_labelled ? 1 : 2, as_labelled ? 2 : 1));
  return !as_labelled;
}

bool has_values(const TensorViews& tensors, const std::string& name) {
  const auto found = tensors.find(name);
  return found != tensors.end() && std::ranges::any_of(found->second.bytes, [](std::byte each) {
           return each != std::byte{};
         });
}

float scale_at(const Tensor& scales, std::int64_t index) {
  constexpr int kBias = 127;
  constexpr int kNan = 255;
  if (scales.size() != std::ssize(scales.bytes())) return scales.number(index);
  const auto exponent = static_cast<int>(scales.integer(index));
  return exponent == kNan ? NAN : std::ldexp(1.0F, exponent - kBias);
}

std::vector<float> bias_in(const Tensor& bias, std::int64_t outputs) {
  bias.expect_shape({outputs}, "the layer");
  std::vector<float> values(outputs);
  for (std::int64_t i = 0; i < outputs; ++i) values[i] = bias.number(i);
  return values;
}

}  // namespace ptxgen::checkpoint
