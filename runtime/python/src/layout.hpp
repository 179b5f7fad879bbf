#pragma once

#include <cstdint>
#include <vector>

#include <ptxgen/kernels/decode.hpp>

namespace ptxgen::python {

/// The numbers that describe packed weights. A state dict stores them, so this is a released
/// format.
using WeightLayout = std::vector<std::int64_t>;

[[nodiscard]] WeightLayout layout_of(const DecodeProblem& layer);

/// Its activations are e4m3, or else bf16 for both 16-bit types.
[[nodiscard]] DecodeProblem layer_of(const WeightLayout& layout);

}  // namespace ptxgen::python
