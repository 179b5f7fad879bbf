// The core that uses wgmma.

#include <ptxgen/support/math.hpp>
#include <ptxgen/tile/shared_tile.hpp>

#include "tile/cores.hpp"
#include "tile/fragments.hpp"

namespace ptxgen::tile {
namespace {

using namespace ptx;

/// The columns of one wgmma. ptxas wants each instruction to fit in the registers that the kernel
/// has at entry, whatever setmaxnreg adds later.
int multiply_width(const TeamShape& team, const OperandTile& b, int columns) {
  constexpr int kOtherRegisters = 26;
  constexpr int kHalfOfWidest = 128;
  if (columns > kLargestTile)
    return round_up(columns / 2, b.major == Major::k ? kCoreRows : b.panel().columns);
  const int registers = AccumulatorShape{1, columns}.registers();
  return registers + kOtherRegisters <= team.registers_at_entry() ? columns : kHalfOfWidest;
}

void end_basic_block(Kernel& k) {
  k.if_((k.grid_size(Axis::z) == 0).named("never"), [&] { k.trap(); });
}

class WarpgroupCore final : public Core {
 public:
  WarpgroupCore(const Team& team, const std::optional<StagedTile>& a, const StagedTile& b,
                bool is_guarded)
      : Core{team, a, b}, is_guarded_{is_guarded}, of_b_{team, b, "b"} {
    if (!a) return;
    if (is_half(a->tile.dtype) || a->tile.major == Major::k) {
      of_a_.emplace(team, *a, "a", /*own_lines=*/true);
      return;
    }
    const Val<u32> row = first_row_of_warp(team, a->tile.extent / team.shape.consumers_per_tile());
    lane_offset_ = byte_offset(a->tile, row + team.lane / 4, mad(team.lane % 2, 4, team.lane % 4));
  }

  /// ptxas serialises every wgmma if one with A in registers runs across a loop's end.
  [[nodiscard]] bool is_asynchronous() const override { return of_a_.has_value(); }

 private:
  void await(int pending) const override { wgmma_wait_group(team_.k, pending); }

  void issue(const Sums& sums, const First& a, const Val<u32>& b_stage, const In<pred>& accumulates,
             const ProductPart& part) const override {
    const auto* fragments = std::get_if<Fragments>(&a);
    if (fragments == nullptr && lane_offset_) {
      const Fragments transposed = read_transposed(std::get<Val<u32>>(a), part);
      fence_proxy_async(team_.k);
      issue(sums, transposed, b_stage, accumulates, part);
      // With the fence, this puts every thread's loads before the copy that refills the stage.
      return sync_warpgroup(team_.k, team_.consumer() + 1);
    }
    std::optional<Descriptors> of_a;
    if (fragments == nullptr) of_a = of_a_->in_stage(std::get<Val<u32>>(a));
    const Descriptors of_b = of_b_.in_stage(b_stage);
    const auto [slabs, columns] = sums.accumulator_shape();
    const int width = multiply_width(team_.shape, b_.tile, columns);
    const DType dtype = of_a ? a_->tile.dtype : fragments->dtype;
    const int depth = multiply_depth(dtype);

    if (is_guarded_) end_basic_block(team_.k);
    wgmma_fence(team_.k);
    for (int k = 0; k < *part.depth; k += depth) {
      const In<pred> adds = k == 0 ? accumulates : true;
      for (int column = 0; column < columns; column += width) {
        const MatrixDescriptor b = of_b.at(part.column + column, part.k + k);
        for (int slab = part.slab; slab < part.slab + slabs; ++slab) {
          const AccumulatorShape piece{1, std::min(width, columns - column)};
          const auto own = std::span{sums.values}.subspan(
              ((slab - part.slab) * columns + column) * kSlabRows / kWarpgroupSize,
              piece.registers());
          if (dtype == DType::s8) {
            wgmma_s8(own, of_a.value().at(slab * kSlabRows, part.k + k), b, adds);
            continue;
          }
          const Accumulator floats{piece, own};
          const auto to = floats.all();
          if (of_a) {
            wgmma(dtype, b_.tile.dtype, to, of_a->at(slab * kSlabRows, part.k + k), b, adds);
            continue;
          }
          const auto word = [&](int i) {
            return fragments->slabs[slab][k / depth].at(i).as<u32>();
          };
          wgmma(dtype, b_.tile.dtype, to, Fragment{word(0), word(1), word(2), word(3)}, b, adds);
        }
      }
    }
    wgmma_commit_group(team_.k);
  }

  /// wgmma cannot transpose tf32, but loads to registers can. A lane has two K, 4 apart. Odd lanes
  /// read theirs in the other order, or they would share banks.
  [[nodiscard]] Fragments read_transposed(const Val<u32>& stage, const ProductPart& part) const {
    LaneView view{team_, *a_, stage, *lane_offset_};
    const Val<pred> is_odd = team_.lane % 2 != 0;
    Fragments all{DType::tf32};
    all.slabs.resize(a_->tile.extent / team_.shape.consumers_per_tile() / kSlabRows);
    for (int k = part.k; k < part.k + *part.depth; k += multiply_depth(all.dtype)) {
      for (int slab = 0; slab < std::ssize(all.slabs); ++slab) {
        const auto word = [&](int i) {
          return load(view.at(slab * kSlabRows + i % 2 * kCoreRows, k + i / 2 * 4).as<u32>());
        };
        const Fragment read{word(0), word(1), word(2), word(3)};
        const auto own = [&](int i) { return select(is_odd, read[i ^ 2], read[i]); };
        const Fragment words = make_fragment({own(0), own(1), own(2), own(3)});
        all.slabs[slab].emplace_back(words.begin(), words.end());
      }
    }
    return all;
  }

  bool is_guarded_;
  Descriptors of_b_;
  std::optional<Descriptors> of_a_;
  std::optional<Val<u32>> lane_offset_;  ///< If A must be transposed.
};

}  // namespace

std::unique_ptr<Core> warpgroup_core(const Team& team, const std::optional<StagedTile>& a,
                                     const StagedTile& b, bool is_guarded) {
  return std::make_unique<WarpgroupCore>(team, a, b, is_guarded);
}

}  // namespace ptxgen::tile
