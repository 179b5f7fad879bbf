#include <array>
#include <utility>

#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen {
namespace {

constexpr std::array<std::string_view, 3> kTransposeNames{"n", "t", "c"};
constexpr std::array<std::string_view, 2> kLayoutNames{"row", "col"};

Transpose real(Transpose transpose) { return transpose == Transpose::c ? Transpose::t : transpose; }

}  // namespace

std::string_view to_string(Transpose transpose) {
  return name_of("transpose", transpose, kTransposeNames);
}

std::string_view to_string(Layout layout) { return name_of("layout", layout, kLayoutNames); }

Transpose parse_transpose(std::string_view text) {
  return static_cast<Transpose>(index_of_name("transpose", text, kTransposeNames));
}

Layout parse_layout(std::string_view text) {
  return static_cast<Layout>(index_of_name("layout", text, kLayoutNames));
}

std::string to_string(const GemmProblem& problem) {
  return fmt::format("{}x{}x{} {} {} {} {}", problem.m, problem.n, problem.k,
                     to_string(problem.dtype), to_string(problem.transa), to_string(problem.transb),
                     to_string(problem.layout));
}

StoredShape stored_shape(const GemmProblem& problem, GemmOperand operand) {
  StoredShape shape{problem.m, problem.n};
  Transpose transpose = Transpose::n;
  if (operand == GemmOperand::a) {
    shape.length = problem.k;
    transpose = problem.transa;
  } else if (operand == GemmOperand::b) {
    shape.lines = problem.k;
    transpose = problem.transb;
  }
  if ((transpose != Transpose::n) != (problem.layout == Layout::column_major)) {
    std::swap(shape.lines, shape.length);
  }
  return shape;
}

void gemm_detail::check_problem(const GemmProblem& problem, Arch arch) {
  for (const auto& [name, size] : {std::pair{"m", problem.m}, {"n", problem.n}, {"k", problem.k}}) {
    require(size >= 0 && size <= kMaxGemmSize, "{} is {}, but must be 0 to {}", name, size,
            kMaxGemmSize);
  }
  const std::string name = to_string(problem);
  if (problem.dtype != DType::bf16 && problem.dtype != DType::f16) {
    fail(ErrorCode::unsupported, "dtype is {}, but GEMM takes bf16 or f16",
         to_string(problem.dtype));
  }
  if (arch != Arch::sm_90a) {
    fail(ErrorCode::unsupported, "arch is {}, but the kernel for {} uses wgmma, which needs sm_90a",
         to_string(arch), name);
  }
}

GemmProblem gemm_detail::kernel_view(const GemmProblem& problem) {
  GemmProblem view = problem;
  view.transa = real(problem.transa);
  view.transb = real(problem.transb);
  if (problem.layout == Layout::column_major) {
    std::swap(view.m, view.n);
    std::swap(view.transa, view.transb);
    view.layout = Layout::row_major;
  }
  return view;
}

std::string gemm_detail::kernel_name(const GemmProblem& problem) {
  return fmt::format("stream_k_gemm_{}_{}_{}{}", to_string(problem.dtype),
                     to_string(real(problem.transa)), to_string(real(problem.transb)),
                     problem.layout == Layout::column_major ? "_col" : "");
}

}  // namespace ptxgen
