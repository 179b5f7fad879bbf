#pragma once

#include <map>

#include <ptxgen/tile/ring.hpp>

namespace ptxgen::tile {

/// A thread's view of a tile in one stage: the addresses at constant distances from a place of its
/// own. Within a panel's first 8 rows, a distance is applied with XOR, as the swizzle is. That is
/// an addition wherever the place and the distance have no bit in common.
class LaneView {
 public:
  /// The offset of the element at (`mn`, `k`) in any stage, for the constructor.
  [[nodiscard]] static ptx::Val<ptx::u32> place(const OperandTile& tile,
                                                const ptx::Val<ptx::u32>& mn,
                                                const ptx::Val<ptx::u32>& k);

  LaneView(const Team& team, const StagedTile& staged, const ptx::Val<ptx::u32>& stage,
           const ptx::Val<ptx::u32>& own_place);

  [[nodiscard]] ptx::Shared<ptx::u8> at(int mn, int k);

 private:
  const OperandTile& tile_;
  ptx::Shared<ptx::u8> buffer_;
  ptx::Val<ptx::u32> place_;
  std::map<int, ptx::Shared<ptx::u8>> by_flipped_bits_;
};

}  // namespace ptxgen::tile
