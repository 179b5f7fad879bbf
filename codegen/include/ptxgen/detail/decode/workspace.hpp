#pragma once

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/detail/workspace_layout.hpp>

namespace ptxgen::decode_detail {

/// For one launch of the problem's tokens, whose work is dealt out as `partition` says.
[[nodiscard]] inline detail::WorkspaceLayout workspace_layout(
    const DecodeProblem& problem, const DecodeConfig& config, const DecodeBlueprint& blueprint,
    const tile::HostPartition& partition) {
  return {splits_in_cluster(config)
              ? tile::ReductionNeeds{}
              : tile::reduction_needs(partition, blueprint.team, blueprint.sums.registers()),
          sorted_x_bytes(problem, config)};
}

}  // namespace ptxgen::decode_detail
