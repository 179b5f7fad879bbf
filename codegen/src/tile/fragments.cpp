#include "tile/fragments.hpp"

#include <ptxgen/tile/shared_tile.hpp>

#include "tile/made_once.hpp"

namespace ptxgen::tile {
namespace {

using namespace ptx;

bool has_matrices(const OperandTile& tile) {
  return size_of(tile.dtype) <= (tile.major == Major::k ? 4 : 2);
}

Val<u32> own_offset(const OperandTile& tile, const Val<u32>& lane, const Val<u32>& first_line,
                    int lines) {
  if (!has_matrices(tile)) return byte_offset(tile, first_line + lane / 4, own_k(tile.dtype, lane));
  const Val<u32> half = lines == kCoreRows ? lane / lines % 2 : lane / lines;
  if (tile.major == Major::k)
    return byte_offset(tile, first_line + lane % lines, half * (multiply_depth(tile.dtype) / 2));
  return byte_offset(tile, first_line + (lane & (lines - kCoreRows)),
                     mad(half, kCoreRows, lane % kCoreRows));
}

}  // namespace

Shared<u8> LaneView::at(int mn, int k) {
  const Box panel = tile_.panel();
  const int distance = tile_.offset_of(mn, k);
  const int near = distance % (kCoreRows * panel.row_bytes());
  const int flipped = panel.swizzle(near);
  return made_once(by_flipped_bits_, flipped,
                   [&] { return buffer_[flipped == 0 ? own_ : own_ ^ flipped]; })[distance - near];
}

FragmentReader::FragmentReader(const Team& team, const StagedTile& staged,
                               const Val<u32>& first_line, int lines)
    : team_{team},
      staged_{staged},
      lines_{lines},
      own_offset_{own_offset(staged.tile, team.lane, first_line, lines).named("lane_offset")} {}

Fragments::Words FragmentReader::read(LaneView& view, int line, int k) const {
  const OperandTile& tile = staged_.tile;
  const int eights = lines_ / kCoreRows;
  Fragments::Words words;
  if (has_matrices(tile)) {
    const auto matrices = tile.major == Major::k
                              ? ldmatrix(view.at(line, k), 2 * eights)
                              : ldmatrix_transposed(view.at(line, k), 2 * eights);
    words.assign(matrices.begin(), matrices.end());
  }
  for (int i = static_cast<int>(words.size()); i < 2 * eights; ++i) {
    const Shared<u8> at =
        view.at(line + i % eights * kCoreRows, k_of_half(tile.dtype, k, i / eights));
    words.push_back(load(at.as(tile.dtype == DType::f64 ? Type::f64 : Type::u32)));
  }
  if (tile.dtype != DType::tf32) return words;
  for (Value& word : words) word = round_to_tf32(word.as<u32>());
  return words;
}

}  // namespace ptxgen::tile
