#pragma once

#include <ptxgen/ptx/kernel.hpp>
#include <ptxgen/tile/layout.hpp>
#include <ptxgen/tile/shared_plan.hpp>

namespace ptxgen::tile {

/// A cluster of blocks, each with one producer warpgroup and some consumer warpgroups.
struct TeamShape {
  int consumers = 1;
  int cluster_rows = 1;
  int cluster_columns = 1;
  int blocks_per_sm = 1;  ///< It leaves registers for so many.
  /// Instead of neighbouring tiles, a cluster's blocks may have this many parts of one tile's K.
  /// Each is then a worker of its own.
  int cluster_depth = 1;
  /// Instead of dividing each tile's rows, the consumers may have whole tiles in turn: see Turns.
  bool takes_turns = false;
  /// What each thread of the producer keeps: a multiple of 8, from 24 on.
  int producer_registers = 24;
  /// Use TMA, dependent launch and setmaxnreg even without wgmma, as far as the target has them.
  bool uses_tma = false;
  /// A consumer warp's 16 rows lie in its own quarter of the tile, as tensor memory needs.
  bool rows_follow_lanes = false;
  int spare_registers = 0;  ///< So many of the SM's are left for a small kernel to run beside it.

  [[nodiscard]] int threads() const { return (1 + consumers) * kWarpgroupSize; }
  [[nodiscard]] int consumer_warps() const { return consumers * kWarpsPerWarpgroup; }
  [[nodiscard]] int consumers_per_tile() const { return takes_turns ? 1 : consumers; }
  [[nodiscard]] int warps_per_tile() const { return consumers_per_tile() * kWarpsPerWarpgroup; }
  [[nodiscard]] int blocks() const { return cluster_rows * cluster_columns; }

  /// Throws unless a GPU can run it.
  void check() const;

  [[nodiscard]] int registers_at_entry() const;

  /// Registers per consumer thread, once the producer has given up those that it can spare.
  [[nodiscard]] int consumer_registers() const;
};

/// The blocks that need the same tile.
struct Sharers {
  ptx::Val<ptx::u32> position;  ///< Of this block among them.
  ptx::Val<ptx::u16> ranks;     ///< A bit for each.
};

/// The threads of a warp-specialised kernel: who each one is, and which role it plays.
class Team {
 public:
  Team(ptx::Kernel& kernel, const TeamShape& team_shape, const SharedPlan& memory_plan);

  /// Runs `initialise` in one thread of each block, and holds every thread until that is done
  /// across the cluster and the kernels before this one have finished.
  void start(const ptx::Kernel::Body& initialise) const;

  /// The same, but each thread must call wait_for_earlier_kernels() before it touches what they
  /// may, and the next kernel starts only after let_next_kernel_start(), or at the end.
  void start_early(const ptx::Kernel::Body& initialise) const;
  void wait_for_earlier_kernels() const;
  void let_next_kernel_start() const;

  /// Runs `produce` in the whole producer warpgroup, and `consume` in the others.
  void split_warpgroups(const ptx::Kernel::Body& produce, const ptx::Kernel::Body& consume) const;

  /// Runs `body` in one thread of the producer's warp `index`.
  void in_producer_warp(int index, const ptx::Kernel::Body& body) const;

  /// Runs `produce` in one thread, and `consume` in the consumer warpgroups.
  void split(const ptx::Kernel::Body& produce, const ptx::Kernel::Body& consume) const;

  /// This thread's warpgroup and warp, counted among the consumers.
  [[nodiscard]] ptx::Val<ptx::u32> consumer() const;
  [[nodiscard]] ptx::Val<ptx::u32> consumer_warp() const;

  /// The same, counted among those that share its tile.
  [[nodiscard]] ptx::Val<ptx::u32> consumer_in_tile() const;
  [[nodiscard]] ptx::Val<ptx::u32> warp_in_tile() const;

  /// This block's place in the cluster.
  [[nodiscard]] ptx::Val<ptx::u32> row() const;
  [[nodiscard]] ptx::Val<ptx::u32> column() const;
  [[nodiscard]] Sharers same_row() const;
  [[nodiscard]] Sharers same_column() const;

  ptx::Kernel& k;
  const TeamShape shape;
  const ptx::Shared<ptx::u8> memory;
  const ptx::Val<ptx::u32> thread;
  const ptx::Val<ptx::u32> lane;
  const ptx::Val<ptx::u32> warp;
  const ptx::Val<ptx::u32> rank;    ///< Of the block in its cluster.
  const ptx::Val<ptx::u32> worker;  ///< The cluster's index in the grid.
};

}  // namespace ptxgen::tile
