// Cuts a problem into tiles and deals them out.

#include <cmath>
#include <cstdlib>

#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

namespace ptxgen {
namespace gemm_detail {
namespace {

/// The rows of a band in which one wave of tiles covers a square, and so reads the fewest bytes.
std::int64_t band_rows(const TileGrid& grid, const GemmConfig& config, std::int64_t workers) {
  if (const char* e = std::getenv("X_BAND")) return std::min<std::int64_t>(std::atoi(e), grid.rows);
  const double aspect = static_cast<double>(config.tile.n * config.cluster.n) /
                        (config.tile.m * config.cluster.m);
  const double ideal = std::sqrt(static_cast<double>(workers) * aspect);
  const std::int64_t bands = std::max(std::llround(static_cast<double>(grid.rows) / ideal), 1LL);
  return ceil_div(grid.rows, bands);
}

}  // namespace

bool TileGrid::is_within_limit() const { return rows * columns <= tile::kMaxSteps / tile_steps; }

TileGrid tile_grid(const GemmProblem& problem, const GemmConfig& config) {
  const StoredShape output = stored_shape(problem, GemmOperand::d);
  return {ceil_div(output.lines, std::int64_t{config.tile.m} * config.cluster.m),
          ceil_div(output.length, std::int64_t{config.tile.n} * config.cluster.n),
          std::max<std::int64_t>(ceil_div(problem.k, config.tile.k), 1)};
}

tile::WorkParameter divide_work(const GemmProblem& problem, const GemmConfig& config, int sm_count) {
  const TileGrid grid = tile_grid(problem, config);
  const std::int64_t workers = sm_count / (config.cluster.m * config.cluster.n);
  return {tile::partition_work({grid.rows * grid.columns, grid.tile_steps, workers},
                               config.schedule, config.splits),
          tile::order_tiles(grid.rows, grid.columns, band_rows(grid, config, workers))};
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

  const tile::WorkParameter work = gemm_detail::divide_work(plan.problem, plan.config, plan.sm_count);
  const ClusterShape cluster = plan.config.cluster;
  std::vector<BlockWork> blocks(checked.grid_size);
  for (int index = 0; index < checked.grid_size; ++index) {
    const int rank = index % (cluster.m * cluster.n);
    BlockWork& block = blocks[index];
    tile::for_each_segment(work.partition, index / (cluster.m * cluster.n), [&](const auto& segment) {
      const auto [row, column] = work.order.position_of(segment.tile);
      const std::int64_t k_end = plan.problem.k == 0 ? 0 : segment.k_end;
      block.items.push_back({std::int64_t{row} * cluster.m + rank % cluster.m,
                             std::int64_t{column} * cluster.n + rank / cluster.m, segment.k_begin,
                             k_end});
      block.steps += k_end - segment.k_begin;
    });
  }
  return blocks;
}

}  // namespace ptxgen
