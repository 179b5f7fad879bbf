#include <ptxgen/detail/tile/block_scales.hpp>

#include <numeric>

#include <ptxgen/kernels/gemm.hpp>
#include <ptxgen/support/math.hpp>

#include "tile/made_once.hpp"

namespace ptxgen::tile {

using namespace ptx;

namespace {

constexpr int kScaleBytes = sizeof(float);

}  // namespace

BlockScales::Plan::Plan(SharedPlan& memory, int stages, int filling_threads,
                        const std::array<OperandTile, 2>& tiles, int per_line)
    : threads{filling_threads},
      depth{tiles[0].depth},
      ring{memory,
           stages,
           {.is_filled_by_threads = true, .is_read_by_threads = true, .filling_threads = threads}} {
  for (const int i : {0, 1}) {
    const int block_lines = i == per_line ? 1 : kScaleBlock;
    const int run = std::gcd(i == 0 ? kSlabRows : tiles[i].extent, block_lines);
    const int runs = tiles[i].extent / run;
    const int room = i == per_line ? runs : 2 * runs;
    sides[i] = {block_lines, run, runs,
                memory.reserve(i == 0 ? "scales of A" : "scales of B", stages,
                               ceil_div(depth, kScaleBlock) * room * kScaleBytes, kCoreRowBytes)};
  }
}

int BlockScales::Plan::registers(int columns) const {
  // A thread has two rows, and two of every eight columns.
  return sides[1].run == 1 ? columns / 4 : 2 * ceil_div(columns, sides[1].run);
}

void BlockScales::load(const std::array<Source, 2>& sources, const Val<u32>& depth,
                       const Val<u32>& step) const {
  Kernel& k = team_.k;
  const Stage stage = ring.acquire();
  const Val<u32> thread = team_.thread % plan_.threads;
  for (const int i : {0, 1}) {
    const Plan::Side& side = plan_.sides[i];
    const Source& source = sources[i];
    const Shared<f32> to = stage.buffer(side.buffers).as<f32>();
    const int matrices = matrices_[i];
    const int count = side.runs * matrices;
    k.for_("scale", thread, ceil_div(plan_.depth, kScaleBlock) * count, plan_.threads,
           [&](const Val<u32>& index) {
             const Val<u32> line = mad(index % count / matrices, side.run, source.origin);
             const Val<u32> of_line =
                 mad(line / (side.block_lines * matrices), matrices, index % matrices);
             const Val<u32> along = mad(step, plan_.depth, index / count * kScaleBlock);
             const Global<u8> from =
                 source.start[convert<u64>(of_line) * source.line_bytes]
                             [convert<u64>(along / kScaleBlock) * source.depth_bytes];
             const Val<u32> valid =
                 select((line < source.extent) & (along < depth), k.constant<u32>(kScaleBytes), 0);
             k.instruction("cp.async.ca.shared.global", {to[index], from, kScaleBytes, valid});
           });
  }
  stage.commit();
}

std::vector<Val<f32>> BlockScales::factors(const Val<u32>& stage, const Sums& partial,
                                           const ProductPart& part) const {
  const std::array own{partial.first.row, partial.first.column};
  std::array<std::map<int, Val<f32>>, 2> scales;
  std::map<Offset, Val<f32>> products;
  std::vector<Val<f32>> all;
  // A thread's first sum lies so early in its run that those up to a run from it share its scale.
  const auto run_of = [&](int i, int distance) {
    return distance / plan_.sides[i].run * matrices_[i] + distance % matrices_[i];
  };
  const auto scale_of = [&](int i, int run) {
    return made_once(scales[i], run, [&] {
      const Plan::Side& side = plan_.sides[i];
      const Shared<f32> first =
          side.buffers.at(team_.memory, stage).as<f32>()[own[i] / side.run * matrices_[i]];
      return ptx::load(first[part.k / kScaleBlock * side.runs * matrices_[i] + run]).named("scale");
    });
  };
  for (const Offset& offset : partial.offsets) {
    const Offset runs{run_of(0, part.slab * kSlabRows + offset.row),
                      run_of(1, part.column + offset.column)};
    all.push_back(made_once(products, runs, [&] {
      const Val<f32> of_row = scale_of(0, runs.row);
      return (of_row * scale_of(1, runs.column)).named("both_scales");
    }));
  }
  return all;
}

}  // namespace ptxgen::tile
