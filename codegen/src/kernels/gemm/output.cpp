#include "kernels/gemm/output.hpp"

#include <ptxgen/detail/gemm/gating.hpp>
#include <ptxgen/support/fail.hpp>

#include "kernels/apply_epilogue.hpp"
#include "tile/conversion.hpp"
#include "tile/warp_finish.hpp"

namespace ptxgen::gemm_detail {

using namespace ptx;
using namespace tile;

namespace {

/// Sums of s32 go on as f32, unless they are written as they are.
Sums to_finish(const Sums& sums, DType output) {
  if (sums.values.front().type() != Type::s32 || output == DType::s32) return sums;
  Sums floats = sums;
  floats.values = registers(sums.k, "sum", Type::f32, static_cast<int>(sums.values.size()));
  for (std::size_t i = 0; i < sums.values.size(); ++i)
    floats.values[i].set(convert<f32>(sums.values[i]));
  return floats;
}

/// A thread must have both columns of each pair.
void check_gating(const GemmEpilogue& epilogue, const GemmProblem& problem, bool is_swapped) {
  if (!epilogue.is_gated()) return;
  require(problem.n % 2 == 0, "n is {}, but must be even with a gated epilogue", problem.n);
  if (problem.layout != Layout::row_major || problem.dtype == DType::f32 || is_swapped) {
    fail(ErrorCode::unsupported,
         "a gated epilogue needs the row-major layout, swapped=no, and any type but f32");
  }
}

/// A gate leaves a thread one of each four columns. This deals them out as an Accumulator has them,
/// which takes two shuffles among four lanes for each two sums.
Accumulator regroup(const Sums& gated, const AccumulatorShape& before, const Val<u32>& lane) {
  const Accumulator all{gated.k, {before.slabs, before.columns / 2}, "gated"};
  const Val<pred> is_even = lane % 2 == 0;
  const Val<pred> is_low = lane % 4 < 2;
  const Val<u32> source = (lane / 4 * 4 + lane % 2 * 2 + lane / 2 % 2).named("source_lane");
  for (std::size_t first = 0; first < gated.values.size(); first += 4) {
    for (const std::size_t row : {0, 1}) {
      const Val<f32> left = gated.values[first + row].as<f32>();
      const Val<f32> right = gated.values[first + row + 2].as<f32>();
      const Val<f32> one = shuffle(select(is_even, left, right), source);
      const Val<f32> other = shuffle(select(is_even, right, left), source ^ 1);
      all.all()[first + 2 * row].set(select(is_low, one, other));
      all.all()[first + 2 * row + 1].set(select(is_low, other, one));
    }
  }
  return all;
}

}  // namespace

/// The steps for one tile, whose sums have their place in D.
class Output::Tile {
 public:
  Tile(const Output& output, const Sums& sums, const std::optional<Val<u32>>& member,
       const std::optional<Val<u32>>& first_row = {}, const std::optional<Coordinates>& end = {})
      : out_{output},
        k_{output.k_},
        in_{output.in_},
        sums_{sums},
        member_{member},
        first_row_{first_row},
        end_{end.value_or(Coordinates{in_.rows, in_.columns})} {}

  /// By alpha, and by the scales of 8-bit operands.
  void scale() const {
    k_.comment("Scale the product");
    const Var<Dynamic> factor = k_.var("factor", scalar(offsetof(Operands, alpha)));
    if (out_.problem_.scales == GemmScales::row) {
      scale_by(in_.a_scale, Shape::per_row);
      scale_by(in_.b_scale, Shape::per_column);
    } else if (size_of(out_.problem_.dtype) == 1 && out_.problem_.scales == GemmScales::tensor) {
      for (const TensorArgument& scale : {in_.a_scale, in_.b_scale}) {
        k_.if_(scale.address() != 0,
               [&] { factor.set(factor * load(scale.start(member_).as<f32>())); });
      }
    }
    k_.if_(factor != 1.0, [&] { sums_.scale(factor); });
  }

  void if_there_is_c(const std::function<void(const Value&)>& add) const {
    k_.comment("Add beta times C");
    const Value beta = scalar(offsetof(Operands, beta)).named("beta");
    k_.if_(beta != 0.0, [&] { add(beta); });
  }

  [[nodiscard]] Sums apply_epilogue() const {
    EpilogueSite site{{}, out_.view_.a.operand != GemmOperand::a, dtype_, member_};
    for (const EpilogueInput& input : out_.epilogue_.inputs()) {
      const std::size_t offset = offsetof(Operands, inputs) + site.inputs.size() * sizeof(Tensor);
      site.inputs.push_back(
          tensor({in_.all, offset, "input"}, dtype_of(out_.problem_, input), matrix_shape()));
    }
    return ptxgen::apply_epilogue(out_.epilogue_, sums_, site);
  }

  /// All the steps, with each thread reading and writing its own elements.
  void finish_in_registers() const {
    if (dtype_ == DType::s32) return finish_integers();
    scale();
    if_there_is_c([&](const Value& beta) {
      map_with(
          sums_, std::array{tensor(in_.c, dtype_, matrix_shape())},
          [&](const Sum& sum, std::span<const Value> c) { return mad(c[0], beta, sum.value); });
    });
    const Sums result = apply_epilogue();
    k_.comment("Write D");
    if (is_fp8(dtype_)) {
      const Value factor = in_.all.field<f32>(offsetof(Operands, d_factor)).named("d_factor");
      sums_.scale(widened(DType::f32, factor, sums_.values.front().type()));
      scale_by(in_.d_scale, Shape::scalar);
    }
    write_from_registers(result);
  }

  void write_from_registers(const Sums& result) const {
    GlobalTensor d = tensor(in_.d, dtype_, matrix_shape());
    if (out_.epilogue_.is_gated()) d.columns = d.columns / 2;
    write_sums_as_warp(result, d);
  }

 private:
  using Shape = GlobalTensor::Shape;

  /// Alpha and beta are 0 or 1, and with an alpha of 0 the sums are zero already.
  void finish_integers() const {
    require(out_.epilogue_.is_empty(), "the output is s32, which takes no epilogue");
    k_.if_(in_.all.field<f32>(offsetof(Operands, beta)).named("beta") != 0, [&] {
      map_with(sums_, std::array{tensor(in_.c, dtype_, matrix_shape())},
               [](const Sum& sum, std::span<const Value> c) { return sum.value + c[0]; });
    });
    k_.comment("Write D");
    write_from_registers(sums_);
  }

  [[nodiscard]] Shape matrix_shape() const {
    return out_.view_.swapped ? Shape::column_major : Shape::row_major;
  }

  [[nodiscard]] Value scalar(std::size_t offset) const {
    return in_.all.field(sums_.values.front().type(), offset);
  }

  [[nodiscard]] GlobalTensor tensor(const TensorArgument& given, DType dtype, Shape shape) const {
    const auto pitch = shape == matrix_shape() ? std::optional{given.pitch()} : std::nullopt;
    return {given.start(member_), dtype, end_.row, end_.column, pitch, shape, first_row_};
  }

  void scale_by(const TensorArgument& scales, Shape shape) const {
    k_.if_(scales.address() != 0, [&] {
      map_with(sums_, std::array{tensor(scales, DType::f32, shape)},
               [](const Sum& sum, std::span<const Value> scale) { return sum.value * scale[0]; });
    });
  }

  const Output& out_;
  Kernel& k_;
  const Arguments& in_;
  Sums sums_;
  std::optional<Val<u32>> member_;
  std::optional<Val<u32>> first_row_;
  Coordinates end_;
  DType dtype_ = ptxgen::dtype_of(out_.problem_, GemmOperand::d);
};

Output::Output(Kernel& k, const GemmProblem& problem, const View& view,
               const GemmEpilogue& epilogue, const Arguments& in,
               const std::optional<StagingPlan>& staging, bool is_transposed_later)
    : k_{k}, problem_{problem}, view_{view}, epilogue_{epilogue}, in_{in} {
  check_gating(epilogue, problem, view.swapped && !is_transposed_later);
  if (!staging) return;
  for (const std::string matrix : {"c", "d"}) {
    const Val<u64> map = map_parameter(k, matrix + "_map");
    maps_.push_back({map, staging->has_edge() ? map_parameter(k, matrix + "_edge_map") : map});
  }
}

void Output::initialise(const Block& block) const {
  if (!block.plan.staging) return;
  k_.if_(in_.word(offsetof(Operands, d_has_maps), "d_has_maps") != 0,
         [&] { prefetch_tensor_map(maps_[1].map); });
  Epilogue::initialise(block.team, *block.plan.staging);
}

std::optional<Epilogue> Output::staging(const Block& block) const {
  if (maps_.empty()) return std::nullopt;
  return Epilogue{block.team, *block.plan.staging};
}

void Output::write(const Sums& product, const TilePlace& place,
                   const std::optional<Epilogue>& staging) const {
  const Sums sums = to_finish(product, ptxgen::dtype_of(problem_, GemmOperand::d));
  const Tile tile{*this, sums.at(place.origin), place.member,
                  place.unmoved ? std::optional{place.unmoved->row} : std::nullopt, place.end};
  const bool is_gated = epilogue_.is_gated();
  // A gated tile must still be whole chunks of 128 bytes.
  if (!staging || (is_gated && sums.accumulator_shape().columns % kWidestSwizzle != 0))
    return tile.finish_in_registers();
  const auto matrix = [&](const ChunkMaps& maps, const TensorArgument& given,
                          std::size_t has_maps) {
    return OutputMatrix{{maps.map, maps.edge_map, place.end ? k_.constant<u32>(0) : place.member},
                        given.start(place.member),
                        given.pitch(),
                        in_.rows,
                        in_.columns,
                        in_.word(has_maps, "has_maps") != 0};
  };
  tile.scale();
  tile.if_there_is_c([&](const Value& beta) {
    staging->add_matrix(sums.accumulator(), beta.as<f32>(),
                        matrix(maps_[0], in_.c, offsetof(Operands, c_has_maps)), place.origin);
  });
  const Sums result = tile.apply_epilogue();
  k_.comment("Write D");
  const auto store = [&] {
    OutputMatrix d = matrix(maps_[1], in_.d, offsetof(Operands, d_has_maps));
    if (!is_gated) return staging->store(sums.accumulator(), d, place.origin, place.unmoved);
    d.columns = d.columns / 2;
    staging->store(regroup(result, sums.accumulator_shape(), lane_index(k_)), d,
                   {place.origin.row, place.origin.column / 2});
  };
  if (!place.end) return store();
  // TMA would write on into the next group's rows.
  const Val<u32> last_row =
      shuffle(place.origin.row + sums.first.row, kWarpSize - 1) + sums.offsets.back().row;
  k_.if_else(last_row < place.end->row, store, [&] { tile.write_from_registers(result); });
}

void Output::write(const Sums& product, const TilePlace& place,
                   const TransposedWriter& writer) const {
  const DType dtype = ptxgen::dtype_of(problem_, GemmOperand::d);
  const int pair = epilogue_.is_gated() ? 2 : 1;
  const Sums sums = to_finish(product, dtype).at(place.origin);
  const Tile tile{*this, pair == 2 ? writer.pair_rows(sums) : sums, place.member, {}, place.end};
  tile.scale();
  const Sums result = tile.apply_epilogue();
  k_.comment("Write D");
  writer.write(result, sums.accumulator_shape(),
               {in_.d.start({}), dtype, in_.rows / pair, place.end.value().column, in_.d.pitch(),
                GlobalTensor::Shape::column_major},
               {place.origin.row / pair, place.origin.column});
}

void Output::write(const Sums& sums, const std::optional<Val<u32>>& member) const {
  Tile{*this, to_finish(sums, ptxgen::dtype_of(problem_, GemmOperand::d)), member}
      .finish_in_registers();
}

GemmOptions options_for(const GemmEpilogue& epilogue, const GemmProblem& problem,
                        GemmOptions options) {
  check_gating(epilogue, problem, options.config.swapped.value_or(false));
  if (epilogue.is_gated() && !options.few_kernels) options.config.swapped = false;
  return options;
}

std::string kernel_key(const GemmProblem& problem, const GemmEpilogue& epilogue, Arch arch) {
  std::string key = formatted("{} {}", kernel_name(problem), to_string(arch));
  if (epilogue.is_empty()) return key;
  Kernel k{"probe", arch};
  const Arguments in{k};
  Sums sum{k, registers(k, "sum", memory_type(sum_dtype(problem)), 2), {in.rows, in.columns}};
  sum.offsets = {{0, 0}, {0, 1}};
  sum.clear();
  Output{k, problem, {problem, false}, epilogue, in}.write(sum, in.depth);
  return key + "\n" + k.finish().ptx;
}

}  // namespace ptxgen::gemm_detail
