#pragma once

#include <span>
#include <vector>

#include <ptxgen/ptx/instructions.hpp>
#include <ptxgen/tile/layout.hpp>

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

  /// A view of f32 registers that exist already.
  Accumulator(const AccumulatorShape& shape, std::span<const ptx::Var<ptx::Dynamic>> sums);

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

}  // namespace ptxgen::tile
