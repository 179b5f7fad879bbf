#pragma once

#include <ptxgen/tile/core.hpp>

/// The two ways to get A into registers. Both take every type that a core does, on every target.
namespace ptxgen::tile {

/// This consumer's rows of a tile. Its ring must be one that is read by threads.
[[nodiscard]] Fragments load_fragments(const Team& team, const StagedTile& staged,
                                       const ptx::Val<ptx::u32>& stage);

/// Rounds a product to `dtype`, to be the next product's A: its columns become K. 16-bit types need
/// no exchange between lanes, and so cost least. FP8 stops at its largest number.
[[nodiscard]] Fragments to_fragments(const Sums& sums, DType dtype);

}  // namespace ptxgen::tile
