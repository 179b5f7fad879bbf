#include <ptxgen/detail/gemm/reading.hpp>

#include <algorithm>
#include <cmath>

namespace ptxgen::gemm_detail {
namespace {

// Chosen by timings on an H100. A prefetch that runs much further ahead can be slower than none.
constexpr double kEarlyBytes = 6e6;
constexpr double kEarlyShareOfL2 = 1.0 / 8;  // About that of an H100's, for a smaller L2.
constexpr double kMostEarlySteps = 16;
constexpr double kEnoughInFlight = 9e6;  // Bytes, to keep DRAM busy.
constexpr std::uint32_t kStreamedLookahead = 2;
constexpr std::uint32_t kSharedLookahead = 4;

constexpr std::int64_t kSumsPerLine = 64;    // So much of a tile's area hides the load of one line.
constexpr std::int64_t kFewestLaps = 4;      // Of the ring, for an operand to count as streamed.
constexpr std::int64_t kMostReaders = 1024;  // No step has as many lines to deal out.

/// Multiplying zeros takes less power, so a large tile moves only if it would wait for them. A line
/// outside the matrix takes TMA three times as long.
bool gains_by_moving(const Tiling& tiling, const GemmBlueprint& blueprint) {
  constexpr std::int64_t kOutsideCost = 2;  // On top.
  const auto cost = [](const tile::OperandTile& tile, std::int64_t overhang) {
    const int own = tile.extent / tile.sharers;
    return own + kOutsideCost * std::min<std::int64_t>(overhang, own);
  };
  const tile::TileGrid& grid = tiling.grid;
  const std::int64_t lines =
      cost(blueprint.a.tile, grid.rows * grid.height - blueprint.view.a.extent) +
      cost(blueprint.b.tile, grid.columns * grid.width - blueprint.view.b.extent);
  return blueprint.waits_for_tma() ||
         lines * kSumsPerLine > std::int64_t{blueprint.a.tile.extent} * blueprint.b.tile.extent;
}

}  // namespace

Reading::Reading(const GemmProblem& problem, const Tiling& tiling, const GemmConfig& config,
                 const GemmBlueprint& blueprint, const tile::HostPartition& partition,
                 std::size_t l2_bytes)
    : moves_tiles{blueprint.can_move_tiles() && gains_by_moving(tiling, blueprint)} {
  const double blocks = 1.0 * partition.workers * blueprint.team.blocks();
  const bool cuts_every_tile =
      partition.split_tiles != 0 && partition.split_shares % partition.split_tiles == 0;
  const bool is_long = !cuts_every_tile && tiling.tile_steps >= kFewestLaps * config.stages;
  // Lines that straddle those of L2 double its requests, and asking ahead then only slows it down.
  // The exception is lines along K that start at a sector.
  const auto straddles_across = [&](std::size_t i) {
    return (i == 0 ? blueprint.a : blueprint.b).tile.major == tile::Major::mn &&
           fetch_alignment(problem, blueprint, i) < kL2LineBytes;
  };
  const int least = straddles_across(0) || straddles_across(1) ? kL2LineBytes : kSectorBytes;
  std::array<bool, 2> is_streamed{};  // One cluster alone reads each row, from end to end.
  double step_bytes = 0;
  for (const std::size_t i : {0, 1}) {
    const tile::OperandTile& tile = (i == 0 ? blueprint.a : blueprint.b).tile;
    const std::int64_t clusters = i == 0 ? tiling.grid.columns : tiling.grid.rows;
    is_streamed[i] = is_long && clusters == 1 && fetch_alignment(problem, blueprint, i) >= least;
    operands[i].readers =
        static_cast<std::uint32_t>(std::min(clusters * tile.sharers, kMostReaders));
    step_bytes += blocks * tile.bytes() / operands[i].readers;
  }
  const double early_bytes =
      l2_bytes == 0 ? kEarlyBytes
                    : std::min(kEarlyBytes, kEarlyShareOfL2 * static_cast<double>(l2_bytes));
  early_steps = static_cast<std::uint32_t>(
      std::clamp(std::round(early_bytes / step_bytes), 1.0, kMostEarlySteps));

  // The other operand, which comes from L2, can take up so much of the ring that DRAM has too
  // little to do. A lookahead and pairs of lines each help, but together they are slower than
  // neither.
  const bool is_short = step_bytes * (config.stages - 1) < kEnoughInFlight;
  if (is_short && (is_streamed[0] || is_streamed[1]) && blueprint.waits_for_tma()) {
    for (const std::size_t i : {0, 1})
      operands[i].lookahead = is_streamed[i] ? kStreamedLookahead : kSharedLookahead;
  } else {
    fetches_line_pairs = is_streamed;
  }
}

}  // namespace ptxgen::gemm_detail
