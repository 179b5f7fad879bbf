#pragma once

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/tile/core.hpp>

namespace ptxgen::decode_detail {

/// Where a thread's weights lie in the first of its warpgroup's WeightBlocks.
struct OwnWeights {
  /// `thread` counts within the warpgroup.
  OwnWeights(const WeightBlock& block, const ptx::Shared<ptx::u8>& first,
             const ptx::Val<ptx::u32>& thread);
  /// In the ring's first stage.
  OwnWeights(const tile::Team& team, const DecodeBlueprint& plan);

  ptx::Shared<ptx::u8> start;
  ptx::Val<ptx::u32> codes;  ///< These are offsets, which the thread's place in a block adds.
  ptx::Val<ptx::u32> scales;
  ptx::Val<ptx::u32> zero_points;
};

/// A thread's packed weights for one K step, loaded to registers: two rows of each slab.
class StageWeights {
 public:
  StageWeights(ptx::Kernel& k, const DecodeBlueprint& plan, DType activations,
               const OwnWeights& own, const ptx::Val<ptx::u32>& stage);

  /// A warpgroup's own slabs lie one after another.
  StageWeights(ptx::Kernel& k, const WeightBlock& block, DType activations, const OwnWeights& own,
               int slabs, int slab_bytes);

  /// `depth` weights from `first` on, in the activations' type. They lack unit_of(). Unless the
  /// plan rounds them, they are exact and lack their group's scale too.
  [[nodiscard]] tile::Fragments unpack(int first, int depth) const;

  /// Of the group that starts at `k`, for each row. Folded scales are in the weights, so give none.
  [[nodiscard]] std::vector<ptx::Val<ptx::f32>> scales(int k) const;

  /// The thread's eight weights among 32 from `first` on, in row 0 or 1 of the first slab, in the
  /// order of WeightBlock::places. They lack only their row's factor.
  [[nodiscard]] std::vector<ptx::Val<ptx::f32>> values(int first, int row) const;

  [[nodiscard]] static float unit_of(const WeightBlock& block, DType activations);
  [[nodiscard]] static float unit_of(const DecodeBlueprint& plan, DType activations);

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
  bool rounds_ = false;
  bool rounds_at_once_ = false;
  std::vector<std::vector<Loaded>> slabs_;
};

}  // namespace ptxgen::decode_detail
