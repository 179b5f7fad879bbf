#pragma once

#include <ptxgen/tile/sums.hpp>

namespace ptxgen::tile {

/// The fix-up by a second kernel, which spreads over all SMs what the last block would do alone.
/// The parts lie in memory as <ptxgen/detail/tile/parts.hpp> describes.
struct KernelReduction {
  ptx::Global<ptx::u8> start;
  ptx::Val<ptx::u64> part_bytes;
  ptx::Val<ptx::u32> parts;
  ptx::Coordinates size;  ///< Of each matrix of the batch.

  /// In the first kernel, for the tile at `origin` of matrix `member`, from `first_row` on.
  void store(const Team& team, const Sums& sums, const ptx::Val<ptx::u32>& part,
             const ptx::Coordinates& origin, const ptx::Val<ptx::u32>& first_row,
             const std::optional<ptx::Val<ptx::u32>>& member) const;

  /// The second kernel, in which 32 >> `lane_shift` lanes share each of a part's `vectors`. If it
  /// `discards`, L2 drops what was read. `finish` gets the placed sums and their matrix.
  void add_up(ptx::Kernel& k, const ptx::Val<ptx::u32>& vectors,
              const ptx::Val<ptx::u32>& lane_shift, const ptx::Val<ptx::pred>& discards,
              const std::function<void(const Sums&, const ptx::Val<ptx::u32>&)>& finish) const;
};

}  // namespace ptxgen::tile
