#pragma once

#include <ptxgen/kernels/decode.hpp>

/// What the command, C and Python take where their caller says nothing.
namespace ptxgen::decode_detail {

[[nodiscard]] inline WeightFormat default_format(WeightType type) {
  if (type == WeightType::nvfp4) return kNvfp4Format;
  return type == WeightType::mxfp4 ? kMxfp4Format : WeightFormat{};
}

[[nodiscard]] inline DType default_output(DType activations) {
  return activations == DType::f16 ? DType::f16 : DType::bf16;
}

}  // namespace ptxgen::decode_detail
