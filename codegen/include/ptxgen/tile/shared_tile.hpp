#pragma once

#include <ptxgen/ptx/instructions.hpp>
#include <ptxgen/tile/ring.hpp>

/// Finding things in a tile in shared memory. `mn` counts along M or N, and `k` along K.
namespace ptxgen::tile {

/// Where an element lies in the tile's buffer, swizzle included.
[[nodiscard]] ptx::Val<ptx::u32> byte_offset(const OperandTile& tile, const ptx::Val<ptx::u32>& mn,
                                             const ptx::Val<ptx::u32>& k);

/// wgmma's descriptors of one of a StagedTile's buffers.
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
  ptx::Val<ptx::u32> low_word_;  ///< The high one is a constant.
};

}  // namespace ptxgen::tile
