#pragma once

#include <cstddef>
#include <span>

#include <ptxgen/tile/work.hpp>
#include <ptxgen/tile/work_iterator.hpp>

namespace ptxgen::tile {

/// The global memory that a reduction needs.
struct ReductionNeeds {
  std::size_t counter_bytes = 0;  ///< Zero before a launch, and left zero by it.
  std::size_t partial_bytes = 0;  ///< Of any content.
};

/// The most shares that can meet on one tile.
inline constexpr int kMaxSharesPerTile = 0xffff;

/// `registers` is the number of sums in each consumer thread.
[[nodiscard]] ReductionNeeds reduction_needs(const Work& work, const TeamShape& team,
                                             int registers);

/// Adds up the segments of a split tile: the last to arrive adds the others' sums to its own. Each
/// warp meets its counterparts by itself, and it does not matter which element a register holds.
///
/// It cannot hang. A warp takes its ticket first, so the last one waits only for warps that are
/// already running and have nothing left to do but store.
class Reduction {
 public:
  Reduction(const Team& team, const WorkIterator& work, const ptx::Global<ptx::u32>& counters,
            const ptx::Global<ptx::f32>& partials);

  /// Runs `finish` in the warps whose `sums` then hold the whole of the segment's tile.
  void combine(const Segment& segment, std::span<const ptx::Var<ptx::f32>> sums,
               const ptx::Kernel::Body& finish) const;

  /// The same for sums of f32 or f64. Each f64 counts as two registers.
  void combine(const Segment& segment, std::span<const ptx::Var<ptx::Dynamic>> sums,
               const ptx::Kernel::Body& finish) const;

 private:
  friend class SplitTile;

  const Team& team_;
  const WorkIterator& work_;
  ptx::Global<ptx::u32> counters_;
  ptx::Global<ptx::f32> partials_;
};

}  // namespace ptxgen::tile
