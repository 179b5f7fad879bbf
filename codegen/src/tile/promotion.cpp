#include <ptxgen/tile/promotion.hpp>

#include <ptxgen/support/fail.hpp>

namespace ptxgen::tile {

using namespace ptx;

Promotion::Promotion(const Sums& sums, const std::optional<AccumulatorShape>& partial)
    : sums_{sums} {
  if (!partial) return;
  partial->check();
  const auto [slabs, columns] = sums.accumulator_shape();
  require(partial->slabs == 1 ? columns % partial->columns == 0
                              : partial->slabs == slabs && partial->columns == columns,
          "partial sums of {} slabs by {} columns do not divide {} by {}", partial->slabs,
          partial->columns, slabs, columns);
  partial_.emplace(sums.k, registers(sums.k, "partial", Type::f32, partial->registers()),
                   sums.first);
  partial_->offsets.assign(sums.offsets.begin(), sums.offsets.begin() + partial->registers());
  partial_->shape = partial;
}

std::vector<ProductPart> Promotion::parts(int depth, int longest) const {
  if (!partial_) return {{.depth = depth}};
  require(longest > 0, "longest is {}, but must be positive", longest);
  std::vector<ProductPart> all;
  for (int k = 0; k < depth; k += longest) {
    for (int slab = 0; slab < sums_.shape->slabs; slab += partial_->shape->slabs) {
      for (int column = 0; column < sums_.shape->columns; column += partial_->shape->columns)
        all.push_back({k, slab, column, std::min(longest, depth - k)});
    }
  }
  return all;
}

void Promotion::add(const ProductPart& part, std::span<const Val<f32>> row_scales) const {
  if (!partial_) return;
  const Accumulator whole = sums_.accumulator();
  const Accumulator partial = partial_->accumulator();
  const auto [slabs, columns] = partial.shape();
  const bool is_per_sum = row_scales.size() == partial.all().size();
  require(row_scales.empty() || is_per_sum || std::ssize(row_scales) == 2 * slabs,
          "there are {} scales, but a thread has {} rows", row_scales.size(), 2 * slabs);
  for (int slab = 0; slab < slabs; ++slab) {
    const auto sums = whole.columns(part.slab + slab, part.column, columns);
    const auto terms = partial.columns(slab, 0, columns);
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const std::size_t scale = is_per_sum ? slab * sums.size() + i : 2 * slab + i / 2 % 2;
      sums[i].set(row_scales.empty() ? sums[i] + terms[i]
                                     : mad(terms[i], row_scales[scale], sums[i]));
    }
  }
}

}  // namespace ptxgen::tile
