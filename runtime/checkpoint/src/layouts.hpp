#pragma once

#include "input_changes.hpp"
#include "quantization.hpp"
#include "tensors.hpp"

namespace ptxgen::checkpoint {

[[nodiscard]] std::vector<std::string> list_layers(const Quantization& quantization,
                                                   const TensorViews& tensors);

/// The name that a layer's tensors start with: `stack` for the layer `stack[3]`.
[[nodiscard]] std::string tensor_stem_of(const std::string& layer);

/// `layer` is one of those. Throws unless its weights and bias are all that there is to it.
[[nodiscard]] QuantizedLayer read_layer(const Quantization& quantization,
                                        const InputChanges& changes, const TensorViews& tensors,
                                        const std::string& layer, const Checkpoint::Warn& warn);

}  // namespace ptxgen::checkpoint
