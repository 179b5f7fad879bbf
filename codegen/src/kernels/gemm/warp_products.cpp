// The K loop that uses mma.sync. A consumer's four warps stand two by two, and take every other
// group of 16 rows and of 16 columns.

#include "kernels/gemm/block.hpp"
#include "tile/fp8.hpp"
#include "tile/lane_view.hpp"

namespace ptxgen::gemm_detail {
namespace {

using namespace ptx;
using namespace tile;

constexpr int kGroup = 16;
constexpr int kGroupStride = 2 * kGroup;

/// A lane's part of 16 lines, for one mma: lines 0 to 7 and 8 to 15 in the first half of its K, and
/// then in the second.
using Quarters = std::array<Value, 4>;

/// Reads one operand's groups, in the way that its type and its major allow.
class GroupReader {
 public:
  GroupReader(const Block& block, const StagedTile& staged, const Val<u32>& first_line)
      : block_{block}, staged_{staged}, tile_{staged.tile}, place_{own_place(first_line)} {}

  /// The K that one read covers.
  [[nodiscard]] int depth() const { return bytes() == 8 ? kCoreRows : multiply_depth(tile_.dtype); }

  [[nodiscard]] LaneView view(const Val<u32>& stage) const {
    return {block_.team, staged_, stage, place_};
  }

  /// It is one mma's worth, or two if it is FP8 that `widens` to f16.
  [[nodiscard]] std::vector<Quarters> read(LaneView& view, int line, int k, bool widens) const {
    if (bytes() == 8) return {read_doubles(view, line, k)};
    const std::vector<Val<u32>> words = read_words(view, line, k);
    const auto each = [](const auto& make) { return Quarters{make(0), make(1), make(2), make(3)}; };
    if (widens) {
      // Any order of K will do, since it is the same in both operands.
      const auto half = [&](int first) {
        return each([&](int i) {
          return fp8::to_halves(tile_.dtype, words[first + i % 2] << (i < 2 ? 8 : 0));
        });
      };
      return {half(0), half(2)};
    }
    return {each([&](int i) { return bytes() == 4 ? round_to_tf32(words[i]) : words[i]; })};
  }

 private:
  [[nodiscard]] int bytes() const { return size_of(tile_.dtype); }
  [[nodiscard]] bool has_matrices() const { return bytes() <= (tile_.major == Major::k ? 4 : 2); }

  [[nodiscard]] Val<u32> own_place(const Val<u32>& first_line) const {
    const Val<u32>& lane = block_.team.lane;
    if (!has_matrices()) {
      // With the K of 0, 3, 12 and 15, doubles lie in different banks whichever major they have.
      const Val<u32> k = bytes() == 8 ? mad(lane & 2, 6, lane % 2 * 3) : lane % 4;
      return LaneView::place(tile_, first_line + lane / 4, k);
    }
    if (tile_.major == Major::k)
      return LaneView::place(tile_, first_line + lane % kGroup, lane / kGroup * (depth() / 2));
    return LaneView::place(tile_, first_line + (lane & kCoreRows),
                           mad(lane / kGroup, kCoreRows, lane % kCoreRows));
  }

  [[nodiscard]] std::vector<Val<u32>> read_words(LaneView& view, int line, int k) const {
    if (has_matrices()) {
      return tile_.major == Major::k ? ldmatrix(view.at(line, k), 4)
                                     : ldmatrix_transposed(view.at(line, k), 4);
    }
    const auto word = [&](int i) {
      return load(view.at(line + i % 2 * kCoreRows, k + i / 2 * 4).as<u32>());
    };
    return {word(0), word(1), word(2), word(3)};
  }

  /// XOR with 0, 1, 4 and 5 takes the lanes' own K through all 16.
  static Quarters read_doubles(LaneView& view, int line, int k) {
    const int first = k / kGroup * kGroup + k % kGroup / 2;
    const auto number = [&](int i) {
      return load(view.at(line + i % 2 * kCoreRows, first + i / 2).as<f64>());
    };
    return {number(0), number(1), number(2), number(3)};
  }

  const Block& block_;
  const StagedTile& staged_;
  const OperandTile& tile_;
  Val<u32> place_;
};

class WarpProducts final : public Products {
 public:
  WarpProducts(const Block& block, bool is_e2m1)
      : block_{block},
        is_e2m1_{is_e2m1},
        rows_{block.plan.sums.rows()},
        columns_{block.plan.sums.columns},
        corner_{mad(block.team.consumer(), rows_, block.team.warp % 2 * kGroup),
                block.team.warp / 2 % 2 * kGroup},
        a_{block, block.plan.a, corner_.row},
        b_{block, block.plan.b, corner_.column},
        sums_{registers(block.team.k, "acc", register_type(block.plan.sum_type),
                        block.plan.sums.registers()),
              place_in_fragment(corner_, block.team.lane),
              {}} {
    for (int column = 0; column < columns_; column += kGroupStride) {
      for (int row = 0; row < rows_; row += kGroupStride) {
        for (const int half : {0, kCoreRows}) add_fragment(sums_.offsets, row, column + half);
      }
    }
  }

  [[nodiscard]] const Sums& sums() const override { return sums_; }

  void multiply(const Segment& segment) const override {
    const GemmBlueprint& plan = block_.plan;
    block_.team.k.comment("Multiply");
    sums_.clear();
    block_.work.for_each_k_step(segment, [&](const Val<u32>& /*step*/) {
      const Val<u32> stage = block_.ring.wait();
      LaneView a = a_.view(stage);
      LaneView b = b_.view(stage);
      for (int k = 0; k < plan.a.tile.depth; k += a_.depth()) multiply(a, b, k);
      block_.ring.release(stage);
    });
    const float unit = fp8::unit(plan.a.tile.dtype) * fp8::unit(plan.b.tile.dtype);
    if (widens() && unit != 1) sums_.scale(unit);
  }

 private:
  [[nodiscard]] bool widens() const { return size_of(block_.plan.a.tile.dtype) == 1 && !is_e2m1_; }

  void add_product(std::span<const Var<Dynamic>, 4> sums, const Quarters& a,
                   const std::array<Value, 2>& b) const {
    constexpr int kScalesOfTwo = 0x8080;
    if (is_e2m1_) return mma_e2m1(sums, a, b, kScalesOfTwo, kScalesOfTwo);
    mma(widens() ? DType::f16 : block_.plan.a.tile.dtype, sums, a, b);
  }

  void multiply(LaneView& a, LaneView& b, int k) const {
    std::vector<std::vector<Quarters>> of_rows;
    for (int row = 0; row < rows_; row += kGroupStride)
      of_rows.push_back(a_.read(a, row, k, widens()));

    std::span<const Var<Dynamic>> rest = sums_.values;
    for (int column = 0; column < columns_; column += kGroupStride) {
      const std::vector<Quarters> of_columns = b_.read(b, column, k, widens());
      for (std::size_t i = 0; i < of_columns.size(); ++i) {
        for (std::size_t fragment = 0; fragment < 2 * of_rows.size(); ++fragment) {
          const std::array right{of_columns[i][fragment % 2], of_columns[i][fragment % 2 + 2]};
          add_product(rest.subspan(4 * fragment).first<4>(), of_rows[fragment / 2][i], right);
        }
      }
      rest = rest.subspan(8 * of_rows.size());
    }
  }

  const Block& block_;
  bool is_e2m1_;
  int rows_;
  int columns_;
  Coordinates corner_;
  GroupReader a_;
  GroupReader b_;
  Sums sums_;
};

}  // namespace

std::unique_ptr<Products> warp_products(const Block& block) {
  return std::make_unique<WarpProducts>(block, /*is_e2m1=*/false);
}

std::unique_ptr<Products> e2m1_products(const Block& block) {
  return std::make_unique<WarpProducts>(block, /*is_e2m1=*/true);
}

}  // namespace ptxgen::gemm_detail
