#include "layer_tensors.hpp"

#include <algorithm>

#include <ptxgen/support/math.hpp>

namespace ptxgen::checkpoint {

std::int64_t LayerTensors::stated_inputs(const Tensor& codes, int per_word) const {
  const Tensor shape{tensors_, name_ + ".weight_shape", {"I64", "I32"}};
  shape.expect_shape({2}, "a matrix");
  const auto k = std::clamp<std::int64_t>(shape.integer(1), 0, codes.extent(1, 2) * per_word + 1);
  codes.expect_shape({shape.integer(0), ceil_div(k, per_word)}, "weight_shape");
  return k;
}

std::vector<float> bias_in(const Tensor& bias, std::int64_t outputs) {
  bias.expect_shape({outputs}, "the layer");
  std::vector<float> values(outputs);
  for (std::int64_t i = 0; i < outputs; ++i) values[i] = bias.number(i);
  return values;
}

}  // namespace ptxgen::checkpoint
