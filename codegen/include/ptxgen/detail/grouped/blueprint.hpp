#pragma once

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/detail/workspace_layout.hpp>
#include <ptxgen/kernels/grouped.hpp>

/// A grouped product is the GEMM's kernel or decode's, with tile::Groups for its work.
namespace ptxgen::grouped_detail {

void check_problem(const GroupedProblem& problem, Arch arch);

/// For one group that has all the rows.
[[nodiscard]] GemmProblem as_gemm(const GroupedProblem& problem);
[[nodiscard]] DecodeProblem as_decode(const GroupedProblem& problem);

[[nodiscard]] inline tile::Groups::Spec grouping_of(const GroupedProblem& problem) {
  return {problem.groups, problem.gathers};
}

/// The planner's choice, and then other configs that are worth timing.
[[nodiscard]] std::vector<GroupedPlan> candidates(const GroupedProblem& problem,
                                                  const DeviceInfo& device,
                                                  const GroupedOptions& options);

/// All that a kernel's text depends on.
[[nodiscard]] std::string kernel_key(const GroupedPlan& plan, const GemmEpilogue& epilogue);

/// What the planner and the launch code need of either kernel.
struct GroupedBlueprint {
  /// Throws if no kernel can have the config. It may take too much shared memory.
  GroupedBlueprint(const GroupedProblem& problem, const GroupedConfig& config, Arch arch);

  /// All but the offsets' address, for the problem's M on so many SMs.
  [[nodiscard]] tile::GroupsParameter work(const GroupedProblem& problem, int sm_count) const;
  [[nodiscard]] detail::WorkspaceLayout workspace(const tile::GroupsParameter& work) const;

  std::optional<gemm_detail::GemmBlueprint> gemm;
  std::optional<decode_detail::DecodeBlueprint> decode;
  std::optional<tile::Groups::Plan> groups;  ///< That of either.
  tile::TeamShape team;
  int shared_bytes = 0;
  int sum_registers = 0;
  bool may_split = false;
  /// A block's tile, and the bytes of weights in one of its K steps.
  int tokens = 0;
  int outputs = 0;
  int depth = 0;
  int weight_bytes = 0;
  bool has_tokens_in_rows = false;
};

}  // namespace ptxgen::grouped_detail
