#pragma once

#include <span>

#include <ptxgen/tile/team.hpp>

namespace ptxgen::tile {

/// Adds up a tile whose K is split among the blocks of a cluster, in a kernel where each block has
/// one segment. Each warp sends its sums to the block that finishes that warp's rows, so all share
/// the work. The sums are added in the order in which a Reduction adds them.
class ClusterReduction {
 public:
  /// Its shared memory. `registers` is the number of sums in each consumer thread.
  struct Plan {
    Plan(SharedPlan& memory, const TeamShape& team, int registers);

    Region barriers;
    Region inboxes;
  };

  ClusterReduction(const Team& team, const Plan& plan) : team_{team}, plan_{plan} {}

  /// For one thread, before any other use.
  void initialise() const;

  /// Runs `finish` in the warps whose `sums` then hold the whole tile.
  void combine(std::span<const ptx::Var<ptx::f32>> sums, const ptx::Kernel::Body& finish) const;

 private:
  const Team& team_;
  const Plan& plan_;
};

}  // namespace ptxgen::tile
