#pragma once

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/tile/sums.hpp>

namespace ptxgen::decode_detail {

/// Where a block's tile lies.
struct TilePlace {
  ptx::Coordinates origin;  ///< Its first row of W, and as its column, its first token.
  std::optional<ptx::Val<ptx::u32>> group{};
  std::optional<ptx::Val<ptx::u32>> token_end{};  ///< Of that group.
};

/// Takes one tile's whole sums to Y: it scales them, adds the bias, applies the epilogue and writes
/// them. The rows of the sums are the layer's outputs, and their columns its tokens.
class TileOutput {
 public:
  /// Make it before the K loop, so that the scales have all of that to arrive in. `operands` is the
  /// kernel's Operands, and `y` has been placed.
  TileOutput(const DecodeProblem& problem, const GemmEpilogue& epilogue,
             const ptx::StructParam& operands, const tile::Sums& y, const TilePlace& place);

  /// For whole warps. `unit` is a factor that all the sums still lack.
  void write(float unit) const;

 private:
  [[nodiscard]] std::vector<ptx::Val<ptx::f32>> load_token_scales() const;
  void scale(float unit) const;

  const DecodeProblem& problem_;
  const GemmEpilogue& epilogue_;
  ptx::StructParam in_;
  tile::Sums y_;
  TilePlace place_;
  /// For each slab, the RowTerms of a thread's two rows.
  std::vector<std::vector<ptx::Val<ptx::f32>>> row_terms_;
  /// Each lane has one of every 32. A wide tile has no registers to keep them in.
  std::vector<ptx::Val<ptx::f32>> token_scales_;
};

}  // namespace ptxgen::decode_detail
