#include "tile/kernel_reduction.hpp"

#include <bit>

#include <ptxgen/detail/tile/parts.hpp>

#include "tile/fragments.hpp"

namespace ptxgen::tile {
namespace {

using namespace ptx;

constexpr int kVector = 4;

/// How many fragments a matrix has down and across.
Coordinates count_fragments(const Coordinates& size) {
  return {(size.row + (kFragmentRows - 1)) / kFragmentRows,
          (size.column + (kFragmentColumns - 1)) / kFragmentColumns};
}

}  // namespace

void KernelReduction::store(const Team& team, const Sums& sums, const Val<u32>& part,
                            const Coordinates& origin, const Val<u32>& first_row,
                            const std::optional<Val<u32>>& member) const {
  Kernel& k = team.k;
  k.comment("Leave this part to the reduction kernel");
  const Coordinates count = count_fragments(size);
  const Val<u32> own_row = (origin.row + sums.first.row) / kFragmentRows;
  const Val<u32> column = origin.column / kFragmentColumns;
  const Global<u8> own = start[convert<u64>(part) * part_bytes][team.lane * kVectorBytes];

  const std::size_t in_slab = sums.values.size() / sums.accumulator_shape().slabs;
  for (std::size_t first = 0; first < sums.values.size(); first += in_slab) {
    const Val<u32> row = own_row + sums.offsets[first].row / kFragmentRows;
    const Val<pred> has_row = (row >= first_row / kFragmentRows) & (row < count.row);
    const Val<u32> left = select(has_row, count.column - min(column, count.column), 0);
    const Val<u32> line = member ? mad(*member, count.row, row) : row;
    const Global<u8> to = own[convert<u64>(mad(line, count.column, column)) * kFragmentBytes];
    for (std::size_t i = 0; i < in_slab / kVector; ++i) {
      k.if_(left > i, [&] {
        store_vector(to[i * kFragmentBytes].as(Type::f32),
                     std::span{sums.values}.subspan(first + i * kVector, kVector));
      });
    }
  }
}

void KernelReduction::add_up(
    Kernel& k, const Val<u32>& vectors, const Val<u32>& lane_shift, const Val<pred>& discards,
    const std::function<void(const Sums&, const Val<u32>&)>& finish) const {
  constexpr int kAtOnce = 8;
  const Val<u32> lane = lane_index(k).named("lane");
  const Val<u32> in_warp = lane & ((k.constant<u32>(1) << lane_shift) - 1);
  const Val<u32> vector =
      ((k.global_thread_index() / kWarpSize << lane_shift) + in_warp).named("vector");
  const Coordinates count = count_fragments(size);
  const Val<u32> line = vector / kWarpSize / count.column;
  const Val<u32> member = (line / count.row).named("member");
  const Coordinates corner{(line - member * count.row) * kFragmentRows,
                           (vector / kWarpSize - line * count.column) * kFragmentColumns};
  Sums sums{k, registers(k, "sum", Type::f32, kVector),
            first_in_fragment(corner, vector % kWarpSize)};
  add_fragment(sums.offsets, 0, 0);

  // Each of the lanes that share a vector adds every so many of its parts. Their order is fixed.
  const Val<u32> sharers = (k.constant<u32>(kWarpSize) >> lane_shift).named("sharers");
  const Global<u8> own = start[convert<u64>(vector) * kVectorBytes];
  const Val<u32> own_parts = select(vector < vectors, parts, 0);
  sums.clear();
  griddepcontrol_wait(k);
  k.for_("part", lane >> lane_shift, own_parts, sharers * kAtOnce, [&](const Val<u32>& first) {
    std::vector<std::vector<Val<f32>>> terms;
    for (int i = 0; i < kAtOnce; ++i) {
      const Val<u32> part = mad(sharers, i, first);
      terms.push_back(load_v4_if(part < parts, own[convert<u64>(part) * part_bytes].as<f32>()));
    }
    for (const std::vector<Val<f32>>& term : terms) {
      for (int i = 0; i < kVector; ++i) sums.values[i].set(sums.values[i] + term[i]);
    }
  });
  sync_warp(k);
  k.if_((vector % (kL2LineBytes / kVectorBytes) == 0) & discards, [&] {
    k.for_("read", lane >> lane_shift, own_parts, sharers, [&](const Val<u32>& part) {
      k.instruction("discard.global.L2", {own[convert<u64>(part) * part_bytes], kL2LineBytes});
    });
  });
  k.for_("level", lane_shift, std::countr_zero(unsigned{kWarpSize}), 1, [&](const Val<u32>& level) {
    const Val<u32> partner = k.constant<u32>(1) << level;
    for (const Var<Dynamic>& sum : sums.values) sum.set(sum + shuffle_xor(Value{sum}, partner));
  });
  k.if_((in_warp == lane) & (vector < vectors), [&] { finish(sums, member); });
}

}  // namespace ptxgen::tile
