#pragma once

#include <array>
#include <optional>
#include <string>

#include <ptxgen/detail/tile/block_scales.hpp>
#include <ptxgen/detail/tile/courier.hpp>
#include <ptxgen/detail/tile/groups.hpp>
#include <ptxgen/detail/tile/tensor_memory_core.hpp>
#include <ptxgen/detail/tile/transposed_writer.hpp>
#include <ptxgen/error.hpp>
#include <ptxgen/kernels/gemm.hpp>
#include <ptxgen/tile/cluster_reduction.hpp>
#include <ptxgen/tile/epilogue.hpp>
#include <ptxgen/tile/reduction.hpp>
#include <ptxgen/tile/turns.hpp>

/// What the generator, the planner and the launch code must agree on.
namespace ptxgen::gemm_detail {

/// Throws unless this release has a kernel for the problem on `arch`.
void check_problem(const GemmProblem& problem, Arch arch);

[[nodiscard]] std::string kernel_name(const GemmProblem& problem);

/// Differs for any two products that need different kernels. It runs the epilogue, whose
/// instructions are part of it.
[[nodiscard]] std::string kernel_key(const GemmProblem& problem, const GemmEpilogue& epilogue,
                                     Arch arch);

[[nodiscard]] DType dtype_of(const GemmProblem& problem, const EpilogueInput& input);

/// What multiplies.
enum class Core {
  warpgroup,      ///< wgmma
  warp,           ///< mma.sync
  thread,         ///< fma
  tensor_memory,  ///< tcgen05
};

/// The target for which a config's kernel is written, given the richest that may be used.
[[nodiscard]] Arch target_of(GemmLoads loads, Arch arch);
[[nodiscard]] Core core_of(const GemmProblem& problem, Arch target, bool native = false);

/// Whether GemmConfig::native gives the problem another kernel.
[[nodiscard]] bool has_native_path(const GemmProblem& problem, Arch arch);

/// The most columns that a tile can have in a kernel's view.
[[nodiscard]] inline int widest_tile(DType dtype) {
  return is_half(dtype) ? tile::kWidestTile : tile::kLargestTile;
}

/// What a tile's columns must be a multiple of, if it has about so many.
[[nodiscard]] int column_step(Core core, int columns);

/// The product as a kernel sees it: its rows belong to `a`, and its columns to `b`.
struct View {
  struct Side {
    GemmOperand operand;
    DType dtype;
    tile::Major major;  ///< As the caller stores it.
    std::int64_t extent;
  };

  View(const GemmProblem& problem, bool is_swapped);

  bool swapped;  ///< Neighbours in a kernel's column, and not in its row, are neighbours in D.
  Side a;
  Side b;
};

/// The config with tile and cluster as the kernel's view has them.
[[nodiscard]] GemmConfig as_seen(GemmConfig config);

/// The one config from which the kernel is written for all that differ only in their launches. With
/// `runs_any_schedule`, that holds for data_parallel too, whose own kernel is shorter.
[[nodiscard]] GemmConfig kernel_config(GemmConfig config, bool runs_any_schedule = false);

/// Those of GemmOptions::few_kernels, with two stages each.
[[nodiscard]] std::vector<GemmConfig> few_kernels(const GemmProblem& problem, Arch arch);

/// For launches with no room for copies. It is bound by its loads, so one small tile will do.
[[nodiscard]] GemmConfig config_without_copies(const GemmProblem& problem);

/// Those of A and B, for such a config.
[[nodiscard]] std::array<tile::OperandTile, 2> tiles_in_ring(const View& view,
                                                             const GemmConfig& seen, Core core);

/// Why no kernel can have this config, if none can.
[[nodiscard]] std::optional<Error> config_fault(const GemmProblem& problem,
                                                const GemmConfig& config, Arch arch);

/// The part of that check for a config with `native`.
[[nodiscard]] std::optional<Error> native_fault(const GemmProblem& problem,
                                                const GemmConfig& config, Arch arch);

/// The part of that check that concerns `schedule`, `splits` and `reduction`.
[[nodiscard]] std::optional<Error> schedule_fault(const GemmConfig& config);

/// A kernel's threads, registers and shared memory. A and B are those of the kernel's view.
struct GemmBlueprint {
  /// With groups, the members of B's batch are the weights of groups of A's rows.
  GemmBlueprint(const GemmProblem& problem, const GemmConfig& config, Arch arch,
                const tile::Groups::Spec& grouping = {});

  [[nodiscard]] bool uses_tma() const { return has_wgmma(target) || team.uses_tma; }

  /// Whether a launch can have it move the tiles that overhang the matrix inwards.
  [[nodiscard]] bool can_move_tiles() const {
    return core == Core::warpgroup && !groups && !scales;
  }

  /// Whether it gains by prefetching. Large tiles wait for power and not for TMA.
  [[nodiscard]] bool waits_for_tma() const {
    return core == Core::warpgroup && !groups && a.tile.extent * b.tile.extent < 128 * 256;
  }

  /// Whether an operand must be transposed in a copy before the kernel can load it.
  [[nodiscard]] bool needs_transposing(const View::Side& side) const;

  /// The 32-bit registers that a thread's sums take.
  [[nodiscard]] int sum_registers() const { return sums.registers() * size_of(sum_type) / 4; }

  /// The same, with those that multiplying needs.
  [[nodiscard]] int registers_needed() const;

  View view;
  Arch target;
  GemmLoads loads;
  Core core;
  DType sum_type;
  tile::TeamShape team;
  tile::AccumulatorShape sums;
  /// Accurate FP8 multiplies this many columns at a time into registers of their own. Else it is 0.
  int partial_columns = 0;
  tile::SharedPlan memory;
  tile::RingPlan ring;
  tile::Turns::Plan turns;
  /// Room for it is always there, so that a config's memory does not depend on its schedule.
  std::optional<tile::Courier::Plan> courier;
  std::optional<tile::BlockScales::Plan> scales;
  std::optional<tile::Groups::Plan> groups;
  tile::StagedTile a;
  tile::StagedTile b;
  bool a_in_registers;  ///< wgmma cannot transpose tf32, but the loads to registers can.
  std::optional<tile::ClusterReduction::Plan> cluster_sums{};
  std::optional<tile::TensorMemoryCore::Plan> tensor_memory{};
  bool multiplies_fp8 = false;  ///< With mma.sync, which otherwise gets it widened to f16.
  std::optional<tile::StagingPlan> staging{};  ///< Without it, threads store their own sums.
  std::optional<tile::TransposedWriter::Plan> transposing{};  ///< Its like for swapped groups.
};

/// Writes the kernel for a config that has been checked.
[[nodiscard]] KernelSource generate_product(std::string_view name, const GemmProblem& problem,
                                            const GemmConfig& config, const GemmBlueprint& plan,
                                            const GemmEpilogue& epilogue);

/// The part of config_fault() that concerns registers, which depend on the reduction too.
[[nodiscard]] std::optional<Error> register_fault(const GemmConfig& config,
                                                  const GemmBlueprint& blueprint);

inline constexpr std::size_t kTensorMapBytes = 128;
inline constexpr std::size_t kTensorMapAlignment = 64;

}  // namespace ptxgen::gemm_detail
