#pragma once

#include <ptxgen/detail/decode/weight_block.hpp>
#include <ptxgen/weights.hpp>

/// How a layer's scales are stored in its blocks, without loss.
namespace ptxgen::decode_detail {

struct ScalePlan {
  std::optional<DType> type{};   ///< As in WeightFormat.
  std::vector<float> factors{};  ///< For each row's RowTerms, or none if all are 1.
};

/// Throws if the kernels cannot apply the scales exactly.
[[nodiscard]] ScalePlan plan_scales(const QuantizedLayer& layer);

/// For an NVFP4 layer with a scale that is negative or zero, the same weights with that in their
/// codes.
[[nodiscard]] std::optional<QuantizedLayer> with_unsigned_scales(const QuantizedLayer& layer);

/// `factor` is that of the scale's row.
[[nodiscard]] std::uint32_t bits_of_scale(const WeightBlock& block, float scale, float factor);
[[nodiscard]] float scale_of_bits(const WeightBlock& block, std::uint32_t bits, float factor);

}  // namespace ptxgen::decode_detail
