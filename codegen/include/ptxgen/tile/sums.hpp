#pragma once

#include <functional>
#include <optional>

#include <ptxgen/tile/accumulator.hpp>
#include <ptxgen/tile/team.hpp>

namespace ptxgen::tile {

/// The distance from a thread's first sum to another of its sums.
struct Offset {
  int row = 0;
  int column = 0;

  friend auto operator<=>(const Offset&, const Offset&) = default;
};

/// One accumulator, and the element that it stands for.
struct Sum {
  ptx::Var<ptx::Dynamic> value;
  ptx::Coordinates first;
  Offset offset;

  [[nodiscard]] ptx::Val<ptx::u32> row() const { return first.row + offset.row; }
  [[nodiscard]] ptx::Val<ptx::u32> column() const { return first.column + offset.column; }
};

/// A thread's accumulators, in any layout, from Core::make_sums. Copies are the same registers.
class Sums {
 public:
  /// In the layout of an Accumulator, where each warp has whole rows.
  Sums(const Team& team, const AccumulatorShape& own_shape,
       std::vector<ptx::Var<ptx::Dynamic>> registers);
  /// In a layout of your own. Give each an offset.
  Sums(ptx::Kernel& kernel, std::vector<ptx::Var<ptx::Dynamic>> registers,
       const ptx::Coordinates& first_place);

  void clear() const;
  void scale(const ptx::In<ptx::Dynamic>& factor) const;
  void for_each(const std::function<void(const Sum&)>& visit) const;
  /// Sets each sum to what `function` makes of it.
  void map(const std::function<ptx::Value(const Sum&)>& function) const;

  /// The sum that has the place of `other`, or its row if these have one column.
  [[nodiscard]] const ptx::Var<ptx::Dynamic>& operator[](const Sum& other) const;
  /// Null if the thread has no such sum.
  [[nodiscard]] const ptx::Var<ptx::Dynamic>* find(const Offset& offset) const;

  /// The same sums, with the rows and columns of a matrix in which their tile starts at `origin`.
  [[nodiscard]] Sums at(const ptx::Coordinates& origin) const;

  /// These two throw unless they have an Accumulator's layout.
  [[nodiscard]] const AccumulatorShape& accumulator_shape() const;
  [[nodiscard]] Accumulator accumulator() const { return {accumulator_shape(), values}; }

  ptx::Kernel& k;
  std::vector<ptx::Var<ptx::Dynamic>> values;  ///< f32, or f64 in a product of f64.
  ptx::Coordinates first;                      ///< The place of the first in the block's tile.
  std::vector<Offset> offsets;
  std::optional<AccumulatorShape> shape;  ///< If they have an Accumulator's layout.
};

}  // namespace ptxgen::tile
