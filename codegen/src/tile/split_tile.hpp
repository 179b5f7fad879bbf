#pragma once

#include <ptxgen/tile/reduction.hpp>

namespace ptxgen::tile {

/// A warp's view of the workspace for one split tile.
///
/// The sums are always added from the last share down to the first, so the bits do not depend on
/// who does it. The first addition commutes: a warp that holds one of its two terms can start from
/// its own registers. Those two shares are also the ones that tend to arrive last.
class SplitTile {
 public:
  /// A counter holds the tickets taken in its low half, and the parts stored in its high half.
  static constexpr unsigned kTicket = 1;
  static constexpr unsigned kStored = kMaxSharesPerTile + 1;

  /// `warp` is counted among those of the block that share the tile.
  SplitTile(const Reduction& reduction, const Segment& segment, const ptx::Val<ptx::u32>& warp);

  [[nodiscard]] static ptx::Val<ptx::pred> is_whole(const Reduction& reduction,
                                                    const Segment& segment);

  /// Takes a ticket, and tells all lanes whether it is the last.
  [[nodiscard]] ptx::Val<ptx::pred> arrives_last() const;
  /// Whether the one that is last can start from its own registers.
  [[nodiscard]] ptx::Val<ptx::pred> leads() const { return last_share_ - share_ < 2; }

  void store(std::span<const ptx::Var<ptx::Dynamic>> sums) const;
  void count_as_stored() const;

  /// For the one that is last. It leaves the counter zero.
  void wait_for_the_others() const;
  /// Asks L2 for all that the block's warps will read, if each has so many registers.
  void prefetch(int registers) const;
  void add(std::span<const ptx::Var<ptx::Dynamic>> sums,
           const ptx::Val<ptx::pred>& keeps_own) const;

 private:
  void in_one_lane(const ptx::Kernel::Body& body) const;
  [[nodiscard]] ptx::Global<ptx::u8> slot(const ptx::Val<ptx::u32>& share, int registers) const;

  const Team& team_;
  ptx::Global<ptx::f32> partials_;
  ptx::Val<ptx::u32> share_;
  Partition<ptx::Val<ptx::u32>>::Meeting parts_;
  ptx::Val<ptx::u32> last_share_;
  ptx::Val<ptx::u32> warp_;  ///< Among the cluster's.
  ptx::Global<ptx::u32> counter_;
};

}  // namespace ptxgen::tile
