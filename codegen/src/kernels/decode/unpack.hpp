#pragma once

#include <ptxgen/detail/decode/weight_block.hpp>
#include <ptxgen/ptx/instructions.hpp>

namespace ptxgen::decode_detail {

/// A thread's two rows of one WeightBlock, in registers.
class LoadedWeights {
 public:
  using Word = ptx::Val<ptx::u32>;

  /// `thread` is counted in its warpgroup.
  LoadedWeights(ptx::Kernel& k, const WeightBlock& block, DType activations,
                const ptx::Shared<ptx::u8>& start, const Word& thread);

  /// The 32 weights from 32·`part` on, in the activations' type: one fragment of e4m3, or two. They
  /// are exact, but lack their group's scale and unit_of().
  [[nodiscard]] std::vector<ptx::Fragment> unpack(int part) const;

  /// It is 1 for folded scales, which are in the weights already.
  [[nodiscard]] ptx::Val<ptx::f32> scale(int group, int row) const;

  /// What unpacked weights must be multiplied by.
  [[nodiscard]] static float unit_of(const WeightBlock& block);

 private:
  [[nodiscard]] Word zero_point(int part, int row) const;
  [[nodiscard]] Word fold(int part, int row) const;

  ptx::Kernel& k_;
  const WeightBlock& block_;
  DType activations_;
  std::vector<Word> codes_;
  std::vector<Word> scales_;
  std::vector<Word> zero_points_;
};

}  // namespace ptxgen::decode_detail
