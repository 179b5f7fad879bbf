#pragma once

#include <functional>

#include <ptxgen/detail/ptx/instructions.hpp>
#include <ptxgen/detail/tile/partition.hpp>
#include <ptxgen/detail/tile/team.hpp>

namespace ptxgen::tile {

using DevicePartition = Partition<ptx::Val<ptx::u32>>;
using Segment = DevicePartition::Segment;

/// Takes a worker through its segments, whichever schedule the WorkParameter describes.
class WorkIterator {
 public:
  /// With `may_split` false, the kernel serves data-parallel partitions alone, in less code.
  WorkIterator(const Team& team, const ptx::StructParam& parameter, bool may_split);

  void for_each_segment(const std::function<void(const Segment&)>& body) const;
  void for_each_k_step(const Segment& segment,
                       const std::function<void(const ptx::Val<ptx::u32>&)>& body) const;

  /// The first row and column of this block's tile, where each block's tile has the given size.
  [[nodiscard]] ptx::Coordinates origin_of(const Segment& segment, int rows, int columns) const;

  [[nodiscard]] bool may_split() const { return may_split_; }
  [[nodiscard]] const DevicePartition& partition() const { return partition_; }

 private:
  const Team& team_;
  bool may_split_;
  DevicePartition partition_;
  TileOrder<ptx::Val<ptx::u32>> order_;
};

}  // namespace ptxgen::tile
