#pragma once

#include <span>
#include <vector>

#include <ptxgen/tile/ring.hpp>
#include <ptxgen/tile/work_iterator.hpp>

namespace ptxgen::tile {

/// The part of the output tile that one consumer warpgroup holds.
struct AccumulatorShape {
  int slabs = 1;
  int columns = 0;

  /// Throws unless wgmma has that shape.
  void check() const;

  [[nodiscard]] int rows() const { return slabs * kSlabRows; }
  [[nodiscard]] int registers() const { return rows() * columns / kWarpgroupSize; }
};

/// A consumer thread's f32 sums. In a slab, every 8 columns take four registers: two neighbours in
/// one of the warp's upper 8 rows, then the two below them in its lower 8.
class Accumulator {
 public:
  Accumulator(ptx::Kernel& k, const AccumulatorShape& shape, std::string_view name = "acc");

  [[nodiscard]] const AccumulatorShape& shape() const { return shape_; }
  [[nodiscard]] std::span<const ptx::Var<ptx::f32>> all() const { return sums_; }

  /// The registers of `count` columns of a slab, from `first` on; both are multiples of 8.
  [[nodiscard]] std::span<const ptx::Var<ptx::f32>> columns(int slab, int first, int count) const;

  void clear() const;
  void scale(const ptx::Val<ptx::f32>& factor) const;

 private:
  AccumulatorShape shape_;
  std::vector<ptx::Var<ptx::f32>> sums_;
};

/// Multiplies the tiles that come through a ring, with wgmma.
class Multiplier {
 public:
  Multiplier(const Team& team, const Ring& ring, const StagedTile& a, const StagedTile& b);

  /// Sets `sums` to the product over the segment's K steps, and releases their stages.
  void multiply(const WorkIterator& work, const Segment& segment, const Accumulator& sums) const;

 private:
  /// An operand, and the low word of its descriptor in stage 0.
  struct Operand {
    StagedTile staged;
    ptx::Val<ptx::u32> first_descriptor;
  };

  void issue(const ptx::Val<ptx::u32>& stage, const Accumulator& sums,
             const ptx::Val<ptx::pred>& accumulate) const;

  const Team& team_;
  const Ring& ring_;
  Operand a_;
  Operand b_;
};

}  // namespace ptxgen::tile
