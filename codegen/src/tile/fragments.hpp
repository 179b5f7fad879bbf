#pragma once

#include <map>

#include <ptxgen/tile/core.hpp>

/// How the lanes of a warp hold the tensor cores' operands and sums.
namespace ptxgen::tile {

/// The K of one instruction.
inline int fragment_depth(DType dtype) { return std::max(multiply_depth(dtype), kCoreRows); }

/// What any product's K must be a multiple of. Two instructions of f64 interleave theirs.
inline int k_multiple(DType dtype) {
  return dtype == DType::f64 ? kMultiplyDepth : multiply_depth(dtype);
}

/// A lane's element of tf32 or f64 lies at own_k() XOR k_of_half(). With the K of 0, 3, 12 and 15,
/// doubles lie in different banks whichever major they have, and 0, 1, 4 and 5 make that all 16.
inline ptx::Val<ptx::u32> own_k(DType dtype, const ptx::Val<ptx::u32>& lane) {
  return dtype == DType::f64 ? mad(lane & 2, 6, lane % 2 * 3) : lane % 4;
}
inline int k_of_half(DType dtype, int k, int half) {
  return dtype == DType::f64 ? k - k % kMultiplyDepth / 2 + half : k + 4 * half;
}

/// In the block's tile, where each consumer has `rows` and each warp 16 of every slab.
inline ptx::Val<ptx::u32> first_row_of_warp(const Team& team, int rows) {
  if (team.shape.rows_follow_lanes)
    return mad(team.warp % kWarpsPerWarpgroup, kWarpSize, team.consumer() * kRowsPerWarp);
  return mad(team.consumer_in_tile(), rows, team.warp % kWarpsPerWarpgroup * kRowsPerWarp);
}

/// A lane has four sums of every 16 rows by 8 columns.
inline void add_fragment(std::vector<Offset>& offsets, int row, int column) {
  for (int i = 0; i < 4; ++i) offsets.push_back({row + i / 2 * kCoreRows, column + i % 2});
}

/// The first of those four, in a fragment at `corner`.
inline ptx::Coordinates first_in_fragment(const ptx::Coordinates& corner,
                                          const ptx::Val<ptx::u32>& lane) {
  return {(corner.row + lane / 4).named("row_in_tile"),
          mad(lane % 4, 2, corner.column).named("column_in_tile")};
}

/// A thread's view of a tile in one stage: the addresses at constant distances from a byte_offset()
/// of its own. Within a panel's first 8 rows, a distance is applied with XOR, as the swizzle is.
/// That is an addition wherever the offset and the distance have no bit in common.
class LaneView {
 public:
  LaneView(const Team& team, const StagedTile& staged, const ptx::Val<ptx::u32>& stage,
           const ptx::Val<ptx::u32>& own_offset)
      : tile_{staged.tile}, buffer_{staged.buffers.at(team.memory, stage)}, own_{own_offset} {}

  [[nodiscard]] ptx::Shared<ptx::u8> at(int mn, int k);

 private:
  const OperandTile& tile_;
  ptx::Shared<ptx::u8> buffer_;
  ptx::Val<ptx::u32> own_;
  std::map<int, ptx::Shared<ptx::u8>> by_flipped_bits_;
};

/// Reads groups of 8 or 16 lines of a tile, in the way that its type and its major allow.
class FragmentReader {
 public:
  FragmentReader(const Team& team, const StagedTile& staged, const ptx::Val<ptx::u32>& first_line,
                 int lines);

  [[nodiscard]] LaneView view(const ptx::Val<ptx::u32>& stage) const {
    return {team_, staged_, stage, own_offset_};
  }

  /// A word for each 8 lines in the first half of an instruction's K, and then in the second.
  [[nodiscard]] Fragments::Words read(LaneView& view, int line, int k) const;

 private:
  const Team& team_;
  const StagedTile& staged_;
  int lines_;
  ptx::Val<ptx::u32> own_offset_;
};

}  // namespace ptxgen::tile
