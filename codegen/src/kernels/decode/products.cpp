#include "kernels/decode/products.hpp"

#include "tile/descriptor.hpp"
#include "tile/fp8.hpp"

namespace ptxgen::decode_detail {
namespace {

using namespace ptx;
using namespace tile;

constexpr int kFragmentBytes = 32;

class WarpgroupProducts final : public Products {
 public:
  explicit WarpgroupProducts(const Block& block)
      : k_{block.team.k},
        x_{block.plan.x},
        first_word_{descriptor::low_word(x_.tile, x_.buffers.at(block.team.memory, 0))
                        .named("x_descriptor")} {}

  void start(const Weights& weights, const Val<u32>& stage, int k, const Accumulator& sums,
             bool accumulates) const override {
    const Val<u32> word = descriptor::in_stage(x_, first_word_, stage);
    const int depth = kFragmentBytes / size_of(x_.tile.dtype);
    wgmma_fence(k_);
    for (int i = 0; i < std::ssize(weights.front()); ++i) {
      const MatrixDescriptor x = descriptor::describe(x_.tile, word, 0, k + i * depth);
      for (int slab = 0; slab < sums.shape().slabs; ++slab)
        wgmma(x_.tile.dtype, sums.columns(slab, 0, x_.tile.extent), weights[slab][i], x,
              accumulates || i != 0);
    }
    wgmma_commit_group(k_);
  }

  void wait(int pending) const override { wgmma_wait_group(k_, pending); }
  [[nodiscard]] float unit() const override { return 1; }

 private:
  Kernel& k_;
  const StagedTile& x_;
  Val<u32> first_word_;
};

/// Not every such GPU multiplies e4m3, so both operands are widened to f16. Any order of K will do,
/// since it is the same in both.
class WarpProducts final : public Products {
 public:
  explicit WarpProducts(const Block& block)
      : team_{block.team}, x_{block.plan.x}, is_e4m3_{block.plan.block.is_for_e4m3} {}

  void start(const Weights& weights, const Val<u32>& stage, int k, const Accumulator& sums,
             bool accumulates) const override {
    const int depth = kFragmentBytes / size_of(x_.tile.dtype);
    for (int i = 0; i < std::ssize(weights.front()); ++i) {
      std::vector<std::vector<Fragment>> slabs;
      slabs.reserve(weights.size());
      for (const std::vector<Fragment>& slab : weights) slabs.push_back(as_halves(slab[i]));
      const Shared<u8> rows = own_row(stage, k + i * depth);
      for (int token = 0; token < x_.tile.extent; token += kCoreRows) {
        const auto x = as_halves(ldmatrix(rows[x_.tile.offset_of(token, 0)], 2));
        for (std::size_t j = 0; j < x.size(); ++j) {
          for (int slab = 0; slab < sums.shape().slabs; ++slab) {
            mma(is_e4m3_ ? Type::f16 : register_type(x_.tile.dtype),
                sums.columns(slab, token, kCoreRows).first<4>(), slabs[slab][j], x[j],
                accumulates || i != 0 || j != 0);
          }
        }
      }
    }
  }

  void wait(int /*pending*/) const override {}
  [[nodiscard]] float unit() const override {
    return is_e4m3_ ? fp8::unit(DType::e4m3) * fp8::unit(DType::e4m3) : 1;
  }

 private:
  /// The row that this lane names to ldmatrix, for the first eight tokens.
  [[nodiscard]] Shared<u8> own_row(const Val<u32>& stage, int k) const {
    const Box panel = x_.tile.panel();
    const Val<u32> piece = team_.lane / kCoreRows % 2 * kCoreRowBytes;
    const Val<u32> offset =
        mad(team_.lane % kCoreRows, panel.row_bytes(), piece) + x_.tile.offset_of(0, k);
    return x_.buffers.at(team_.memory, stage)[panel.swizzle(offset)];
  }

  static Val<u32> widened(const Val<u32>& bytes, bool may_be_nan) {
    return fp8::to_halves(DType::e4m3, bytes, may_be_nan);
  }

  [[nodiscard]] std::vector<Fragment> as_halves(const Fragment& a) const {
    if (!is_e4m3_) return {a};
    const auto half = [](const Val<u32>& upper, const Val<u32>& lower) {
      return Fragment{widened(upper << 8, false), widened(lower << 8, false), widened(upper, false),
                      widened(lower, false)};
    };
    return {half(a[0], a[1]), half(a[2], a[3])};
  }

  [[nodiscard]] std::vector<std::array<Val<u32>, 2>> as_halves(
      const std::vector<Val<u32>>& b) const {
    if (!is_e4m3_) return {{b[0], b[1]}};
    return {{widened(b[0] << 8, true), widened(b[0], true)},
            {widened(b[1] << 8, true), widened(b[1], true)}};
  }

  const Team& team_;
  const StagedTile& x_;
  bool is_e4m3_;
};

}  // namespace

std::unique_ptr<Products> Products::make(const Block& block) {
  if (block.plan.is_hopper) return std::make_unique<WarpgroupProducts>(block);
  return std::make_unique<WarpProducts>(block);
}

}  // namespace ptxgen::decode_detail
