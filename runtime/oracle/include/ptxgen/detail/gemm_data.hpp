#pragma once

#include <ptxgen/detail/host_matrix.hpp>
#include <ptxgen/gemm.hpp>

namespace ptxgen::detail {

/// The smallest leading dimension that the kernels take for lines of this length.
[[nodiscard]] std::int64_t aligned_ld(DType dtype, std::int64_t length);

/// A problem's matrices on the host, for tests and for the command.
struct HostGemm {
  HostMatrix a;
  HostMatrix b;
  HostMatrix c;

  struct LeadingDimensions {
    std::optional<std::int64_t> a{};
    std::optional<std::int64_t> b{};
    std::optional<std::int64_t> c{};
  };

  /// Normal random values, with NaN between the lines. A leading dimension that is left out is
  /// aligned_ld().
  HostGemm(const GemmProblem& problem, const LeadingDimensions& lds, std::uint64_t seed);
};

/// The same on a device, each matrix in a buffer that ends with its last element.
class DeviceGemm {
 public:
  DeviceGemm(const Device& device, const HostGemm& host);

  /// The arguments for a launch that replaces C.
  [[nodiscard]] GemmArgs args(double alpha = 1, double beta = 0) const;

  [[nodiscard]] HostMatrix download_c(Stream stream = nullptr) const;

 private:
  Device device_;
  Buffer a_;
  Buffer b_;
  Buffer c_;
  std::int64_t lda_;
  std::int64_t ldb_;
  std::int64_t ldc_;
  DType c_dtype_;
  StoredShape c_shape_;
};

}  // namespace ptxgen::detail
