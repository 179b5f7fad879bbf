#include <ptxgen/detail/gemm/blueprint.hpp>

#include <numeric>

#include <ptxgen/detail/tile/core_shapes.hpp>
#include <ptxgen/support/math.hpp>

namespace ptxgen::gemm_detail {
namespace {

using tile::kSlabRows;
using tile::Major;
using tile::OperandTile;

/// What a consumer needs beside its sums and operands. With fewer, ptxas spills.
constexpr int kWorkingRegisters = 32;

/// The most columns of mma.sync's partial sums.
constexpr int kWarpPiece = 64;

/// Only ldmatrix and wgmma can transpose, and only 16 bits. Wider elements can be read one by one,
/// which leaves wgmma's second operand and both of tcgen05's.
Major major_in_ring(const View::Side& side, Core core, bool is_second) {
  const bool needs_k = size_of(side.dtype) == 1 ||
                       (side.dtype == DType::tf32 &&
                        ((core == Core::warpgroup && is_second) || core == Core::tensor_memory));
  return needs_k ? Major::k : side.major;
}

tile::TeamShape team_of(const GemmConfig& seen, Core core, Arch target, bool has_busy_producer) {
  constexpr int kBusyProducerRegisters = 40;
  return {.consumers = seen.consumers,
          .cluster_rows = seen.cluster.m,
          .cluster_columns = seen.cluster.n,
          .cluster_depth = seen.reduction == GemmReduction::cluster ? seen.splits : 1,
          .takes_turns = seen.takes_turns,
          .producer_registers =
              has_busy_producer ? kBusyProducerRegisters : tile::TeamShape{}.producer_registers,
          .uses_tma = seen.native && can_run(target, Arch::sm_90),
          .rows_follow_lanes = core == Core::tensor_memory};
}

/// The widest that fits among equal pieces, or else the narrowest of them. ptxas serialises, and
/// can miscompile, wgmma of different widths on the same registers.
int partial_columns_for(const tile::TeamShape& team, const tile::AccumulatorShape& sums,
                        const std::optional<tile::BlockScales::Plan>& scales) {
  constexpr int kMostPieces = 4;
  const int room =
      std::min(team.consumer_registers() - sums.registers(), team.registers_at_entry()) -
      kWorkingRegisters;
  int columns = sums.columns;
  const auto needed = [&] { return columns / 2 + (scales ? scales->registers(columns) : 0); };
  for (int pieces = 2; pieces <= kMostPieces && needed() > room; ++pieces) {
    if (sums.columns % (pieces * tile::kCoreRows) == 0) columns = sums.columns / pieces;
  }
  return columns;
}

}  // namespace

Arch target_of(GemmLoads loads, Arch arch) {
  return loads == GemmLoads::elements && has_wgmma(arch) ? Arch::sm_90 : arch;
}

Core core_of(const GemmProblem& problem, Arch target, bool native) {
  if (problem.dtype == DType::f32) return Core::thread;
  if (native && has_tensor_memory(target) && problem.dtype != DType::f64)
    return Core::tensor_memory;
  return has_wgmma(target) && problem.dtype != DType::f64 ? Core::warpgroup : Core::warp;
}

GemmConfig as_seen(GemmConfig config) {
  if (!config.swapped) return config;
  std::swap(config.tile.m, config.tile.n);
  std::swap(config.cluster.m, config.cluster.n);
  return config;
}

GemmConfig kernel_config(GemmConfig config, bool runs_any_schedule) {
  if (config.reduction == GemmReduction::kernel) config.splits = 2;
  if (config.reduction == GemmReduction::last_block &&
      (runs_any_schedule || config.schedule != Schedule::data_parallel)) {
    config.schedule = Schedule::hybrid;
    config.splits = 1;
  }
  return config;
}

std::array<OperandTile, 2> tiles_in_ring(const View& view, const GemmConfig& seen, Core core) {
  // Each block of a pair has half of B, and tcgen05 reads both.
  const int halves = core == Core::tensor_memory ? seen.cluster.m : 1;
  return {
      {{view.a.dtype, major_in_ring(view.a, core, false), seen.tile.m, seen.tile.k, seen.cluster.n},
       {view.b.dtype, major_in_ring(view.b, core, true), seen.tile.n / halves, seen.tile.k,
        seen.cluster.m / halves}}};
}

GemmBlueprint::GemmBlueprint(const GemmProblem& problem, const GemmConfig& config, Arch arch,
                             const tile::Groups::Spec& grouping)
    : view{problem, config.swapped},
      target{target_of(config.loads, arch)},
      loads{config.loads},
      core{core_of(problem, target, config.native)},
      sum_type{sum_dtype(problem)},
      team{team_of(as_seen(config), core, target,
                   problem.scales == GemmScales::block || grouping.groups != 0)},
      sums{as_seen(config).tile.m / (team.consumers_per_tile() * kSlabRows),
           as_seen(config).tile.n},
      ring{memory,
           config.stages,
           {.is_filled_by_threads = !uses_tma(),
            .is_read_by_threads = core == Core::warp || core == Core::thread,
            .is_read_by_tcgen05 = core == Core::tensor_memory,
            .helping_threads = grouping.gathers ? tile::kWarpgroupSize / 2 : 0}},
      turns{memory, team},
      courier{core == Core::warpgroup && config.reduction == GemmReduction::last_block &&
                      !team.takes_turns
                  ? std::optional<tile::Courier::Plan>{{memory, sum_registers()}}
                  : std::nullopt},
      // With TMA, the producer's last two warps are free to load scales.
      scales{
          problem.scales == GemmScales::block
              ? std::optional<tile::BlockScales::Plan>{{memory, ring,
                                                        tile::kWarpgroupSize / (uses_tma() ? 2 : 1),
                                                        tiles_in_ring(view, as_seen(config), core),
                                                        view.a.operand == GemmOperand::a ? 0 : 1}}
              : std::nullopt},
      groups{grouping.groups != 0
                 ? std::optional<tile::Groups::Plan>{{memory, grouping, as_seen(config).tile.m,
                                                      as_seen(config).tile.n, !config.swapped,
                                                      uses_tma()}}
                 : std::nullopt},
      a{ring.add(memory, "tiles of A", tiles_in_ring(view, as_seen(config), core)[0])},
      b{ring.add(memory, "tiles of B", tiles_in_ring(view, as_seen(config), core)[1])},
      a_in_registers{core == Core::warpgroup && problem.dtype == DType::tf32 &&
                     a.tile.major == Major::mn} {
  multiplies_fp8 = config.native && core == Core::warp && is_fp8(problem.dtype);
  // Like Hopper's, Ada's tensor cores keep only about 14 bits of a sum of FP8.
  if (scales || (multiplies_fp8 && !problem.fast_accumulation))
    partial_columns = std::gcd(sums.columns, kWarpPiece);
  if (core == Core::warp || core == Core::thread) return;
  if (core == Core::tensor_memory) tensor_memory.emplace(memory, sums.columns);
  if (core == Core::warpgroup && is_fp8(problem.dtype) && !problem.fast_accumulation)
    partial_columns = partial_columns_for(team, sums, scales);
  if (config.reduction == GemmReduction::cluster)
    cluster_sums.emplace(memory, team, sums.registers());

  const DType output = ptxgen::dtype_of(problem, GemmOperand::d);
  if (is_half(output) && !config.swapped && config.reduction == GemmReduction::last_block)
    staging.emplace(memory, max_shared_bytes(target), team, sums, output);
  if (groups && config.swapped && is_half(output))
    transposing.emplace(memory, max_shared_bytes(target), team, sums);
  if (groups && partial_columns == 0 && sums.columns <= tile::kLargestTile)
    groups->narrow(2 * tile::kCoreRows);

  // The reduction kernel can get ready early only if there are registers left for it.
  tile::TeamShape lean = team;
  lean.blocks_per_sm = 2;
  if (config.reduction == GemmReduction::kernel &&
      registers_needed() <= lean.consumer_registers() &&
      sums.columns / 2 + kWorkingRegisters <= lean.registers_at_entry()) {
    team = lean;
  }
}

bool GemmBlueprint::needs_transposing(const View::Side& side) const {
  const OperandTile& staged = side.operand == view.a.operand ? a.tile : b.tile;
  return loads == GemmLoads::vectors && staged.major != side.major;
}

int GemmBlueprint::registers_needed() const {
  const int rows = sums.slabs * 2;  // A warp's fragments of A, or a quarter of a thread's rows.
  int operands = 0;
  switch (core) {
    case Core::warpgroup:
      operands = a_in_registers ? sums.slabs * a.tile.depth / 2 + 8 : partial_columns / 2;
      if (!staging && !transposing) operands = std::max(operands, 8);
      break;
    case Core::tensor_memory: break;
    case Core::warp:
      operands = is_fp8(a.tile.dtype) || a.tile.dtype == DType::f64 ? 8 * rows + 16 : 4 * rows;
      operands += partial_columns / 2 + (scales ? 8 : 0);
      if (team.uses_tma) operands += 8;
      // With narrow partial sums, ptxas spills unless there is room for two of them.
      if (multiplies_fp8 && partial_columns <= kWarpPiece / 2) operands += partial_columns / 2;
      // ptxas keeps all of B's fragments from one slab's partial sums for the next one's.
      if (multiplies_fp8 && partial_columns != 0 && sums.slabs > 1)
        operands += b.tile.bytes() / tile::kWarpSize / 4;
      break;
    case Core::thread: operands = rows * tile::threads_across(sums.columns) + 48; break;
  }
  if (scales) operands += scales->registers(partial_columns);
  // With less, ptxas spills in the loops that read their operands into registers.
  const int for_turns = team.takes_turns && core != Core::warpgroup ? 16 : 0;
  return sum_registers() + operands + for_turns + kWorkingRegisters;
}

}  // namespace ptxgen::gemm_detail
