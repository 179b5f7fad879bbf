// The core for true f32, which no tensor core has. A consumer's threads stand 8 by 16, and a
// warp's 4 by 8, or in a narrow tile with four columns each. A load from shared memory brings a
// thread four numbers, if it needs four that lie side by side.

#include <utility>

#include <ptxgen/detail/tile/core_shapes.hpp>
#include <ptxgen/tile/shared_tile.hpp>

#include "tile/cores.hpp"
#include "tile/fragments.hpp"
#include "tile/made_once.hpp"

namespace ptxgen::tile {
namespace {

using namespace ptx;

constexpr int kVector = 4;

/// A thread's lines of one operand. Where that lies along M or N, they come in fours if they can.
struct Lines {
  const OperandTile& tile;
  int threads;
  int count;
  Val<u32> start;
  Val<u32> thread;
  int run = tile.major == Major::mn && count % kVector == 0 ? kVector : 1;
  Val<u32> first = mad(thread, run, start);

  [[nodiscard]] int offset(int line) const { return line / run * run * threads + line % run; }
};

/// The numbers of one stage. Each vector is loaded when it is first asked for.
struct Numbers {
  const Lines& lines;
  LaneView view;
  std::map<std::pair<int, int>, std::vector<Val<f32>>> loaded{};

  Value at(int line, int k) {
    const bool is_along_k = lines.tile.major == Major::k;
    const int width = is_along_k ? kVector : lines.run;
    int& along = is_along_k ? k : line;
    const int within = std::exchange(along, along / width * width) % width;
    return made_once(loaded, std::pair{line, k}, [&] {
      const Shared<f32> address = view.at(lines.offset(line), k).as<f32>();
      return width == 1 ? std::vector{load(address)} : load_v4(address);
    })[within];
  }
};

class ThreadCore final : public Core {
 public:
  ThreadCore(const Team& team, const StagedTile& a, const StagedTile& b) : Core{team, a, b} {}

  [[nodiscard]] Sums make_sums(const AccumulatorShape& shape,
                               std::string_view name) const override {
    Sums sums{team_.k, make_registers(shape, name), {rows_.first, columns_.first}};
    for (int row = 0; row < rows_.count; ++row) {
      for (int column = 0; column < columns_.count; ++column)
        sums.offsets.push_back({rows_.offset(row), columns_.offset(column)});
    }
    return sums;
  }

 private:
  void issue(const Sums& sums, const First& a_stage, const Val<u32>& b_stage,
             const In<pred>& accumulates, const ProductPart& part) const override {
    clear_unless(accumulates, sums);
    Numbers a{rows_, {team_, *a_, std::get<Val<u32>>(a_stage), a_offset_}};
    Numbers b{columns_, {team_, b_, b_stage, b_offset_}};
    for (int k = 0; k < *part.depth; k += kVector) multiply_four(sums, a, b, part.k + k);
  }

  /// The numbers of A stay in registers, while those of B pass through a few columns at a time.
  void multiply_four(const Sums& sums, Numbers& a, Numbers& b, int first_k) const {
    const int width = columns_.run == 1 ? 2 : columns_.count;
    for (int first = 0; first < columns_.count; first += width) {
      for (int k = first_k; k < first_k + kVector; ++k) {
        for (int column = first; column < first + width; ++column) {
          for (int i = 0; i < rows_.count; ++i) {
            // Going back and forth, each fma has a factor in common with the one before.
            const int row = column % 2 == 0 ? i : rows_.count - 1 - i;
            const Value left = a.at(row, k);
            const Var<Dynamic>& sum = sums.values[row * columns_.count + column];
            sum.set(mad(left, b.at(column, k), sum));
          }
        }
      }
    }
  }

  int own_rows_ = a_->tile.extent / team_.shape.consumers_per_tile();
  Val<u32> zero_ = team_.k.constant<u32>(0);
  int across_ = threads_across(b_.tile.extent);
  int down_ = kWarpgroupSize / across_;
  int lanes_across_ = std::min(across_, kCoreRows);
  int warps_down_ = down_ * lanes_across_ / kWarpSize;
  Lines rows_{a_->tile, down_, own_rows_ / down_, team_.consumer_in_tile() * own_rows_,
              mad(team_.warp % warps_down_, kWarpSize / lanes_across_, team_.lane / lanes_across_)};
  Lines columns_{b_.tile, across_, b_.tile.extent / across_, zero_,
                 mad(team_.warp / warps_down_ % (across_ / lanes_across_), lanes_across_,
                     team_.lane % lanes_across_)};
  Val<u32> a_offset_ = byte_offset(a_->tile, rows_.first, zero_).named("a_offset");
  Val<u32> b_offset_ = byte_offset(b_.tile, columns_.first, zero_).named("b_offset");
};

}  // namespace

std::unique_ptr<Core> thread_core(const Team& team, const StagedTile& a, const StagedTile& b) {
  return std::make_unique<ThreadCore>(team, a, b);
}

}  // namespace ptxgen::tile
