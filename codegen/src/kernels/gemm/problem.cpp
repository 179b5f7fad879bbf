#include <array>
#include <utility>

#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen {
namespace {

constexpr std::array<std::string_view, 3> kTransposeNames{"n", "t", "c"};
constexpr std::array<std::string_view, 2> kLayoutNames{"row", "col"};

constexpr std::array<std::string_view, 3> kScalesNames{"tensor", "row", "block"};

DType default_output(const GemmProblem& problem) {
  const DType dtype = problem.dtype;
  if (dtype == DType::s8) return problem.scales == GemmScales::tensor ? DType::s32 : DType::bf16;
  return is_fp8(dtype) ? DType::bf16 : dtype == DType::tf32 ? DType::f32 : dtype;
}

/// The fields after `layout` that are not at their defaults, each after a separator.
std::string later_fields(const GemmProblem& problem, char separator, char equals) {
  std::string text;
  const auto add = [&](bool is_needed, std::string_view key, std::string_view value) {
    if (is_needed) text += formatted("{}{}{}{}", separator, key, equals, value);
  };
  const DType b = dtype_of(problem, GemmOperand::b);
  const DType output = dtype_of(problem, GemmOperand::d);
  add(b != problem.dtype, "b", to_string(b));
  add(output != default_output(problem), "out", to_string(output));
  add(problem.scales != GemmScales::tensor, "scales", to_string(problem.scales));
  add(problem.fast_accumulation, "sums", "fast");
  return text;
}

/// A value that is none of its enum's has no name.
void check_enums(const GemmProblem& problem) {
  static_cast<void>(
      std::array{to_string(problem.dtype), to_string(problem.transa), to_string(problem.transb),
                 to_string(problem.layout), to_string(dtype_of(problem, GemmOperand::b)),
                 to_string(dtype_of(problem, GemmOperand::d)), to_string(problem.scales)});
}

void check_integers(const GemmProblem& problem) {
  // So many times -128 * -128 still fit.
  constexpr std::int64_t kLongestSum = (1 << 17) - 1;
  const DType output = dtype_of(problem, GemmOperand::d);
  if (problem.dtype == DType::s32 || output == DType::s8 ||
      (output == DType::s32 && problem.dtype != DType::s8))
    fail(ErrorCode::unsupported,
         "dtype is {} and the output is {}, but only s8 is multiplied, and only it gives s32",
         to_string(problem.dtype), to_string(output));
  if (problem.dtype != DType::s8) return;
  require(output != DType::f64, "the output is f64, but s8 is scaled in f32");
  require(problem.scales != GemmScales::block,
          "scales is block, but s8 has those of tensor or row");
  require(output != DType::s32 || problem.scales == GemmScales::tensor,
          "scales is {}, but an output of s32 is not scaled", to_string(problem.scales));
  require(problem.k <= kLongestSum, "k is {}, but sums of more than {} products of s8 may overflow",
          problem.k, kLongestSum);
}

void check_types(const GemmProblem& problem) {
  const std::string_view a = to_string(problem.dtype);
  const DType b = dtype_of(problem, GemmOperand::b);
  if (b != problem.dtype && !(is_fp8(b) && is_fp8(problem.dtype)))
    fail(ErrorCode::unsupported, "dtype is {} and dtype_b is {}, but only FP8 types can be mixed",
         a, to_string(b));
  if (dtype_of(problem, GemmOperand::d) == DType::tf32)
    fail(ErrorCode::unsupported, "the output is tf32, but must be bf16, f16, f32, f64 or FP8");
  check_integers(problem);
  require(size_of(problem.dtype) == 1 || problem.scales == GemmScales::tensor,
          "scales is {}, but dtype is {} and only FP8 and s8 have scales",
          to_string(problem.scales), a);
  require(problem.scales != GemmScales::block || !problem.fast_accumulation,
          "fast_accumulation is on, but block scales are applied in f32");
  require(is_fp8(problem.dtype) || !problem.fast_accumulation,
          "fast_accumulation is on, but dtype is {} and it is only for FP8", a);
}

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

std::string_view to_string(GemmScales scales) { return name_of("scales", scales, kScalesNames); }

GemmScales parse_gemm_scales(std::string_view text) {
  return static_cast<GemmScales>(index_of_name("scales", text, kScalesNames));
}

std::string to_string(const GemmProblem& problem) {
  return formatted("{}x{}x{} {} {} {} {}{}{}", problem.m, problem.n, problem.k,
                   to_string(problem.dtype), to_string(problem.transa), to_string(problem.transb),
                   to_string(problem.layout), later_fields(problem, ' ', '='),
                   problem.batch == 1 ? "" : formatted(" batch={}", problem.batch));
}

DType dtype_of(const GemmProblem& problem, GemmOperand operand) {
  if (operand == GemmOperand::a) return problem.dtype;
  if (operand == GemmOperand::b) return problem.dtype_b.value_or(problem.dtype);
  return problem.output.value_or(default_output(problem));
}

DType sum_dtype(const GemmProblem& problem) {
  if (problem.dtype == DType::s8) return DType::s32;
  return problem.dtype == DType::f64 ? DType::f64 : DType::f32;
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

namespace gemm_detail {

void check_problem(const GemmProblem& problem, Arch arch) {
  for (const auto& [name, size] :
       {std::pair{"m", problem.m}, {"n", problem.n}, {"k", problem.k}, {"batch", problem.batch}}) {
    require(size >= 0 && size <= kMaxGemmSize, "{} is {}, but must be 0 to {}", name, size,
            kMaxGemmSize);
  }
  check_enums(problem);
  check_types(problem);
  if (!can_run(arch, Arch::sm_80))
    fail(ErrorCode::unsupported, "arch is {}, but the kernel for {} needs sm_80 or later",
         to_string(arch), to_string(problem));
}

DType dtype_of(const GemmProblem& problem, const EpilogueInput& input) {
  const DType output = ptxgen::dtype_of(problem, GemmOperand::d);
  return input.dtype.value_or(is_fp8(output) ? DType::bf16 : output);
}

View::View(const GemmProblem& problem, bool is_swapped)
    : swapped{is_swapped},
      a{GemmOperand::a, problem.dtype, tile::Major::mn, problem.m},
      b{GemmOperand::b, ptxgen::dtype_of(problem, GemmOperand::b), tile::Major::mn, problem.n} {
  const bool is_row_major = problem.layout == Layout::row_major;
  if ((problem.transa == Transpose::n) == is_row_major) a.major = tile::Major::k;
  if ((problem.transb != Transpose::n) == is_row_major) b.major = tile::Major::k;
  if (is_row_major == swapped) std::swap(a, b);
}

std::string kernel_name(const GemmProblem& problem) {
  return formatted("stream_k_gemm_{}_{}_{}{}{}{}", to_string(problem.dtype),
                   to_string(real(problem.transa)), to_string(real(problem.transb)),
                   problem.layout == Layout::column_major ? "_col" : "",
                   later_fields(problem, '_', '_'), problem.batch == 1 ? "" : "_batched");
}

}  // namespace gemm_detail
}  // namespace ptxgen
