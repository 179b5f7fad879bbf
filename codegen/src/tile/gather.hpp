#pragma once

#include <ptxgen/detail/tile/groups.hpp>
#include <ptxgen/tile/thread_loads.hpp>

namespace ptxgen::tile {

/// Loads one segment's tokens from the rows of X that their indices name. TMA cannot, so whole
/// warps use cp.async. An index outside X gives zeros, and so does a token past the end.
class Gather {
 public:
  /// This is `warp` of Groups::Plan::gathering_warps(). It ignores the extent of `x`, whose pitch
  /// must fit in 32 bits, and whose rows must be multiples of 16 bytes long.
  Gather(const Team& team, const Groups& groups, const StagedTile& staged, const GlobalMatrix& x,
         const Groups::Place& place, const ptx::Val<ptx::u32>& warp);

  /// Call Stage::commit() after it.
  void copy(const Stage& stage, const ptx::Val<ptx::u32>& step) const;

 private:
  const Team& team_;
  const Groups::Plan& plan_;
  const StagedTile& staged_;
  GlobalMatrix x_;
  ptx::Val<ptx::u32> first_line_;
  ptx::Val<ptx::u32> lines_;
  /// Warps take turns with runs of a token for each lane. These are the lane's rows of X.
  std::vector<ptx::Val<ptx::u32>> rows_;
};

}  // namespace ptxgen::tile
