#include <ptxgen/detail/tile/partition.hpp>

#include <map>
#include <set>

#include "support/checks.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

using namespace tile;
using Segment = HostPartition::Segment;

constexpr Schedule kSchedules[] = {Schedule::data_parallel, Schedule::split_k, Schedule::stream_k,
                                   Schedule::hybrid};

/// The segments of each tile, by their first step.
using Coverage = std::map<std::uint32_t, std::multimap<std::uint32_t, Segment>>;

Coverage coverage_of(const HostPartition& partition) {
  Coverage tiles;
  for (std::uint32_t worker = 0; worker < partition.workers; ++worker) {
    for_each_segment(partition, worker, [&](const Segment& segment) {
      tiles[segment.tile].emplace(segment.k_begin, segment);
    });
  }
  return tiles;
}

bool visits_each_step_once(const Coverage& tiles, const Workload& load) {
  for (const auto& [tile, segments] : tiles) {
    std::uint32_t next = 0;
    for (const auto& [begin, segment] : segments) {
      if (begin != next || segment.k_end <= begin) return false;
      next = segment.k_end;
    }
    if (tile >= load.tiles || next != load.tile_steps) return false;
  }
  return std::ssize(tiles) == load.tiles;
}

/// Whether each split tile knows its shares, and has a counter and slots of its own.
bool meetings_are_sound(const Coverage& tiles, const HostPartition& partition) {
  std::set<std::uint32_t> counters;
  std::set<std::uint32_t> slots;
  for (const auto& [tile, segments] : tiles) {
    if (segments.size() == 1) continue;
    const HostPartition::Meeting meeting = partition.meeting_of(tile);
    if (meeting.shares != segments.size() || meeting.index >= partition.meetings() ||
        !counters.insert(meeting.index).second) {
      return false;
    }
    std::uint32_t share = meeting.first_share;
    for (const auto& [begin, segment] : segments) {
      const std::uint32_t slot = meeting.slot(segment.share);
      if (segment.share != share++ || slot >= partition.slots() || !slots.insert(slot).second) {
        return false;
      }
    }
  }
  return true;
}

TEST_CASE("every schedule visits every K step of every tile exactly once") {
  Random random{1};
  for (int i = 0; i < 1500; ++i) {
    const Workload load{random.size(600), random.size(random.pick({40, 300, 1 << 20})),
                        random.size(140)};
    const int splits = random.between(1, 9);
    for (const Schedule schedule : kSchedules) {
      INFO(load.tiles, " tiles of ", load.tile_steps, " steps on ", load.workers, ", ",
           to_string(schedule));
      const HostPartition partition = partition_work(load, schedule, splits);
      const Coverage tiles = coverage_of(partition);
      REQUIRE(partition.workers <= load.workers);
      REQUIRE(visits_each_step_once(tiles, load));
      REQUIRE(meetings_are_sound(tiles, partition));
    }
  }
}

TEST_CASE("Stream-K and hybrid give no worker more than one step over another") {
  Random random{2};
  for (int i = 0; i < 500; ++i) {
    const Workload load{random.size(600), random.size(200), random.size(140)};
    for (const Schedule schedule : {Schedule::stream_k, Schedule::hybrid}) {
      const HostPartition partition = partition_work(load, schedule, 1);
      std::multiset<std::uint32_t> totals;
      for (std::uint32_t worker = 0; worker < partition.workers; ++worker) {
        std::uint32_t steps = 0;
        for_each_segment(partition, worker,
                         [&](const Segment& s) { steps += s.k_end - s.k_begin; });
        totals.insert(steps);
      }
      REQUIRE(*totals.rbegin() - *totals.begin() <= 1);
    }
  }
}

TEST_CASE("dividing by multiplication is exact below 2^31") {
  Random random{3};
  for (int i = 0; i < 20000; ++i) {
    const auto divisor =
        static_cast<std::uint32_t>(random.size(std::int64_t{1} << random.between(0, 30)));
    const std::uint32_t any = random.between(0U, 0x7fffffffU);
    for (const std::uint32_t n : {any, any / divisor * divisor, divisor - 1, 0x7fffffffU}) {
      REQUIRE(make_divisor(divisor).divide(n) == n / divisor);
    }
  }
}

TEST_CASE("the order of tiles reaches each place in the grid once") {
  Random random{4};
  for (int i = 0; i < 300; ++i) {
    const TileGrid grid{random.size(60), random.size(60), 64 * random.between(1, 8),
                        8 * random.between(1, 64)};
    const HostTileOrder order = order_tiles(grid, random.size(140), i % 2 == 0);
    std::set<std::pair<std::uint32_t, std::uint32_t>> places;
    for (std::uint32_t tile = 0; tile < grid.rows * grid.columns; ++tile) {
      const auto [row, column] = order.position_of(tile);
      if (row < grid.rows && column < grid.columns) places.emplace(row, column);
    }
    REQUIRE(std::ssize(places) == grid.rows * grid.columns);
  }
}

}  // namespace
}  // namespace ptxgen::test
