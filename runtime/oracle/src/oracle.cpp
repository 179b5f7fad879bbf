#include <ptxgen/oracle.hpp>

#include <ptxgen/support/fail.hpp>

#include "bound.hpp"
#include "reference.hpp"

namespace ptxgen::oracle {
namespace {

using detail::GemmOperands;
using detail::HostMatrix;

/// What D should be, before it is scaled and rounded.
struct Expectation {
  Products products;
  std::vector<double> line_norms;
  std::vector<double> index_norms;
  std::optional<HostMatrix> c{};
};

void compare(const GemmOperands& operands, const Expectation& expectation, const HostMatrix& d,
             Verdict& verdict) {
  const Bound bound{operands.problem.dtype, operands.problem.k, operands.alpha, operands.beta};
  const bool row_major = operands.problem.layout == Layout::row_major;
  std::vector<double> values(d.shape().length);
  std::vector<double> c(d.shape().length);
  auto product = expectation.products.values.begin();
  for (const std::int64_t line : expectation.products.lines) {
    d.get_line(line, values);
    if (expectation.c) expectation.c->get_line(line, c);
    for (const std::int64_t index : expectation.products.indices) {
      const double norms = expectation.line_norms[line] * expectation.index_norms[index];
      Element element = bound.judge(values[index], *product++, norms, c[index]);
      element.row = row_major ? line : index;
      element.column = row_major ? index : line;
      count(element, verdict);
    }
  }
}

}  // namespace

struct GemmOracle::State {
  Device device;
  std::optional<detail::CublasLt> library{};
  int refusals = 0;

  [[nodiscard]] HostMatrix download(const detail::MatrixOperand& operand, DType dtype,
                                    Stream stream) const {
    HostMatrix matrix{dtype, operand.shape, operand.ld};
    device.download(matrix.bytes().data(), operand.memory, matrix.bytes().size(), stream);
    return matrix;
  }

  Expectation expect(const GemmOperands& operands, Stream stream, Reference& used) {
    const GemmProblem& problem = operands.problem;
    if (!operands.a || !operands.b) {
      used = Reference::cpu;
      const StoredShape shape = stored_shape(problem, GemmOperand::d);
      return {zero_products(shape), std::vector<double>(shape.lines),
              std::vector<double>(shape.length)};
    }
    Factor of_lines{download(*operands.a, problem.dtype, stream), problem, GemmOperand::a};
    Factor of_indices{download(*operands.b, problem.dtype, stream), problem, GemmOperand::b};
    if (problem.layout == Layout::column_major) std::swap(of_lines, of_indices);

    std::optional<Products> products;
    if (library) products = cublaslt_products(*library, device, operands, stream);
    if (library && !products) ++refusals;
    used = products ? Reference::cublaslt : Reference::cpu;
    return {products ? std::move(*products) : cpu_products(of_lines, of_indices), of_lines.norms(),
            of_indices.norms()};
  }
};

std::string_view to_string(Reference reference) {
  return reference == Reference::cublaslt ? "cublaslt" : "cpu";
}

std::string to_string(const Verdict& verdict) {
  if (verdict.checked == 0) return "passed: there are no elements";
  const Element& worst = verdict.worst;
  return fmt::format(
      "{} against {}: {} of {} elements are wrong{}; the worst, D[{}, {}], is {:.7g} for {:.7g}, "
      "at {:.2f} of its bound {:.3g}",
      verdict.passed() ? "passed" : "FAILED", to_string(verdict.reference), verdict.wrong,
      verdict.checked, verdict.padding_intact ? "" : ", and D's padding was overwritten", worst.row,
      worst.column, worst.value, worst.expected, worst.share, worst.bound);
}

GemmOracle::GemmOracle(const Device& device, Reference reference)
    : state_{std::make_unique<State>(State{device})} {
  if (reference == Reference::cublaslt) state_->library.emplace(device);
}

GemmOracle::GemmOracle(GemmOracle&&) noexcept = default;
GemmOracle& GemmOracle::operator=(GemmOracle&&) noexcept = default;
GemmOracle::~GemmOracle() = default;

Verdict GemmOracle::check(const GemmProblem& problem, const GemmArgs& args,
                          const std::function<void()>& compute) {
  if (problem.dtype != DType::bf16 && problem.dtype != DType::f16) {
    fail(ErrorCode::unsupported, "dtype is {}, but the oracle takes bf16 or f16",
         to_string(problem.dtype));
  }
  const GemmOperands operands = detail::resolve_operands(problem, args);
  Verdict verdict{.reference = Reference::cpu};
  if (!operands.d) {
    compute();
    return verdict;
  }
  Expectation expectation = state_->expect(operands, args.stream, verdict.reference);
  if (operands.c) expectation.c = state_->download(*operands.c, problem.dtype, args.stream);
  std::optional<HostMatrix> before;
  if (operands.d->ld != operands.d->shape.length) {
    before = state_->download(*operands.d, problem.dtype, args.stream);
  }

  compute();
  const HostMatrix after = state_->download(*operands.d, problem.dtype, args.stream);
  verdict.padding_intact = !before || after.has_same_padding(*before);
  compare(operands, expectation, after, verdict);
  return verdict;
}

Verdict GemmOracle::check(const Gemm& gemm, const GemmArgs& args) {
  return check(gemm.plan().problem, args, [&] { gemm.launch(args); });
}

int GemmOracle::refusals() const { return state_->refusals; }

}  // namespace ptxgen::oracle
