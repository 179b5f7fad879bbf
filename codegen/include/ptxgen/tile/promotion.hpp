#pragma once

#include <ptxgen/tile/core.hpp>

namespace ptxgen::tile {

/// Lets a core multiply into registers of their own, which are then added to the sums in f32. That
/// is for FP8, whose sums the tensor cores keep to some 14 bits, and for scales that vary along K.
class Promotion {
 public:
  /// `partial` is the whole shape of the sums, or an equal piece of one slab. Without it there is
  /// no promotion: the target is the sums themselves, and add() does nothing.
  Promotion(const Sums& sums, const std::optional<AccumulatorShape>& partial);

  [[nodiscard]] bool is_on() const { return partial_.has_value(); }
  [[nodiscard]] const Sums& target() const { return partial_ ? *partial_ : sums_; }

  /// The products that make up `depth` of K, if each may have at most `longest`.
  [[nodiscard]] std::vector<ProductPart> parts(int depth, int longest) const;

  /// Adds the finished product of a part. `row_scales`, if any, are two for each of its slabs,
  /// or else one for each sum of the target.
  void add(const ProductPart& part, std::span<const ptx::Val<ptx::f32>> row_scales = {}) const;

 private:
  Sums sums_;
  std::optional<Sums> partial_;
};

}  // namespace ptxgen::tile
