#pragma once

#include <ptxgen/ptx/instructions.hpp>
#include <ptxgen/tile/ring.hpp>

/// Finding things in a tile in shared memory. `mn` counts along M or N, and `k` along K.
namespace ptxgen::tile {

/// Where an element lies in the tile's buffer, swizzle included.
[[nodiscard]] ptx::Val<ptx::u32> byte_offset(const OperandTile& tile, const ptx::Val<ptx::u32>& mn,
                                             const ptx::Val<ptx::u32>& k);

/// The descriptors of one of a StagedTile's buffers, for the target's wgmma or tcgen05.
class Descriptors {
 public:
  /// For stage 0. With `own_lines`, `mn` counts from this consumer's share of the tile.
  Descriptors(const Team& team, const StagedTile& staged, std::string_view name,
              bool own_lines = false);

  /// Given those of stage 0.
  [[nodiscard]] Descriptors in_stage(const ptx::Val<ptx::u32>& stage) const;

  /// For the part of the tile that starts at (`mn`, `k`).
  [[nodiscard]] ptx::MatrixDescriptor at(int mn, int k) const;

 private:
  StagedTile staged_;
  std::string name_;
  std::uint64_t high_word_;
  ptx::Val<ptx::u32> low_word_;
};

}  // namespace ptxgen::tile
