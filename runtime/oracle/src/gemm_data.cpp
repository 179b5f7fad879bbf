#include <ptxgen/detail/gemm_data.hpp>

#include <random>

#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/detail/gemm_operands.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

#include "bound.hpp"

namespace ptxgen::detail {
namespace {

HostMatrix random_matrix(DType dtype, StoredShape shape, std::int64_t ld, std::uint64_t seed) {
  HostMatrix matrix{dtype, shape, ld};
  matrix.fill_normal(seed);
  return matrix;
}

HostMatrix random_matrix(const GemmProblem& problem, GemmOperand operand,
                         std::optional<std::int64_t> ld, std::uint64_t seed) {
  const auto [lines, length] = stored_shape(problem, operand);
  const DType dtype = dtype_of(problem, operand);
  return random_matrix(dtype, {lines * problem.batch, length},
                       ld.value_or(aligned_ld(dtype, length)),
                       seed * 3 + static_cast<int>(operand));
}

StoredShape shape_of(const GemmProblem& problem, EpilogueInput::Shape shape) {
  using Shape = EpilogueInput::Shape;
  const auto [lines, length] = stored_shape(problem, GemmOperand::d);
  if (shape == Shape::matrix) return {lines * problem.batch, length};
  return {1, shape == Shape::scalar ? 1 : shape == Shape::per_row ? problem.m : problem.n};
}

}  // namespace

std::int64_t aligned_ld(DType dtype, std::int64_t length) {
  return round_up(length, 16 / size_of(dtype));
}

HostGemm::HostGemm(const GemmProblem& problem, const LeadingDimensions& lds, std::uint64_t seed,
                   const GemmEpilogue& epilogue)
    : a{random_matrix(problem, GemmOperand::a, lds.a, seed)},
      b{random_matrix(problem, GemmOperand::b, lds.b, seed)},
      c{random_matrix(problem, GemmOperand::c, lds.c, seed)} {
  std::uint64_t other_seed = ~seed;
  if (problem.scales == GemmScales::row) {
    for (const std::int64_t length : {problem.m, problem.n})
      scales.push_back(random_matrix(DType::f32, {problem.batch, length}, length, other_seed--));
  }
  for (const int i : {0, 1}) {
    if (problem.scales != GemmScales::block) break;
    const auto [lines, length] =
        block_scales_shape(problem, static_cast<GemmOperand>(i), scale_layouts[i]);
    scales.push_back(
        random_matrix(DType::f32, {problem.batch * lines, length}, length, other_seed--));
  }
  for (const EpilogueInput& input : epilogue.inputs()) {
    const StoredShape shape = shape_of(problem, input.shape);
    inputs.push_back(
        random_matrix(gemm_detail::dtype_of(problem, input), shape, shape.length, other_seed--));
  }
}

void HostGemm::make_sums_exact(std::int64_t k, std::uint64_t seed) {
  // Half of the limit leaves room for the vectors that have more than their share.
  const auto nonzeros = static_cast<std::uint64_t>(oracle::kLargestExactFp8Sum / 2);
  std::mt19937_64 random{seed};
  for (HostMatrix* matrix : {&a, &b}) {
    for (std::int64_t line = 0; line < matrix->shape().lines; ++line) {
      for (std::int64_t i = 0; i < matrix->shape().length; ++i) {
        const std::uint64_t draw = random();
        const double sign = draw % 2 == 0 ? 1 : -1;
        matrix->set(line, i, draw / 2 % k < nonzeros ? sign : 0);
      }
    }
  }
}

void check_fits(const GemmProblem& problem, const HostGemm::LeadingDimensions& lds,
                const DeviceInfo& device) {
  double bytes = 0;
  for (const auto& [operand, ld] :
       {std::pair{GemmOperand::a, lds.a}, {GemmOperand::b, lds.b}, {GemmOperand::c, lds.c}}) {
    const StoredShape shape = stored_shape(problem, operand);
    bytes += static_cast<double>(shape.lines * ld.value_or(shape.length)) *
             static_cast<double>(problem.batch * size_of(dtype_of(problem, operand)));
  }
  if (bytes <= static_cast<double>(device.memory_bytes)) return;
  fail(ErrorCode::out_of_memory, "the matrices take {:.0f} bytes, but {} has {}", bytes,
       device.name, device.memory_bytes);
}

DeviceGemm::DeviceGemm(const Device& device, const HostGemm& host,
                       const std::array<int, 3>& offsets)
    : device_{device}, c_dtype_{host.c.dtype()}, c_shape_{host.c.shape()} {
  const auto upload = [&](const HostMatrix& matrix, int offset = 0) {
    const std::size_t gap = offset * size_of(matrix.dtype());
    const DeviceSpan memory =
        buffers_.emplace_back(device.allocate(gap + matrix.bytes().size())).span().subspan(gap);
    device.upload(memory, matrix.bytes().data(), matrix.bytes().size());
    return memory;
  };
  args_ = {.a = upload(host.a, offsets[0]),
           .b = upload(host.b, offsets[1]),
           .c = upload(host.c, offsets[2]),
           .lda = host.a.ld(),
           .ldb = host.b.ld(),
           .ldc = host.c.ld()};
  if (!host.scales.empty()) {
    args_.a_scale = upload(host.scales[0]);
    args_.b_scale = upload(host.scales[1]);
    args_.a_scale.layout = host.scale_layouts[0];
    args_.b_scale.layout = host.scale_layouts[1];
  }
  for (std::size_t i = 0; i < host.inputs.size(); ++i)
    args_.inputs.at(i).memory = upload(host.inputs[i]);
}

GemmArgs DeviceGemm::args(double alpha, double beta) const {
  GemmArgs scaled = args_;
  scaled.alpha = alpha;
  scaled.beta = beta;
  return scaled;
}

HostMatrix DeviceGemm::download_c(Stream stream) const {
  HostMatrix matrix{c_dtype_, c_shape_, args_.ldc.value_or(0)};
  device_.download(matrix.bytes().data(), args_.c, matrix.bytes().size(), stream);
  return matrix;
}

}  // namespace ptxgen::detail
