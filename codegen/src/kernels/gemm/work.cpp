// Cuts a problem into tiles and deals them out.

#include <ptxgen/detail/gemm/work.hpp>

#include <numeric>

#include <ptxgen/detail/gemm/parameters.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

namespace ptxgen {
namespace gemm_detail {

namespace {

/// Sizes are held to this, which is more than any device has and keeps sums of them from wrapping.
constexpr double kMostBytes = 0x1p56;

std::size_t product_of(double a, double b) {
  return static_cast<std::size_t>(std::min(a * b, kMostBytes));
}

/// Such a product goes along the rows of D, which DRAM writes faster than patches. Every wave then
/// reads all of B, so that must stay in L2.
bool mostly_writes(const GemmProblem& problem, const View& view) {
  constexpr std::int64_t kLongestLine = 512;
  constexpr std::int64_t kLargestB = 8 << 20;
  constexpr double kLeastBytes = 32e6;
  const std::int64_t line = problem.k * size_of(problem.dtype);
  return !view.swapped && line <= kLongestLine && line * view.b.extent <= kLargestB &&
         operand_bytes(problem) >= kLeastBytes;
}

}  // namespace

Tiling::Tiling(const GemmProblem& problem, const GemmConfig& config)
    : batch{problem.batch},
      tile_steps{std::max<std::int64_t>(ceil_div(problem.k, config.tile.k), 1)} {
  const GemmConfig seen = as_seen(config);
  const View view{problem, config.swapped};
  grid.height = seen.tile.m * seen.cluster.m;
  grid.width = seen.tile.n * seen.cluster.n;
  grid.rows = ceil_div(view.a.extent, grid.height);
  grid.columns = ceil_div(view.b.extent, grid.width);
}

tile::HostPartition partition_of(const Tiling& tiling, const GemmConfig& config, int sm_count) {
  // Parts that meet in their cluster have a block each.
  const std::int64_t workers = config.reduction == GemmReduction::cluster
                                   ? tiling.tiles() * config.splits
                                   : sm_count / (config.cluster.m * config.cluster.n);
  const tile::Workload load{tiling.tiles(), tiling.tile_steps, workers};
  // Stream-K shares of less than half a tile all start at another K, and have no reads in common.
  // Equal parts have, which is worth a few idle workers.
  constexpr double kLeastBusy = 0.85;
  const auto parts = static_cast<int>(workers / load.tiles);
  if (config.schedule == Schedule::hybrid && parts >= 2 &&
      static_cast<double>(parts * load.tiles) >= kLeastBusy * static_cast<double>(workers))
    return tile::partition_work(load, Schedule::split_k, parts);
  return tile::partition_work(load, config.schedule, config.splits);
}

tile::WorkParameter divide_work(const GemmProblem& problem, const GemmConfig& config,
                                int sm_count) {
  const Tiling tiling{problem, config};
  const tile::HostPartition partition = partition_of(tiling, config, sm_count);
  if (mostly_writes(problem, {problem, config.swapped}))
    return {partition, tile::order_tiles({tiling.grid.rows, tiling.grid.columns, 1, 1}, 1, false)};
  const ClusterShape cluster = as_seen(config).cluster;
  // Neighbouring workers should have in common the operand that their clusters do not share within.
  // With tiles of 128 x 128, the other order takes 10 to 15% longer.
  const bool along_rows = cluster.m > cluster.n;
  return {partition,
          tile::order_tiles(tiling.grid, sm_count / (cluster.m * cluster.n), along_rows)};
}

tile::ReductionNeeds reduction_needs(const GemmProblem& problem, const GemmConfig& config,
                                     const GemmBlueprint& blueprint,
                                     const tile::HostPartition& partition) {
  if (config.reduction == GemmReduction::last_block)
    return tile::reduction_needs(partition, blueprint.team, blueprint.sum_registers());
  if (config.reduction == GemmReduction::cluster || partition.split_tiles == 0) return {};
  const View view{problem, config.swapped};
  const std::int64_t fragments = ceil_div(view.a.extent, kFragmentRows) *
                                 ceil_div(view.b.extent, kFragmentColumns) * problem.batch;
  return {0, static_cast<std::size_t>(fragments) * kFragmentBytes * partition.group_shares.value};
}

double operand_bytes(const GemmProblem& problem) {
  double bytes = 0;
  for (const GemmOperand operand : {GemmOperand::a, GemmOperand::b, GemmOperand::d}) {
    const auto [lines, length] = stored_shape(problem, operand);
    bytes += static_cast<double>(lines * length) * size_of(dtype_of(problem, operand));
  }
  return bytes * static_cast<double>(problem.batch);
}

std::size_t copy_budget(const GemmProblem& problem) {
  const std::size_t bytes = product_of(operand_bytes(problem), 9.0 / 8);
  return std::max(bytes - bytes % kL2LineBytes, std::size_t{1} << 20);
}

CopyShape::CopyShape(const GemmProblem& problem, GemmOperand operand, bool transposes,
                     Padding padding)
    : shape{stored_shape(problem, operand)} {
  if (transposes) std::swap(shape.lines, shape.length);
  // A thread that transposes writes two vectors at a time.
  const int least = transposes ? 2 * kVectorBytes : kVectorBytes;
  pitch = round_up(shape.length * size_of(problem.dtype),
                   padding == Padding::least ? least : kL2LineBytes);
  matrix_bytes = product_of(static_cast<double>(pitch), static_cast<double>(shape.lines));
}

bool may_be_unaligned(const GemmProblem& problem, const GemmOptions& options, GemmOperand operand) {
  if (options.alignment != GemmAlignment::packed) return options.alignment == GemmAlignment::any;
  GemmProblem other = problem;
  if (options.min_m.value_or(problem.m) < problem.m) --other.m;
  return std::ranges::any_of(std::array{problem, other}, [&](const GemmProblem& each) {
    return stored_shape(each, operand).length * size_of(problem.dtype) % tile::kCoreRowBytes != 0;
  });
}

int line_alignment(const GemmProblem& problem, GemmOperand operand) {
  const auto [lines, length] = stored_shape(problem, operand);
  const std::int64_t pitch = lines == 1 ? 0 : length * size_of(dtype_of(problem, operand));
  return static_cast<int>(std::gcd(pitch, kL2LineBytes));
}

int fetch_alignment(const GemmProblem& problem, const GemmBlueprint& blueprint,
                    std::size_t operand) {
  const View::Side& side = operand == 0 ? blueprint.view.a : blueprint.view.b;
  const tile::OperandTile& tile = (operand == 0 ? blueprint.a : blueprint.b).tile;
  const int stored = line_alignment(problem, side.operand);
  const bool is_copied = stored < tile::kCoreRowBytes || blueprint.needs_transposing(side);
  const int pitch = is_copied ? kL2LineBytes : stored;
  return tile.major == tile::Major::k ? pitch : std::gcd(pitch, tile.extent * size_of(tile.dtype));
}

bool trades_sums(const GemmProblem& problem, Core core) {
  return core == Core::warpgroup && is_half(dtype_of(problem, GemmOperand::d)) &&
         line_alignment(problem, GemmOperand::d) >= static_cast<int>(sizeof(std::uint64_t));
}

std::size_t copy_bytes(const GemmProblem& problem, const GemmOptions& options,
                       const GemmBlueprint& blueprint) {
  const auto bytes_with = [&](Padding padding) {
    std::size_t bytes = 0;
    for (const View::Side& side : {blueprint.view.a, blueprint.view.b}) {
      const bool transposes = blueprint.needs_transposing(side);
      if (!transposes && !may_be_unaligned(problem, options, side.operand)) continue;
      const CopyShape copy{problem, side.operand, transposes, padding};
      bytes +=
          product_of(static_cast<double>(copy.matrix_bytes), static_cast<double>(problem.batch));
    }
    return bytes;
  };
  if (blueprint.loads == GemmLoads::elements) return 0;
  const std::size_t padded = bytes_with(Padding::to_l2_lines);
  const std::size_t budget = copy_budget(problem);
  return padded <= budget ? padded : std::max(budget, bytes_with(Padding::least));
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
  const ClusterShape cluster = gemm_detail::as_seen(plan.config).cluster;
  const tile::TileGrid grid = gemm_detail::Tiling{plan.problem, plan.config}.grid;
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
          const auto matrix_tiles = static_cast<std::uint32_t>(grid.rows * grid.columns);
          const auto [row, column] = work.order.position_of(segment.tile % matrix_tiles);
          const std::int64_t k_end = plan.problem.k == 0 ? 0 : segment.k_end;
          WorkItem item{std::int64_t{row} * cluster.m + rank % cluster.m,
                        std::int64_t{column} * cluster.n + rank / cluster.m, segment.k_begin,
                        k_end};
          if (plan.config.swapped) std::swap(item.tile_row, item.tile_column);
          item.tile_row += segment.tile / matrix_tiles * plan.config.cluster.m *
                           (plan.config.swapped ? grid.columns : grid.rows);
          block.items.push_back(item);
          block.steps += k_end - segment.k_begin;
        });
  }
  return blocks;
}

}  // namespace ptxgen
