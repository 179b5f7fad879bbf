#pragma once

#include <cstdint>
#include <string>

#include <ptxgen/kernels/quantize.hpp>

namespace ptxgen::detail {

/// Throws unless there is such a kernel.
[[nodiscard]] std::string quantizer_name(const GemmQuantization& how);

/// The parameter of generate_gemm_quantizer()'s kernel. A run is the values that share a scale.
struct QuantizerJob {
  static constexpr int kThreads = 256;
  static constexpr int kAtOnce = 8;  ///< Values that a thread loads together.

  [[nodiscard]] static int threads_per_run(GemmScales scales) {
    return scales == GemmScales::block ? kScaleBlock / kAtOnce : 32;
  }

  std::uint64_t x = 0;
  std::uint64_t x_pitch = 0;
  std::uint64_t q = 0;
  std::uint64_t q_pitch = 0;
  std::uint64_t scales = 0;
  std::uint64_t token_bytes = 0;  ///< From one token's scale to the next token's,
  std::uint64_t run_bytes = 0;    ///< and to that of its next run.
  std::uint64_t device_m = 0;     ///< The address of a further limit on the tokens, or 0.
  std::uint32_t m = 0;
  std::uint32_t k = 0;
  std::uint32_t run = 0;
  std::uint32_t runs = 0;     ///< In a token.
  std::uint64_t indices = 0;  ///< The address of each token's row of X, or 0.
  std::uint32_t x_rows = 0;
};

}  // namespace ptxgen::detail
