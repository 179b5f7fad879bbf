#pragma once

#include <ptxgen/detail/host_matrix.hpp>
#include <ptxgen/gemm.hpp>

namespace ptxgen::detail {

/// The smallest leading dimension that keeps lines of this length aligned to 16 bytes.
[[nodiscard]] std::int64_t aligned_ld(DType dtype, std::int64_t length);

/// A problem's matrices on the host, for tests and for the command. A batch's members follow one
/// another as further lines.
struct HostGemm {
  HostMatrix a;
  HostMatrix b;
  HostMatrix c;
  std::vector<HostMatrix> scales{};  ///< Of A and B, unless those are per tensor.
  std::vector<HostMatrix> inputs{};  ///< Of the epilogue.

  /// Of block scales. Those of A load fastest with the tokens side by side.
  std::array<Layout, 2> scale_layouts{Layout::column_major, Layout::row_major};

  struct LeadingDimensions {
    std::optional<std::int64_t> a{};
    std::optional<std::int64_t> b{};
    std::optional<std::int64_t> c{};
  };

  /// Normal random values, with NaN between the lines. A leading dimension that is left out is
  /// aligned_ld().
  HostGemm(const GemmProblem& problem, const LeadingDimensions& lds, std::uint64_t seed,
           const GemmEpilogue& epilogue = {});

  /// Fills A and B with -1, 0 and 1, so thinly that even FP8 tensor cores add `k` products exactly.
  /// The oracle then allows them no drift. With normal values and fast accumulation, its bound at
  /// K = 16384 is twice a typical result.
  void make_sums_exact(std::int64_t k, std::uint64_t seed);
};

/// Throws `out_of_memory` if the matrices are larger than the device's memory.
void check_fits(const GemmProblem& problem, const HostGemm::LeadingDimensions& lds,
                const DeviceInfo& device);

/// A HostGemm on a device, each matrix in a buffer that ends with its last element.
class DeviceGemm {
 public:
  /// A, B and C start so many elements after an aligned address.
  DeviceGemm(const Device& device, const HostGemm& host, const std::array<int, 3>& offsets = {});

  /// The arguments for a launch that replaces C.
  [[nodiscard]] GemmArgs args(double alpha = 1, double beta = 0) const;

  [[nodiscard]] HostMatrix download_c(Stream stream = nullptr) const;

 private:
  Device device_;
  std::vector<Buffer> buffers_;
  GemmArgs args_;
  DType c_dtype_;
  StoredShape c_shape_;
};

}  // namespace ptxgen::detail
