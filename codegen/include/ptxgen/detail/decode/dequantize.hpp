#pragma once

#include <string>

#include <ptxgen/kernels/decode.hpp>

namespace ptxgen::decode_detail {

[[nodiscard]] std::string dequantizer_name(const DecodeProblem& layer);

/// Writes the layer's N × K weights in its `output` type. It takes a warpgroup for each
/// WeightBlock.
[[nodiscard]] KernelSource generate_dequantizer(const DecodeProblem& layer, Arch arch);

}  // namespace ptxgen::decode_detail
