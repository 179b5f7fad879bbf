#pragma once

#include "quantization.hpp"
#include "tensors.hpp"

namespace ptxgen::checkpoint {

/// The tensors of one layer, by what follows its name. Layers of any width have these alike.
class LayerTensors {
 public:
  LayerTensors(const TensorViews& tensors, std::string name)
      : tensors_{tensors}, name_{std::move(name)} {}

 protected:
  [[nodiscard]] bool has(const std::string& suffix) const {
    return tensors_.contains(name_ + suffix);
  }
  [[nodiscard]] bool is_empty(const std::string& suffix) const {
    return has(suffix) && tensors_.at(name_ + suffix).bytes.empty();
  }
  [[nodiscard]] Tensor words(const std::string& suffix) const {
    return {tensors_, name_ + suffix, {"I32", "U32"}};
  }
  [[nodiscard]] Tensor numbers(const std::string& suffix) const {
    return {tensors_, name_ + suffix, {"F16", "BF16", "F32"}};
  }

  /// K as `.weight_shape` gives it, checked against codes with `per_word` to a word.
  [[nodiscard]] std::int64_t stated_inputs(const Tensor& codes, int per_word) const;

  /// Overwrites each input's group, if the tensor with this suffix is there and was filled in.
  void read_groups(const std::string& suffix, std::int64_t groups,
                   std::span<std::int32_t> group_of) const;

  /// Whether GPTQ's zero points of so many bits are stored as one less. Those of a symmetric layer
  /// are the middle code, which shows up a file that has the wrong version.
  [[nodiscard]] bool has_lowered_zeros(const Tensor& zeros, int bits, const LayerSettings& settings,
                                       const Checkpoint::Warn& warn) const;

  const TensorViews& tensors_;
  std::string name_;
};

/// Whether the tensor is there, and is not all zeros.
[[nodiscard]] bool has_values(const TensorViews& tensors, const std::string& name);

/// Scales that are stored as bytes are powers of two.
[[nodiscard]] float scale_at(const Tensor& scales, std::int64_t index);

[[nodiscard]] std::vector<float> bias_in(const Tensor& bias, std::int64_t outputs);

}  // namespace ptxgen::checkpoint
