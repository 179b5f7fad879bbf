#pragma once

#include <ptxgen/detail/decode/blueprint.hpp>

namespace ptxgen::decode_detail {

/// What all parts of the kernel work with.
struct Block {
  const DecodeProblem& problem;
  const DecodeTile& tile;
  const DecodeBlueprint& plan;
  const tile::Team& team;
  const tile::WorkIterator& work;
  const ptx::StructParam& operands;
  const tile::Ring& weight_ring;
  const tile::Ring& x_ring;

  /// The tile's first row of W, and as its column, its first token.
  [[nodiscard]] ptx::Coordinates origin_of(const tile::Segment& segment) const {
    return work.origin_of(segment, tile.rows, tile.tokens);
  }
};

/// The producer warpgroup's part. Only Hopper has a tensor map for X.
void load_tiles(const Block& block, const std::optional<ptx::Val<ptx::u64>>& x_map);

}  // namespace ptxgen::decode_detail
