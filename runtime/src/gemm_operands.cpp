#include <ptxgen/detail/gemm_operands.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <ptxgen/detail/gemm/work.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::detail {
namespace {

/// No matrix reaches further than this, which keeps the arithmetic on addresses from wrapping.
constexpr std::int64_t kLongestSpan = std::int64_t{1} << 48;

constexpr std::array<std::string_view, 4> kNames{"A", "B", "C", "D"};
constexpr std::array<std::string_view, 4> kLdNames{"lda", "ldb", "ldc", "ldd"};

std::string_view line_word(const GemmProblem& problem) {
  return problem.layout == Layout::row_major ? "row" : "column";
}

/// Whether any row of `rows` has a byte in `begin` to `end - 1`.
bool touches(const Footprint& rows, std::uint64_t begin, std::uint64_t end) {
  if (end <= rows.address) return false;
  const std::uint64_t last = std::min((end - 1 - rows.address) / rows.pitch, rows.rows - 1);
  return rows.address + last * rows.pitch + rows.row_bytes > begin;
}

std::int64_t span_of(const MatrixOperand& matrix) {
  return (matrix.shape.lines - 1) * matrix.ld + matrix.shape.length;
}

void check_ld(const GemmProblem& problem, const MatrixOperand& matrix, std::string_view ld_name) {
  const auto& [lines, length] = matrix.shape;
  require(matrix.ld >= length, "{} is {}, but a {} of {} has {} elements", ld_name, matrix.ld,
          line_word(problem), matrix.name, length);
  require(matrix.ld <= kLongestSpan / size_of(matrix.dtype) / std::max<std::int64_t>(lines, 1),
          "{} is {}, but the {} {}s of {} may span at most {} bytes", ld_name, matrix.ld, lines,
          line_word(problem), matrix.name, kLongestSpan);
}

/// Checks the matrix, and makes it one of a batch.
MatrixOperand complete(const GemmProblem& problem, MatrixOperand matrix, std::string_view ld_name,
                       std::optional<std::int64_t> stride) {
  check_ld(problem, matrix, ld_name);
  const int bytes = size_of(matrix.dtype);
  if (problem.batch > 1) {
    matrix.stride = stride.value_or(matrix.shape.lines * matrix.ld);
    require(matrix.stride >= 0 && matrix.stride <= kLongestSpan / bytes / problem.batch,
            "the stride of {} is {}, but must be 0 to {}", matrix.name, matrix.stride,
            kLongestSpan / bytes / problem.batch);
    if (matrix.stride != 0) matrix.batch = problem.batch;
  }
  require(matrix.memory.data() != nullptr, "{} is null", matrix.name);
  const std::uint64_t needed = matrix.footprint().bytes();
  if (const std::size_t given = matrix.memory.size().value_or(needed); given < needed) {
    fail(ErrorCode::invalid_argument,
         "{} has {} bytes, but {}{} {}s of {} elements with {} = {} need {}", matrix.name, given,
         matrix.batch == 1 ? "" : formatted("{} times ", matrix.batch), matrix.shape.lines,
         line_word(problem), matrix.shape.length, ld_name, matrix.ld, needed);
  }
  return matrix;
}

MatrixOperand resolve(const GemmProblem& problem, GemmOperand which, DeviceSpan memory,
                      std::optional<std::int64_t> ld, std::optional<std::int64_t> stride) {
  const StoredShape shape = stored_shape(problem, which);
  const auto index = static_cast<std::size_t>(which);
  return complete(
      problem, {kNames[index], memory, dtype_of(problem, which), shape, ld.value_or(shape.length)},
      kLdNames[index], stride);
}

/// The value is rounded to the type of the sums.
double checked_number(const GemmProblem& problem, std::string_view name, double value) {
  if (sum_dtype(problem) == DType::f64) return value;
  require(!std::isfinite(value) || std::abs(value) <= std::numeric_limits<float>::max(),
          "{} is {}, but must fit in f32", name, value);
  return static_cast<float>(value);
}

/// `length` is 0 for a scale per tensor.
std::optional<MatrixOperand> resolve(const GemmProblem& problem, std::string_view name,
                                     const GemmScale& scale, GemmOperand of, std::int64_t length) {
  const DType dtype = dtype_of(problem, of);
  const bool has_memory = scale.memory.data() != nullptr;
  const bool is_given = scale.value != 1 || has_memory;
  require(size_of(dtype) == 1 || !is_given,
          "{} is given, but the type is {} and only FP8 and s8 have scales", name,
          to_string(dtype));
  require(dtype_of(problem, GemmOperand::d) != DType::s32 || !is_given,
          "{} is given, but an output of s32 is not scaled", name);
  if (problem.scales == GemmScales::block && of != GemmOperand::d) {
    const StoredShape shape = block_scales_shape(problem, of, scale.layout);
    return complete({.layout = scale.layout, .batch = problem.batch},
                    {name, scale.memory, DType::f32, shape, scale.ld.value_or(shape.length)}, "ld",
                    scale.stride);
  }
  if (!has_memory) return std::nullopt;
  const std::int64_t count = std::max<std::int64_t>(length, 1);
  return complete(problem, {name, scale.memory, DType::f32, {1, count}, count}, "ld",
                  scale.stride.value_or(length));
}

MatrixOperand resolve(const GemmProblem& problem, const EpilogueInput& input,
                      const GemmInput& given) {
  using Shape = EpilogueInput::Shape;
  const bool is_matrix = input.shape == Shape::matrix;
  const StoredShape shape = is_matrix ? stored_shape(problem, GemmOperand::d)
                                      : StoredShape{1, input.shape == Shape::scalar    ? 1
                                                       : input.shape == Shape::per_row ? problem.m
                                                                                       : problem.n};
  return complete(problem,
                  {input.name, given.memory, gemm_detail::dtype_of(problem, input), shape,
                   given.ld.value_or(shape.length)},
                  "ld", is_matrix ? given.stride : given.stride.value_or(0));
}

/// The problem whose D has the shape of what the epilogue leaves.
GemmProblem result_of(GemmProblem problem, const GemmEpilogue& epilogue) {
  if (epilogue.is_gated()) problem.n /= 2;
  return problem;
}

/// The members of D lie one after another, or side by side within its leading dimension.
void check_members_apart(const GemmProblem& problem, const MatrixOperand& d) {
  const bool lie_side_by_side =
      d.stride >= d.shape.length && (problem.batch - 1) * d.stride + d.shape.length <= d.ld;
  require(problem.batch == 1 || d.stride >= span_of(d) || lie_side_by_side,
          "the stride of {} is {}, but each member of the batch spans {} elements", d.name,
          d.stride, span_of(d));
}

void resolve_product(const GemmArgs& args, bool has_b, std::int64_t a_rows,
                     GemmOperands& operands) {
  GemmProblem problem = operands.problem;
  const double alpha = args.alpha * args.a_scale.value * args.b_scale.value;
  operands.alpha = problem.k == 0 ? 0 : checked_number(problem, "alpha", alpha);
  if (operands.alpha == 0) return;
  GemmProblem of_a = problem;
  of_a.m = a_rows;
  operands.a = resolve(of_a, GemmOperand::a, args.a, args.lda, args.stride_a);
  if (has_b) operands.b = resolve(problem, GemmOperand::b, args.b, args.ldb, args.stride_b);
  const bool per_row = problem.scales == GemmScales::row;
  operands.a_scale =
      resolve(problem, "a_scale", args.a_scale, GemmOperand::a, per_row ? problem.m : 0);
  if (!has_b) return;
  // The gates and the ups each have their own blocks.
  if (operands.is_gated && !per_row) problem.n = round_up(problem.n, std::int64_t{2} * kScaleBlock);
  operands.b_scale =
      resolve(problem, "b_scale", args.b_scale, GemmOperand::b, per_row ? problem.n : 0);
  operands.scale_layouts = {args.a_scale.layout, args.b_scale.layout};
}

void check_apart(std::string_view name, const Footprint& written, const MatrixOperand& other) {
  require(!overlap(written, other.footprint()), "{} at {:#x} overlaps {} at {:#x}", name,
          written.address, other.name, other.memory.address());
}

template <class Visit>
void for_each_matrix(const GemmOperands& operands, const Visit& visit) {
  for (const auto* matrix : {&operands.a, &operands.b, &operands.c, &operands.d, &operands.a_scale,
                             &operands.b_scale, &operands.d_scale}) {
    if (*matrix) visit(**matrix);
  }
  for (const auto& input : operands.inputs) {
    if (input) visit(*input);
  }
}

}  // namespace

bool overlap(const Footprint& a, const Footprint& b) {
  if (a.address > b.address) return overlap(b, a);
  if (a.address + a.bytes() <= b.address) return false;
  // With one pitch, every row of b lies among a's rows as its first does.
  const std::uint64_t rows = a.pitch == b.pitch ? 1 : b.rows;
  for (std::uint64_t row = 0; row < rows; ++row) {
    const std::uint64_t begin = b.address + row * b.pitch;
    if (touches(a, begin, begin + b.row_bytes)) return true;
  }
  return false;
}

Footprint MatrixOperand::footprint() const {
  const auto count = [](std::int64_t number) { return static_cast<std::uint64_t>(number); };
  const std::uint64_t bytes = size_of(dtype);
  const std::int64_t span = span_of(*this);
  if (batch == 1)
    return {memory.address(), count(shape.lines), count(shape.length) * bytes, count(ld) * bytes};
  if (stride >= span)
    return {memory.address(), count(batch), count(span) * bytes, count(stride) * bytes};
  const std::int64_t side_by_side = (batch - 1) * stride + shape.length;
  if (side_by_side <= ld)
    return {memory.address(), count(shape.lines), count(side_by_side) * bytes, count(ld) * bytes};
  const std::uint64_t all = count((batch - 1) * stride + span) * bytes;
  return {memory.address(), 1, all, all};
}

MatrixOperand MatrixOperand::member(std::int64_t index) const {
  return {name, memory.subspan(index * stride * size_of(dtype)), dtype, shape, ld};
}

bool MatrixOperand::is_aligned() const {
  // The distance to a next line does not matter where there is none.
  const std::uint64_t strides = (shape.lines == 1 ? 0 : ld) | stride;
  return (memory.address() | strides * size_of(dtype)) % tile::kCoreRowBytes == 0;
}

StoredShape block_scales_shape(const GemmProblem& problem, GemmOperand operand, Layout layout) {
  const std::int64_t rows =
      operand == GemmOperand::a ? problem.m : ceil_div(problem.n, kScaleBlock);
  const std::int64_t columns = ceil_div(problem.k, kScaleBlock);
  return layout == Layout::row_major ? StoredShape{rows, columns} : StoredShape{columns, rows};
}

void check_leading_dimension(const GemmProblem& problem, GemmOperand operand, std::int64_t ld) {
  check_ld(problem,
           {name_of("operand", operand, kNames),
            {},
            dtype_of(problem, operand),
            stored_shape(problem, operand),
            ld},
           name_of("operand", operand, kLdNames));
}

decltype(GemmOperands::inputs) resolve_inputs(const GemmProblem& problem,
                                              const decltype(GemmArgs::inputs)& given,
                                              const GemmEpilogue& epilogue) {
  decltype(GemmOperands::inputs) inputs;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (i < epilogue.inputs().size()) {
      const bool is_before_gate = i < epilogue.before_gate().inputs().size();
      inputs[i] = resolve(is_before_gate ? problem : result_of(problem, epilogue),
                          epilogue.inputs()[i], given[i]);
    }
    require(inputs[i] || given[i].memory.data() == nullptr,
            "inputs[{}] is given, but the epilogue has {} inputs", i, epilogue.inputs().size());
  }
  return inputs;
}

GemmOperands resolve_operands(const GemmProblem& problem, const GemmArgs& args,
                              const GemmEpilogue& epilogue, bool has_b,
                              std::optional<std::int64_t> a_rows) {
  GemmOperands operands{.problem = problem, .is_gated = epilogue.is_gated()};
  GemmProblem& sized = operands.problem;
  sized.m = args.m.value_or(problem.m);
  require(sized.m >= 0 && sized.n >= 0 && sized.k >= 0 && sized.batch >= 0,
          "the sizes are {}x{}x{} and the batch is {}, but none may be negative", sized.m, sized.n,
          sized.k, sized.batch);
  if (!gemm_detail::has_output(sized)) return operands;

  for (const double number : {args.alpha, args.beta}) {
    require(dtype_of(sized, GemmOperand::d) != DType::s32 || number == 0 || number == 1,
            "alpha is {} and beta is {}, but with an output of s32 each must be 0 or 1", args.alpha,
            args.beta);
  }
  resolve_product(args, has_b, a_rows.value_or(sized.m), operands);
  operands.beta = checked_number(sized, "beta", args.beta);
  operands.d_factor = checked_number(sized, "d_scale", args.d_scale.value);
  operands.d_scale = resolve(sized, "d_scale", args.d_scale, GemmOperand::d, 0);
  operands.inputs = resolve_inputs(sized, args.inputs, epilogue);

  const auto either = [](const auto& first, const auto& second) { return first ? first : second; };
  const auto resolve_c = [&] {
    return resolve(sized, GemmOperand::c, args.c, either(args.ldc, args.ldd),
                   either(args.stride_c, args.stride_d));
  };
  require(!operands.is_gated || operands.beta == 0,
          "beta is {}, but must be 0 with a gated epilogue", args.beta);
  const bool replaces_c =
      args.d.data() == nullptr && args.c.data() != nullptr && !operands.is_gated;
  const MatrixOperand d =
      replaces_c ? resolve_c()
                 : resolve(result_of(sized, epilogue), GemmOperand::d, args.d,
                           either(args.ldd, args.ldc), either(args.stride_d, args.stride_c));
  check_members_apart(sized, d);
  check_apart(d.name, d.footprint(), operands);
  if (operands.beta != 0) {
    operands.c = resolve_c();
    const bool in_place = args.c.data() == d.memory.data() && operands.c->ld == d.ld &&
                          operands.c->stride == d.stride;
    if (!in_place) check_apart(d.name, d.footprint(), *operands.c);
  }
  operands.d = d;
  return operands;
}

void check_element_alignment(const GemmOperands& operands) {
  for_each_matrix(operands, [](const MatrixOperand& matrix) {
    if (const int bytes = size_of(matrix.dtype); (matrix.memory.address() & (bytes - 1)) != 0)
      fail(ErrorCode::unsupported, "{} is at {:#x}, but its elements have {} bytes", matrix.name,
           matrix.memory.address(), bytes);
  });
}

void check_apart(std::string_view name, const Footprint& footprint, const GemmOperands& operands) {
  for_each_matrix(operands,
                  [&](const MatrixOperand& matrix) { check_apart(name, footprint, matrix); });
}

}  // namespace ptxgen::detail
