// The K loops that use wgmma.

#include "kernels/gemm/block.hpp"
#include "tile/descriptor.hpp"
#include "tile/lane_view.hpp"

namespace ptxgen::gemm_detail {
namespace {

using namespace ptx;
using namespace tile;

Sums sums_of(const Team& team, const Accumulator& accumulator) {
  const AccumulatorShape& shape = accumulator.shape();
  const Val<u32> row =
      mad(team.consumer(), shape.rows(), team.warp % kWarpsPerWarpgroup * kRowsPerWarp);
  Sums sums{{}, place_in_fragment({row, team.k.constant<u32>(0)}, team.lane), {}, accumulator};
  for (const Var<f32>& sum : accumulator.all()) sums.values.emplace_back(sum.handle());
  for (int slab = 0; slab < shape.slabs; ++slab) {
    for (int column = 0; column < shape.columns; column += kCoreRows)
      add_fragment(sums.offsets, slab * kSlabRows, column);
  }
  return sums;
}

class WarpgroupProducts : public Products {
 public:
  explicit WarpgroupProducts(const Block& block)
      : block_{block},
        k_{block.team.k},
        accumulator_{k_, block.plan.sums},
        sums_{sums_of(block.team, accumulator_)} {}

  [[nodiscard]] const Sums& sums() const override { return sums_; }

 protected:
  [[nodiscard]] Val<u32> first_descriptor_of_b() const {
    const StagedTile& b = block_.plan.b;
    return descriptor::low_word(b.tile, b.buffers.at(block_.team.memory, 0)).named("b_descriptor");
  }

  const Block& block_;
  Kernel& k_;
  Accumulator accumulator_;
  Sums sums_;
};

class PlainProducts final : public WarpgroupProducts {
 public:
  using WarpgroupProducts::WarpgroupProducts;

  void multiply(const Segment& segment) const override {
    multiplier_.multiply(block_.work, segment, accumulator_);
  }

 private:
  Multiplier multiplier_{block_.team, block_.ring, block_.plan.a, block_.plan.b};
};

/// The tensor cores keep some 14 bits of a sum of FP8 products, so each 128 of them are summed
/// apart and then added in f32. While one warpgroup adds, another's wgmma runs.
class AccurateFp8Products final : public WarpgroupProducts {
 public:
  using WarpgroupProducts::WarpgroupProducts;

  void multiply(const Segment& segment) const override {
    k_.comment("Multiply, and move the sums to f32 after every 128 products");
    accumulator_.clear();
    block_.work.for_each_k_step(segment, [&](const Val<u32>& /*step*/) {
      const Val<u32> stage = block_.ring.wait();
      const Descriptors in_stage{descriptor::in_stage(block_.plan.a, first_.a, stage),
                                 descriptor::in_stage(block_.plan.b, first_.b, stage)};
      const std::vector<Piece> all = pieces();
      for (const Piece& piece : all) {
        const auto partial = multiply(piece, in_stage);
        if (&piece == &all.back()) block_.ring.release(stage);
        const auto sums = accumulator_.columns(piece.slab, piece.column, piece.columns);
        for (std::size_t i = 0; i < sums.size(); ++i) sums[i].set(sums[i] + partial[i]);
      }
    });
  }

 private:
  static constexpr int kLongestSum = 128;

  struct Descriptors {
    Val<u32> a;
    Val<u32> b;
  };
  struct Piece {
    int k, slab, column, columns;
  };

  [[nodiscard]] std::vector<Piece> pieces() const {
    const GemmBlueprint& plan = block_.plan;
    std::vector<Piece> all;
    for (int k = 0; k < plan.a.tile.depth; k += kLongestSum) {
      for (int slab = 0; slab < plan.sums.slabs; ++slab) {
        for (int column = 0; column < plan.sums.columns; column += plan.partial_columns)
          all.push_back(
              {k, slab, column, std::min(plan.partial_columns, plan.sums.columns - column)});
      }
    }
    return all;
  }

  [[nodiscard]] std::span<const Var<f32>> multiply(const Piece& piece,
                                                   const Descriptors& words) const {
    const OperandTile& a = block_.plan.a.tile;
    const OperandTile& b = block_.plan.b.tile;
    const std::span<const Var<f32>> partial = partial_.columns(0, 0, piece.columns);
    wgmma_fence(k_);
    for (int k = piece.k; k < std::min(piece.k + kLongestSum, a.depth);
         k += multiply_depth(a.dtype)) {
      wgmma(a.dtype, b.dtype, partial, descriptor::describe(a, words.a, piece.slab * kSlabRows, k),
            descriptor::describe(b, words.b, piece.column, k), k != piece.k);
    }
    wgmma_commit_group(k_);
    wgmma_wait_group(k_, 0);
    return partial;
  }

  Accumulator partial_{k_, {1, block_.plan.partial_columns}, "partial"};
  Descriptors first_{
      descriptor::low_word(block_.plan.a.tile, descriptor::own_rows(block_.team, block_.plan.a))
          .named("a_descriptor"),
      first_descriptor_of_b()};
};

/// tf32 whose A lies along M, which gets to wgmma through registers.
class TransposingProducts final : public WarpgroupProducts {
 public:
  using WarpgroupProducts::WarpgroupProducts;

  void multiply(const Segment& segment) const override {
    const GemmBlueprint& plan = block_.plan;
    k_.comment("Multiply, with A in registers");
    accumulator_.clear();
    block_.work.for_each_k_step(segment, [&](const Val<u32>& /*step*/) {
      const Val<u32> stage = block_.ring.wait();
      LaneView a{block_.team, plan.a, stage, place_};
      std::vector<Fragment> fragments;
      for (int k = 0; k < plan.a.tile.depth; k += kDepth) {
        for (int slab = 0; slab < plan.sums.slabs; ++slab)
          fragments.push_back(read(a, slab * kSlabRows, k));
      }
      fence_proxy_async(k_);
      const Val<u32> b = descriptor::in_stage(plan.b, first_b_, stage);
      wgmma_fence(k_);
      for (int i = 0; i < std::ssize(fragments); ++i) {
        wgmma(DType::tf32, accumulator_.columns(i % plan.sums.slabs, 0, plan.sums.columns),
              fragments[i], descriptor::describe(plan.b.tile, b, 0, i / plan.sums.slabs * kDepth),
              true);
      }
      wgmma_commit_group(k_);
      // With the fence, this puts every thread's loads before the copy that refills the stage.
      sync_warpgroup(k_, block_.team.consumer() + 1);
      // ptxas serialises every wgmma if one with A in registers runs across the loop's end.
      wgmma_wait_group(k_, 0);
      block_.ring.release(stage);
    });
  }

 private:
  static constexpr int kDepth = 8;

  /// A lane has two K, 4 apart. Odd lanes read theirs in the other order, or they would share
  /// banks.
  [[nodiscard]] Fragment read(LaneView& a, int row, int k) const {
    const auto word = [&](int i) {
      return load(a.at(row + i % 2 * kCoreRows, k + i / 2 * 4).as<u32>());
    };
    const Fragment read{word(0), word(1), word(2), word(3)};
    const auto own = [&](int i) { return select(is_odd_, read[i ^ 2], read[i]); };
    return make_fragment({own(0), own(1), own(2), own(3)});
  }

  Val<pred> is_odd_ = block_.team.lane % 2 != 0;
  Val<u32> place_ = LaneView::place(block_.plan.a.tile, sums_.own.row,
                                    mad(block_.team.lane % 2, 4, block_.team.lane % 4));
  Val<u32> first_b_ = first_descriptor_of_b();
};

}  // namespace

std::unique_ptr<Products> warpgroup_products(const Block& block) {
  if (block.plan.a_in_registers) return std::make_unique<TransposingProducts>(block);
  if (block.plan.partial_columns != 0) return std::make_unique<AccurateFp8Products>(block);
  return std::make_unique<PlainProducts>(block);
}

}  // namespace ptxgen::gemm_detail
