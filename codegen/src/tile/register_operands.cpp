#include <ptxgen/tile/register_operands.hpp>

#include <ptxgen/support/fail.hpp>

#include "tile/conversion.hpp"
#include "tile/fragments.hpp"

namespace ptxgen::tile {
namespace {

using namespace ptx;
using Words = Fragments::Words;

Fragments make_fragments(DType dtype, int slabs, int depth,
                         const std::function<Words(int row, int k)>& make) {
  if (dtype == DType::f32)
    fail(ErrorCode::unsupported, "the type is f32, but tensor cores take it only as tf32");
  require(depth % k_multiple(dtype) == 0, "K is {}, but must be a multiple of {} for {}", depth,
          k_multiple(dtype), to_string(dtype));
  Fragments all{dtype, std::vector<std::vector<Words>>(slabs)};
  for (int slab = 0; slab < slabs; ++slab) {
    for (int k = 0; k < depth; k += fragment_depth(dtype))
      all.slabs[slab].push_back(make(slab * kSlabRows, k));
  }
  return all;
}

Words untyped(const Words& words) {
  if (words[0].type() == Type::f64) return words;
  const Fragment copies = make_fragment(
      {words[0].as<u32>(), words[1].as<u32>(), words[2].as<u32>(), words[3].as<u32>()});
  return {copies.begin(), copies.end()};
}

/// Of every 8 columns, lane t of a row's four holds 2t and 2t + 1. A word of A wants others.
class Regrouper {
 public:
  Regrouper(const Sums& sums, DType dtype) : sums_{sums}, dtype_{dtype} {}

  /// For one of the two halves of an instruction's K.
  [[nodiscard]] Value word(int row, int k, int half) const {
    if (is_half(dtype_)) return pair(row, k + half * kCoreRows);
    return is_fp8(dtype_) ? four_bytes(row, k + half * kMultiplyDepth) : number(row, k, half);
  }

 private:
  [[nodiscard]] Value sum(int row, int column) const {
    return Value{sums_.find({row, column})->handle()};
  }

  [[nodiscard]] Value pair(int row, int column) const {
    return rounded(sums_.k, dtype_, sum(row, column), sum(row, column + 1));
  }

  /// The lane that holds a column of this lane's row.
  [[nodiscard]] static Val<u32> holder(const Val<u32>& lane, const Val<u32>& column) {
    return lane / 4 * 4 + column % kCoreRows / 2;
  }

  /// Lane t wants columns 4t to 4t + 3 of 16, which are pairs of two neighbouring lanes.
  [[nodiscard]] Value four_bytes(int row, int first) const {
    constexpr int kLowHalves = 0x5410;
    constexpr int kHighHalves = 0x7632;
    Kernel& k = sums_.k;
    const Val<u32> low = convert<u32>(pair(row, first));
    const Val<u32> both = prmt(k, low, convert<u32>(pair(row, first + kCoreRows)), kLowHalves);
    const Val<u32> lane = lane_index(k);
    const Val<u32> from = holder(lane, lane % 4 * 4);
    const std::array pairs{shuffle(both, from), shuffle(both, from + 1)};
    return prmt(k, pairs[0], pairs[1],
                select(lane % 4 < 2, k.constant<u32>(kLowHalves), kHighHalves));
  }

  /// Which register has the wanted column differs between lanes, so all that may are passed on.
  [[nodiscard]] Value number(int row, int k, int half) const {
    const int span = k_multiple(dtype_);
    const int first = k / span * span;
    const Val<u32> lane = lane_index(sums_.k);
    const Val<u32> column = own_k(dtype_, lane) ^ (k_of_half(dtype_, k, half) - first);
    const Val<u32> from = holder(lane, column);
    const Val<u32> wanted = column - column % kCoreRows + column % 2;
    Value result = shuffle(sum(row, first), from);
    for (int i = 1; i < span / 4; ++i) {
      const int offset = i / 2 * kCoreRows + i % 2;
      result = select(wanted == offset, shuffle(sum(row, first + offset), from), result);
    }
    const Value element = rounded(sums_.k, dtype_, result);
    return dtype_ == DType::f64 ? element : round_to_tf32(reinterpret<u32>(element));
  }

  const Sums& sums_;
  DType dtype_;
};

}  // namespace

Fragments load_fragments(const Team& team, const StagedTile& staged, const Val<u32>& stage) {
  const OperandTile& tile = staged.tile;
  const int consumers = team.shape.consumers_per_tile();
  require(tile.extent % (consumers * kSlabRows) == 0,
          "the tile has {} rows, but {} consumers need a multiple of {}", tile.extent, consumers,
          consumers * kSlabRows);
  const int rows = tile.extent / consumers;
  const FragmentReader reader{team, staged, first_row_of_warp(team, rows), kRowsPerWarp};
  LaneView view = reader.view(stage);
  return make_fragments(tile.dtype, rows / kSlabRows, tile.depth,
                        [&](int row, int k) { return untyped(reader.read(view, row, k)); });
}

Fragments to_fragments(const Sums& sums, DType dtype) {
  require(!is_integer(dtype), "the type is {}, but Fragments hold no integers", to_string(dtype));
  const auto [slabs, columns] = sums.accumulator_shape();
  const Regrouper regrouper{sums, dtype};
  return make_fragments(dtype, slabs, columns, [&](int row, int k) {
    const auto word = [&](int i) { return regrouper.word(row + i % 2 * kCoreRows, k, i / 2); };
    const Words words{word(0), word(1), word(2), word(3)};
    return is_fp8(dtype) ? untyped(words) : words;
  });
}

}  // namespace ptxgen::tile
