#pragma once

#include <set>

#include <ptxgen/error.hpp>

#include "quantization.hpp"

namespace ptxgen::checkpoint {

/// 3 for `stack[3]`.
[[nodiscard]] std::optional<std::int64_t> expert_of(std::string_view layer);

/// The name that a layer's tensors start with: `stack` for the layer `stack[3]`.
[[nodiscard]] std::string tensor_stem_of(const std::string& layer);

/// The quantized layers among a model's tensors.
class LayerList {
 public:
  LayerList() = default;
  LayerList(const Quantization& quantization, const TensorViews& tensors);

  /// The stem of the 4-bit layer that a tensor is part of, or nothing.
  [[nodiscard]] std::string_view owner_of(std::string_view tensor) const;

  std::vector<std::string> layers;                    ///< Those of 4 bits.
  std::map<std::string, Error, std::less<>> refused;  ///< The others, and why.

 private:
  void add(const std::string& stem, const TensorViews& tensors, Layout layout);

  std::set<std::string, std::less<>> stems_;
};

}  // namespace ptxgen::checkpoint
