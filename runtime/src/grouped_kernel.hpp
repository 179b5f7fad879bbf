#pragma once

#include <ptxgen/detail/grouped/blueprint.hpp>
#include <ptxgen/grouped.hpp>
#include <ptxgen/support/math.hpp>

#include "gemm_parameters.hpp"

namespace ptxgen::detail {

/// What a Grouped holds. Checking and enqueuing are apart, so that a layer can check all of its
/// launches before it makes any.
class GroupedKernel {
 public:
  GroupedKernel(const Device& device, const GroupedProblem& problem, const GroupedOptions& options,
                const GemmEpilogue& epilogue);

  /// Returns what enqueues the kernel. `workspace` has the room of layout(), with its counters zero
  /// by then.
  [[nodiscard]] std::function<void()> checked(const GroupedArgs& args,
                                              std::uint64_t workspace) const;

  [[nodiscard]] const GroupedPlan& plan() const { return plan_; }
  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] WorkspaceLayout layout() const { return blueprint_.workspace(work_); }

  /// How far past the last group's end it may read X and its scales.
  [[nodiscard]] int spare_rows() const {
    return round_up(blueprint_.tokens * blueprint_.team.blocks(), tile::kWarpSize);
  }

 private:
  struct Launch;

  [[nodiscard]] GemmOperands resolve(const GroupedArgs& args, std::int64_t m) const;
  [[nodiscard]] std::function<void()> with_matrices(const Launch& launch) const;
  [[nodiscard]] std::function<void()> with_packed_weights(const Launch& launch) const;

  Device device_;
  GemmEpilogue epilogue_;
  GroupedPlan plan_;
  grouped_detail::GroupedBlueprint blueprint_;
  Function function_;
  tile::GroupsParameter work_;
  std::optional<GemmDivision> division_;
  bool pdl_;
};

}  // namespace ptxgen::detail
