#include "tile/lane_view.hpp"

namespace ptxgen::tile {

using namespace ptx;

Val<u32> LaneView::place(const OperandTile& tile, const Val<u32>& mn, const Val<u32>& k) {
  const Box panel = tile.panel();
  const Val<u32>& row = tile.major == Major::k ? mn : k;
  const Val<u32>& column = tile.major == Major::k ? k : mn;
  const Val<u32> in_panel = mad(row, panel.columns, column % panel.columns) * size_of(tile.dtype);
  return mad(column / panel.columns, panel.bytes(), panel.swizzle(in_panel));
}

LaneView::LaneView(const Team& team, const StagedTile& staged, const Val<u32>& stage,
                   const Val<u32>& own_place)
    : tile_{staged.tile}, buffer_{staged.buffers.at(team.memory, stage)}, place_{own_place} {}

Shared<u8> LaneView::at(int mn, int k) {
  const Box panel = tile_.panel();
  const int distance = tile_.offset_of(mn, k);
  const int near = distance % (kCoreRows * panel.row_bytes());
  const int flipped = panel.swizzle(near);
  auto found = by_flipped_bits_.find(flipped);
  if (found == by_flipped_bits_.end())
    found =
        by_flipped_bits_.emplace(flipped, buffer_[flipped == 0 ? place_ : place_ ^ flipped]).first;
  return found->second[distance - near];
}

}  // namespace ptxgen::tile
