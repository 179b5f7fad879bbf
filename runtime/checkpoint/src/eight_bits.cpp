#include "eight_bits.hpp"

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>
#include <ptxgen/support/text.hpp>

#include "layer_tensors.hpp"

namespace ptxgen::checkpoint {
namespace {

constexpr int kPerWord = 4;
constexpr float kSymmetricZero = 128;
constexpr std::uint32_t kEachByte = 0x01010101;

float byte_of(std::int64_t word, std::int64_t index) {
  return static_cast<float>(word >> 8 * (index % kPerWord) & 0xff);
}

/// The tensors of the two producers are each other's transposes. GPTQ's have the outputs last.
/// Codes are unsigned and four to a word, or else each is an element of int8 or FP8.
class Reader : LayerTensors {
 public:
  Reader(const TensorViews& tensors, const std::string& name, const LayerSettings& settings)
      : LayerTensors{tensors, name}, settings_{settings} {}

  DenseLayer read(const Checkpoint::Warn& warn) {
    const Tensor codes = is_packed_
                             ? words(is_gptq_ ? ".qweight" : ".weight_packed")
                             : Tensor{tensors_, name_ + ".weight", {"I8", "F8_E4M3", "F8_E5M2"}};
    const int per_element = is_packed_ ? kPerWord : 1;
    const std::int64_t n = codes.extent(is_gptq_ ? 1 : 0, 2);
    const std::int64_t length = codes.size() / n;
    const std::int64_t k =
        is_filled(".weight_shape") ? stated_inputs(codes, per_element) : length * per_element;
    const std::int64_t group = settings_.group == -1 ? k : settings_.group;
    const std::int64_t groups = ceil_div(k, group);
    const Tensor scales{tensors_,
                        name_ + (is_gptq_ ? ".scales" : ".weight_scale"),
                        {"F16", "BF16", "F32", "U8", "F8_E8M0"}};
    scales.expect_shape(shape_of(n, groups), "the layer's sizes and the config's group_size");
    std::vector<std::int32_t> group_of(k);
    for (std::int64_t i = 0; i < k; ++i) group_of[i] = static_cast<std::int32_t>(i / group);
    read_groups(is_gptq_ ? ".g_idx" : ".weight_g_idx", groups, group_of);
    const std::vector<float> zeros =
        is_packed_ ? read_zeros(n, groups, warn) : read_plain_zeros(n, groups);

    DenseLayer layer{.n = n, .k = k};
    layer.weights.reserve(n * k);
    for (std::int64_t row = 0; row < n; ++row) {
      for (std::int64_t input = 0; input < k; ++input) {
        const std::int64_t element = at(row, n, input / per_element, length);
        const float code =
            is_packed_ ? byte_of(codes.integer(element), input) : codes.number(element);
        layer.weights.push_back((code - zeros[row * groups + group_of[input]]) *
                                scale_at(scales, at(row, n, group_of[input], groups)));
      }
    }
    if (is_filled(".bias")) layer.bias = bias_in(numbers(".bias"), n);
    return layer;
  }

 private:
  [[nodiscard]] bool is_filled(const std::string& suffix) const {
    return has(suffix) && !is_empty(suffix);
  }
  [[nodiscard]] std::vector<std::int64_t> shape_of(std::int64_t rows, std::int64_t length) const {
    return is_gptq_ ? std::vector{length, rows} : std::vector{rows, length};
  }
  [[nodiscard]] std::int64_t at(std::int64_t row, std::int64_t rows, std::int64_t index,
                                std::int64_t length) const {
    return is_gptq_ ? index * rows + row : row * length + index;
  }

  /// [output][group]
  [[nodiscard]] std::vector<float> read_zeros(std::int64_t n, std::int64_t groups,
                                              const Checkpoint::Warn& warn) const {
    std::vector<float> zeros(n * groups, kSymmetricZero);
    const std::string suffix = is_gptq_ ? ".qzeros" : ".weight_zero_point";
    if (settings_.is_symmetric && !is_filled(suffix)) return zeros;
    const Tensor given = words(suffix);
    const std::int64_t rows = ceil_div(n, kPerWord);
    given.expect_shape(shape_of(rows, groups), "the layer's sizes and the config's group_size");
    const std::uint32_t raise =
        is_gptq_ && has_lowered_zeros(given, 8, settings_, warn) ? kEachByte : 0;
    for (std::int64_t i = 0; i < n * groups; ++i) {
      const std::int64_t row = i / groups;
      zeros[i] = byte_of(given.integer(at(row / kPerWord, rows, i % groups, groups)) + raise, row);
    }
    return zeros;
  }

  [[nodiscard]] std::vector<float> read_plain_zeros(std::int64_t n, std::int64_t groups) const {
    std::vector<float> zeros(n * groups);
    if (!is_filled(".weight_zero_point")) return zeros;
    const Tensor given{tensors_, name_ + ".weight_zero_point", {"I8", "F8_E4M3", "F8_E5M2"}};
    given.expect_shape({n, groups}, "the layer's sizes and the config's group_size");
    for (std::int64_t i = 0; i < n * groups; ++i) zeros[i] = given.number(i);
    return zeros;
  }

  const LayerSettings& settings_;
  bool is_packed_ = settings_.layout != Layout::compressed_bytes;
  bool is_gptq_ = settings_.layout == Layout::gptq;
};

}  // namespace

bool needs_more_than_a_gemm(const TensorViews& tensors, const std::string& layer) {
  const auto codes = tensors.find(layer + ".weight");
  const auto scales = tensors.find(layer + ".weight_scale");
  if (codes == tensors.end()) return true;
  if (scales == tensors.end() || scales->second.shape.size() != 2 ||
      codes->second.shape.size() != 2)
    return false;
  const bool has_more =
      scales->second.shape[1] > 1 || has_values(tensors, layer + ".weight_zero_point");
  return has_more && scales->second.shape[0] == codes->second.shape[0];
}

DenseLayer read_8_bits(const TensorViews& tensors, const std::string& layer,
                       const LayerSettings& settings, const Checkpoint::Warn& warn) {
  if (settings.layout != Layout::gptq && settings.layout != Layout::compressed_int4 &&
      settings.layout != Layout::compressed_bytes)
    fail(ErrorCode::unsupported,
         "layer {}: ptxgen reads 8-bit integers only as GPTQ and compressed-tensors store them",
         printable(layer));
  return Reader{tensors, layer, settings}.read(warn);
}

}  // namespace ptxgen::checkpoint
