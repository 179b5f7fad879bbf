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

BlockScales::Plan::Plan(SharedPlan& memory, RingPlan& operands, int filling_threads,
                        const std::array<OperandTile, 2>& tiles, int per_line)
    : threads{filling_threads}, depth{tiles[0].depth}, ring{memory, operands, threads} {
  for (const int i : {0, 1}) {
    const int block_lines = i == per_line ? 1 : kScaleBlock;
    const int run = std::gcd(i == 0 ? kSlabRows : tiles[i].extent, block_lines);
    const int runs = tiles[i].extent / run;
    const int room = i == per_line ? runs : 2 * runs;
    sides[i] = {block_lines, run, runs,
                memory.reserve(i == 0 ? "scales of A" : "scales of B", ring.stages(),
                               ceil_div(depth, kScaleBlock) * room * kScaleBytes, kCoreRowBytes)};
  }
}

int BlockScales::Plan::registers(int columns) const {
  // A thread has two rows, and two of every eight columns.
  return sides[1].run == 1 ? columns / 4 : 2 * ceil_div(columns, sides[1].run);
}

std::array<BlockScales::Share, 2> BlockScales::shares_of(const std::array<Source, 2>& sources,
                                                         const Val<u32>& first_step) const {
  const Val<u64> block = convert<u64>(first_step * plan_.depth / kScaleBlock);
  const auto share_of = [&](int i) {
    const Plan::Side& side = plan_.sides[i];
    const Source& source = sources[i];
    const Global<u8> start = source.start[block * source.depth_bytes];
    const int matrices = matrices_[i];
    Share share{{}, source.depth_bytes};
    for (int first = 0; first < side.runs * matrices; first += plan_.threads) {
      const Val<u32> index = team_.thread % plan_.threads + first;
      // Nothing is kept of a line outside the matrix, so any scale will do for it.
      const Val<u32> line = min(mad(index / matrices, side.run, source.origin), source.extent - 1);
      const Val<u32> of_line =
          mad(line / (side.block_lines * matrices), matrices, index % matrices);
      share.addresses.push_back(
          team_.k.var("next_scale", address_of(start[convert<u64>(of_line) * source.line_bytes])));
    }
    return share;
  };
  return {share_of(0), share_of(1)};
}

// It only adds to addresses. Multiplying holds up the consumers' promotion, and costs 4% in all.
void BlockScales::load(const std::array<Share, 2>& shares, const Val<u32>& depth,
                       const Val<u32>& step) const {
  Kernel& k = team_.k;
  const Stage stage = ring.acquire();
  const Val<u32> thread = team_.thread % plan_.threads;
  for (int block = 0; block * kScaleBlock < plan_.depth; ++block) {
    const Val<u32> along = mad(step, plan_.depth, block * kScaleBlock);
    const Val<u32> valid = select(along < depth, k.constant<u32>(kScaleBytes), 0);
    for (const int i : {0, 1}) {
      const auto& [addresses, depth_bytes] = shares[i];
      const Val<u64> onwards =
          plan_.depth >= kScaleBlock
              ? depth_bytes
              : select((along + plan_.depth) % kScaleBlock == 0, depth_bytes, 0);
      const int count = plan_.sides[i].runs * matrices_[i];
      const Shared<f32> to = stage.buffer(plan_.sides[i].buffers).as<f32>()[thread][block * count];
      for (int first = 0; first < count; first += plan_.threads) {
        const Var<u64>& address = addresses[first / plan_.threads];
        const Global<u8> from{{address.handle(), 0, Space::global, Type::u8}};
        const auto copy = [&] {
          k.instruction("cp.async.ca.shared.global", {to[first], from, kScaleBytes, valid});
        };
        count - first >= plan_.threads ? copy() : k.if_(thread < count - first, copy);
        address.set(address + onwards);
      }
    }
  }
  stage.commit();
}

std::vector<BlockScales::Factors> BlockScales::factors(const Val<u32>& stage, const Sums& partial,
                                                       std::span<const ProductPart> parts) const {
  const std::array own{partial.first.row, partial.first.column};
  // A thread's first sum lies so early in its run that those up to a run from it share its scale.
  const auto index_of = [&](int i, int k, int distance) {
    const Plan::Side& side = plan_.sides[i];
    return (k / kScaleBlock * side.runs + distance / side.run) * matrices_[i] +
           distance % matrices_[i];
  };
  std::array<std::map<int, Val<f32>>, 2> scales;
  const auto scale_of = [&](int i, int index) {
    return made_once(scales[i], index, [&] {
      const Plan::Side& side = plan_.sides[i];
      const Shared<f32> first =
          side.buffers.at(team_.memory, stage).as<f32>()[own[i] / side.run * matrices_[i]];
      return ptx::load(first[index]).named("scale");
    });
  };
  std::map<Offset, Val<f32>> products;
  std::vector<Factors> all;
  for (const ProductPart& part : parts) {
    Factors& of_part = all.emplace_back();
    for (const Offset& offset : partial.offsets) {
      const Offset at{index_of(0, part.k, part.slab * kSlabRows + offset.row),
                      index_of(1, part.k, part.column + offset.column)};
      of_part.push_back(made_once(products, at, [&] {
        const Val<f32> of_row = scale_of(0, at.row);
        return (of_row * scale_of(1, at.column)).named("both_scales");
      }));
    }
  }
  return all;
}

}  // namespace ptxgen::tile
