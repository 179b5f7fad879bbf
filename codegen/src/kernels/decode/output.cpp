#include "kernels/decode/output.hpp"

#include <ptxgen/support/format.hpp>

#include "kernels/apply_epilogue.hpp"
#include "tile/made_once.hpp"

namespace ptxgen::decode_detail {
namespace {

using namespace ptx;
using namespace tile;

constexpr int kMostEarlyScales = 64;

Val<u32> rows_of(const StructParam& in) {
  return in.field<u32>(offsetof(Operands, n)).named("rows");
}
Val<u32> tokens_of(const StructParam& in) {
  return in.field<u32>(offsetof(Operands, m)).named("tokens");
}

/// Of N by M, from its address and its pitch at those offsets.
GlobalTensor matrix_at(const StructParam& in, std::size_t address, std::size_t pitch, DType dtype,
                       const std::string& name) {
  return {named(in.field<Global<u8>>(address), name),
          dtype,
          rows_of(in),
          tokens_of(in),
          in.field<u64>(pitch).named(name + "_pitch"),
          GlobalTensor::Shape::column_major};
}

/// Applies the epilogue to sums that have been scaled, and writes them.
void write_y(const DecodeProblem& problem, const GemmEpilogue& epilogue, const StructParam& in,
             const Sums& y, const TilePlace& place) {
  EpilogueSite site{
      {}, true, problem.output, place.group, in.field<u32>(offsetof(Operands, first_token))};
  for (const EpilogueInput& input : epilogue.inputs()) {
    const std::size_t at =
        offsetof(Operands, inputs) + site.inputs.size() * sizeof(Operands::Input);
    site.inputs.push_back(matrix_at(in, at, at + offsetof(Operands::Input, pitch),
                                    input.dtype.value_or(problem.output), "input"));
    if (!place.group) continue;
    GlobalTensor& own = site.inputs.back();
    if (input.shape != EpilogueInput::Shape::matrix)
      own.start = own.start[convert<u64>(*place.group) * own.pitch.value()];
  }
  const Sums result = apply_epilogue(epilogue, y, site);
  y.k.comment("Write Y");
  GlobalTensor matrix =
      matrix_at(in, offsetof(Operands, y), offsetof(Operands, y_pitch), problem.output, "y");
  matrix.columns = place.token_end.value_or(matrix.columns);
  if (epilogue.is_gated()) matrix.rows = matrix.rows / 2;
  write_sums(result, matrix);
}

}  // namespace

TileOutput::TileOutput(const DecodeProblem& problem, const GemmEpilogue& epilogue,
                       const StructParam& operands, const Sums& y, const TilePlace& place)
    : problem_{problem}, epilogue_{epilogue}, in_{operands}, y_{y}, place_{place} {
  auto terms = named(in_.field<Global<u8>>(offsetof(Operands, row_terms)), "row_terms");
  if (place.group) terms = terms[*place.group * rows_of(in_) * sizeof(RowTerms)];
  const Val<u32> last_pair = rows_of(in_) - (problem.n % 2 == 0 ? 2 : 1);
  for (int row = 0; row < y.accumulator_shape().rows(); row += kSlabRows) {
    row_terms_.push_back(
        load_v4(terms[min(y.first.row + row, last_pair) * sizeof(RowTerms)].as<f32>()));
  }
  if (y.accumulator_shape().columns <= kMostEarlyScales) token_scales_ = load_token_scales();
}

std::vector<Val<f32>> TileOutput::load_token_scales() const {
  std::vector<Val<f32>> scales;
  if (problem_.activations != DType::e4m3) return scales;
  const auto all = named(in_.field<Global<f32>>(offsetof(Operands, token_scales)), "token_scales");
  const Val<u32> lane = lane_index(y_.k);
  const Val<u32> own = y_.first.column - lane % 4 * 2 + lane;
  for (int column = 0; column < y_.accumulator_shape().columns; column += kWarpSize)
    scales.push_back(load(all[min(own + column, tokens_of(in_) - 1)]));
  return scales;
}

void TileOutput::scale(float unit) const {
  y_.k.comment("Scale the sums, and add the bias");
  const std::vector<Val<f32>> scales = token_scales_.empty() ? load_token_scales() : token_scales_;
  std::vector<std::vector<Val<f32>>> terms = row_terms_;
  for (std::vector<Val<f32>>& of_slab : terms) {
    for (const int factor : {0, 2}) of_slab[factor] = of_slab[factor] * unit;
  }
  const Val<u32> first_lane = lane_index(y_.k) % 4 * 2;
  std::map<int, Val<f32>> of_columns;
  y_.map([&](const Sum& sum) {
    const auto [row, column] = sum.offset;
    const auto own = std::span{terms[row / kSlabRows]}.subspan(row % 2 * 2);
    if (scales.empty()) return mad(sum.value, own[0], own[1]);
    const Val<f32> of_token = made_once(of_columns, column, [&, at = column] {
      return shuffle(scales[at / kWarpSize], first_lane + at % kWarpSize);
    });
    return mad(sum.value * own[0], of_token, own[1]);
  });
}

void TileOutput::write(float unit) const {
  scale(unit);
  write_y(problem_, epilogue_, in_, y_, place_);
}

std::string kernel_key(const DecodeProblem& problem, const GemmEpilogue& epilogue, Arch arch) {
  std::string key = formatted("{} {}", kernel_name(problem), to_string(arch));
  if (epilogue.is_empty()) return key;
  Kernel k{"probe", arch};
  const StructParam in = k.struct_param<Operands>("operands");
  Sums pair{k, registers(k, "sum", Type::f32, 2), {rows_of(in), tokens_of(in)}};
  pair.offsets = {{0, 0}, {1, 0}};
  pair.clear();
  write_y(problem, epilogue, in, pair, {pair.first});
  return key + "\n" + k.finish().ptx;
}

}  // namespace ptxgen::decode_detail
