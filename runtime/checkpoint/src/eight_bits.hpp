#pragma once

#include "quantization.hpp"

namespace ptxgen::checkpoint {

/// A layer that GPTQ or compressed-tensors has packed as four 8-bit integers to a word.
[[nodiscard]] DenseLayer read_8_bits(const TensorViews& tensors, const std::string& layer,
                                     const LayerSettings& settings, const Checkpoint::Warn& warn);

}  // namespace ptxgen::checkpoint
