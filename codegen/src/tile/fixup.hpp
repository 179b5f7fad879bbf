#pragma once

#include <ptxgen/detail/tile/courier.hpp>
#include <ptxgen/tile/cluster_reduction.hpp>
#include <ptxgen/tile/sums.hpp>

namespace ptxgen::tile {

/// Adds up the parts of a split tile within the kernel: in the cluster if there is a plan for that,
/// and else through the workspace, whose two addresses are fields of `parameter`.
struct Fixup {
  const Team& team;
  const WorkIterator& work;
  const std::optional<ClusterReduction::Plan>& in_cluster;
  const ptx::StructParam& parameter;
  std::size_t counters;
  std::size_t partials;
  std::optional<Courier> courier{};

  [[nodiscard]] Reduction through_workspace() const {
    return {team, work, named(parameter.field<ptx::Global<ptx::u32>>(counters), "counters"),
            named(parameter.field<ptx::Global<ptx::f32>>(partials), "partials")};
  }

  void initialise() const {
    if (in_cluster) ClusterReduction{team, *in_cluster}.initialise();
    if (courier) courier->initialise();
  }

  /// Runs `finish` in the warps whose sums then hold the whole tile.
  void combine(const Segment& segment, const Sums& sums, const ptx::Kernel::Body& finish) const {
    if (in_cluster)
      return ClusterReduction{team, *in_cluster}.combine(sums.accumulator().all(), finish);
    courier ? courier->combine(segment, sums.values, finish)
            : through_workspace().combine(segment, sums.values, finish);
  }
};

}  // namespace ptxgen::tile
