#include <ptxgen/tile/sums.hpp>

#include <algorithm>
#include <numeric>

#include <ptxgen/support/fail.hpp>

#include "tile/fragments.hpp"

namespace ptxgen::tile {

using namespace ptx;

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

Accumulator::Accumulator(const AccumulatorShape& shape, std::span<const Var<Dynamic>> sums)
    : shape_{shape} {
  for (const Var<Dynamic>& sum : sums) sums_.emplace_back(sum.as<f32>().handle());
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

Sums::Sums(Kernel& kernel, std::vector<Var<Dynamic>> registers, const Coordinates& first_place)
    : k{kernel}, values{std::move(registers)}, first{first_place} {}

Sums::Sums(const Team& team, const AccumulatorShape& own_shape, std::vector<Var<Dynamic>> registers)
    : Sums{team.k, std::move(registers),
           first_in_fragment({first_row_of_warp(team, own_shape.rows()), team.k.constant<u32>(0)},
                             team.lane)} {
  shape = own_shape;
  for (int row = 0; row < own_shape.rows(); row += kSlabRows) {
    for (int column = 0; column < own_shape.columns; column += kCoreRows)
      add_fragment(offsets, row, column);
  }
}

void Sums::clear() const {
  for (const Var<Dynamic>& value : values) value.set(0);
}

void Sums::scale(const In<Dynamic>& factor) const {
  for (const Var<Dynamic>& value : values) value.set(value * factor);
}

void Sums::for_each(const std::function<void(const Sum&)>& visit) const {
  // Two columns at a time, so that what belongs to a column is soon done with.
  std::vector<std::size_t> order(offsets.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return offsets[i].column / 2; });
  for (const std::size_t i : order) visit({values[i], first, offsets[i]});
}

void Sums::map(const std::function<Value(const Sum&)>& function) const {
  for_each([&](const Sum& sum) { sum.value.set(function(sum)); });
}

const Var<Dynamic>* Sums::find(const Offset& offset) const {
  const auto found = std::ranges::find(offsets, offset);
  return found == offsets.end() ? nullptr : &values[found - offsets.begin()];
}

const Var<Dynamic>& Sums::operator[](const Sum& other) const {
  const bool is_per_row = offsets.back().column == 0;
  const Var<Dynamic>* value = find({other.offset.row, is_per_row ? 0 : other.offset.column});
  require(value != nullptr, "these sums have none in row {} and column {} from a thread's first",
          other.offset.row, other.offset.column);
  return *value;
}

Sums Sums::at(const Coordinates& origin) const {
  Sums moved = *this;
  moved.first = {(origin.row + first.row).named("own_row"),
                 (origin.column + first.column).named("own_column")};
  return moved;
}

const AccumulatorShape& Sums::accumulator_shape() const {
  require(shape.has_value(), "these sums are not laid out as an Accumulator's");
  return *shape;
}

}  // namespace ptxgen::tile
