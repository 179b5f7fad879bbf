#pragma once

#include <optional>
#include <vector>

#include <ptxgen/tile/multiply.hpp>

namespace ptxgen::gemm_detail {

struct Offset {
  int row = 0;
  int column = 0;
};

/// A thread's sums, and which element of its tile each one is.
struct Sums {
  std::vector<ptx::Var<ptx::Dynamic>> values;
  ptx::Coordinates own;                            ///< The thread's first element.
  std::vector<Offset> offsets;                     ///< Of each sum from that.
  std::optional<tile::Accumulator> accumulator{};  ///< The same registers, if they are wgmma's.

  void clear() const {
    for (const auto& value : values) value.set(0.0);
  }
  void scale(const ptx::In<ptx::Dynamic>& factor) const {
    for (const auto& value : values) value.set(value * factor);
  }
};

/// Tensor cores give a lane four sums of every 16 rows by 8 columns.
inline void add_fragment(std::vector<Offset>& offsets, int row, int column) {
  constexpr int kLower = tile::kCoreRows;
  offsets.insert(
      offsets.end(),
      {{row, column}, {row, column + 1}, {row + kLower, column}, {row + kLower, column + 1}});
}

/// The first of those four, in a fragment at `corner`.
inline ptx::Coordinates place_in_fragment(const ptx::Coordinates& corner,
                                          const ptx::Val<ptx::u32>& lane) {
  return {corner.row + lane / 4, mad(lane % 4, 2, corner.column)};
}

}  // namespace ptxgen::gemm_detail
