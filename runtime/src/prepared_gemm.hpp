#pragma once

#include "gemm_kernel.hpp"

namespace ptxgen::detail {

/// What a Gemm holds: a kernel for each range of M that it was prepared for.
class PreparedGemm {
 public:
  PreparedGemm(const Device& its_device, const GemmProblem& its_problem, const GemmOptions& given,
               const GemmEpilogue& its_epilogue);

  /// Throws if it was not prepared for that M.
  [[nodiscard]] const GemmKernel& kernel_for(std::int64_t m) const;

  void launch(const GemmOperands& operands, const ScratchSource& source, Stream stream) const;

  [[nodiscard]] std::size_t workspace_bytes() const { return workspace_bytes_; }

  const Device device;
  const GemmProblem problem;
  const GemmEpilogue epilogue;

 private:
  /// Plans again if the device has no room for the plan's clusters.
  [[nodiscard]] GemmKernel prepare(const GemmPlan& plan, const GemmOptions& options) const;

  std::int64_t min_m_;
  std::vector<GemmKernel> kernels_;  ///< By rising M.
  /// For each of those, the same config for a vector that is stored packed.
  std::vector<std::optional<GemmKernel>> for_packed_vectors_;
  std::optional<GemmKernel> without_copies_;
  std::size_t workspace_bytes_ = 0;
};

}  // namespace ptxgen::detail
