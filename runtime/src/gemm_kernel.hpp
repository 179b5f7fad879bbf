#pragma once

#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/detail/gemm_operands.hpp>

namespace ptxgen::detail {

/// One compiled GEMM kernel and its config. It can run any M up to the one it was planned for.
class GemmKernel {
 public:
  GemmKernel(const Device& device, const GemmProblem& problem, const GemmOptions& options);

  [[nodiscard]] const GemmPlan& plan() const { return plan_; }

  /// The same config for a smaller M.
  [[nodiscard]] GemmPlan plan_for(std::int64_t m) const;

  /// Enough for any M that it can run.
  [[nodiscard]] std::size_t workspace_bound() const;

  void launch(const GemmOperands& operands, const WorkspaceRef& workspace, Stream stream) const;

 private:
  [[nodiscard]] tile::ReductionNeeds needs_of(const tile::HostPartition& partition) const;
  [[nodiscard]] tile::WorkParameter divide(const GemmOperands& operands,
                                           const WorkspaceRef& workspace) const;

  Device device_;
  GemmPlan plan_;
  gemm_detail::GemmBlueprint blueprint_;
  Function function_;
  bool caller_chose_schedule_;
  bool pdl_;
};

}  // namespace ptxgen::detail
