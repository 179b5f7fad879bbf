#include <ptxgen/detail/gemm_data.hpp>

#include <ptxgen/detail/upload.hpp>
#include <ptxgen/support/math.hpp>

namespace ptxgen::detail {
namespace {

HostMatrix random_matrix(const GemmProblem& problem, GemmOperand operand,
                         std::optional<std::int64_t> ld, std::uint64_t seed) {
  const StoredShape shape = stored_shape(problem, operand);
  HostMatrix matrix{problem.dtype, shape, ld.value_or(aligned_ld(problem.dtype, shape.length))};
  matrix.fill_normal(seed * 3 + static_cast<int>(operand));
  return matrix;
}

}  // namespace

std::int64_t aligned_ld(DType dtype, std::int64_t length) {
  return round_up(length, 16 / size_of(dtype));
}

HostGemm::HostGemm(const GemmProblem& problem, const LeadingDimensions& lds, std::uint64_t seed)
    : a{random_matrix(problem, GemmOperand::a, lds.a, seed)},
      b{random_matrix(problem, GemmOperand::b, lds.b, seed)},
      c{random_matrix(problem, GemmOperand::c, lds.c, seed)} {}

DeviceGemm::DeviceGemm(const Device& device, const HostGemm& host)
    : device_{device},
      a_{upload(device, host.a.bytes())},
      b_{upload(device, host.b.bytes())},
      c_{upload(device, host.c.bytes())},
      lda_{host.a.ld()},
      ldb_{host.b.ld()},
      ldc_{host.c.ld()},
      c_dtype_{host.c.dtype()},
      c_shape_{host.c.shape()} {}

GemmArgs DeviceGemm::args(double alpha, double beta) const {
  return {.a = a_,
          .b = b_,
          .c = c_,
          .lda = lda_,
          .ldb = ldb_,
          .ldc = ldc_,
          .alpha = alpha,
          .beta = beta};
}

HostMatrix DeviceGemm::download_c(Stream stream) const {
  HostMatrix matrix{c_dtype_, c_shape_, ldc_};
  device_.download(matrix.bytes().data(), c_, c_.size(), stream);
  return matrix;
}

}  // namespace ptxgen::detail
