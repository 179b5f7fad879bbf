#pragma once

#include <ptxgen/decode.hpp>
#include <ptxgen/detail/host_matrix.hpp>
#include <ptxgen/oracle.hpp>

/// Data for decode problems, and the check of their results, for tests and for the command.
namespace ptxgen::detail {

struct LayerRecipe {
  WeightType type = WeightType::int4;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t group = 128;  ///< Only int4 heeds it.
  bool has_zero_points = false;
  bool has_act_order = false;
  bool has_bias = false;
  bool has_bf16_scales = false;  ///< Whether the scales are rounded to that, as a bf16 model's are.
};

/// Random codes, with scales of both signs in f16 for int4, and over four powers of two for MXFP4.
/// NVFP4 has e4m3 scales over four powers of two, and a global scale for each row.
[[nodiscard]] QuantizedLayer random_layer(const LayerRecipe& recipe, std::uint64_t seed);

/// Activations on the host.
struct Tokens {
  /// Normal random values, with NaN between the rows.
  Tokens(DType dtype, std::int64_t m, std::int64_t k, std::uint64_t seed, std::int64_t padding = 0);

  HostMatrix x;
  std::vector<float> scales;  ///< None unless they are e4m3.
};

/// What a product does beyond X · Wᵀ + bias. By default, nothing.
struct DecodeExtras {
  DecodeExtras() = default;
  /// The epilogue must be made of the built-in ones. Its inputs are random.
  DecodeExtras(const DecodeProblem& problem, GemmEpilogue built_in, std::uint64_t seed);

  bool rounds_weights = false;
  GemmEpilogue epilogue;
  std::vector<HostMatrix> inputs;
};

/// Tokens on a device, with room for Y.
class DeviceTokens {
 public:
  DeviceTokens(const Device& device, const Tokens& tokens, DType output, std::int64_t n,
               std::int64_t padding = 0, const DecodeExtras& extras = {});

  [[nodiscard]] DecodeArgs args() const;
  [[nodiscard]] HostMatrix download_y(Stream stream = nullptr) const;

 private:
  Device device_;
  HostMatrix blank_y_;
  std::int64_t ldx_;
  Buffer x_;
  Buffer scales_;
  Buffer y_;
  std::vector<Buffer> inputs_;
};

inline constexpr double kMostJudgedProducts = 0x1p31;

/// Compares Y with float64 on the dequantized weights: all of it, or an even sample of tokens and
/// outputs that takes about `most_products` multiplications.
[[nodiscard]] oracle::Verdict judge_decode(const QuantizedLayer& layer, const Tokens& tokens,
                                           const HostMatrix& y,
                                           double most_products = kMostJudgedProducts,
                                           const DecodeExtras& extras = {});

}  // namespace ptxgen::detail
