#pragma once

#include <cstdint>
#include <vector>

namespace ptxgen::detail {

/// The n x k weights of a 4-bit or an 8-bit layer, each rounded to a float.
template <class Layer>
[[nodiscard]] std::vector<float> dense_weights(const Layer& layer) {
  std::vector<float> weights;
  weights.reserve(layer.n * layer.k);
  for (std::int64_t row = 0; row < layer.n; ++row) {
    for (std::int64_t input = 0; input < layer.k; ++input)
      weights.push_back(static_cast<float>(layer.weight(row, input)));
  }
  return weights;
}

}  // namespace ptxgen::detail
