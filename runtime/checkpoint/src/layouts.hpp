#pragma once

#include "quantization.hpp"
#include "tensors.hpp"

namespace ptxgen::checkpoint {

[[nodiscard]] std::vector<std::string> list_layers(const Quantization& quantization,
                                                   const TensorViews& tensors);

/// `layer` is one of those.
[[nodiscard]] QuantizedLayer read_layer(const Quantization& quantization,
                                        const TensorViews& tensors, const std::string& layer,
                                        const Checkpoint::Warn& warn);

}  // namespace ptxgen::checkpoint
