#include <ptxgen/tile/rows.hpp>

namespace ptxgen::tile {
namespace {

using namespace ptx;

Sums row_registers(const Sums& sums, std::string_view name) {
  const int count = 2 * sums.accumulator_shape().slabs;
  Sums rows{sums.k, registers(sums.k, name, sums.values.front().type(), count), sums.first};
  for (const Offset& offset : sums.offsets) {
    if (offset.column == 0) rows.offsets.push_back(offset);
  }
  return rows;
}

Sums reduce_rows(const Sums& sums, std::string_view name,
                 const std::function<Value(const Value&, const Value&)>& combine) {
  Sums rows = row_registers(sums, name);
  rows.map([&](const Sum& row) {
    // Even and odd columns make two chains, which halves the wait for the instruction before.
    const auto chain = [&](int first) {
      Value total{sums.find({row.offset.row, first})->handle()};
      for (int column = first + kCoreRows; column < sums.shape->columns; column += kCoreRows)
        total = combine(total, Value{sums.find({row.offset.row, column})->handle()});
      return total;
    };
    const std::array chains{chain(0), chain(1)};
    Value total = combine(chains[0], chains[1]);
    for (const int lanes : {1, 2}) total = combine(total, shuffle_xor(total, lanes));
    return total;
  });
  return rows;
}

}  // namespace

Sums per_row(const Sums& sums, std::string_view name, In<Dynamic> initial) {
  Sums rows = row_registers(sums, name);
  for (const Var<Dynamic>& value : rows.values) value.set(initial);
  return rows;
}

Sums row_max(const Sums& sums) {
  return reduce_rows(sums, "row_max", [](const Value& a, const Value& b) { return max(a, b); });
}

Sums row_sum(const Sums& sums) {
  return reduce_rows(sums, "row_sum", [](const Value& a, const Value& b) { return a + b; });
}

}  // namespace ptxgen::tile
