#include "packed_scales.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <ptxgen/support/fail.hpp>

namespace ptxgen {
namespace decode_detail {
namespace {

// Beyond these, a row's factor times what the kernel multiplies it by may not be a normal f32.
constexpr float kSmallestFactor = 0x1p-100F;
constexpr float kLargestFactor = 0x1p100F;

bool holds(DType dtype, float scale) {
  return std::isnan(scale) || decode(dtype, encode(dtype, scale)) == scale;
}

/// By their bits. It is empty for those that bf16 does not hold.
std::vector<std::optional<std::uint16_t>> bf16_of_each_f16() {
  std::vector<std::optional<std::uint16_t>> all(std::size_t{1} << 16);
  for (std::size_t bits = 0; bits < all.size(); ++bits) {
    const auto scale = static_cast<float>(decode(DType::f16, bits));
    if (holds(DType::bf16, scale))
      all[bits] = static_cast<std::uint16_t>(encode(DType::bf16, scale));
  }
  return all;
}

DType narrowest_type(const QuantizedLayer& layer) {
  const auto is_too_large = [&](float scale) {
    return layer.type == WeightType::int4 && std::isfinite(scale) &&
           std::abs(scale) >= WeightBlock::kBf16ScaleLimit;
  };
  for (const DType dtype : {DType::f16, DType::bf16}) {
    const auto fits = [&](float scale) { return holds(dtype, scale) && !is_too_large(scale); };
    if (std::ranges::all_of(layer.scales, fits)) return dtype;
  }
  return DType::f32;
}

/// Each row's largest scale, if all its others can be folded against that. Groups of zeros do not
/// count, since producers give them any scale.
std::optional<std::vector<float>> fold_references(const QuantizedLayer& layer) {
  std::vector<float> references(layer.n, 1);
  for (std::int64_t row = 0; row < layer.n; ++row) {
    std::vector<char> is_used(layer.groups);
    for (std::int64_t i = 0; i < layer.k; ++i)
      is_used[layer.group_of[i]] |= static_cast<char>(layer.code(row, i) & 7);
    float smallest = HUGE_VALF;
    float largest = 0;
    for (std::int64_t group = 0; group < layer.groups; ++group) {
      const float scale = layer.scales[row * layer.groups + group];
      if (!std::isfinite(scale)) return std::nullopt;
      if (is_used[group] == 0) continue;
      if (int exponent = 0; std::frexp(scale, &exponent) != 0.5F) return std::nullopt;
      smallest = std::min(smallest, scale);
      largest = std::max(largest, scale);
    }
    if (largest == 0) continue;
    if (largest < kSmallestFactor || largest > kLargestFactor ||
        largest > std::ldexp(smallest, WeightBlock::kWidestFold))
      return std::nullopt;
    references[row] = largest;
  }
  return references;
}

void check_nvfp4(const QuantizedLayer& layer) {
  for (const float scale : layer.scales) {
    require(holds(DType::e4m3, scale),
            "a scale is {}, but those of nvfp4 must be e4m3 numbers, with the global scale apart",
            scale);
  }
  for (const float scale : layer.global_scales) {
    require(!std::isfinite(scale) || std::abs(scale) <= kLargestFactor,
            "a global scale is {}, but the limit is 2^100", scale);
  }
}

}  // namespace

ScalePlan plan_scales(const QuantizedLayer& layer) {
  if (layer.type == WeightType::nvfp4) {
    check_nvfp4(layer);
    return {DType::e4m3, layer.global_scales};
  }
  if (layer.type == WeightType::mxfp4) {
    if (auto references = fold_references(layer)) return {std::nullopt, *std::move(references)};
  }
  return {narrowest_type(layer)};
}

std::optional<QuantizedLayer> with_unsigned_scales(const QuantizedLayer& layer) {
  constexpr int kSign = 8;
  if (layer.type != WeightType::nvfp4 ||
      std::ranges::none_of(layer.scales, [](float scale) { return scale <= 0; }))
    return std::nullopt;
  QuantizedLayer changed = layer;
  for (std::int64_t row = 0; row < layer.n; ++row) {
    for (std::int64_t i = 0; i < layer.k; ++i) {
      const float scale = layer.scales[row * layer.groups + layer.group_of[i]];
      if (scale <= 0) changed.set_code(row, i, scale == 0 ? 0 : layer.code(row, i) ^ kSign);
    }
  }
  for (float& scale : changed.scales) scale = std::abs(scale);
  return changed;
}

std::uint32_t bits_of_scale(const WeightBlock& block, float scale, float factor) {
  if (block.is_nvfp4())
    return encode(DType::f16, scale * WeightBlock::kNvfp4Gain) >> WeightBlock::kNvfp4Shift & 0xff;
  if (block.format.scale_type)
    return static_cast<std::uint32_t>(encode(*block.format.scale_type, scale));
  return static_cast<std::uint32_t>(
      std::clamp<double>(std::logb(factor) - std::logb(scale), 0, WeightBlock::kWidestFold));
}

float scale_of_bits(const WeightBlock& block, std::uint32_t bits, float factor) {
  if (block.is_nvfp4())
    return static_cast<float>(decode(DType::f16, bits << WeightBlock::kNvfp4Shift) /
                              WeightBlock::kNvfp4Gain);
  const double scale = block.format.scale_type ? decode(*block.format.scale_type, bits)
                                               : std::ldexp(1, -static_cast<int>(bits));
  return static_cast<float>(scale * factor);
}

}  // namespace decode_detail

PackedWeights prefer_bf16_scales(PackedWeights packed) {
  using namespace decode_detail;
  packed.check();
  if (packed.format.type != WeightType::int4 || packed.format.scale_type != DType::f16 ||
      packed.is_for_e4m3)
    return packed;
  static const auto kAsBf16 = bf16_of_each_f16();
  const WeightBlock block{packed.format, DType::bf16};
  const auto all_scales = [&](const auto& visit) {
    for (std::size_t start = 0; start < packed.blocks.size(); start += block.bytes()) {
      for (int at = block.scale_offset(0, 0); at < block.scale_offset(block.groups(), 0); at += 2) {
        std::uint16_t bits = 0;
        std::memcpy(&bits, &packed.blocks[start + at], sizeof bits);
        if (!kAsBf16[bits]) return false;
        visit(&packed.blocks[start + at], *kAsBf16[bits]);
      }
    }
    return true;
  };
  if (!all_scales([](std::byte*, std::uint16_t) {})) return packed;
  all_scales([](std::byte* scale, std::uint16_t bits) { std::memcpy(scale, &bits, sizeof bits); });
  packed.format.scale_type = DType::bf16;
  return packed;
}

}  // namespace ptxgen
