// Between a QuantizedLayer and the blocks that the kernels read.

#include <algorithm>
#include <cmath>
#include <cstring>

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>
#include <ptxgen/weights.hpp>

namespace ptxgen {
namespace {

using decode_detail::RowTerms;
using decode_detail::WeightBlock;

using decode_detail::kSymmetricZero;
constexpr int kThreadsPerRow = 4;

WeightBlock block_of(const PackedWeights& packed) {
  return {packed.format, packed.is_for_e4m3 ? DType::e4m3 : DType::bf16};
}
std::int64_t packed_k(const PackedWeights& packed) {
  return packed.sources.empty() ? packed.k : std::ssize(packed.sources);
}

/// The input at each packed place, or -1 for padding, such that each `group` places share a scale.
struct Order {
  int group = 0;
  std::vector<std::int32_t> sources;
};

std::optional<Order> unchanged_order(const QuantizedLayer& layer, int group) {
  Order order{group, std::vector<std::int32_t>(layer.k)};
  for (std::int32_t i = 0; i < layer.k; ++i) {
    if (layer.group_of[i] != layer.group_of[i / group * group]) return std::nullopt;
    order.sources[i] = i;
  }
  return order;
}

Order sorted_order(const QuantizedLayer& layer, int group) {
  std::vector<std::vector<std::int32_t>> members(layer.groups);
  for (std::int32_t i = 0; i < layer.k; ++i) members[layer.group_of[i]].push_back(i);
  Order order{group, {}};
  for (const std::vector<std::int32_t>& inputs : members) {
    order.sources.insert(order.sources.end(), inputs.begin(), inputs.end());
    order.sources.resize(round_up(order.sources.size(), group), -1);
  }
  return order;
}

/// The widest groups that need no sorting, or else those that need the least padding.
Order choose_order(const QuantizedLayer& layer) {
  const int widest = layer.type == WeightType::int4 ? WeightBlock::kDepth : WeightBlock::kWordDepth;
  for (int group = widest; group >= WeightBlock::kWordDepth; group /= 2) {
    if (std::optional<Order> order = unchanged_order(layer, group)) return *std::move(order);
  }
  Order best = sorted_order(layer, widest);
  for (int group = widest / 2; group >= WeightBlock::kWordDepth; group /= 2) {
    if (Order order = sorted_order(layer, group); order.sources.size() < best.sources.size())
      best = std::move(order);
  }
  constexpr std::int64_t kMostPadding = 4;
  if (std::ssize(best.sources) > kMostPadding * layer.k + WeightBlock::kDepth) {
    fail(ErrorCode::unsupported, "{} inputs are in {} groups, but groups should have at least {}",
         layer.k, layer.groups, WeightBlock::kWordDepth);
  }
  return best;
}

DType narrowest_type(const std::vector<float>& scales) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    const auto holds = [&](float scale) {
      return std::isnan(scale) || decode(dtype, encode(dtype, scale)) == scale;
    };
    if (std::ranges::all_of(scales, holds)) return dtype;
  }
  return DType::f32;
}

/// Each row's largest scale, if all its others can be folded against that. Groups of zeros do not
/// count, since producers give them any scale.
std::optional<std::vector<float>> fold_references(const QuantizedLayer& layer) {
  // Beyond these, the reference times what the kernel multiplies it by may not be a normal f32.
  constexpr float kSmallest = 0x1p-100F;
  constexpr float kLargest = 0x1p100F;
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
    if (largest < kSmallest || largest > kLargest ||
        largest > std::ldexp(smallest, WeightBlock::kWidestFold))
      return std::nullopt;
    references[row] = largest;
  }
  return references;
}

/// One row's words, scales and zero points among the blocks. `Byte` may be const.
template <class Byte>
class PackedRow {
 public:
  PackedRow(const WeightBlock& block, Byte* blocks, std::int64_t k, std::int64_t row)
      : block_{block},
        slab_{blocks + row / WeightBlock::kRows * block.slab_bytes(k)},
        row_{static_cast<int>(row % WeightBlock::kRows)} {}

  /// For the 32 weights from `k` on.
  [[nodiscard]] Byte* word(std::int64_t k, int thread) const {
    const auto part = static_cast<int>(k % WeightBlock::kDepth / WeightBlock::kWordDepth);
    return start(k) + WeightBlock::word_offset(row_ / 2 * kThreadsPerRow + thread, part, row_ % 2);
  }
  [[nodiscard]] Byte* scale(std::int64_t k) const {
    return start(k) + block_.scale_offset(group(k), row_);
  }
  [[nodiscard]] Byte* zero_point(std::int64_t k) const {
    return start(k) + block_.zero_point_offset(group(k), row_);
  }

 private:
  [[nodiscard]] Byte* start(std::int64_t k) const {
    return slab_ + k / WeightBlock::kDepth * bytes_;
  }
  [[nodiscard]] int group(std::int64_t k) const {
    return static_cast<int>(k % WeightBlock::kDepth / block_.format.group);
  }

  const WeightBlock& block_;
  const int bytes_ = block_.bytes();
  Byte* slab_;
  int row_;
};

using Places = std::array<std::array<WeightBlock::Place, 8>, kThreadsPerRow>;

Places places_of(const WeightBlock& block) {
  return {block.places(0), block.places(1), block.places(2), block.places(3)};
}

void pack_codes(const QuantizedLayer& layer, std::int64_t row, const Order& order,
                const Places& places, const PackedRow<std::byte>& to) {
  for (std::int64_t k = 0; k < std::ssize(order.sources); k += WeightBlock::kWordDepth) {
    for (int thread = 0; thread < kThreadsPerRow; ++thread) {
      std::uint32_t word = 0;
      for (const WeightBlock::Place& place : places[thread]) {
        const std::int32_t input = order.sources[k + place.k];
        const std::uint32_t code =
            input < 0 ? 0 : layer.codes[(row * layer.k + input) / 2] >> 4 * (input % 2);
        word |= (code & 7) << place.low_bits | (code >> 3 & 1) << place.top_bit;
      }
      std::memcpy(to.word(k, thread), &word, sizeof word);
    }
  }
}

void pack_scales(const QuantizedLayer& layer, std::int64_t row, const Order& order,
                 const WeightBlock& block, float reference, const PackedRow<std::byte>& to) {
  for (std::int64_t k = 0; k < std::ssize(order.sources); k += order.group) {
    const std::int64_t group = row * layer.groups + layer.group_of[order.sources[k]];
    const float scale = layer.scales[group];
    const std::uint64_t bits =
        block.format.scale_type
            ? encode(*block.format.scale_type, scale)
            : static_cast<std::uint64_t>(std::clamp<double>(std::logb(reference) - std::logb(scale),
                                                            0, WeightBlock::kWidestFold));
    std::memcpy(to.scale(k), &bits, block.scale_bytes());
    if (block.format.has_zero_points) *to.zero_point(k) = std::byte{layer.zero_points[group]};
  }
}

std::int64_t block_bytes(const PackedWeights& packed) {
  return block_of(packed).layer_bytes(packed.n, packed_k(packed));
}

}  // namespace

DecodeProblem PackedWeights::problem(std::int64_t m, DType activations, DType output) const {
  return {m, n, k, format, activations, output, std::ssize(sources)};
}

void PackedWeights::check() const {
  decode_detail::check_problem(problem(0, DType::bf16, DType::bf16), Arch::sm_80);
  require(std::ssize(blocks) == block_bytes(*this), "blocks has {} bytes, but needs {}",
          blocks.size(), block_bytes(*this));
  require(std::ssize(row_terms) == 2 * n, "row_terms has {} elements, but needs {}",
          row_terms.size(), 2 * n);
  require(sources.empty() || std::ranges::max(sources) < k, "a source is beyond the {} inputs", k);
}

PackedWeights pack_weights(const QuantizedLayer& layer, DType activations) {
  layer.check();
  decode_detail::check_problem({0, layer.n, layer.k, {}, activations}, Arch::sm_80);
  const Order order = choose_order(layer);
  const auto references = layer.type == WeightType::mxfp4 ? fold_references(layer) : std::nullopt;
  const WeightFormat format{
      layer.type, order.group,
      references ? std::nullopt : std::optional{narrowest_type(layer.scales)},
      std::ranges::any_of(layer.zero_points, [](int zero) { return zero != kSymmetricZero; })};
  PackedWeights packed{layer.n, layer.k, format, activations == DType::e4m3};
  if (std::ssize(order.sources) != layer.k || !std::ranges::is_sorted(order.sources))
    packed.sources = order.sources;
  packed.blocks.resize(block_bytes(packed));

  const WeightBlock block = block_of(packed);
  const Places places = places_of(block);
  for (std::int64_t row = 0; row < layer.n; ++row) {
    const RowTerms terms{references ? (*references)[row] : 1,
                         layer.bias.empty() ? RowTerms{}.bias : layer.bias[row]};
    packed.row_terms.insert(packed.row_terms.end(), {terms.factor, terms.bias});
    const PackedRow<std::byte> to{block, packed.blocks.data(), packed_k(packed), row};
    pack_codes(layer, row, order, places, to);
    pack_scales(layer, row, order, block, terms.factor, to);
  }
  return packed;
}

QuantizedLayer unpack_weights(const PackedWeights& packed) {
  packed.check();
  const WeightBlock block = block_of(packed);
  const Places places = places_of(block);
  const int group = packed.format.group;
  const std::int64_t length = packed_k(packed);
  const auto input_at = [&](std::int64_t place) {
    return packed.sources.empty() ? place : packed.sources[place];
  };

  QuantizedLayer layer = QuantizedLayer::make(packed.format.type, packed.n, packed.k, group);
  layer.groups = ceil_div(length, group);
  layer.scales.clear();
  for (std::int64_t place = 0; place < length; ++place) {
    if (input_at(place) >= 0)
      layer.group_of[input_at(place)] = static_cast<std::int32_t>(place / group);
  }
  for (std::int64_t row = 0; row < packed.n; ++row) {
    const PackedRow<const std::byte> from{block, packed.blocks.data(), length, row};
    const RowTerms terms{packed.row_terms[2 * row], packed.row_terms[2 * row + 1]};
    layer.bias.push_back(terms.bias);
    for (std::int64_t k = 0; k < length; k += group) {
      std::uint32_t bits = 0;
      std::memcpy(&bits, from.scale(k), block.scale_bytes());
      const double scale = block.format.scale_type ? decode(*block.format.scale_type, bits)
                                                   : std::ldexp(1, -static_cast<int>(bits));
      layer.scales.push_back(static_cast<float>(scale * terms.factor));
      if (block.format.has_zero_points)
        layer.zero_points.push_back(static_cast<std::uint8_t>(*from.zero_point(k)));
    }
    for (std::int64_t i = 0; i < length / 8; ++i) {
      const std::int64_t k = i / kThreadsPerRow * WeightBlock::kWordDepth;
      std::uint32_t word = 0;
      std::memcpy(&word, from.word(k, static_cast<int>(i % kThreadsPerRow)), sizeof word);
      for (const WeightBlock::Place& place : places[i % kThreadsPerRow]) {
        const auto code =
            static_cast<int>((word >> place.low_bits & 7) | (word >> place.top_bit & 1) << 3);
        if (input_at(k + place.k) >= 0) layer.set_code(row, input_at(k + place.k), code);
      }
    }
  }
  if (std::ranges::all_of(layer.bias, [](float bias) { return bias == 0 && std::signbit(bias); }))
    layer.bias.clear();
  return layer;
}

}  // namespace ptxgen
