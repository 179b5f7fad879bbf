// The core that uses mma.sync. Not every such GPU multiplies FP8, so by default that is widened to
// f16.

#include "tile/conversion.hpp"
#include "tile/cores.hpp"
#include "tile/fragments.hpp"

namespace ptxgen::tile {
namespace {

using namespace ptx;
using Words = Fragments::Words;

/// The distance between a warp's groups of 16 rows or columns, where warps stand two by two.
constexpr int kSquareStride = 2 * kRowsPerWarp;

Coordinates corner_of(const Team& team, const std::optional<StagedTile>& a, bool is_square) {
  const int rows = a ? a->tile.extent / team.shape.consumers_per_tile() : 0;
  if (is_square)
    return {mad(team.consumer_in_tile(), rows, team.warp % 2 * kRowsPerWarp),
            team.warp / 2 % 2 * kRowsPerWarp};
  const Val<u32> zero = team.k.constant<u32>(0);
  return {a ? first_row_of_warp(team, rows) : zero, zero};
}

class WarpCore final : public Core {
 public:
  WarpCore(const Team& team, const std::optional<StagedTile>& a, const StagedTile& b,
           const WarpCoreOptions& options)
      : Core{team, a, b},
        options_{options},
        corner_{corner_of(team, a, options.is_square)},
        of_b_{team, b_, corner_.column, options.is_square ? kRowsPerWarp : kCoreRows} {
    if (a_) of_a_.emplace(team, *a_, corner_.row, kRowsPerWarp);
  }

  [[nodiscard]] Sums make_sums(const AccumulatorShape& shape,
                               std::string_view name) const override {
    if (!options_.is_square) return Core::make_sums(shape, name);
    Sums sums{team_.k, make_registers(shape, name), first_in_fragment(corner_, team_.lane)};
    for (int column = 0; column < shape.columns; column += kSquareStride) {
      for (int row = 0; row < shape.rows(); row += kSquareStride) {
        for (const int half : {0, kCoreRows}) add_fragment(sums.offsets, row, column + half);
      }
    }
    return sums;
  }

  [[nodiscard]] float unit() const override {
    if (!widens() || !options_.leaves_unit) return 1;
    return fp8::unit(a_.value_or(b_).tile.dtype) * fp8::unit(b_.tile.dtype);
  }

 private:
  [[nodiscard]] bool widens() const {
    return is_fp8(b_.tile.dtype) && !options_.is_e2m1 && !options_.multiplies_fp8;
  }

  void issue(const Sums& sums, const First& a, const Val<u32>& b_stage, const In<pred>& accumulates,
             const ProductPart& part) const override {
    clear_unless(accumulates, sums);
    const auto* fragments = std::get_if<Fragments>(&a);
    std::optional<LaneView> a_view;
    if (fragments == nullptr) a_view.emplace(of_a_->view(std::get<Val<u32>>(a)));
    LaneView b_view = of_b_.view(b_stage);
    const int depth = fragment_depth(b_.tile.dtype);
    for (int k = 0; k < *part.depth; k += depth) {
      std::vector<std::vector<Words>> rows;
      for (int row = 0; row <= sums.offsets.back().row; row += row_stride()) {
        const int line = part.slab * kSlabRows + row;
        rows.push_back(a_view ? widened(a_->tile.dtype, of_a_->read(*a_view, line, part.k + k))
                              : widened(fragments->dtype,
                                        fragments->slabs[line / kSlabRows][k / depth],
                                        fragments->may_be_nan));
      }
      for (int column = 0; column <= sums.offsets.back().column;
           column += options_.is_square ? kSquareStride : kCoreRows) {
        add_products(sums, column, rows,
                     widened(b_.tile.dtype, of_b_.read(b_view, part.column + column, part.k + k)));
      }
    }
  }

  [[nodiscard]] int row_stride() const { return options_.is_square ? kSquareStride : kSlabRows; }

  /// One instruction's worth, or two of f16. Any order of K will do, as both operands get the same.
  [[nodiscard]] std::vector<Words> widened(DType dtype, const Words& words,
                                           bool may_be_nan = true) const {
    if (!widens()) return {words};
    const std::size_t eights = words.size() / 2;
    std::vector<Words> halves(2);
    for (std::size_t i = 0; i < 2 * words.size(); ++i) {
      const std::size_t half = i / words.size();
      const Val<u32> bytes = words[half * eights + i % eights].as<u32>();
      const Val<u32> pair =
          fp8::to_halves(dtype, bytes << (i / eights % 2 == 0 ? 8 : 0), may_be_nan);
      halves[half].push_back(options_.leaves_unit ? pair : fp8::times_unit(dtype, pair));
    }
    return halves;
  }

  void add_products(const Sums& sums, int column, const std::vector<std::vector<Words>>& rows,
                    const std::vector<Words>& columns) const {
    constexpr int kScalesOfTwo = 0x8080;
    const int eights = static_cast<int>(columns[0].size()) / 2;
    for (std::size_t half = 0; half < columns.size(); ++half) {
      for (int i = 0; i < std::ssize(rows) * eights; ++i) {
        const std::span<const Var<Dynamic>, 4> to{
            sums.find({i / eights * row_stride(), column + i % eights * kCoreRows}), 4};
        const auto left = std::span{rows[i / eights][half]}.first<4>();
        const std::array right{columns[half][i % eights], columns[half][i % eights + eights]};
        if (options_.is_e2m1) {
          mma_e2m1(to, left, right, kScalesOfTwo, kScalesOfTwo);
        } else if (options_.multiplies_fp8) {
          mma(a_.value_or(b_).tile.dtype, b_.tile.dtype, to, left, right);
        } else {
          mma(widens() ? DType::f16 : b_.tile.dtype, to, left, right);
        }
      }
    }
  }

  WarpCoreOptions options_;
  Coordinates corner_;
  FragmentReader of_b_;
  std::optional<FragmentReader> of_a_;
};

}  // namespace

std::unique_ptr<Core> warp_core(const Team& team, const std::optional<StagedTile>& a,
                                const StagedTile& b, const WarpCoreOptions& options) {
  return std::make_unique<WarpCore>(team, a, b, options);
}

}  // namespace ptxgen::tile
