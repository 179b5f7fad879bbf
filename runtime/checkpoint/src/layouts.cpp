// Each producer's tensors, as a QuantizedLayer.

#include "layouts.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>
#include <ptxgen/support/text.hpp>

#include "layer_list.hpp"
#include "layer_tensors.hpp"

namespace ptxgen::checkpoint {
namespace {

constexpr int kPerWord = 8;
constexpr int kMxfp4Group = 32;
constexpr std::uint32_t kEachNibble = 0x11111111;

std::uint8_t nibble(std::int64_t word, std::int64_t index) {
  return word >> 4 * (index % kPerWord) & 15;
}

/// A tensor that it learns to read must also be listed in stray_tensors.cpp.
class LayerReader : LayerTensors {
 public:
  LayerReader(const TensorViews& tensors, std::string name, const LayerSettings& settings)
      : LayerTensors{tensors, std::move(name)}, settings_{settings} {}

  QuantizedLayer read(std::optional<std::int64_t> expert, const Checkpoint::Warn& warn) {
    switch (settings_.layout) {
      case Layout::gptq: return gptq(warn);
      case Layout::awq: return awq();
      case Layout::compressed_int4: return compressed_int4();
      case Layout::compressed_bytes: return compressed_bytes();
      case Layout::compressed_mxfp4: return mxfp4(".weight_packed");
      case Layout::compressed_nvfp4: return compressed_nvfp4();
      case Layout::modelopt: return expert ? modelopt_expert(*expert) : modelopt();
      case Layout::quark: return mxfp4(".weight");
      default: return gpt_oss(expert);
    }
  }

 private:
  QuantizedLayer gptq(const Checkpoint::Warn& warn) {
    const Tensor codes = words(".qweight");
    start(WeightType::int4, codes.extent(1, 2), codes.extent(0, 2) * kPerWord, settings_.group);
    for (std::int64_t i = 0; i < codes.size(); ++i) {
      const std::int64_t word = i % layer_.n * (layer_.k / kPerWord) + i / layer_.n;
      std::memcpy(&layer_.codes[4 * word], &codes.bytes()[4 * i], 4);
    }
    read_scales();
    if (!settings_.is_symmetric || !is_empty(".qzeros")) {
      const Tensor zeros = words(".qzeros");
      read_zeros(zeros, has_lowered_zeros(zeros, 4, settings_, warn) ? kEachNibble : 0,
                 {0, 1, 2, 3, 4, 5, 6, 7});
    }
    read_groups(".g_idx", layer_.groups, layer_.group_of);
    return finish();
  }

  QuantizedLayer awq() {
    constexpr std::array kNibbles{0, 4, 1, 5, 2, 6, 3, 7};
    const Tensor codes = words(".qweight");
    start(WeightType::int4, codes.extent(1, 2) * kPerWord, codes.extent(0, 2), settings_.group);
    // Eight rows at a time, which stay in the cache.
    for (std::int64_t row = 0; row < layer_.n; row += kPerWord) {
      for (std::int64_t input = 0; input < layer_.k; ++input) {
        const std::int64_t word = codes.integer((input * layer_.n + row) / kPerWord);
        for (int i = 0; i < kPerWord; ++i)
          layer_.set_code(row + i, input, nibble(word, kNibbles[i]));
      }
    }
    read_scales();
    read_zeros(words(".qzeros"), 0, kNibbles);
    return finish();
  }

  QuantizedLayer compressed_int4() {
    const Tensor codes = words(".weight_packed");
    const std::int64_t n = codes.extent(0, 2);
    const std::int64_t k =
        has(".weight_shape") ? stated_inputs(codes, kPerWord) : codes.extent(1, 2) * kPerWord;
    start(WeightType::int4, n, k, settings_.group);
    for (std::int64_t row = 0; row < n; ++row)
      std::memcpy(&layer_.codes[row * k / 2], codes.at(row).bytes().data(), k / 2);
    return finish_compressed();
  }

  QuantizedLayer compressed_bytes() {
    const Tensor codes{tensors_, name_ + ".weight", {"I8"}};
    start(WeightType::int4, codes.extent(0, 2), codes.extent(1, 2), settings_.group);
    const std::span<const std::byte> from = codes.bytes();
    const auto raised = [&](std::size_t i) {
      return static_cast<std::uint8_t>(std::to_integer<int>(from[i]) + 8);
    };
    int bits_in_use = 0;
    for (std::size_t i = 0; i < layer_.codes.size(); ++i) {
      bits_in_use |= raised(2 * i) | raised(2 * i + 1);
      layer_.codes[i] = static_cast<std::uint8_t>(raised(2 * i) | raised(2 * i + 1) << 4);
    }
    if (bits_in_use > 15) codes.refuse("the config gives it 4 bits, but it is not within -8 to 7");
    return finish_compressed();
  }

  QuantizedLayer finish_compressed() {
    const Tensor scales = numbers(".weight_scale");
    scales.expect_shape({layer_.n, layer_.groups}, reason());
    for (std::int64_t i = 0; i < scales.size(); ++i) layer_.scales[i] = scales.number(i);
    if (has(".weight_zero_point")) read_compressed_zeros();
    read_groups(".weight_g_idx", layer_.groups, layer_.group_of);
    return finish();
  }

  QuantizedLayer mxfp4(const std::string& codes_suffix) {
    refuse_zero_points();
    const Tensor codes = bytes(codes_suffix);
    read_mxfp4(codes, bytes(".weight_scale"), codes.extent(0, 2), codes.extent(1, 2) * 2);
    return finish();
  }

  QuantizedLayer compressed_nvfp4() {
    refuse_zero_points();
    read_nvfp4(bytes(".weight_packed"), e4m3s(".weight_scale"));
    const Tensor divisors = numbers(".weight_global_scale");
    read_global_scales(divisors);
    for (float& scale : layer_.global_scales) {
      if (scale == 0) divisors.refuse("it is 0, but the weights are divided by it");
      scale = 1 / scale;
    }
    return finish();
  }

  QuantizedLayer modelopt() {
    read_nvfp4(bytes(".weight"), e4m3s(".weight_scale"));
    read_global_scales(numbers(".weight_scale_2"));
    return finish();
  }

  /// In a stack, K comes before N.
  QuantizedLayer modelopt_expert(std::int64_t expert) {
    read_nvfp4(bytes("").at(expert), e4m3s("_weight_scale").at(expert), true);
    const Tensor global = numbers("_weight_scale_2");
    read_global_scales(global.size() == 1 ? global : global.at(expert));
    if (has("_bias")) read_bias(numbers("_bias").at(expert));
    return finish();
  }

  QuantizedLayer gpt_oss(std::optional<std::int64_t> expert) {
    const auto own = [&](const Tensor& all) { return expert ? all.at(*expert) : all; };
    const Tensor codes = own(bytes("_blocks"));
    codes.expect_shape({codes.extent(0, 3), codes.extent(1, 3), kMxfp4Group / 2}, "MXFP4");
    read_mxfp4(codes, own(bytes("_scales")), codes.extent(0, 3), codes.extent(1, 3) * kMxfp4Group);
    if (has("_bias")) read_bias(own(numbers("_bias")));
    return finish();
  }

  [[nodiscard]] Tensor e4m3s(const std::string& suffix) const {
    return {tensors_, name_ + suffix, {"F8_E4M3", "U8"}};
  }
  [[nodiscard]] Tensor bytes(const std::string& suffix) const {
    return {tensors_, name_ + suffix, {"U8", "F8_E8M0"}};
  }

  [[nodiscard]] std::string reason() const {
    return formatted("a layer of {} x {} with the config's group_size of {}", layer_.n, layer_.k,
                     settings_.group);
  }

  void start(WeightType type, std::int64_t n, std::int64_t k, std::int64_t group) try {
    layer_ = QuantizedLayer::make(type, n, k, group == -1 ? k : group);
  } catch (const Error& error) {
    fail(ErrorCode::unsupported, "layer {}: {}", printable(name_), error.what());
  }

  QuantizedLayer finish() {
    if (has(".bias")) read_bias(numbers(".bias"));
    return std::move(layer_);
  }

  void read_bias(const Tensor& bias) { layer_.bias = bias_in(bias, layer_.n); }

  /// They are [group][output].
  void read_scales() {
    const Tensor scales = numbers(".scales");
    scales.expect_shape({layer_.groups, layer_.n}, reason());
    for (std::int64_t group = 0; group < layer_.groups; ++group) {
      for (std::int64_t row = 0; row < layer_.n; ++row)
        layer_.scales[row * layer_.groups + group] = scales.number(group * layer_.n + row);
    }
  }

  /// So are these. `raise` is added to whole words, as it was taken from them.
  void read_zeros(const Tensor& zeros, std::uint32_t raise,
                  const std::array<int, kPerWord>& nibbles) {
    const std::int64_t words_per_group = ceil_div(layer_.n, kPerWord);
    zeros.expect_shape({layer_.groups, words_per_group}, reason());
    layer_.zero_points.resize(layer_.scales.size());
    for (std::int64_t group = 0; group < layer_.groups; ++group) {
      for (std::int64_t row = 0; row < layer_.n; ++row) {
        const std::int64_t word = zeros.integer(group * words_per_group + row / kPerWord) + raise;
        layer_.zero_points[row * layer_.groups + group] = nibble(word, nibbles[row % kPerWord]);
      }
    }
  }

  /// They are packed along the outputs, or else signed and one to an element.
  void read_compressed_zeros() {
    const Tensor zeros{
        tensors_, name_ + ".weight_zero_point", {"I32", "I8", "I64", "F16", "BF16", "F32"}};
    const std::int64_t groups = layer_.groups;
    // With one output, both have the same shape.
    const bool is_packed =
        layer_.n == 1 ? zeros.dtype() == "I32" : zeros.shape() != std::vector{layer_.n, groups};
    if (is_packed)
      words(".weight_zero_point").expect_shape({ceil_div(layer_.n, kPerWord), groups}, reason());
    for (std::int64_t i = 0; i < layer_.n * groups; ++i) {
      const std::int64_t row = i / groups;
      const double zero = is_packed
                              ? nibble(zeros.integer(row / kPerWord * groups + i % groups), row)
                              : double{zeros.number(i)} + 8;
      if (zero < 0 || zero > 15 || zero != std::floor(zero))
        zeros.refuse(formatted("it has {}, which is no whole number from -8 to 7", zero - 8));
      layer_.zero_points.push_back(static_cast<std::uint8_t>(zero));
    }
  }

  void read_mxfp4(const Tensor& codes, const Tensor& scales, std::int64_t n, std::int64_t k) {
    start(WeightType::mxfp4, n, k, kMxfp4Group);
    scales.expect_shape({n, layer_.groups}, "MXFP4, with a scale for each 32 weights,");
    std::memcpy(layer_.codes.data(), codes.bytes().data(), layer_.codes.size());
    for (std::int64_t i = 0; i < scales.size(); ++i) layer_.scales[i] = scale_at(scales, i);
  }

  void read_nvfp4(const Tensor& codes, const Tensor& scales, bool is_transposed = false) {
    const std::int64_t n = codes.extent(is_transposed ? 1 : 0, 2);
    const std::int64_t pairs = codes.size() / n;
    start(WeightType::nvfp4, n, 2 * pairs,
          settings_.group == -1 ? kNvfp4Format.group : settings_.group);
    const std::int64_t groups = layer_.groups;
    scales.expect_shape(is_transposed ? std::vector{groups, n} : std::vector{n, groups},
                        formatted("NVFP4 in {} groups", groups));
    const std::byte* from = codes.bytes().data();
    for (std::int64_t row = 0; row < n; ++row) {
      for (std::int64_t i = 0; i < pairs; ++i)
        layer_.codes[row * pairs + i] =
            static_cast<std::uint8_t>(from[is_transposed ? i * n + row : row * pairs + i]);
      for (std::int64_t i = 0; i < groups; ++i)
        layer_.scales[row * groups + i] = static_cast<float>(
            decode(DType::e4m3, scales.integer(is_transposed ? i * n + row : row * groups + i)));
    }
  }

  void read_global_scales(const Tensor& scales) {
    const bool is_shared = scales.size() == 1;
    if (!is_shared && scales.size() != layer_.n)
      scales.refuse(formatted("it has {} elements, but needs 1 or {}", scales.size(), layer_.n));
    for (std::int64_t row = 0; row < layer_.n; ++row)
      layer_.global_scales.push_back(scales.number(is_shared ? 0 : row));
  }

  /// Some files of 4-bit floats keep a tensor of zeros, of any type.
  void refuse_zero_points() const {
    if (const std::string zeros = name_ + ".weight_zero_point"; has_values(tensors_, zeros))
      fail(ErrorCode::unsupported, "tensor {} is not zero, but 4-bit floats have no zero points",
           printable(zeros));
  }

  const LayerSettings& settings_;
  QuantizedLayer layer_;
};

}  // namespace

QuantizedLayer read_layer(const TensorViews& tensors, const std::string& layer,
                          const LayerSettings& settings, const Checkpoint::Warn& warn) {
  return LayerReader{tensors, tensor_stem_of(layer), settings}.read(expert_of(layer), warn);
}

}  // namespace ptxgen::checkpoint
