#pragma once

#include <ptxgen/checkpoint.hpp>

#include "layer_list.hpp"

/// Tensors that no layout accounts for.
namespace ptxgen::checkpoint {

/// Throws, naming it, if the layer has a tensor that is not one of its layout's.
void refuse_unknown_tensors(const TensorViews& tensors, const LayerList& list,
                            const std::string& stem, Layout layout);

/// The quantized tensors that are in no 4-bit layer.
[[nodiscard]] std::vector<std::string> find_unclaimed(const TensorViews& tensors,
                                                      const LayerList& list);

/// Sentences that name those.
[[nodiscard]] std::vector<std::string> describe_unclaimed(const std::vector<std::string>& tensors);

}  // namespace ptxgen::checkpoint
