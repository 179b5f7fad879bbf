#pragma once

#include <ptxgen/decode.hpp>

struct ptxgen_weights {
  ptxgen::Device device;
  ptxgen::DType activations;
  ptxgen::DeviceWeights weights;

  [[nodiscard]] ptxgen::DecodeProblem layer() const {
    return weights.problem(0, activations, ptxgen::DType::bf16);
  }
};
