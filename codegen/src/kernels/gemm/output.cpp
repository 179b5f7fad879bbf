#include "kernels/gemm/output.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include <ptxgen/support/format.hpp>

#include "kernels/gemm/elements.hpp"

namespace ptxgen::gemm_detail {

using namespace ptx;

namespace {

template <class Key, class Result, class Make>
const Result& made_once(std::map<Key, Result>& made, const Key& key, const Make& make) {
  const auto found = made.find(key);
  return found != made.end() ? found->second : made.emplace(key, make()).first->second;
}

bool is_made_of_pairs(const std::vector<Offset>& offsets) {
  return offsets[1].row == offsets[0].row && offsets[1].column == offsets[0].column + 1;
}

/// Two columns at a time, so that what belongs to a column is soon done with.
std::vector<std::size_t> order_of(const std::vector<Offset>& offsets) {
  std::vector<std::size_t> order(offsets.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return offsets[i].column / 2; });
  return order;
}

}  // namespace

/// The elements of one tensor that go with a thread's sums. What they share is worked out once, so
/// it must be used within one branch.
class Output::Elements {
 public:
  Elements(const Output& output, std::size_t offset, DType dtype, Spread spread)
      : output_{output},
        tensor_{output.in_.operands, offset},
        dtype_{dtype},
        spread_{spread},
        start_{own_start()} {}

  [[nodiscard]] Global<Dynamic> address(const Offset& at) {
    if (spread_ != Spread::matrix) return start_[spread_ == Spread::rows ? at.row : at.column];
    const auto [line, index] =
        swapped() ? std::pair{at.column, at.row} : std::pair{at.row, at.column};
    return made_once(lines_, line, [&, line = line] {
      if (lines_.empty()) return start_;
      // Going on from the line before takes a few multiples of the pitch, and not one for each.
      const auto& [before, address] = *std::prev(lines_.lower_bound(line));
      return address.plus_bytes(tensor_.pitch() * (line - before));
    })[index];
  }

  /// It takes one comparison, with the columns that are left in the row: none if that is outside.
  [[nodiscard]] Val<pred> is_inside(const Offset& at) {
    const StructParam& in = output_.in_.operands;
    const Coordinates& own = output_.own_;
    return made_once(columns_left_, at.row, [&] {
             const auto columns = in.field<u32>(offsetof(Operands, columns));
             const Val<u32> left = columns - min(own.column, columns);
             if (spread_ == Spread::columns) return left;
             const Val<u32> row = own.row + at.row;
             const Val<pred> has_row =
                 (row >= output_.first_row_) & (row < in.field<u32>(offsetof(Operands, rows)));
             return select(has_row, left, 0);
           }) > at.column;
  }

  /// Zero outside the matrix.
  [[nodiscard]] Value read(Offset at) {
    if (spread_ == Spread::none || spread_ == Spread::columns) at.row = 0;
    if (spread_ == Spread::none || spread_ == Spread::rows) at.column = 0;
    return made_once(numbers_, std::pair{at.row, at.column}, [&] {
      const Val<pred> is_wanted = spread_ == Spread::none ? tensor_.address() != 0 : is_inside(at);
      return widened(dtype_, load_if(is_wanted, address(at)), output_.sums_.values.front().type());
    });
  }

 private:
  [[nodiscard]] bool swapped() const { return output_.in_.view.swapped; }

  [[nodiscard]] Global<Dynamic> own_start() const {
    const Global<Dynamic> start = tensor_.start(output_.member_).as(memory_type(dtype_));
    Coordinates own = output_.own_;
    if (spread_ == Spread::none) return start;
    if (spread_ != Spread::matrix) return start[spread_ == Spread::rows ? own.row : own.column];
    if (swapped()) std::swap(own.row, own.column);
    return start.plus_bytes(convert<u64>(own.row) * tensor_.pitch())[own.column];
  }

  const Output& output_;
  TensorArgument tensor_;
  DType dtype_;
  Spread spread_;
  Global<Dynamic> start_;
  std::map<int, Global<Dynamic>> lines_;
  std::map<int, Val<u32>> columns_left_;
  std::map<std::pair<int, int>, Value> numbers_;
};

Value Output::Context::scalar(std::size_t offset) const {
  return operands.field(memory_type(sum_dtype(problem)), offset);
}

Output::Output(const Context& context, const Sums& sums, const Coordinates& origin,
               const Val<u32>& first_row, const std::optional<Val<u32>>& member)
    : in_{context},
      sums_{sums},
      order_{order_of(sums.offsets)},
      own_{(origin.row + sums.own.row).named("own_row"),
           (origin.column + sums.own.column).named("own_column")},
      first_row_{first_row},
      member_{member} {}

Output::Spread Output::spread_of(EpilogueInput::Shape shape) const {
  using Shape = EpilogueInput::Shape;
  if (shape == Shape::scalar) return Spread::none;
  if (shape == Shape::matrix) return Spread::matrix;
  return (shape == Shape::per_row) == (in_.view.a.operand == GemmOperand::a) ? Spread::rows
                                                                             : Spread::columns;
}

void Output::scale_by(std::size_t tensor, Spread spread) const {
  in_.k.if_(TensorArgument{in_.operands, tensor}.address() != 0, [&] {
    Elements scales{*this, tensor, DType::f32, spread};
    for (const std::size_t i : order_)
      sums_.values[i].set(sums_.values[i] * scales.read(sums_.offsets[i]));
  });
}

void Output::scale() const {
  Kernel& k = in_.k;
  k.comment("Scale the product");
  const Var<Dynamic> factor = k.var("factor", in_.scalar(offsetof(Operands, alpha)));
  if (in_.problem.scales == GemmScales::row) {
    scale_by(offsetof(Operands, a_scale), Spread::rows);
    scale_by(offsetof(Operands, b_scale), Spread::columns);
  } else if (size_of(in_.problem.dtype) == 1) {
    for (const std::size_t offset : {offsetof(Operands, a_scale), offsetof(Operands, b_scale)}) {
      const TensorArgument scale{in_.operands, offset};
      k.if_(scale.address() != 0,
            [&] { factor.set(factor * load(scale.start(member_).as<f32>())); });
    }
  }
  k.if_(factor != 1.0, [&] { sums_.scale(factor); });
}

void Output::add_c() const {
  in_.k.comment("Add beta times C");
  const Value beta = in_.scalar(offsetof(Operands, beta));
  in_.k.if_(beta != 0.0, [&] {
    Elements c{*this, offsetof(Operands, c), dtype_of(in_.problem, GemmOperand::c), Spread::matrix};
    for (const std::size_t i : order_)
      sums_.values[i].set(mad(c.read(sums_.offsets[i]), beta, sums_.values[i]));
  });
}

void Output::apply_epilogue() const {
  const GemmEpilogue& epilogue = in_.epilogue;
  if (epilogue.is_empty()) return;
  Kernel& k = in_.k;
  k.comment("The epilogue: " + epilogue.name());
  std::vector<Elements> tensors;
  for (const EpilogueInput& input : epilogue.inputs()) {
    tensors.emplace_back(*this, offsetof(Operands, inputs) + tensors.size() * sizeof(Tensor),
                         dtype_of(in_.problem, input), spread_of(input.shape));
  }
  const Val<u32> member = member_ ? *member_ : k.constant<u32>(0);
  std::map<int, Val<u32>> rows;
  std::map<int, Val<u32>> columns;
  for (const std::size_t i : order_) {
    const Offset& offset = sums_.offsets[i];
    std::vector<Value> inputs;
    inputs.reserve(tensors.size());
    for (Elements& tensor : tensors) inputs.push_back(tensor.read(offset));
    Coordinates at{made_once(rows, offset.row, [&] { return own_.row + offset.row; }),
                   made_once(columns, offset.column, [&] { return own_.column + offset.column; })};
    if (in_.view.a.operand != GemmOperand::a) std::swap(at.row, at.column);
    sums_.values[i].set(epilogue({k, Value{sums_.values[i].handle()}, at.row, at.column, member,
                                  inputs, dtype_of(in_.problem, GemmOperand::d)}));
  }
}

void Output::store() const {
  Kernel& k = in_.k;
  const DType dtype = dtype_of(in_.problem, GemmOperand::d);
  const int bytes = size_of(dtype);
  k.comment("Write D");
  if (bytes == 1) {
    const Value factor = in_.operands.field<f32>(offsetof(Operands, d_factor));
    sums_.scale(widened(DType::f32, factor, sums_.values.front().type()));
    scale_by(offsetof(Operands, d_scale), Spread::none);
  }
  const auto store_all = [&](std::size_t together) {
    Elements d{*this, offsetof(Operands, d), dtype, Spread::matrix};
    for (const std::size_t i : order_) {
      if (i % together != 0) continue;
      const Value low{sums_.values[i].handle()};
      const Value bits = together == 1
                             ? rounded(k, dtype, low)
                             : rounded(k, dtype, low, Value{sums_.values[i + 1].handle()});
      const Global<Dynamic> to = d.address(sums_.offsets[i]).as(bits.type());
      k.if_(d.is_inside(sums_.offsets[i]), [&] { ptx::store(to, bits); });
    }
  };
  if (in_.view.swapped || bytes == 8 || !is_made_of_pairs(sums_.offsets)) return store_all(1);
  const TensorArgument d{in_.operands, offsetof(Operands, d)};
  const Val<u64> row_bytes =
      convert<u64>(in_.operands.field<u32>(offsetof(Operands, columns))) * bytes;
  k.if_else((d.address() | d.pitch() | d.batch_bytes() | row_bytes) % (2 * bytes) == 0,
            [&] { store_all(2); }, [&] { store_all(1); });
}

void Output::finish() const {
  scale();
  add_c();
  apply_epilogue();
  store();
}

std::string kernel_key(const GemmProblem& problem, const GemmEpilogue& epilogue, Arch arch) {
  std::string key = formatted("{} {}", kernel_name(problem), to_string(arch));
  if (epilogue.is_empty()) return key;
  Kernel k{"probe", arch};
  const StructParam operands = k.struct_param<Operands>("operands");
  const View view{problem, false};
  const Val<u32> zero = k.constant<u32>(0);
  const Sums sums{registers(k, "sum", memory_type(sum_dtype(problem)), 1), {zero, zero}, {{}}};
  sums.clear();
  const Output::Context context{k, problem, view, epilogue, operands};
  Output{context, sums, {zero, zero}, zero, zero}.apply_epilogue();
  return key + "\n" + k.finish().ptx;
}

}  // namespace ptxgen::gemm_detail
