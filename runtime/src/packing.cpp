// Between a QuantizedLayer and the blocks that the kernels read.

#include <algorithm>
#include <cmath>
#include <cstring>

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/detail/decode/defaults.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>
#include <ptxgen/weights.hpp>

#include "packed_scales.hpp"

namespace ptxgen {
namespace {

using namespace decode_detail;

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
  std::vector<std::int32_t> sources;  ///< For whole words.

  [[nodiscard]] bool is_unchanged(std::int64_t k) const {
    return std::ssize(sources) == round_up(k, WeightBlock::kWordDepth) && sources[0] == 0 &&
           std::is_sorted(sources.begin(), sources.begin() + k);
  }
};

std::optional<Order> unchanged_order(const QuantizedLayer& layer, int group) {
  Order order{group, std::vector<std::int32_t>(round_up(layer.k, WeightBlock::kWordDepth), -1)};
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
  order.sources.resize(round_up(order.sources.size(), WeightBlock::kWordDepth), -1);
  return order;
}

/// The widest groups that need no sorting, or else those that need the least padding.
Order choose_order(const QuantizedLayer& layer) {
  const int widest = default_format(layer.type).group;
  const int narrowest = std::min(widest, WeightBlock::kWordDepth);
  for (int group = widest; group >= narrowest; group /= 2) {
    if (std::optional<Order> order = unchanged_order(layer, group)) return *std::move(order);
  }
  Order best = sorted_order(layer, widest);
  for (int group = widest / 2; group >= narrowest; group /= 2) {
    if (Order order = sorted_order(layer, group); order.sources.size() < best.sources.size())
      best = std::move(order);
  }
  constexpr std::int64_t kMostPadding = 4;
  if (std::ssize(best.sources) > kMostPadding * layer.k + WeightBlock::kDepth) {
    fail(ErrorCode::unsupported, "{} inputs are in {} groups, but groups should have at least {}",
         layer.k, layer.groups, narrowest);
  }
  return best;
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

/// Puts codes into the words of a row's four threads, and takes them out.
class Words {
 public:
  static constexpr int kCodes = 8;

  explicit Words(const WeightBlock& block)
      : places_{block.places(0), block.places(1), block.places(2), block.places(3)} {
    for (int i = 0; i < kCodes; ++i) {
      for (std::uint32_t pair = 0; pair < 256; ++pair) {
        for (int bit = 0; bit < 4; ++bit)
          placed_[i / 2][pair] |= (pair >> (i % 2 * 4 + bit) & 1) << places_[0][i].bits[bit];
      }
    }
  }

  /// Which of 32 weights a thread's code `i` is. An even one and the next are neighbours.
  [[nodiscard]] int k(int thread, int i) const { return places_[thread][i].k; }

  /// From 32 codes, two to a byte.
  [[nodiscard]] std::uint32_t word(int thread, const std::uint8_t* pairs) const {
    const auto part = [&](int i) { return placed_[i / 2][pairs[k(thread, i) >> 1]]; };
    return part(0) | part(2) | part(4) | part(6);
  }

  [[nodiscard]] int code(int i, std::uint32_t word) const {
    std::uint32_t code = 0;
    for (int bit = 0; bit < 4; ++bit) code |= (word >> places_[0][i].bits[bit] & 1) << bit;
    return static_cast<int>(code);
  }

 private:
  std::array<std::array<WeightBlock::Place, kCodes>, kThreadsPerRow> places_;
  std::array<std::array<std::uint32_t, 256>, kCodes / 2> placed_{};
};

/// A row's codes in their packed order, two to a byte.
std::vector<std::uint8_t> ordered_codes(const QuantizedLayer& layer, std::int64_t row,
                                        const Order& order, bool is_unchanged) {
  const std::uint8_t* codes = &layer.codes[row * layer.k / 2];
  std::vector<std::uint8_t> pairs(order.sources.size() / 2);
  if (is_unchanged) {
    std::copy_n(codes, layer.k / 2, pairs.begin());
    return pairs;
  }
  for (std::size_t place = 0; place < order.sources.size(); ++place) {
    const std::int32_t input = order.sources[place];
    const int code = input < 0 ? 0 : codes[input / 2] >> 4 * (input % 2) & 15;
    pairs[place / 2] |= static_cast<std::uint8_t>(code << 4 * (place % 2));
  }
  return pairs;
}

void pack_codes(const std::vector<std::uint8_t>& pairs, const Words& words,
                const PackedRow<std::byte>& to) {
  for (std::int64_t k = 0; k < 2 * std::ssize(pairs); k += WeightBlock::kWordDepth) {
    std::byte* const first = to.word(k, 0);
    for (int thread = 0; thread < kThreadsPerRow; ++thread) {
      const std::uint32_t word = words.word(thread, &pairs[k / 2]);
      std::memcpy(first + WeightBlock::word_offset(thread, 0, 0), &word, sizeof word);
    }
  }
}

void pack_scales(const QuantizedLayer& layer, std::int64_t row, const Order& order,
                 const WeightBlock& block, float factor, const PackedRow<std::byte>& to) {
  for (std::int64_t k = 0; k < std::ssize(order.sources); k += order.group) {
    if (order.sources[k] < 0) continue;
    const std::int64_t group = row * layer.groups + layer.group_of[order.sources[k]];
    const std::uint32_t bits = bits_of_scale(block, layer.scales[group], factor);
    std::memcpy(to.scale(k), &bits, block.scale_bytes());
    if (block.format.has_zero_points) *to.zero_point(k) = std::byte{layer.zero_points[group]};
  }
}

std::int64_t block_bytes(const PackedWeights& packed) {
  return block_of(packed).layer_bytes(packed.n, packed_k(packed));
}

PackedWeights pack_checked(const QuantizedLayer& layer, DType activations) {
  const Order order = choose_order(layer);
  const ScalePlan scales = plan_scales(layer);
  const WeightFormat format{
      layer.type, order.group, scales.type,
      std::ranges::any_of(layer.zero_points, [](int zero) { return zero != kSymmetricZero; })};
  PackedWeights packed{layer.n, layer.k, format, activations == DType::e4m3};
  if (!order.is_unchanged(layer.k)) packed.sources = order.sources;
  packed.blocks.resize(block_bytes(packed));

  const WeightBlock block = block_of(packed);
  const Words words{block};
  for (std::int64_t row = 0; row < layer.n; ++row) {
    const RowTerms terms{scales.factors.empty() ? 1 : scales.factors[row],
                         layer.bias.empty() ? RowTerms{}.bias : layer.bias[row]};
    packed.row_terms.insert(packed.row_terms.end(), {terms.factor, terms.bias});
    const PackedRow<std::byte> to{block, packed.blocks.data(), packed_k(packed), row};
    pack_codes(ordered_codes(layer, row, order, packed.sources.empty()), words, to);
    pack_scales(layer, row, order, block, terms.factor, to);
  }
  packed.row_terms.resize(2 * rows_with_terms(layer.n));
  return packed;
}

}  // namespace

DecodeProblem PackedWeights::problem(std::int64_t m, DType activations, DType output) const {
  return {m, n, k, format, activations, output, std::ssize(sources)};
}

void PackedWeights::check() const {
  check_problem(problem(0, DType::bf16, DType::bf16), Arch::sm_80);
  require(std::ssize(blocks) == block_bytes(*this), "blocks has {} bytes, but needs {}",
          blocks.size(), block_bytes(*this));
  require(std::ssize(row_terms) == 2 * rows_with_terms(n),
          "row_terms has {} elements, but needs {}", row_terms.size(), 2 * rows_with_terms(n));
  require(sources.empty() || std::ranges::max(sources) < k, "a source is beyond the {} inputs", k);
}

PackedWeights pack_weights(const QuantizedLayer& layer, DType activations) {
  layer.check();
  check_problem({0, layer.n, layer.k, default_format(layer.type), activations}, Arch::sm_80);
  if (const auto changed = with_unsigned_scales(layer)) return pack_checked(*changed, activations);
  return pack_checked(layer, activations);
}

QuantizedLayer unpack_weights(const PackedWeights& packed) {
  packed.check();
  const WeightBlock block = block_of(packed);
  const Words words{block};
  const int group = packed.format.group;
  const std::int64_t length = packed_k(packed);
  const auto input_at = [&](std::int64_t place) -> std::int64_t {
    if (place >= length) return -1;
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
    if (block.is_nvfp4()) layer.global_scales.push_back(terms.factor);
    for (std::int64_t k = 0; k < length; k += group) {
      std::uint32_t bits = 0;
      std::memcpy(&bits, from.scale(k), block.scale_bytes());
      layer.scales.push_back(scale_of_bits(block, bits, terms.factor));
      if (block.format.has_zero_points)
        layer.zero_points.push_back(static_cast<std::uint8_t>(*from.zero_point(k)));
    }
    for (std::int64_t k = 0; k < length; k += WeightBlock::kWordDepth) {
      for (int thread = 0; thread < kThreadsPerRow; ++thread) {
        std::uint32_t word = 0;
        std::memcpy(&word, from.word(k, thread), sizeof word);
        for (int i = 0; i < Words::kCodes; ++i) {
          if (const std::int64_t input = input_at(k + words.k(thread, i)); input >= 0)
            layer.set_code(row, input, words.code(i, word));
        }
      }
    }
  }
  if (std::ranges::all_of(layer.bias, [](float bias) { return bias == 0 && std::signbit(bias); }))
    layer.bias.clear();
  return layer;
}

}  // namespace ptxgen
