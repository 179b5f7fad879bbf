#pragma once

#include "json.hpp"
#include "tensors.hpp"

/// Reading what write_packed wrote. docs/decode.md describes the format.
namespace ptxgen::checkpoint {

/// Throws if it is one of a later release.
[[nodiscard]] bool is_of_packed_file(const Json& metadata, std::string_view name);

[[nodiscard]] std::vector<std::string> list_packed(const Json& metadata,
                                                   const TensorViews& tensors);
[[nodiscard]] PackedWeights read_packed(const Json& metadata, const TensorViews& tensors,
                                        const std::string& layer);

}  // namespace ptxgen::checkpoint
