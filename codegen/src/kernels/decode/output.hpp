#pragma once

#include "kernels/decode/block.hpp"

namespace ptxgen::decode_detail {

/// A thread's part of one tile of Y. In each slab it has two neighbouring rows of W, so two
/// neighbouring elements of each of its tokens.
class Output {
 public:
  /// Fetches the rows' factors and biases, which have the whole K loop to arrive in.
  Output(const Block& block, const tile::Segment& segment);

  /// `unit` is what the sums must be multiplied by.
  void store(const tile::Accumulator& sums, float unit) const;

 private:
  Output(const Block& block, const ptx::Coordinates& origin);

  [[nodiscard]] ptx::Val<ptx::u32> token(int index) const;
  [[nodiscard]] std::vector<ptx::Val<ptx::f32>> load_token_scales() const;

  const Block& block_;
  ptx::Val<ptx::u32> row_;
  ptx::Val<ptx::u32> token_;
  std::vector<std::vector<ptx::Val<ptx::f32>>> row_terms_;
};

}  // namespace ptxgen::decode_detail
