#pragma once

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/tile/core.hpp>

namespace ptxgen::decode_detail {

/// A thread's packed weights for one K step, loaded to registers: two rows of each slab.
class StageWeights {
 public:
  StageWeights(const tile::Team& team, const DecodeBlueprint& plan, DType activations,
               const ptx::Val<ptx::u32>& stage);

  /// `depth` weights from `first` on, in the activations' type. They are exact, but lack their
  /// group's scale and unit_of().
  [[nodiscard]] tile::Fragments unpack(int first, int depth) const;

  /// Of the group that starts at `k`, for each row. Folded scales are in the weights, so give none.
  [[nodiscard]] std::vector<ptx::Val<ptx::f32>> scales(int k) const;

  [[nodiscard]] static float unit_of(const WeightBlock& block);

 private:
  using Words = std::vector<ptx::Val<ptx::u32>>;

  /// Of one WeightBlock.
  struct Loaded {
    Words codes, scales, zero_points;
  };

  [[nodiscard]] Words unpack_word(const Loaded& loaded, int part, int row) const;

  ptx::Kernel& k_;
  const WeightBlock& block_;
  DType activations_;
  std::vector<std::vector<Loaded>> slabs_;
};

}  // namespace ptxgen::decode_detail
