#pragma once

#include <ptxgen/tile/ring.hpp>

/// Filling a stage without TMA. The whole producer warpgroup lays a tile out as TMA would, with
/// zeros for what lies outside the matrix.
namespace ptxgen::tile {

struct GlobalMatrix {
  ptx::Global<ptx::u8> start;
  ptx::Val<ptx::u64> pitch;
  ptx::Val<ptx::u32> extent;  ///< Along M or N.
  ptx::Val<ptx::u32> depth;
  Major major = Major::k;
};

/// With cp.async, for a matrix that is aligned to 16 bytes and has the tile's major. Call
/// Stage::commit() after the last.
void copy_vectors(const Team& team, const Stage& stage, const StagedTile& staged,
                  const GlobalMatrix& matrix, const ptx::Val<ptx::u32>& origin,
                  const ptx::Val<ptx::u32>& step);

/// With plain loads and stores, for any matrix. Call Stage::commit_stores() after the last.
void copy_elements(const Team& team, const Stage& stage, const StagedTile& staged,
                   const GlobalMatrix& matrix, const ptx::Val<ptx::u32>& origin,
                   const ptx::Val<ptx::u32>& step);

}  // namespace ptxgen::tile
