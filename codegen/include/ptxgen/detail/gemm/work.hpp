#pragma once

#include <ptxgen/detail/gemm/blueprint.hpp>

/// How a launch's work and its workspace are divided.
namespace ptxgen::gemm_detail {

/// A problem cut into tiles the size of a cluster's, and those into K steps, in the kernel's view.
struct Tiling {
  Tiling(const GemmProblem& problem, const GemmConfig& config);

  [[nodiscard]] std::int64_t tiles() const { return grid.rows * grid.columns * batch; }
  [[nodiscard]] bool is_within_limit() const {
    return grid.rows * grid.columns <=
           tile::kMaxSteps / tile_steps / std::max<std::int64_t>(batch, 1);
  }

  tile::TileGrid grid;  ///< Of one matrix.
  std::int64_t batch;
  std::int64_t tile_steps;  ///< At least 1: with K = 0, tiles must still be visited.
};

[[nodiscard]] inline bool has_output(const GemmProblem& problem) {
  return problem.m != 0 && problem.n != 0 && problem.batch != 0;
}

/// Deals a problem that has output to the clusters that fit on `sm_count` SMs.
[[nodiscard]] tile::HostPartition partition_of(const Tiling& tiling, const GemmConfig& config,
                                               int sm_count);
[[nodiscard]] tile::WorkParameter divide_work(const GemmProblem& problem, const GemmConfig& config,
                                              int sm_count);

/// What the config's reduction needs of a workspace.
[[nodiscard]] tile::ReductionNeeds reduction_needs(const GemmProblem& problem,
                                                   const GemmConfig& config,
                                                   const GemmBlueprint& blueprint,
                                                   const tile::HostPartition& partition);

/// An operand's copy in the workspace. Its lines start at multiples of 128 bytes.
struct CopyShape {
  CopyShape(const GemmProblem& problem, GemmOperand operand, bool transposes);

  StoredShape shape;
  std::uint64_t pitch = 0;
  std::uint64_t matrix_bytes = 0;
};

/// Whether the options allow a launch in which the operand is not aligned.
[[nodiscard]] bool may_be_unaligned(const GemmProblem& problem, const GemmOptions& options,
                                    GemmOperand operand);

/// The most that the copies of one launch take.
[[nodiscard]] std::size_t copy_bytes(const GemmProblem& problem, const GemmOptions& options,
                                     const GemmBlueprint& blueprint);

/// Every workspace starts with this many bytes of counters, whichever plan uses it.
inline constexpr std::size_t kWorkspaceCounterBytes = std::size_t{256} << 10;

/// Copies follow the counters, and partial sums the copies.
[[nodiscard]] std::size_t workspace_bytes(const tile::ReductionNeeds& needs,
                                          std::size_t copies = 0);

}  // namespace ptxgen::gemm_detail
