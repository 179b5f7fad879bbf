#include "kernels/apply_epilogue.hpp"

#include "tile/made_once.hpp"

namespace ptxgen {
namespace {

using namespace ptx;
using namespace tile;

GlobalTensor::Shape shape_of(const EpilogueInput& input, const GlobalTensor& as_matrix,
                             bool is_transposed) {
  using Shape = GlobalTensor::Shape;
  if (input.shape == EpilogueInput::Shape::scalar) return Shape::scalar;
  if (input.shape == EpilogueInput::Shape::matrix) return as_matrix.shape;
  return (input.shape == EpilogueInput::Shape::per_row) != is_transposed ? Shape::per_row
                                                                         : Shape::per_column;
}

/// `ups`, if any, have the same places as the sums.
void run_steps(const GemmEpilogue& steps, const Sums& sums, const std::optional<Sums>& ups,
               std::span<const GlobalTensor> inputs, const EpilogueSite& site) {
  if (steps.is_empty()) return;
  const Val<u32> member = site.member ? *site.member : sums.k.constant<u32>(0);
  std::map<int, Val<u32>> rows;
  std::map<int, Val<u32>> columns;
  map_with(sums, inputs, [&](const Sum& sum, std::span<const Value> own) {
    Coordinates at{made_once(rows, sum.offset.row, [&] { return sum.row(); }),
                   made_once(columns, sum.offset.column, [&] { return sum.column(); })};
    if (site.is_transposed) std::swap(at.row, at.column);
    return steps({sums.k, Value{sum.value.handle()},
                  site.first_row ? at.row + *site.first_row : at.row, at.column, member, own,
                  site.output,
                  ups ? std::optional{Value{ups->find(sum.offset)->handle()}} : std::nullopt});
  });
}

/// Those in the product's even or odd columns, each at the place of its pair.
Sums every_other(const Sums& sums, int parity, bool is_transposed) {
  Sums half{sums.k, {}, sums.first};
  Val<u32>& first = is_transposed ? half.first.row : half.first.column;
  first = (first / 2).named("own_pair");
  for (std::size_t i = 0; i < sums.values.size(); ++i) {
    Offset offset = sums.offsets[i];
    int& column = is_transposed ? offset.row : offset.column;
    if (column % 2 != parity) continue;
    column /= 2;
    half.values.push_back(sums.values[i]);
    half.offsets.push_back(offset);
  }
  return half;
}

}  // namespace

Sums apply_epilogue(const GemmEpilogue& epilogue, const Sums& sums, const EpilogueSite& site) {
  if (epilogue.is_empty()) return sums;
  sums.k.comment("The epilogue: " + epilogue.name());
  const std::size_t before = epilogue.before_gate().inputs().size();
  std::vector<GlobalTensor> inputs = site.inputs;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i].shape = shape_of(epilogue.inputs()[i], inputs[i], site.is_transposed);
    Val<u32>& columns = site.is_transposed ? inputs[i].rows : inputs[i].columns;
    if (i >= before) columns = columns / 2;
  }
  run_steps(epilogue.before_gate(), sums, {}, std::span{inputs}.first(before), site);
  if (!epilogue.is_gated()) return sums;

  Sums gates = every_other(sums, 0, site.is_transposed);
  const Sums ups = every_other(sums, 1, site.is_transposed);
  run_steps(epilogue, gates, ups, std::span{inputs}.subspan(before), site);
  return gates;
}

}  // namespace ptxgen
