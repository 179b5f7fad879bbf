#pragma once

#include "quantization.hpp"

namespace ptxgen::checkpoint {

/// The weights and the bias of a layer from a LayerList.
[[nodiscard]] QuantizedLayer read_layer(const TensorViews& tensors, const std::string& layer,
                                        const LayerSettings& settings,
                                        const Checkpoint::Warn& warn);

}  // namespace ptxgen::checkpoint
