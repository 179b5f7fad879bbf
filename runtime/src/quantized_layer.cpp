#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <utility>

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>
#include <ptxgen/weights.hpp>

namespace ptxgen {
namespace {

using decode_detail::kSymmetricZero;

void check_sizes(std::int64_t n, std::int64_t k) {
  constexpr std::int64_t kMostWeights = std::int64_t{1} << 35;
  using decode_detail::kMaxSize;
  require(
      n >= 1 && k >= 2 && k % 2 == 0 && std::max(n, k) <= kMaxSize && n * k <= kMostWeights,
      "the layer is {} x {}, but k must be even, each size 1 to {}, and their product at most {}",
      n, k, kMaxSize, kMostWeights);
}

void check_range(std::string_view what, std::int64_t first, std::int64_t count, std::int64_t size) {
  require(first >= 0 && count >= 1 && count <= size - first,
          "the slice has {} {} from {} on, but the layer has {}", count, what, first, size);
}

template <class T>
void append(std::vector<T>& to, const std::vector<T>& from, std::int64_t first,
            std::int64_t count) {
  if (!from.empty()) to.insert(to.end(), from.begin() + first, from.begin() + first + count);
}

/// Puts a layer together from outputs of others. Where only some of those have a part, the rest get
/// its neutral value.
class Outputs {
 public:
  /// It makes room for `count` outputs, or for all of theirs.
  explicit Outputs(const std::vector<std::reference_wrapper<const QuantizedLayer>>& sources,
                   std::optional<std::int64_t> count = {}) {
    require(!sources.empty(), "there is no layer to fuse");
    const QuantizedLayer& first = sources.front();
    all_ = {.type = first.type, .k = first.k, .groups = first.groups, .group_of = first.group_of};
    std::int64_t outputs = 0;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const QuantizedLayer& layer = sources[i];
      layer.check();
      require(layer.type == all_.type && layer.k == all_.k,
              "layer {} is {} with {} inputs, but the first is {} with {}", i,
              to_string(layer.type), layer.k, to_string(all_.type), all_.k);
      require(layer.groups == all_.groups && layer.group_of == all_.group_of,
              "layer {} groups its inputs otherwise than the first", i);
      outputs += layer.n;
      has_zero_points_ |= !layer.zero_points.empty();
      has_bias_ |= !layer.bias.empty();
      has_global_scales_ |= !layer.global_scales.empty();
    }
    all_.codes.reserve(count.value_or(outputs) * all_.k / 2);
  }

  void add(const QuantizedLayer& layer, std::int64_t first, std::int64_t count) {
    all_.n += count;
    append(all_.codes, layer.codes, first * layer.k / 2, count * layer.k / 2);
    append(all_.scales, layer.scales, first * layer.groups, count * layer.groups);
    append(all_.zero_points, layer.zero_points, first * layer.groups, count * layer.groups);
    append(all_.bias, layer.bias, first, count);
    append(all_.global_scales, layer.global_scales, first, count);
    if (has_zero_points_) all_.zero_points.resize(all_.scales.size(), kSymmetricZero);
    if (has_bias_) all_.bias.resize(all_.n);
    if (has_global_scales_) all_.global_scales.resize(all_.n, 1);
  }

  [[nodiscard]] QuantizedLayer finish() && { return std::move(all_); }

 private:
  QuantizedLayer all_;
  bool has_zero_points_ = false;
  bool has_bias_ = false;
  bool has_global_scales_ = false;
};

}  // namespace

QuantizedLayer QuantizedLayer::make(WeightType type, std::int64_t n, std::int64_t k,
                                    std::int64_t group) {
  check_sizes(n, k);
  require(group >= 1, "group is {}, but must be at least 1", group);
  QuantizedLayer layer{type, n, k, ceil_div(k, std::min(group, k))};
  layer.codes.resize(n * k / 2);
  layer.scales.resize(n * layer.groups, 1);
  layer.group_of.resize(k);
  for (std::int64_t i = 0; i < k; ++i) layer.group_of[i] = static_cast<std::int32_t>(i / group);
  return layer;
}

void QuantizedLayer::check() const {
  check_sizes(n, k);
  require(groups >= 1 && groups <= decode_detail::kMaxSize, "groups is {}, but must be 1 to {}",
          groups, decode_detail::kMaxSize);
  const auto check_length = [](std::string_view name, const auto& part, std::int64_t wanted,
                               bool is_optional) {
    require(std::ssize(part) == wanted || (is_optional && part.empty()),
            "{} has {} elements, but needs {}", name, part.size(), wanted);
  };
  check_length("codes", codes, n * k / 2, false);
  check_length("group_of", group_of, k, false);
  check_length("scales", scales, n * groups, false);
  check_length("zero_points", zero_points, type == WeightType::int4 ? n * groups : 0, true);
  check_length("bias", bias, n, true);
  check_length("global_scales", global_scales, type == WeightType::nvfp4 ? n : 0, true);
  const auto [lowest, highest] = std::ranges::minmax(group_of);
  require(lowest >= 0 && highest < groups, "an input is in group {}, but there are {} groups",
          lowest < 0 ? lowest : highest, groups);
  require(zero_points.empty() || std::ranges::max(zero_points) <= 15, "a zero point is above 15");
}

int QuantizedLayer::code(std::int64_t row, std::int64_t input) const {
  return codes.at((row * k + input) / 2) >> 4 * (input % 2) & 15;
}

void QuantizedLayer::set_code(std::int64_t row, std::int64_t input, int code) {
  std::uint8_t& pair = codes.at((row * k + input) / 2);
  pair = static_cast<std::uint8_t>(input % 2 == 0 ? (pair & 0xf0) | (code & 15)
                                                  : (pair & 15) | code << 4);
}

double QuantizedLayer::weight(std::int64_t row, std::int64_t input) const {
  constexpr std::array<double, 16> kE2m1{0,    0.5,  1,  1.5,  2,  3,  4,  6,
                                         -0.0, -0.5, -1, -1.5, -2, -3, -4, -6};
  const std::int64_t group = row * groups + group_of.at(input);
  const double scale =
      double{scales.at(group)} * (global_scales.empty() ? 1 : global_scales.at(row));
  if (type != WeightType::int4) return scale * kE2m1[code(row, input)];
  return scale *
         (code(row, input) - (zero_points.empty() ? kSymmetricZero : zero_points.at(group)));
}

QuantizedLayer fuse(std::span<const QuantizedLayer> layers) {
  Outputs all{{layers.begin(), layers.end()}};
  for (const QuantizedLayer& layer : layers) all.add(layer, 0, layer.n);
  return std::move(all).finish();
}

QuantizedLayer interleave(const QuantizedLayer& gate, const QuantizedLayer& up) {
  require(gate.n == up.n, "gate has {} outputs and up has {}, but they must have as many", gate.n,
          up.n);
  Outputs all{{gate, up}};
  for (std::int64_t row = 0; row < 2 * gate.n; ++row) all.add(row % 2 == 0 ? gate : up, row / 2, 1);
  return std::move(all).finish();
}

std::array<QuantizedLayer, 2> deinterleave(const QuantizedLayer& layer) {
  require(layer.n % 2 == 0, "the layer has {} outputs, but gates and ups come in pairs", layer.n);
  const auto from = [&](std::int64_t first) {
    Outputs half{{layer}, layer.n / 2};
    for (std::int64_t row = first; row < layer.n; row += 2) half.add(layer, row, 1);
    return std::move(half).finish();
  };
  return {from(0), from(1)};
}

QuantizedLayer slice_outputs(const QuantizedLayer& layer, std::int64_t first, std::int64_t count) {
  check_range("outputs", first, count, layer.n);
  Outputs slice{{layer}, count};
  slice.add(layer, first, count);
  return std::move(slice).finish();
}

QuantizedLayer slice_inputs(const QuantizedLayer& layer, std::int64_t first, std::int64_t count) {
  layer.check();
  check_range("inputs", first, count, layer.k);
  require(first % 2 == 0 && count % 2 == 0,
          "the slice has {} inputs from {} on, but both must be even", count, first);
  QuantizedLayer slice{
      .type = layer.type, .n = layer.n, .k = count, .global_scales = layer.global_scales};
  append(slice.group_of, layer.group_of, first, count);
  const auto [lowest, highest] = std::ranges::minmax(slice.group_of);
  slice.groups = highest + 1 - lowest;
  for (std::int32_t& group : slice.group_of) group -= lowest;
  for (std::int64_t row = 0; row < layer.n; ++row) {
    append(slice.codes, layer.codes, (row * layer.k + first) / 2, count / 2);
    append(slice.scales, layer.scales, row * layer.groups + lowest, slice.groups);
    append(slice.zero_points, layer.zero_points, row * layer.groups + lowest, slice.groups);
  }
  if (first == 0) slice.bias = layer.bias;
  return slice;
}

}  // namespace ptxgen
