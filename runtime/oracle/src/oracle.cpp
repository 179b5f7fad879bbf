#include <ptxgen/oracle.hpp>

#include <algorithm>
#include <cstring>

#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/support/fail.hpp>

#include "bound.hpp"
#include "host_epilogue.hpp"
#include "reference.hpp"

namespace ptxgen::oracle {
namespace {

using detail::GemmOperands;
using detail::HostMatrix;
using detail::MatrixOperand;
using Shape = EpilogueInput::Shape;

HostMatrix download(const Device& device, const MatrixOperand& operand, Stream stream) {
  // A tf32 operand may hold any f32.
  HostMatrix matrix{operand.dtype == DType::tf32 ? DType::f32 : operand.dtype, operand.shape,
                    operand.ld};
  device.download(matrix.bytes().data(), operand.memory, matrix.bytes().size(), stream);
  return matrix;
}

/// A tensor that has a number for each element of D, or `otherwise` if the launch has none.
class Terms {
 public:
  Terms(const Device& device, const std::optional<MatrixOperand>& operand, std::int64_t member,
        Stream stream, Shape shape, double otherwise)
      : shape_{shape}, otherwise_{otherwise} {
    if (operand) numbers_ = download(device, operand->member(member), stream);
  }

  [[nodiscard]] double at(const Element& place, std::int64_t line, std::int64_t index) const {
    if (!numbers_) return otherwise_;
    if (shape_ == Shape::matrix) return numbers_->get(line, index);
    return numbers_->get(0, shape_ == Shape::scalar    ? 0
                            : shape_ == Shape::per_row ? place.row
                                                       : place.column);
  }

 private:
  std::optional<HostMatrix> numbers_;
  Shape shape_;
  double otherwise_;
};

/// op(A) · op(B) for one member of a batch.
struct Product {
  Products products;
  std::vector<double> line_norms;
  std::vector<double> index_norms;
  double more_drift = 0;
};

/// What one member of D should be, from what its inputs were before the launch.
class Expectation {
 public:
  Expectation(const Device& device, const GemmOperands& operands, const GemmEpilogue& epilogue,
              std::int64_t member, Stream stream, Product product)
      : operands_{operands},
        member_{member},
        product_{std::move(product)},
        c_{device, operands.c, member, stream, Shape::matrix, 0},
        a_scale_{device, after_sums(operands.a_scale), member,
                 stream, scale_shape(Shape::per_row),  1},
        b_scale_{device, after_sums(operands.b_scale),   member,
                 stream, scale_shape(Shape::per_column), 1},
        d_scale_{device, operands.d_scale, member, stream, Shape::scalar, 1} {
    for (const EpilogueInput& input : epilogue.inputs())
      inputs_.emplace_back(device, operands.inputs[inputs_.size()], member, stream, input.shape, 0);
  }

  void compare(const HostMatrix& d, const HostEpilogue& epilogue, Verdict& verdict) const {
    const GemmProblem& problem = operands_.problem;
    const Bound bound{d.dtype(), sum_dtype(problem), problem.k, product_.more_drift};
    const bool row_major = problem.layout == Layout::row_major;
    const double largest = largest_finite(d.dtype());
    std::vector<double> values(d.shape().length);
    std::vector<double> inputs(inputs_.size());
    auto product = product_.products.values.begin();
    for (const std::int64_t line : product_.products.lines) {
      d.get_line(line, values);
      for (const std::int64_t index : product_.products.indices) {
        const Element place{.row = row_major ? line : index, .column = row_major ? index : line};
        const auto term = [&](const Terms& terms) { return terms.at(place, line, index); };
        Estimate estimate = bound.sum(operands_.alpha * term(a_scale_) * term(b_scale_), *product++,
                                      product_.line_norms[line] * product_.index_norms[index],
                                      operands_.beta * term(c_));
        std::ranges::transform(inputs_, inputs.begin(), term);
        if (epilogue) estimate = epilogue({estimate, place.row, place.column, member_, inputs});
        if (is_fp8(d.dtype())) {
          const double factor = operands_.d_factor * term(d_scale_);
          estimate = {std::clamp(estimate.value * factor, -largest, largest),
                      (estimate.error + bound.ulp() * std::abs(estimate.value)) * std::abs(factor)};
        }
        Element element = bound.judge(values[index], estimate);
        element.row = place.row;
        element.column = place.column;
        element.batch = member_;
        count(element, verdict);
      }
    }
  }

 private:
  /// Block scales are part of the product.
  [[nodiscard]] std::optional<MatrixOperand> after_sums(
      const std::optional<MatrixOperand>& scale) const {
    return operands_.problem.scales == GemmScales::block ? std::nullopt : scale;
  }

  [[nodiscard]] Shape scale_shape(Shape per_line) const {
    return operands_.problem.scales == GemmScales::row ? per_line : Shape::scalar;
  }

  const GemmOperands& operands_;
  std::int64_t member_;
  Product product_;
  Terms c_;
  Terms a_scale_;
  Terms b_scale_;
  Terms d_scale_;
  std::vector<Terms> inputs_;
};

void refuse_if_gated(const GemmEpilogue& epilogue) {
  if (epilogue.is_gated())
    fail(ErrorCode::unsupported, "the epilogue is gated, and the oracle cannot check such a one");
}

/// The bytes between the lines and the members of D, with zeros for D's own. It is empty if there
/// are none.
std::vector<std::byte> padding_of(const Device& device, const MatrixOperand& d, Stream stream) {
  const std::size_t element = size_of(d.dtype);
  const std::size_t line_bytes = d.shape.length * element;
  if (d.footprint().bytes() == d.batch * d.shape.lines * line_bytes) return {};
  std::vector<std::byte> bytes(d.footprint().bytes());
  device.download(bytes.data(), d.memory, bytes.size(), stream);
  for (std::int64_t member = 0; member < d.batch; ++member) {
    for (std::int64_t line = 0; line < d.shape.lines; ++line)
      std::memset(&bytes[(member * d.stride + line * d.ld) * element], 0, line_bytes);
  }
  return bytes;
}

/// The product of two vectors' lengths bounds every partial sum of their terms.
bool has_exact_fp8_sums(const Factor& a, const Factor& b) {
  return a.is_all_whole() && b.is_all_whole() &&
         std::ranges::max(a.norms()) * std::ranges::max(b.norms()) <= kLargestExactFp8Sum;
}

double more_drift(const GemmProblem& problem, const Factor& a, const Factor& b) {
  if (problem.dtype == DType::tf32)
    return (a.is_all_tf32() ? 0 : 0x1p-11) + (b.is_all_tf32() ? 0 : 0x1p-11);
  if (!is_fp8(problem.dtype) || has_exact_fp8_sums(a, b)) return 0;
  return kFp8Drift *
         (problem.fast_accumulation ? std::max(static_cast<double>(problem.k) / 128, 1.0) : 1);
}

}  // namespace

struct GemmOracle::State {
  Device device;
  std::optional<detail::CublasLt> library{};
  int refusals = 0;

  Product multiply(const GemmOperands& operands, std::int64_t member, Stream stream,
                   Reference& used) {
    const GemmProblem& problem = operands.problem;
    used = Reference::cpu;
    if (!operands.a || !operands.b) {
      const StoredShape shape = stored_shape(problem, GemmOperand::d);
      return {zero_products(shape), std::vector<double>(shape.lines),
              std::vector<double>(shape.length)};
    }
    const MatrixOperand a = operands.a->member(member);
    const MatrixOperand b = operands.b->member(member);
    Factor of_lines{download(device, a, stream), problem, GemmOperand::a};
    Factor of_indices{download(device, b, stream), problem, GemmOperand::b};
    const bool has_blocks = problem.scales == GemmScales::block;
    if (has_blocks) {
      of_lines.apply_scales(download(device, operands.a_scale.value().member(member), stream),
                            operands.scale_layouts[0], 1);
      of_indices.apply_scales(download(device, operands.b_scale.value().member(member), stream),
                              operands.scale_layouts[1], kScaleBlock);
    }
    if (problem.layout == Layout::column_major) std::swap(of_lines, of_indices);

    std::optional<Products> products;
    if (library && !has_blocks)
      products = cublaslt_products(*library, device, problem, a, b, stream);
    if (library && !products && member == 0) ++refusals;
    if (products) used = Reference::cublaslt;
    return {products ? std::move(*products) : cpu_products(of_lines, of_indices), of_lines.norms(),
            of_indices.norms(), more_drift(problem, of_lines, of_indices)};
  }

  Verdict check(const GemmProblem& problem, const GemmArgs& args, const GemmEpilogue& epilogue,
                const HostEpilogue& expected, const std::function<void()>& compute) {
    gemm_detail::check_problem(problem, Arch::sm_90a);
    const GemmOperands operands = detail::resolve_operands(problem, args, epilogue);
    Verdict verdict{.reference = Reference::cpu};
    if (!operands.d) {
      compute();
      return verdict;
    }
    std::vector<Expectation> members;
    members.reserve(problem.batch);
    for (std::int64_t member = 0; member < problem.batch; ++member) {
      members.emplace_back(device, operands, epilogue, member, args.stream,
                           multiply(operands, member, args.stream, verdict.reference));
    }
    const std::vector<std::byte> padding = padding_of(device, *operands.d, args.stream);

    compute();
    verdict.padding_intact = padding_of(device, *operands.d, args.stream) == padding;
    for (std::int64_t member = 0; member < problem.batch; ++member)
      members[member].compare(download(device, operands.d->member(member), args.stream), expected,
                              verdict);
    return verdict;
  }
};

std::string_view to_string(Reference reference) {
  return reference == Reference::cublaslt ? "cublaslt" : "cpu";
}

std::string to_string(const Verdict& verdict) {
  if (verdict.checked == 0) return "passed: there are no elements";
  const Element& worst = verdict.worst;
  return formatted(
      "{} against {}: {} of {} elements are wrong{}; the worst, D[{}{}, {}], is {:.7g} for {:.7g}, "
      "at {:.2f} of its bound {:.3g}",
      verdict.passed() ? "passed" : "FAILED", to_string(verdict.reference), verdict.wrong,
      verdict.checked, verdict.padding_intact ? "" : ", and D's padding was overwritten",
      worst.batch == 0 ? "" : formatted("{}, ", worst.batch), worst.row, worst.column, worst.value,
      worst.expected, worst.share, worst.bound);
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
  return state_->check(problem, args, {}, {}, compute);
}

Verdict GemmOracle::check(const Gemm& gemm, const GemmArgs& args) {
  const GemmEpilogue& epilogue = gemm.epilogue();
  refuse_if_gated(epilogue);
  return check(
      gemm, args,
      epilogue.is_empty() ? HostEpilogue{} : host_version_of(epilogue, gemm.plan().problem));
}

Verdict GemmOracle::check(const Gemm& gemm, const GemmArgs& args, const HostEpilogue& expected) {
  refuse_if_gated(gemm.epilogue());
  return state_->check(gemm.plan().problem, args, gemm.epilogue(), expected,
                       [&] { gemm.launch(args); });
}

int GemmOracle::refusals() const { return state_->refusals; }

}  // namespace ptxgen::oracle
