#pragma once

#include <ptxgen/kernels/gemm.hpp>

namespace ptxgen {

/// How a GEMM's A is made from 16-bit tokens. Later releases add fields at the end.
struct GemmQuantization {
  DType from = DType::bf16;               ///< bf16 or f16.
  DType to = DType::e4m3;                 ///< e4m3, e5m2 or s8.
  GemmScales scales = GemmScales::block;  ///< `row`, or for FP8 `block`.
  bool has_powers_of_two = false;         ///< Rounds each scale up to one.

  friend auto operator<=>(const GemmQuantization&, const GemmQuantization&) = default;
};

/// Each scale is the largest magnitude among its values, over the largest number of `to`.
[[nodiscard]] KernelSource generate_gemm_quantizer(const GemmQuantization& how, Arch arch);

}  // namespace ptxgen
