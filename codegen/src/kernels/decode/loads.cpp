// Fills the two rings: with TMA on Hopper, and with cp.async elsewhere.

#include "kernels/decode/block.hpp"
#include "tile/thread_loads.hpp"

namespace ptxgen::decode_detail {
namespace {

using namespace ptx;
using namespace tile;

constexpr int kPiece = 16;

/// Where the slabs of a tile start. Those beyond the matrix repeat its last, and are not stored.
std::vector<Global<u8>> find_slabs(const Block& block, const Val<u32>& first_row) {
  const auto weights = block.operands.field<Global<u8>>(offsetof(Operands, weights));
  const auto slab_bytes = block.operands.field<u64>(offsetof(Operands, slab_bytes));
  const Val<u32> last = (block.operands.field<u32>(offsetof(Operands, n)) - 1) / WeightBlock::kRows;
  std::vector<Global<u8>> slabs;
  slabs.reserve(block.plan.slabs);
  for (int i = 0; i < block.plan.slabs; ++i)
    slabs.push_back(
        weights[convert<u64>(min(first_row / WeightBlock::kRows + i, last)) * slab_bytes]);
  return slabs;
}

void load_weights_in_bulk(const Block& block) {
  const DecodeBlueprint& plan = block.plan;
  if (plan.signals_at_start) block.team.let_next_kernel_start();
  const auto are_constant = block.operands.field<u32>(offsetof(Operands, weights_are_constant));
  block.team.k.if_(are_constant == 0, [&] { block.team.wait_for_earlier_kernels(); });
  block.work.for_each_segment([&](const Segment& segment) {
    const Val<u32> first_row = block.origin_of(segment).row;
    block.work.for_each_k_step(segment, [&](const Val<u32>& step) {
      const Stage stage = block.weight_ring.acquire();
      Shared<u8> to = stage.buffer(plan.weights);
      for (const Global<u8>& slab : find_slabs(block, first_row)) {
        stage.load(to, slab[step * plan.slab_step_bytes], plan.slab_step_bytes);
        to = to[plan.slab_step_bytes];
      }
    });
  });
  if (plan.signals_at_start) return;
  // A third launch would find room only on the idle SMs, and put two blocks on each.
  block.team.wait_for_earlier_kernels();
  block.team.let_next_kernel_start();
}

void load_x_in_bulk(const Block& block, const Val<u64>& map) {
  prefetch_tensor_map(map);
  block.team.wait_for_earlier_kernels();
  const TileSource x{map, block.plan.x, block.team.same_column()};
  block.work.for_each_segment([&](const Segment& segment) {
    const Val<u32> first_token = block.origin_of(segment).column;
    block.work.for_each_k_step(
        segment, [&](const Val<u32>& step) { block.x_ring.acquire().load(x, first_token, step); });
  });
  block.x_ring.drain();
}

void copy_weights(const Block& block, const std::vector<Global<u8>>& slabs, const Val<u32>& step) {
  const int bytes = block.plan.slab_step_bytes;
  const Stage stage = block.weight_ring.acquire();
  const Shared<u8> to = stage.buffer(block.plan.weights);
  block.team.k.for_("piece", block.team.thread * kPiece, bytes, kWarpgroupSize * kPiece,
                    [&](const Val<u32>& offset) {
                      for (int i = 0; i < block.plan.slabs; ++i)
                        cp_async(to[offset][i * bytes], slabs[i][mad(step, bytes, offset)], kPiece);
                    });
  stage.commit();
}

void copy_x(const Block& block, const Val<u32>& first_token, const Val<u32>& step) {
  const StructParam& in = block.operands;
  const GlobalMatrix x{in.field<Global<u8>>(offsetof(Operands, x)),
                       in.field<u64>(offsetof(Operands, x_pitch)),
                       in.field<u32>(offsetof(Operands, m)), in.field<u32>(offsetof(Operands, k))};
  const Stage stage = block.x_ring.acquire();
  copy_vectors(block.team, stage, block.plan.x, x, first_token, step);
  stage.commit();
}

void copy_with_all_threads(const Block& block) {
  block.work.for_each_segment([&](const Segment& segment) {
    const Coordinates origin = block.origin_of(segment);
    const std::vector<Global<u8>> slabs = find_slabs(block, origin.row);
    block.work.for_each_k_step(segment, [&](const Val<u32>& step) {
      copy_weights(block, slabs, step);
      copy_x(block, origin.column, step);
    });
  });
}

}  // namespace

void load_tiles(const Block& block, const std::optional<Val<u64>>& x_map) {
  if (!x_map) return copy_with_all_threads(block);
  block.team.k.comment("Weights have a thread of their own, so that they need not wait for X");
  block.team.in_producer_warp(0, [&] { load_weights_in_bulk(block); });
  block.team.in_producer_warp(1, [&] { load_x_in_bulk(block, *x_map); });
}

}  // namespace ptxgen::decode_detail
