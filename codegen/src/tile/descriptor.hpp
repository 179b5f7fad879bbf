#pragma once

#include <ptxgen/ptx/instructions.hpp>
#include <ptxgen/tile/ring.hpp>

/// wgmma's descriptors of the tiles in a ring. Only their low words differ, so those are what a
/// kernel computes with.
namespace ptxgen::tile::descriptor {

/// For a tile, or some of its lines, at `start`.
[[nodiscard]] ptx::Val<ptx::u32> low_word(const OperandTile& tile,
                                          const ptx::Shared<ptx::u8>& start);

/// Where this warpgroup's rows of A start in stage 0.
[[nodiscard]] ptx::Shared<ptx::u8> own_rows(const Team& team, const StagedTile& a);

/// The low word in another stage, given that of stage 0.
[[nodiscard]] ptx::Val<ptx::u32> in_stage(const StagedTile& staged,
                                          const ptx::Val<ptx::u32>& first_word,
                                          const ptx::Val<ptx::u32>& stage);

/// For the part of the tile that starts at (`mn`, `k`).
[[nodiscard]] ptx::MatrixDescriptor describe(const OperandTile& tile,
                                             const ptx::Val<ptx::u32>& stage_word, int mn, int k);

}  // namespace ptxgen::tile::descriptor
