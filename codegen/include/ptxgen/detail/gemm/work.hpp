#pragma once

#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/detail/workspace_layout.hpp>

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

/// Those of A, B and D, for the whole batch.
[[nodiscard]] double operand_bytes(const GemmProblem& problem);

/// What the copies of a launch should take at most: an eighth more than its operands, or 1 MiB.
/// Short lines would be mostly padding, and are better loaded element by element.
[[nodiscard]] std::size_t copy_budget(const GemmProblem& problem);

/// How the lines of a copy are padded.
enum class Padding {
  to_l2_lines,  ///< To 128 bytes, which loads fastest.
  least,        ///< For copies that would otherwise go over their budget.
};

/// An operand's copy in the workspace.
struct CopyShape {
  CopyShape(const GemmProblem& problem, GemmOperand operand, bool transposes, Padding padding);

  StoredShape shape;
  std::uint64_t pitch = 0;
  std::uint64_t matrix_bytes = 0;
};

/// Whether the options allow a launch in which the operand is not aligned.
[[nodiscard]] bool may_be_unaligned(const GemmProblem& problem, const GemmOptions& options,
                                    GemmOperand operand);

inline constexpr int kSectorBytes = 32;

/// The largest power of two, up to 128, that the pitch of the packed operand is a multiple of.
[[nodiscard]] int line_alignment(const GemmProblem& problem, GemmOperand operand);

/// The same for where the lines of the kernel's A (0) or B (1) start, in any of its tiles.
[[nodiscard]] int fetch_alignment(const GemmProblem& problem, const GemmBlueprint& blueprint,
                                  std::size_t operand);

/// Whether a swapped tile's lanes trade their sums, and so write them about as fast as TMA would.
[[nodiscard]] bool trades_sums(const GemmProblem& problem, Core core);

/// The most that the copies of one launch take, for any M up to the problem's. It is over the
/// budget only if they are so with the least padding.
[[nodiscard]] std::size_t copy_bytes(const GemmProblem& problem, const GemmOptions& options,
                                     const GemmBlueprint& blueprint);

}  // namespace ptxgen::gemm_detail
