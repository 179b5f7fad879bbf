#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include <ptxgen/schedule.hpp>

/// Who does which K steps. The formulas are templates over the integer type, so that the host
/// (`std::uint32_t`) and the kernel (`Val<u32>`) work from the same lines.
namespace ptxgen::tile {

/// Steps, tiles and shares are all counted below this.
inline constexpr std::int64_t kMaxSteps = std::int64_t{1} << 30;

// The host's versions of the builder's functions.

inline std::uint32_t min(std::uint32_t a, std::uint32_t b) { return std::min(a, b); }

inline std::uint32_t mul_high(std::uint32_t a, std::uint32_t b) {
  return static_cast<std::uint32_t>(std::uint64_t{a} * b >> 32);
}

inline std::uint32_t select(bool condition, std::uint32_t a, std::uint32_t b) {
  return condition ? a : b;
}

/// Divides numbers below 2^31 by a multiplication, as a GPU has no divide instruction.
template <class U>
struct Divisor {
  U value;
  U multiplier;
  U shift;

  [[nodiscard]] U divide(const U& n) const { return (mul_high(n, multiplier) + n) >> shift; }
};

[[nodiscard]] Divisor<std::uint32_t> make_divisor(std::int64_t value);

/// Lay the K steps of all tiles end to end. That line is cut into shares, and worker `w` takes
/// shares `w`, `w + workers`, and so on.
///
/// The first `split_tiles` tiles form equal groups, and each group is cut into `group_shares`
/// shares, the longer ones first. Every later tile is a share of its own. So Stream-K is one group,
/// split-K has a group per tile, and data-parallel has none.
template <class U>
struct Partition {
  U workers;
  U shares;
  U split_shares;
  U split_tiles;
  U long_shares;  ///< In each group.
  Divisor<U> tile_steps;
  Divisor<U> group_shares;
  Divisor<U> group_steps;
  Divisor<U> short_length;
  Divisor<U> long_length;

  /// Where a share begins, which is also where the one before it ends.
  [[nodiscard]] U first_step(const U& share) const {
    const U group = group_shares.divide(share);
    const U place = share - group * group_shares.value;
    const U group_start = group * group_steps.value;
    const U short_steps = place * short_length.value;
    const U extra_steps = min(place, long_shares);
    const U split = group_start + short_steps + extra_steps;
    const U whole = (share - split_shares + split_tiles) * tile_steps.value;
    return select(share < split_shares, split, whole);
  }

  /// The share that holds a step of one of the split tiles.
  [[nodiscard]] U share_of(const U& step) const {
    const U group = group_steps.divide(step);
    const U offset = step - group * group_steps.value;
    const U among_long = min(offset, long_shares * long_length.value);
    const U long_before = long_length.divide(among_long);
    const U short_before = short_length.divide(offset - among_long);
    return group * group_shares.value + long_before + short_before;
  }

  /// The part of one tile that one share holds.
  struct Segment {
    U share;
    U tile;
    U k_begin;
    U k_end;
  };

  /// A worker's way through one share. It starts at the first edge of a tile, runs to the end, and
  /// then wraps round to the steps before that edge. So the workers all start at K = 0, and those
  /// with a leftover all finish at K's end: they read the same slices of A and B at about the same
  /// time, and L2 serves them.
  struct Walk {
    U share;
    U begin;
    U end;
    U start;
  };

  [[nodiscard]] Walk walk_of(const U& share) const {
    const U begin = first_step(share);
    const U end = first_step(share + 1);
    const U edge = tile_steps.divide(begin + tile_steps.value - 1) * tile_steps.value;
    return {share, begin, end, select(edge < end, edge, begin)};
  }

  [[nodiscard]] Segment segment_at(const Walk& walk, const U& step) const {
    const U tile = tile_steps.divide(step);
    const U origin = tile * tile_steps.value;
    return {walk.share, tile, step - origin, min(walk.end - origin, tile_steps.value)};
  }

  /// Where the segment after this one begins. The walk is over when that is its start.
  [[nodiscard]] U step_after(const Walk& walk, const Segment& segment) const {
    const U next = segment.tile * tile_steps.value + segment.k_end;
    return select(next == walk.end, walk.begin, next);
  }

  /// The shares that add up to one split tile.
  struct Meeting {
    U first_share;
    U shares;
    U index;  ///< Grows from one split tile to the next, and stays below `meetings()`.

    /// Where a share leaves its partial sums. No two segments have the same slot.
    [[nodiscard]] U slot(const U& share) const { return share + index; }
  };

  [[nodiscard]] Meeting meeting_of(const U& tile) const {
    const U start = tile * tile_steps.value;
    const U first = share_of(start);
    return {first, share_of(start + tile_steps.value - 1) - first + 1, min(tile, first)};
  }

  [[nodiscard]] U meetings() const { return min(split_tiles, split_shares); }
  [[nodiscard]] U slots() const { return split_shares + meetings(); }
};

using HostPartition = Partition<std::uint32_t>;

struct Workload {
  std::int64_t tiles = 0;
  std::int64_t tile_steps = 0;
  std::int64_t workers = 0;  ///< The most that may be used.
};

/// `splits` is for split-K alone. Every count must be positive, and all steps within kMaxSteps.
[[nodiscard]] HostPartition partition_work(const Workload& load, Schedule schedule, int splits);

struct ReductionNeeds;
struct TeamShape;
[[nodiscard]] ReductionNeeds reduction_needs(const HostPartition& partition, const TeamShape& team,
                                             int registers);

/// Visits a worker's segments in the order that its kernel does.
void for_each_segment(const HostPartition& partition, std::uint32_t worker,
                      const std::function<void(const HostPartition::Segment&)>& visit);

/// Numbers tiles so that those in flight together cover a compact patch and share operands in L2:
/// down the columns of a band of rows, with every other band walked from right to left.
template <class U>
struct TileOrder {
  U transposed;  ///< If 1, rows and columns change places in all that follows.
  U columns;
  U last_band;
  Divisor<U> band_tiles;
  Divisor<U> band_rows;
  Divisor<U> last_band_rows;

  struct Position {
    U row;
    U column;
  };

  [[nodiscard]] Position position_of(const U& tile) const {
    const U band = band_tiles.divide(tile);
    const U offset = tile - band * band_tiles.value;
    const auto is_last = band == last_band;
    const Divisor<U> rows{select(is_last, last_band_rows.value, band_rows.value),
                          select(is_last, last_band_rows.multiplier, band_rows.multiplier),
                          select(is_last, last_band_rows.shift, band_rows.shift)};
    const U column = rows.divide(offset);
    const U row_in_band = offset - column * rows.value;
    const U mirrored = columns - 1 - column;
    const U across = select((band & 1) == 0, column, mirrored);
    const U down = band * band_rows.value + row_in_band;
    const auto is_plain = transposed == 0;
    return {select(is_plain, down, across), select(is_plain, across, down)};
  }
};

using HostTileOrder = TileOrder<std::uint32_t>;

/// A grid of tiles of `height` by `width` elements.
struct TileGrid {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  int height = 0;
  int width = 0;
};

/// The order in which a wave of `workers` tiles covers a square, and so reads the fewest bytes.
[[nodiscard]] HostTileOrder order_tiles(TileGrid grid, std::int64_t workers, bool transposed);

/// The kernel parameter from which a WorkIterator learns its work.
struct WorkParameter {
  HostPartition partition;
  HostTileOrder order;
};

}  // namespace ptxgen::tile
