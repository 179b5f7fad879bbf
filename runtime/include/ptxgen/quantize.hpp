#pragma once

#include <ptxgen/gemm.hpp>
#include <ptxgen/kernels/quantize.hpp>

namespace ptxgen {

/// X and Q are row-major, with a token in each row. Fill it by name.
struct GemmQuantizerArgs {
  std::int64_t m = 0;
  std::int64_t k = 0;  ///< A multiple of 8.
  DeviceSpan x{};      ///< Its rows start at multiples of 16 bytes,
  DeviceSpan q{};      ///< and these at multiples of 8.
  GemmScale scales{};  ///< Where they go, as a GEMM's `a_scale` describes it.
  std::optional<std::int64_t> ldx{};
  std::optional<std::int64_t> ldq{};
  Stream stream = nullptr;
  /// An int32, such as a grouped product's last offset. The rows from there on are left out.
  DeviceSpan device_m{};
  /// Optionally an int32 for each row of Q, which is its row of X. One that X does not have stands
  /// for a row of zeros.
  DeviceSpan indices{};
  std::optional<std::int64_t> x_rows{};  ///< Those that X then has: by default M.
};

/// Makes the A of a product of FP8 or s8, and its scales, from tokens of bf16 or f16.
class GemmQuantizer {
 public:
  /// Of the options, it heeds `arch` and `pdl`.
  GemmQuantizer(const Device& device, const GemmQuantization& how, const GemmOptions& options = {});

  /// It does not allocate, synchronise or compile.
  void launch(const GemmQuantizerArgs& args) const;

 private:
  GemmQuantization how_;
  Function function_;
  bool pdl_;
};

}  // namespace ptxgen
