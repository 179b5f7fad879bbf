// The K loop for true f32, which no tensor core has. A consumer's threads stand 8 by 16, and a
// warp's 4 by 8. Every load from shared memory brings a thread four numbers.

#include "kernels/gemm/block.hpp"
#include "tile/lane_view.hpp"

namespace ptxgen::gemm_detail {
namespace {

using namespace ptx;
using namespace tile;

constexpr int kVector = 4;
constexpr int kThreadRows = 8;
constexpr int kThreadColumns = 16;

/// A thread's lines of one operand. Where that lies along M or N, they come in fours.
class Lines {
 public:
  Lines(const Block& block, const StagedTile& staged, const Val<u32>& start, int extent,
        const Val<u32>& thread, int threads)
      : run{staged.tile.major == Major::k ? 1 : kVector},
        count{extent / threads},
        first{mad(thread, run, start)},
        block_{block},
        staged_{staged},
        threads_{threads},
        place_{LaneView::place(staged.tile, first, block.team.k.constant<u32>(0))} {}

  [[nodiscard]] int offset(int line) const { return line / run * run * threads_ + line % run; }

  /// The numbers of one stage. Each vector is loaded when it is first asked for.
  class Numbers {
   public:
    Numbers(const Lines& lines, const Val<u32>& stage)
        : lines_{lines}, view_{lines.block_.team, lines.staged_, stage, lines.place_} {}

    Value at(int line, int k) {
      const bool is_along_k = lines_.run == 1;
      const int within = (is_along_k ? k : line) % kVector;
      (is_along_k ? k : line) -= within;
      std::vector<Val<f32>>& vector = loaded_[{line, k}];
      if (vector.empty()) vector = load_v4(view_.at(lines_.offset(line), k).as<f32>());
      return vector[within];
    }

   private:
    const Lines& lines_;
    LaneView view_;
    std::map<std::pair<int, int>, std::vector<Val<f32>>> loaded_;
  };

  const int run;
  const int count;
  const Val<u32> first;

 private:
  const Block& block_;
  const StagedTile& staged_;
  int threads_;
  Val<u32> place_;
};

class ThreadProducts final : public Products {
 public:
  explicit ThreadProducts(const Block& block)
      : block_{block},
        rows_{block,
              block.plan.a,
              block.team.consumer() * block.plan.sums.rows(),
              block.plan.sums.rows(),
              mad(block.team.warp % 2, 4, block.team.lane / 8),
              kThreadRows},
        columns_{block,
                 block.plan.b,
                 block.team.k.constant<u32>(0),
                 block.plan.sums.columns,
                 mad(block.team.warp / 2 % 2, 8, block.team.lane % 8),
                 kThreadColumns},
        sums_{registers(block.team.k, "acc", Type::f32, block.plan.sums.registers()),
              {rows_.first, columns_.first},
              {}} {
    for (int row = 0; row < rows_.count; ++row) {
      for (int column = 0; column < columns_.count; ++column)
        sums_.offsets.push_back({rows_.offset(row), columns_.offset(column)});
    }
  }

  [[nodiscard]] const Sums& sums() const override { return sums_; }

  void multiply(const Segment& segment) const override {
    block_.team.k.comment("Multiply");
    sums_.clear();
    block_.work.for_each_k_step(segment, [&](const Val<u32>& /*step*/) {
      const Val<u32> stage = block_.ring.wait();
      Lines::Numbers a{rows_, stage};
      Lines::Numbers b{columns_, stage};
      for (int k = 0; k < block_.plan.a.tile.depth; k += kVector) multiply_four(a, b, k);
      block_.ring.release(stage);
    });
  }

 private:
  /// The numbers of A stay in registers, while those of B pass through a few columns at a time.
  void multiply_four(Lines::Numbers& a, Lines::Numbers& b, int first_k) const {
    const int width = columns_.run == 1 ? 2 : columns_.count;
    for (int first = 0; first < columns_.count; first += width) {
      for (int k = first_k; k < first_k + kVector; ++k) {
        for (int column = first; column < first + width; ++column) {
          for (int i = 0; i < rows_.count; ++i) {
            // Going back and forth, each fma has a factor in common with the one before.
            const int row = column % 2 == 0 ? i : rows_.count - 1 - i;
            const Value left = a.at(row, k);
            const Var<Dynamic>& sum = sums_.values[row * columns_.count + column];
            sum.set(mad(left, b.at(column, k), sum));
          }
        }
      }
    }
  }

  const Block& block_;
  Lines rows_;
  Lines columns_;
  Sums sums_;
};

}  // namespace

std::unique_ptr<Products> thread_products(const Block& block) {
  return std::make_unique<ThreadProducts>(block);
}

}  // namespace ptxgen::gemm_detail
