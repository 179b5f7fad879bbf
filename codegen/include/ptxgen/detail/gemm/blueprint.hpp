#pragma once

#include <optional>
#include <string>

#include <ptxgen/error.hpp>
#include <ptxgen/kernels/gemm.hpp>
#include <ptxgen/tile/epilogue.hpp>
#include <ptxgen/tile/reduction.hpp>

/// What the generator, the planner and the launch code must agree on.
namespace ptxgen::gemm_detail {

/// Throws unless this release has a kernel for the problem on `arch`.
void check_problem(const GemmProblem& problem, Arch arch);

/// The row-major problem that the kernel runs: for a column-major one, Dᵀ = op(B)ᵀ · op(A)ᵀ.
[[nodiscard]] GemmProblem kernel_view(const GemmProblem& problem);

[[nodiscard]] std::string kernel_name(const GemmProblem& problem);

/// Why no kernel can have this config, if none can.
[[nodiscard]] std::optional<Error> config_fault(const GemmProblem& problem,
                                                const GemmConfig& config, int shared_limit);

/// The part of that check that concerns `schedule` and `splits`.
[[nodiscard]] std::optional<Error> schedule_fault(const GemmConfig& config);

/// A kernel's threads, registers and shared memory. A and B are those of the kernel's view.
struct GemmBlueprint {
  GemmBlueprint(const GemmProblem& problem, const GemmConfig& config, int shared_limit);

  tile::TeamShape team;
  tile::AccumulatorShape sums;
  tile::SharedPlan memory;
  tile::RingPlan ring;
  tile::StagedTile a;
  tile::StagedTile b;
  tile::StagingPlan staging;
};

/// A problem cut into tiles the size of a cluster's, and those into K steps.
struct Tiling {
  Tiling(const GemmProblem& problem, const GemmConfig& config);

  [[nodiscard]] std::int64_t tiles() const { return grid.rows * grid.columns; }
  [[nodiscard]] bool is_within_limit() const { return tiles() <= tile::kMaxSteps / tile_steps; }

  tile::TileGrid grid;
  std::int64_t tile_steps;  ///< At least 1: with K = 0, tiles must still be visited.
};

/// Deals a problem whose output is not empty to the clusters that fit on `sm_count` SMs.
[[nodiscard]] tile::WorkParameter divide_work(const GemmProblem& problem, const GemmConfig& config,
                                              int sm_count);

/// Every workspace starts with this many bytes of counters, whichever plan uses it.
inline constexpr std::size_t kWorkspaceCounterBytes = std::size_t{256} << 10;

[[nodiscard]] std::size_t workspace_bytes(const tile::ReductionNeeds& needs);

inline constexpr std::size_t kTensorMapBytes = 128;
inline constexpr std::size_t kTensorMapAlignment = 64;

}  // namespace ptxgen::gemm_detail
