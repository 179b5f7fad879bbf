#pragma once

#include <vector>

#include <ptxgen/kernels/decode.hpp>

namespace ptxgen::decode_detail {

/// With DecodeOptions::few_kernels, these serve all sizes above kMostDecodeTokens. Those with a
/// cluster split K within it, and the others take any schedule: see kernel_config().
struct SharedKernel {
  int rows, tokens, blocks_per_sm;
  int cluster = 1;
  bool is_deep = false;  ///< Whether it is faster with K steps of two WeightBlocks.
};

/// Some may not fit in the registers with the problem's format.
[[nodiscard]] std::vector<SharedKernel> shared_kernels(const DecodeProblem& problem, Arch arch);

}  // namespace ptxgen::decode_detail
