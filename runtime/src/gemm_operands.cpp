#include <ptxgen/detail/gemm_operands.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <ptxgen/support/fail.hpp>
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

MatrixOperand resolve(const GemmProblem& problem, GemmOperand which, DeviceSpan memory,
                      std::optional<std::int64_t> ld) {
  const StoredShape shape = stored_shape(problem, which);
  const MatrixOperand matrix{name_of("operand", which, kNames),
                             name_of("operand", which, kLdNames),
                             memory,
                             shape,
                             ld.value_or(shape.length),
                             size_of(problem.dtype)};
  check_leading_dimension(problem, which, matrix.ld);
  require(memory.data() != nullptr, "{} is null", matrix.name);
  const std::uint64_t needed = matrix.footprint().bytes();
  require(memory.size().value_or(needed) >= needed,
          "{} has {} bytes, but {} {}s of {} elements with {} = {} need {}", matrix.name,
          memory.size().value_or(0), shape.lines, line_word(problem), shape.length, matrix.ld_name,
          matrix.ld, needed);
  return matrix;
}

float to_f32(std::string_view name, double value) {
  require(!std::isfinite(value) || std::abs(value) <= std::numeric_limits<float>::max(),
          "{} is {}, but must fit in f32", name, value);
  return static_cast<float>(value);
}

void check_apart(std::string_view name, const Footprint& written,
                 const std::optional<MatrixOperand>& other) {
  if (!other) return;
  require(!overlap(written, other->footprint()), "{} at {:#x} overlaps {} at {:#x}", name,
          written.address, other->name, other->memory.address());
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
  const auto bytes = [&](std::int64_t elements) {
    return static_cast<std::uint64_t>(elements * element_bytes);
  };
  return {memory.address(), static_cast<std::uint64_t>(shape.lines), bytes(shape.length),
          bytes(ld)};
}

void check_leading_dimension(const GemmProblem& problem, GemmOperand operand, std::int64_t ld) {
  const StoredShape shape = stored_shape(problem, operand);
  const std::string_view name = name_of("operand", operand, kNames);
  const std::string_view ld_name = name_of("operand", operand, kLdNames);
  require(ld >= shape.length, "{} is {}, but a {} of {} has {} elements", ld_name, ld,
          line_word(problem), name, shape.length);
  require(ld <= kLongestSpan / size_of(problem.dtype) / std::max<std::int64_t>(shape.lines, 1),
          "{} is {}, but the {} {}s of {} may span at most {} bytes", ld_name, ld, shape.lines,
          line_word(problem), name, kLongestSpan);
}

GemmOperands resolve_operands(const GemmProblem& problem, const GemmArgs& args) {
  GemmOperands operands{.problem = problem};
  GemmProblem& sized = operands.problem;
  sized.m = args.m.value_or(problem.m);
  require(sized.m >= 0 && sized.n >= 0 && sized.k >= 0,
          "the sizes are {}x{}x{}, but none may be negative", sized.m, sized.n, sized.k);
  if (sized.m == 0 || sized.n == 0) return operands;

  operands.alpha = sized.k == 0 ? 0.0F : to_f32("alpha", args.alpha);
  operands.beta = to_f32("beta", args.beta);
  if (operands.alpha != 0) {
    operands.a = resolve(sized, GemmOperand::a, args.a, args.lda);
    operands.b = resolve(sized, GemmOperand::b, args.b, args.ldb);
  }
  const auto ldc = args.ldc ? args.ldc : args.ldd;
  const auto ldd = args.ldd ? args.ldd : args.ldc;
  const bool replaces_c = args.d.data() == nullptr && args.c.data() != nullptr;
  const MatrixOperand d = replaces_c ? resolve(sized, GemmOperand::c, args.c, ldc)
                                     : resolve(sized, GemmOperand::d, args.d, ldd);
  check_apart(d.name, d.footprint(), operands);
  if (operands.beta != 0) {
    operands.c = resolve(sized, GemmOperand::c, args.c, ldc);
    const bool in_place = args.c.data() == d.memory.data() && operands.c->ld == d.ld;
    if (!in_place) check_apart(d.name, d.footprint(), operands.c);
  }
  operands.d = d;
  return operands;
}

void check_apart(std::string_view name, const Footprint& footprint, const GemmOperands& operands) {
  for (const auto* matrix : {&operands.a, &operands.b, &operands.c, &operands.d}) {
    check_apart(name, footprint, *matrix);
  }
}

}  // namespace ptxgen::detail
