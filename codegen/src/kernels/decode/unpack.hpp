#pragma once

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/tile/core.hpp>

namespace ptxgen::decode_detail {

/// A thread's packed weights for one K step, loaded to registers: two rows of each slab.
class StageWeights {
 public:
  StageWeights(const tile::Team& team, const DecodeBlueprint& plan, DType activations,
               const ptx::Val<ptx::u32>& stage);

  /// A warpgroup's own slabs lie one after another, and `thread` counts within it.
  StageWeights(ptx::Kernel& k, const WeightBlock& block, DType activations,
               const ptx::Shared<ptx::u8>& own, const ptx::Val<ptx::u32>& thread, int slabs,
               int slab_bytes);

  /// `depth` weights from `first` on, in the activations' type. They are exact, but lack their
  /// group's scale and unit_of().
  [[nodiscard]] tile::Fragments unpack(int first, int depth) const;

  /// Of the group that starts at `k`, for each row. Folded scales are in the weights, so give none.
  [[nodiscard]] std::vector<ptx::Val<ptx::f32>> scales(int k) const;

  /// The thread's eight weights among 32 from `first` on, in row 0 or 1 of the first slab, in the
  /// order of WeightBlock::places. They lack only their row's factor.
  [[nodiscard]] std::vector<ptx::Val<ptx::f32>> values(int first, int row) const;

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
