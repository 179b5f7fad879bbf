#include <ptxgen/detail/tile/partition.hpp>

#include <array>
#include <bit>
#include <cmath>

#include <ptxgen/support/math.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen {
namespace {

constexpr std::array<std::string_view, 4> kScheduleNames{"data_parallel", "split_k", "stream_k",
                                                         "hybrid"};

}  // namespace

std::string_view to_string(Schedule schedule) {
  return name_of("schedule", schedule, kScheduleNames);
}

Schedule parse_schedule(std::string_view text) {
  return static_cast<Schedule>(index_of_name("schedule", text, kScheduleNames));
}

namespace tile {
namespace {

std::uint32_t word(std::int64_t value) { return static_cast<std::uint32_t>(value); }

struct Groups {
  std::int64_t count = 0;
  std::int64_t tiles = 1;
  std::int64_t shares = 1;
};

Groups groups_for(const Workload& load, Schedule schedule, int splits) {
  const std::int64_t partial_wave = load.tiles % load.workers;
  switch (schedule) {
    case Schedule::data_parallel: return {};
    case Schedule::split_k: return {load.tiles, 1, splits};
    case Schedule::stream_k: return {1, load.tiles, load.workers};
    case Schedule::hybrid:
      // With a full wave added, a share is at least a tile long, so at most two meet on a tile.
      return {1, std::min(load.tiles, load.workers + partial_wave), load.workers};
  }
  return {};
}

}  // namespace

Divisor<std::uint32_t> make_divisor(std::int64_t value) {
  const auto divisor = static_cast<std::uint64_t>(value);
  const auto shift = static_cast<std::uint32_t>(std::bit_width(divisor - 1));
  const std::uint64_t excess = (std::uint64_t{1} << shift) - divisor;
  return {word(value), static_cast<std::uint32_t>((excess << 32) / divisor + 1), shift};
}

HostPartition partition_work(const Workload& load, Schedule schedule, int splits) {
  Groups groups = groups_for(load, schedule, splits);
  const std::int64_t group_steps = groups.tiles * load.tile_steps;
  groups.shares = std::min(groups.shares, group_steps);
  // Shares that end on the edges of tiles split nothing.
  if (groups.tiles % groups.shares == 0 || load.tile_steps == 1) groups.count = 0;

  const std::int64_t split_shares = groups.count * groups.shares;
  const std::int64_t split_tiles = groups.count * groups.tiles;
  const std::int64_t shares = split_shares + load.tiles - split_tiles;
  return {.workers = word(std::min(load.workers, shares)),
          .shares = word(shares),
          .split_shares = word(split_shares),
          .split_tiles = word(split_tiles),
          .long_shares = word(group_steps % groups.shares),
          .tile_steps = make_divisor(load.tile_steps),
          .group_shares = make_divisor(groups.shares),
          .group_steps = make_divisor(group_steps),
          .short_length = make_divisor(group_steps / groups.shares),
          .long_length = make_divisor(group_steps / groups.shares + 1)};
}

void for_each_segment(const HostPartition& partition, std::uint32_t worker,
                      const std::function<void(const HostPartition::Segment&)>& visit) {
  for (std::uint32_t share = worker; share < partition.shares; share += partition.workers) {
    const HostPartition::Walk walk = partition.walk_of(share);
    std::uint32_t step = walk.start;
    do {
      const HostPartition::Segment segment = partition.segment_at(walk, step);
      visit(segment);
      step = partition.step_after(walk, segment);
    } while (step != walk.start);
  }
}

HostTileOrder order_tiles(TileGrid grid, std::int64_t workers, bool transposed) {
  if (transposed) grid = {grid.columns, grid.rows, grid.width, grid.height};
  const double ideal_rows = std::sqrt(static_cast<double>(workers) * grid.width / grid.height);
  const std::int64_t bands =
      std::max(std::llround(static_cast<double>(grid.rows) / ideal_rows), 1LL);
  const std::int64_t band_rows = ceil_div(grid.rows, bands);
  const std::int64_t last_band = ceil_div(grid.rows, band_rows) - 1;
  return {.transposed = transposed ? 1U : 0U,
          .columns = word(grid.columns),
          .last_band = word(last_band),
          .band_tiles = make_divisor(band_rows * grid.columns),
          .band_rows = make_divisor(band_rows),
          .last_band_rows = make_divisor(grid.rows - last_band * band_rows)};
}

}  // namespace tile
}  // namespace ptxgen
