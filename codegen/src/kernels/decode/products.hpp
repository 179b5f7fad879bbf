#pragma once

#include <memory>

#include "kernels/decode/block.hpp"

namespace ptxgen::decode_detail {

/// Multiplies weights in registers by a stage of X: with wgmma on Hopper, else with mma.sync.
class Products {
 public:
  /// For each of a consumer's slabs, fragments that follow one another along K.
  using Weights = std::vector<std::vector<ptx::Fragment>>;

  [[nodiscard]] static std::unique_ptr<Products> make(const Block& block);
  virtual ~Products() = default;

  /// Starts to add the products from `k` on to `sums`, or if not `accumulates`, to replace them.
  virtual void start(const Weights& weights, const ptx::Val<ptx::u32>& stage, int k,
                     const tile::Accumulator& sums, bool accumulates) const = 0;

  /// Waits for all but the last `pending` starts.
  virtual void wait(int pending) const = 0;

  /// What the sums must be multiplied by.
  [[nodiscard]] virtual float unit() const = 0;
};

}  // namespace ptxgen::decode_detail
