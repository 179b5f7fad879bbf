#pragma once

#include <ptxgen/checkpoint.hpp>

#include "quantization.hpp"

/// Tensors that no layout accounts for.
namespace ptxgen::checkpoint {

/// Throws, naming it, if the layer has a tensor that is not one of its layout's.
void refuse_unknown_tensors(const TensorViews& tensors, const std::string& layer, Layout layout);

/// Sentences that name the quantized tensors which belong to no layer. A layer's codes are in the
/// tensor whose name ends in `codes_suffix`.
[[nodiscard]] std::vector<std::string> describe_unclaimed(const TensorViews& tensors,
                                                          std::string_view codes_suffix);

}  // namespace ptxgen::checkpoint
