#include <ptxgen/tile/multiply.hpp>

#include <algorithm>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

#include "tile/descriptor.hpp"

namespace ptxgen::tile {
namespace {

using namespace descriptor;
using namespace ptx;

/// The columns of one wgmma. ptxas wants each instruction to fit in the registers that the kernel
/// has at entry, whatever setmaxnreg adds later.
int multiply_width(const TeamShape& team, const OperandTile& b) {
  constexpr int kOtherRegisters = 26;
  constexpr int kHalfOfWidest = 128;
  if (b.extent > kLargestTile)
    return round_up(b.extent / 2, b.major == Major::k ? kCoreRows : b.panel().columns);
  const int registers = AccumulatorShape{1, b.extent}.registers();
  return registers + kOtherRegisters <= team.registers_at_entry() ? b.extent : kHalfOfWidest;
}

/// Issuing a step before the last has finished holds that one's stage until the next is full. A
/// short ring misses it more than several warpgroups miss the overlap.
bool releases_at_once(const TeamShape& team, const Ring& ring) {
  return team.consumers > 1 && ring.stages() <= 2 * team.consumers + 1;
}

}  // namespace

void AccumulatorShape::check() const {
  require(
      slabs >= 1 && slabs <= kLargestTile / kSlabRows && columns >= kCoreRows &&
          columns <= kWidestTile && columns % kCoreRows == 0,
      "the sums have {} slabs of {} columns, but must have 1 to {}, of a multiple of {} up to {}",
      slabs, columns, kLargestTile / kSlabRows, kCoreRows, kWidestTile);
}

Accumulator::Accumulator(Kernel& k, const AccumulatorShape& shape, std::string_view name)
    : shape_{shape} {
  shape.check();
  sums_ = f32_registers(k, name, shape.registers());
}

std::span<const Var<f32>> Accumulator::columns(int slab, int first, int count) const {
  constexpr int kColumnsPerRegister = kWarpgroupSize / kSlabRows;
  require(slab >= 0 && slab < shape_.slabs && first >= 0 && count >= 0 &&
              count <= shape_.columns - first,
          "slab {} has no {} columns from {} on", slab, count, first);
  return all().subspan((slab * shape_.columns + first) / kColumnsPerRegister,
                       count / kColumnsPerRegister);
}

void Accumulator::clear() const {
  for (const Var<f32>& sum : sums_) sum.set(0.0F);
}

void Accumulator::scale(const Val<f32>& factor) const {
  for (const Var<f32>& sum : sums_) sum.set(sum * factor);
}

Multiplier::Multiplier(const Team& team, const Ring& ring, const StagedTile& a, const StagedTile& b)
    : team_{team},
      ring_{ring},
      a_{a, low_word(a.tile, own_rows(team, a)).named("a_descriptor")},
      b_{b, low_word(b.tile, b.buffers.at(team.memory, 0)).named("b_descriptor")} {}

void Multiplier::issue(const Val<u32>& stage, const Accumulator& sums,
                       const Val<pred>& accumulate) const {
  const Val<u32> a_word = in_stage(a_.staged, a_.first_descriptor, stage);
  const Val<u32> b_word = in_stage(b_.staged, b_.first_descriptor, stage);
  const OperandTile& a = a_.staged.tile;
  const int columns = sums.shape().columns;
  const int width = multiply_width(team_.shape, b_.staged.tile);

  wgmma_fence(team_.k);
  for (int k = 0; k < a.depth; k += multiply_depth(a.dtype)) {
    for (int column = 0; column < columns; column += width) {
      const MatrixDescriptor b = describe(b_.staged.tile, b_word, column, k);
      for (int slab = 0; slab < sums.shape().slabs; ++slab) {
        wgmma(a.dtype, b_.staged.tile.dtype,
              sums.columns(slab, column, std::min(width, columns - column)),
              describe(a, a_word, slab * kSlabRows, k), b, k == 0 ? In<pred>{accumulate} : true);
      }
    }
  }
  wgmma_commit_group(team_.k);
}

void Multiplier::multiply(const WorkIterator& work, const Segment& segment,
                          const Accumulator& sums) const {
  const OperandTile& a = a_.staged.tile;
  const OperandTile& b = b_.staged.tile;
  const int rows = sums.shape().rows() * team_.shape.consumers;
  require(a.extent == rows && b.extent == sums.shape().columns && a.depth == b.depth &&
              (a.dtype == b.dtype || size_of(a.dtype) + size_of(b.dtype) == 2),
          "tiles of {} x {} {} and {} x {} {} do not give the team's sums, which are {} x {}",
          a.extent, a.depth, to_string(a.dtype), b.extent, b.depth, to_string(b.dtype), rows,
          sums.shape().columns);
  Kernel& k = team_.k;
  if (releases_at_once(team_.shape, ring_)) {
    k.comment("Multiply. While this warpgroup waits for a step to finish, another's runs");
    return work.for_each_k_step(segment, [&](const Val<u32>& step) {
      const Val<pred> follows = (step != segment.k_begin).named("follows");
      const Val<u32> stage = ring_.wait();
      issue(stage, sums, follows);
      wgmma_wait_group(k, 0);
      ring_.release(stage);
    });
  }
  k.comment("Multiply. Each step is issued before the one before it has finished");
  const Var<u32> previous = k.var<u32>("previous_stage", 0);
  work.for_each_k_step(segment, [&](const Val<u32>& step) {
    const Val<pred> follows = (step != segment.k_begin).named("follows");
    const Val<u32> stage = ring_.wait();
    issue(stage, sums, follows);
    wgmma_wait_group(k, 1);
    k.if_(follows, [&] { ring_.release(previous); });
    previous.set(stage);
  });
  wgmma_wait_group(k, 0);
  ring_.release(previous);
}

}  // namespace ptxgen::tile
