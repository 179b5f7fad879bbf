#pragma once

#include <functional>

#include <ptxgen/detail/tile/partition.hpp>
#include <ptxgen/ptx/instructions.hpp>
#include <ptxgen/tile/team.hpp>

namespace ptxgen::tile {

/// The K steps from `k_begin` to `k_end` of the tile with the number `tile`.
using Segment = Partition<ptx::Val<ptx::u32>>::Segment;

/// Takes a worker through its segments, whichever schedule the kernel's Work parameter describes.
class WorkIterator {
 public:
  /// With `may_split` false, the kernel serves data-parallel partitions alone, in less code.
  WorkIterator(const Team& team, const ptx::StructParam& parameter, bool may_split);

  [[nodiscard]] Segment first_segment() const;
  void for_each_segment(const std::function<void(const Segment&)>& body) const;
  /// Only those that are not all of their tile.
  void for_each_split_segment(const std::function<void(const Segment&)>& body) const;
  void for_each_k_step(const Segment& segment,
                       const std::function<void(const ptx::Val<ptx::u32>&)>& body) const;

  /// The first row and column of this block's tile, where each block's tile has the given size.
  [[nodiscard]] ptx::Coordinates origin_of(const Segment& segment, int rows, int columns) const;

 private:
  friend class Groups;
  friend class Reduction;
  friend class SplitTile;

  /// For a partition that the kernel has left in shared memory. Its tiles have no origin_of().
  WorkIterator(const Team& team, const ptx::Shared<ptx::u8>& partition, bool may_split);

  using Visit = std::function<void(const Segment&)>;

  void for_each_segment_before(const ptx::Val<ptx::u32>& end, const Visit& body) const;
  void for_each_segment_of(const ptx::Val<ptx::u32>& share, const Visit& body) const;

  const Team& team_;
  bool may_split_;
  /// One in shared memory is read where it is needed, so that it holds no registers meanwhile.
  std::function<Partition<ptx::Val<ptx::u32>>()> partition_;
  std::optional<TileOrder<ptx::Val<ptx::u32>>> order_;
  std::function<void(const Visit&)> source_;  ///< If another thread finds the segments.
};

}  // namespace ptxgen::tile
