#pragma once

#include "gemm_parameters.hpp"
#include "scratch.hpp"

namespace ptxgen::detail {

/// Loads the kernels of these plans' products, and compiles several at a time.
void load_products(const Device& device, std::span<const GemmPlan> plans,
                   const GemmEpilogue& epilogue, bool runs_any_schedule);

[[nodiscard]] Function load_copy_kernel(const Device& device, DType dtype, Arch arch);

/// One config, compiled, with the kernels that run before and after it. It can run any M up to the
/// one it was planned for.
class GemmKernel {
 public:
  /// Throws NoRoomForCluster if the device cannot run the plan.
  GemmKernel(const Device& device, const GemmPlan& plan, const GemmOptions& options,
             const GemmEpilogue& epilogue);

  [[nodiscard]] const GemmPlan& plan() const { return plan_; }

  /// The same config for a smaller M.
  [[nodiscard]] GemmPlan plan_for(std::int64_t m) const;

  /// Enough for any M that it can run.
  [[nodiscard]] std::size_t workspace_bound() const;

  [[nodiscard]] bool may_copy() const { return copy_.has_value(); }

  /// Returns false, with nothing done, if the workspace has no room for the copies that it needs.
  [[nodiscard]] bool launch(const GemmOperands& operands, const ScratchSource& source,
                            Stream stream) const;

 private:
  [[nodiscard]] GemmDivision divide(const GemmOperands& operands) const;
  [[nodiscard]] GemmDivision into_whole_tiles(const GemmProblem& problem) const;
  void check_may_fall_back(const Scratch& scratch, std::size_t needed) const;
  void check_prepared_for(const GemmOperands& operands) const;
  void enqueue_product(const GemmMaps& maps, const OperandCopies& copies,
                       const gemm_detail::Operands& parameter, const tile::WorkParameter& work,
                       Stream stream) const;

  Device device_;
  GemmOptions options_;
  GemmPlan plan_;
  Limits limits_;
  gemm_detail::GemmBlueprint blueprint_;
  std::string key_;
  Function product_;
  std::optional<Function> reduction_;
  std::optional<Function> copy_;
  std::array<bool, 2> may_be_unaligned_;  ///< A and B.
  bool pdl_;
  std::optional<GemmDivision> planned_;  ///< For the plan's own M, if that has output.
};

}  // namespace ptxgen::detail
