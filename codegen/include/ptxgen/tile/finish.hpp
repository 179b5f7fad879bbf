#pragma once

#include <ptxgen/tile/sums.hpp>

/// Combining sums with tensors in global memory, and writing them. Each thread moves its own
/// elements, on any target and in any type. Place the sums first, with Sums::at and an even origin.
namespace ptxgen::tile {

/// Numbers that go with the elements of a result of `rows` by `columns`.
struct GlobalTensor {
  enum class Shape { row_major, column_major, per_row, per_column, scalar };

  ptx::Global<ptx::u8> start;
  DType dtype;
  ptx::Val<ptx::u32> rows;
  ptx::Val<ptx::u32> columns;
  std::optional<ptx::Val<ptx::u64>> pitch{};  ///< In bytes, for the two kinds of matrix.
  Shape shape = Shape::row_major;
  std::optional<ptx::Val<ptx::u32>> first_row{};  ///< The rows before it count as outside.
};

/// Sets each sum to what `function` makes of it and of its elements, which are zero outside.
void map_with(const Sums& sums, std::span<const GlobalTensor> tensors,
              const std::function<ptx::Value(const Sum&, std::span<const ptx::Value>)>& function);

/// Rounds the sums, and writes those that lie inside the matrix. FP8 stops at its largest number.
void write_sums(const Sums& sums, const GlobalTensor& matrix);

}  // namespace ptxgen::tile
