#pragma once

#include "quantization.hpp"

namespace ptxgen::checkpoint {

/// Whether a layer is packed into words, or has groups or zero points.
[[nodiscard]] bool needs_more_than_a_gemm(const TensorViews& tensors, const std::string& layer);

/// Such a layer, from GPTQ or compressed-tensors.
[[nodiscard]] DenseLayer read_8_bits(const TensorViews& tensors, const std::string& layer,
                                     const LayerSettings& settings, const Checkpoint::Warn& warn);

}  // namespace ptxgen::checkpoint
