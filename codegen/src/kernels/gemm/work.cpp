// Cuts a problem into tiles and deals them out.

#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

namespace ptxgen {
namespace gemm_detail {

Tiling::Tiling(const GemmProblem& problem, const GemmConfig& config)
    : grid{.height = config.tile.m * config.cluster.m, .width = config.tile.n * config.cluster.n},
      tile_steps{std::max<std::int64_t>(ceil_div(problem.k, config.tile.k), 1)} {
  const StoredShape output = stored_shape(problem, GemmOperand::d);
  grid.rows = ceil_div(output.lines, grid.height);
  grid.columns = ceil_div(output.length, grid.width);
}

tile::WorkParameter divide_work(const GemmProblem& problem, const GemmConfig& config,
                                int sm_count) {
  const Tiling tiling{problem, config};
  const std::int64_t workers = sm_count / (config.cluster.m * config.cluster.n);
  // Neighbouring workers should have in common the operand that their clusters do not share within.
  // With tiles of 128 x 128, the other order takes 10 to 15% longer.
  const bool along_rows = config.cluster.m > config.cluster.n;
  return {tile::partition_work({tiling.tiles(), tiling.tile_steps, workers}, config.schedule,
                               config.splits),
          tile::order_tiles(tiling.grid, workers, along_rows)};
}

std::size_t workspace_bytes(const tile::ReductionNeeds& needs) {
  return needs.partial_bytes == 0 ? 0 : kWorkspaceCounterBytes + needs.partial_bytes;
}

}  // namespace gemm_detail

std::vector<BlockWork> work_by_block(const GemmPlan& plan) {
  if (plan.grid_size == 0) return {};
  // A plan is plain data, so the caller may have changed it.
  DeviceInfo device = describe_device(plan.arch);
  device.sm_count = plan.sm_count;
  const GemmPlan checked = plan_gemm(plan.problem, device, {.config = exactly(plan.config)});
  if (checked.grid_size == 0) return {};

  const tile::WorkParameter work =
      gemm_detail::divide_work(plan.problem, plan.config, plan.sm_count);
  const ClusterShape cluster = plan.config.cluster;
  constexpr std::int64_t kMostListed = 1 << 20;
  if (const std::int64_t listed = std::int64_t{work.partition.shares} * cluster.m * cluster.n;
      listed > kMostListed) {
    fail(ErrorCode::unsupported, "the plan has {} shares, but at most {} can be listed", listed,
         kMostListed);
  }
  std::vector<BlockWork> blocks(checked.grid_size);
  for (int index = 0; index < checked.grid_size; ++index) {
    const int rank = index % (cluster.m * cluster.n);
    BlockWork& block = blocks[index];
    tile::for_each_segment(
        work.partition, index / (cluster.m * cluster.n), [&](const auto& segment) {
          const auto [row, column] = work.order.position_of(segment.tile);
          const std::int64_t k_end = plan.problem.k == 0 ? 0 : segment.k_end;
          block.items.push_back({std::int64_t{row} * cluster.m + rank % cluster.m,
                                 std::int64_t{column} * cluster.n + rank / cluster.m,
                                 segment.k_begin, k_end});
          block.steps += k_end - segment.k_begin;
        });
  }
  return blocks;
}

}  // namespace ptxgen
