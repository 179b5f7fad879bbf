// Each producer's tensors, as a QuantizedLayer.

#include "layouts.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>
#include <ptxgen/support/text.hpp>

#include "stray_tensors.hpp"

namespace ptxgen::checkpoint {
namespace {

constexpr int kPerWord = 8;
constexpr int kMxfp4Group = 32;
constexpr std::uint32_t kEachNibble = 0x11111111;

std::uint8_t nibble(std::int64_t word, std::int64_t index) {
  return word >> 4 * (index % kPerWord) & 15;
}

/// 3 for `stack[3]`.
std::optional<std::int64_t> expert_of(std::string_view layer) {
  const std::size_t bracket = layer.rfind('[');
  if (!layer.ends_with(']') || bracket == std::string_view::npos) return std::nullopt;
  const auto expert = parse_integer(layer.substr(bracket + 1, layer.size() - bracket - 2));
  return expert >= 0 ? expert : std::nullopt;
}

/// A tensor that it learns to read must also be listed in stray_tensors.cpp.
class LayerReader {
 public:
  LayerReader(const TensorViews& tensors, std::string name, const LayerSettings& settings)
      : tensors_{tensors}, name_{std::move(name)}, settings_{settings} {}

  QuantizedLayer read(std::optional<std::int64_t> expert, const Checkpoint::Warn& warn) {
    switch (settings_.layout) {
      case Layout::gptq: return gptq(warn);
      case Layout::awq: return awq();
      case Layout::compressed_int4: return compressed_int4();
      case Layout::compressed_mxfp4: return mxfp4(".weight_packed");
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
    const Tensor zeros = words(".qzeros");
    read_scales_and_zeros(zeros, has_lowered_zeros(zeros, warn) ? kEachNibble : 0,
                          {0, 1, 2, 3, 4, 5, 6, 7});
    read_groups(".g_idx");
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
    read_scales_and_zeros(words(".qzeros"), 0, kNibbles);
    return finish();
  }

  QuantizedLayer compressed_int4() {
    const Tensor codes = words(".weight_packed");
    const std::int64_t n = codes.extent(0, 2);
    std::int64_t k = codes.extent(1, 2) * kPerWord;
    if (has(".weight_shape")) {
      const Tensor shape{tensors_, name_ + ".weight_shape", {"I64", "I32"}};
      shape.expect_shape({2}, "a matrix");
      k = std::clamp<std::int64_t>(shape.integer(1), 0, k + 1);
      codes.expect_shape({shape.integer(0), ceil_div(k, kPerWord)}, "weight_shape");
    }
    start(WeightType::int4, n, k, settings_.group);
    for (std::int64_t row = 0; row < n; ++row)
      std::memcpy(&layer_.codes[row * k / 2], codes.at(row).bytes().data(), k / 2);
    const Tensor scales = numbers(".weight_scale");
    scales.expect_shape({n, layer_.groups}, reason());
    for (std::int64_t i = 0; i < scales.size(); ++i) layer_.scales[i] = scales.number(i);
    if (has(".weight_zero_point")) read_compressed_zeros();
    read_groups(".weight_g_idx");
    return finish();
  }

  QuantizedLayer mxfp4(const std::string& codes_suffix) {
    if (has(".weight_global_scale") || has(".weight_scale_2"))
      fail(ErrorCode::unsupported, "layer {} is NVFP4, which ptxgen does not read",
           printable(name_));
    const Tensor codes = bytes(codes_suffix);
    read_mxfp4(codes, bytes(".weight_scale"), codes.extent(0, 2), codes.extent(1, 2) * 2);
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

  [[nodiscard]] bool has(const std::string& suffix) const {
    return tensors_.contains(name_ + suffix);
  }
  [[nodiscard]] Tensor words(const std::string& suffix) const {
    return {tensors_, name_ + suffix, {"I32", "U32"}};
  }
  [[nodiscard]] Tensor bytes(const std::string& suffix) const {
    return {tensors_, name_ + suffix, {"U8", "F8_E8M0"}};
  }
  [[nodiscard]] Tensor numbers(const std::string& suffix) const {
    return {tensors_, name_ + suffix, {"F16", "BF16", "F32"}};
  }

  [[nodiscard]] std::string reason() const {
    return formatted("a layer of {} x {} with the config's group_size of {}", layer_.n, layer_.k,
                     settings_.group);
  }

  void start(WeightType type, std::int64_t n, std::int64_t k, std::int64_t group) try {
    layer_ = QuantizedLayer::make(type, n, k, group == -1 ? k : group);
  } catch (const Error& error) {
    fail(error.code(), "layer {}: {}", printable(name_), error.what());
  }

  QuantizedLayer finish() {
    if (has(".bias")) read_bias(numbers(".bias"));
    return std::move(layer_);
  }

  void read_bias(const Tensor& bias) {
    bias.expect_shape({layer_.n}, "the layer");
    layer_.bias.resize(layer_.n);
    for (std::int64_t i = 0; i < layer_.n; ++i) layer_.bias[i] = bias.number(i);
  }

  /// A symmetric layer's zero points are 8, which shows up a file that has the wrong version.
  [[nodiscard]] bool has_lowered_zeros(const Tensor& zeros, const Checkpoint::Warn& warn) const {
    const bool as_labelled = settings_.has_lowered_zeros;
    const std::uint32_t mislabelled = (as_labelled ? 8 : 7) * kEachNibble;
    if (!settings_.is_symmetric) return as_labelled;
    for (std::int64_t i = 0; i < zeros.size(); ++i) {
      if (static_cast<std::uint32_t>(zeros.integer(i)) != mislabelled) return as_labelled;
    }
    warn(formatted(
        "layer {} is labelled GPTQ v{}, but has the zero points of v{}, and is read as that",
        printable(name_), as_labelled ? 1 : 2, as_labelled ? 2 : 1));
    return !as_labelled;
  }

  /// Both are [group][output]. `raise` is added to whole words, as it was taken from them.
  void read_scales_and_zeros(const Tensor& zeros, std::uint32_t raise,
                             const std::array<int, kPerWord>& nibbles) {
    const Tensor scales = numbers(".scales");
    const std::int64_t words_per_group = ceil_div(layer_.n, kPerWord);
    scales.expect_shape({layer_.groups, layer_.n}, reason());
    zeros.expect_shape({layer_.groups, words_per_group}, reason());
    layer_.zero_points.resize(layer_.scales.size());
    for (std::int64_t group = 0; group < layer_.groups; ++group) {
      for (std::int64_t row = 0; row < layer_.n; ++row) {
        const std::int64_t word = zeros.integer(group * words_per_group + row / kPerWord) + raise;
        layer_.scales[row * layer_.groups + group] = scales.number(group * layer_.n + row);
        layer_.zero_points[row * layer_.groups + group] = nibble(word, nibbles[row % kPerWord]);
      }
    }
  }

  /// They are packed along the outputs, or else signed and one to an element.
  void read_compressed_zeros() {
    const Tensor zeros{tensors_, name_ + ".weight_zero_point", {"I32", "I8"}};
    const std::int64_t groups = layer_.groups;
    const bool is_packed = zeros.shape() != std::vector{layer_.n, groups};
    if (is_packed)
      words(".weight_zero_point").expect_shape({ceil_div(layer_.n, kPerWord), groups}, reason());
    for (std::int64_t i = 0; i < layer_.n * groups; ++i) {
      const std::int64_t row = i / groups;
      const std::int64_t zero =
          is_packed ? nibble(zeros.integer(row / kPerWord * groups + i % groups), row)
                    : zeros.integer(i) + 8;
      if (zero < 0 || zero > 15)
        zeros.refuse(formatted("it has {}, which is not in -8 to 7", zero - 8));
      layer_.zero_points.push_back(static_cast<std::uint8_t>(zero));
    }
  }

  void read_groups(const std::string& suffix) {
    if (!has(suffix)) return;
    const Tensor groups{tensors_, name_ + suffix, {"I32", "I64"}};
    // An empty one, or one of -1, was never filled in.
    if (groups.size() == 0 || groups.integer(0) == -1) return;
    groups.expect_shape({layer_.k}, "the layer");
    for (std::int64_t i = 0; i < layer_.k; ++i) {
      const std::int64_t group = groups.integer(i);
      if (group < 0 || group >= layer_.groups)
        groups.refuse(formatted("it has {}, but there are {} groups", group, layer_.groups));
      layer_.group_of[i] = static_cast<std::int32_t>(group);
    }
  }

  void read_mxfp4(const Tensor& codes, const Tensor& scales, std::int64_t n, std::int64_t k) {
    constexpr int kBias = 127;
    constexpr int kNan = 255;
    start(WeightType::mxfp4, n, k, kMxfp4Group);
    scales.expect_shape({n, layer_.groups}, "MXFP4, with a scale for each 32 weights,");
    std::memcpy(layer_.codes.data(), codes.bytes().data(), layer_.codes.size());
    for (std::int64_t i = 0; i < scales.size(); ++i) {
      const auto exponent = static_cast<int>(scales.integer(i));
      layer_.scales[i] = exponent == kNan ? NAN : std::ldexp(1.0F, exponent - kBias);
    }
  }

  const TensorViews& tensors_;
  std::string name_;
  const LayerSettings& settings_;
  QuantizedLayer layer_;
};

}  // namespace

std::vector<std::string> list_layers(const Quantization& quantization, const TensorViews& tensors) {
  constexpr std::int64_t kMostExperts = 4096;
  const std::string_view suffix = quantization.codes_suffix();
  std::vector<std::string> layers;
  for (const auto& [name, view] : tensors) {
    if (!name.ends_with(suffix)) continue;
    const std::string layer = name.substr(0, name.size() - suffix.size());
    if (suffix != "_blocks" || view.shape.size() != 4) {
      layers.push_back(layer);
      continue;
    }
    const Tensor stack{tensors, name, {"U8"}};
    if (stack.extent(0, 4) > kMostExperts)
      stack.refuse(formatted("it has more than {} experts", kMostExperts));
    for (std::int64_t expert = 0; expert < view.shape.front(); ++expert)
      layers.push_back(formatted("{}[{}]", layer, expert));
  }
  return layers;
}

std::string tensor_stem_of(const std::string& layer) {
  return expert_of(layer) ? layer.substr(0, layer.rfind('[')) : layer;
}

QuantizedLayer read_layer(const Quantization& quantization, const InputChanges& changes,
                          const TensorViews& tensors, const std::string& layer,
                          const Checkpoint::Warn& warn) {
  const std::string name = tensor_stem_of(layer);
  const LayerSettings settings = quantization.settings_of(name);
  QuantizedLayer result = LayerReader{tensors, name, settings}.read(expert_of(layer), warn);
  try {
    changes.refuse_any_for(name, result.n, result.k);
    refuse_unknown_tensors(tensors, name, settings.layout);
  } catch (const Error& error) {
    fail(error.code(), "layer {}: {}", printable(layer), error.what());
  }
  return result;
}

}  // namespace ptxgen::checkpoint
