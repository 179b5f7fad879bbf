#pragma once

#include <array>
#include <string_view>

#include <ptxgen/kernels/decode.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::tools {

/// Sets what the `variant` of a sweep's row stands for, and returns that name as timings spell it.
inline std::string_view apply_variant(std::string_view name, DecodeProblem& problem,
                                      DecodeOptions& options) {
  constexpr std::array<std::string_view, 5> kVariants{"plain", "quantized", "rounded",
                                                      "rounded_bf16", "bare"};
  const std::string_view variant = kVariants[index_of_name("variant", name, kVariants)];
  problem.round_weights = variant.starts_with("rounded");
  if (variant == "rounded_bf16") problem.weights.scale_type = DType::bf16;
  if (variant == "quantized") options.quantize_from = DType::bf16;
  options.bare_workspace = variant == "bare";
  return variant;
}

}  // namespace ptxgen::tools
