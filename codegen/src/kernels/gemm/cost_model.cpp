// The main loop has four limits: the busiest SM's arithmetic, DRAM, L2, and how fast one SM can be
// fed. It takes a little longer than the largest of them. The costs of starting, of epilogues and
// of the reduction come on top.
//
// The constants are a least-squares fit to timings on an H100 (docs/performance.md). They belong
// together, and are not the hardware's own rates.

#include "kernels/gemm/cost_model.hpp"

#include <algorithm>
#include <cmath>

namespace ptxgen::gemm_detail {
namespace {

constexpr double kSoftness = 3.68;  // The limits combine as a norm of this order.
constexpr double kCyclesPerUs = 1.75e3;
constexpr double kDramBytesPerUs = 3.74e6;
constexpr double kColdLineUs = 0.00187;  // For an SM to fetch a line that nobody else reads.
constexpr double kWarming = 0.577;       // That falls with this power of its readers.
constexpr double kSecondReader =
    0.44;  // What it adds to DRAM's time, by crossing to L2's other half.
constexpr double kRowClusterFactor = 1.04;  // Sharing A measures a little worse than sharing B.
constexpr double kShortRunFactor = 1.06;    // Where a step reads one line of each row.
constexpr double kL2BytesPerUs = 1.46e7;
constexpr double kSplitL2BytesPerUs = 9.62e6;  // Neighbouring workers then share no operand.

constexpr double kThreadStepCycles = 132;  // On top, where threads read the stages.
constexpr double kLonePieceCycles =
    178;  // For each piece of accurate FP8, if no other warpgroup hides it.
constexpr double kWarpMultiplyCycles = 2.13;  // As a multiple of wgmma's.
constexpr double kF64Cycles = 0.879;
constexpr double kF32Cycles = 0.879;
constexpr double kF32ReadCycles = 1.27;
constexpr double kLongLoop = 1.09;      // Where the fma of one step overflow the instruction cache.
constexpr double kLoneConsumer = 1.22;  // How much slower mma.sync and fma are with one.

constexpr double kLoadLatencyUs = 1.02;
constexpr double kLineUs = 0.000152;            // For TMA to fetch 128 bytes.
constexpr double kOutsideLineUs = 0.000572;     // On top, for a line that lies outside the matrix.
constexpr double kStraddleFactor = 1.17;        // For lines that straddle two of L2's.
constexpr double kElementUs = 0.000301;         // For threads to fetch one.
constexpr double kOutOfStepMissRate = 0.00367;  // Of a worker whose K no other worker is at.

constexpr double kStartUs = 1.55;
constexpr double kClusterStartUs = 0.25;
constexpr double kChunkWaitUs = 0.393;
constexpr double kLastTileWaits = 0.887;  // How much they count where no next tile is held up.
constexpr double kMeetingUs = 0.23;
constexpr double kUnevenMeetingUs = 2.2;
constexpr double kPartUs = 0.323;
constexpr double kClusterMeetingUs = 0.339;
constexpr double kSecondKernelUs = 1.19;
constexpr double kLateSecondKernelUs = 1.82;  // On top, where no registers are left for it.
constexpr double kPartialBytesPerUs = 3.66e6;
constexpr double kCopyUs = 3.18;
constexpr double kCopyBytesPerUs = 1.6e6;

// These are for a tile of 128 x 256, and scale with its area.
constexpr double kStagedStoreUs = 1.02;
constexpr double kDirectStoreUs = 4.23;
constexpr double kSwappedStoreUs = 2.34;
constexpr double kPartReadUs = 4.14;
constexpr double kUnevenShareUs = 7.73;
constexpr double kClusterPartUs = 2.98;

constexpr int kReferenceArea = 128 * 256;
constexpr int kLongestLoop = 2048;
constexpr int kLineBytes = tile::kWidestSwizzle;

/// The cycles that one SM's arithmetic takes for one K step.
double multiply_cycles(const GemmProblem& problem, const TileShape& tile, Core core) {
  const auto& [m, n, k] = tile;
  const double products = 1.0 * m * n * k;
  if (core == Core::thread) return products / 128 * kF32Cycles;
  if (problem.dtype == DType::f64) return products / 128 * kF64Cycles;
  // A wgmma takes N / 2 cycles, unless reading its operands from shared memory takes longer.
  const int bytes = std::max(size_of(problem.dtype), core == Core::warp ? 2 : 1);
  const double multiplies = 1.0 * m / tile::kSlabRows * k * bytes / 32;
  return multiplies * (core == Core::warp ? n / 2.0 * kWarpMultiplyCycles
                                          : std::max(n / 2.0, (tile::kSlabRows + n) / 4.0));
}

double overlapped(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) sum += std::pow(time, kSoftness);
  return std::pow(sum, 1 / kSoftness);
}

class Model {
 public:
  Model(const GemmProblem& problem, const GemmConfig& config, const GemmBlueprint& blueprint,
        const tile::HostPartition& partition)
      : problem_{problem},
        config_{as_seen(config)},
        blueprint_{blueprint},
        partition_{partition},
        tiling_{problem, config},
        element_bytes_{static_cast<double>(size_of(problem.dtype))} {}

  [[nodiscard]] double total_us() const {
    return kStartUs + (blueprint_.team.blocks() > 1 ? kClusterStartUs : 0) +
           overlapped({arithmetic_us(), dram_us(), l2_us(), feed_us()}) *
               (config_.cluster.n == 2 ? kRowClusterFactor : 1) +
           epilogue_us() + reduction_us();
  }

 private:
  // The busiest worker's share

  [[nodiscard]] double split_rounds() const {
    return std::ceil(static_cast<double>(partition_.split_shares) / partition_.workers);
  }
  [[nodiscard]] double whole_rounds() const {
    return std::ceil(static_cast<double>(partition_.shares - partition_.split_shares) /
                     partition_.workers);
  }
  [[nodiscard]] double share_steps() const {
    return partition_.short_length.value + (partition_.long_shares != 0 ? 1 : 0);
  }
  [[nodiscard]] double tiles_per_share() const {
    return share_steps() / partition_.tile_steps.value;
  }
  [[nodiscard]] double steps() const {
    return split_rounds() * share_steps() + whole_rounds() * partition_.tile_steps.value;
  }

  /// Whether shares run on from one tile into the next.
  [[nodiscard]] bool shares_are_uneven() const {
    return partition_.split_tiles != 0 && partition_.split_shares % partition_.split_tiles != 0;
  }

  // Sizes

  [[nodiscard]] double rows() const { return static_cast<double>(blueprint_.view.a.extent); }
  [[nodiscard]] double columns() const { return static_cast<double>(blueprint_.view.b.extent); }
  [[nodiscard]] double outputs() const {
    return rows() * columns() * static_cast<double>(problem_.batch);
  }
  [[nodiscard]] double area() const {
    return 1.0 * config_.tile.m * config_.tile.n / kReferenceArea;
  }

  /// What one block fetches of an operand in one step.
  [[nodiscard]] static double step_bytes(const tile::OperandTile& tile) {
    const bool straddles = tile.major == tile::Major::mn && tile.extent % tile.panel().columns != 0;
    return (straddles ? kStraddleFactor : 1) * tile.bytes() / tile.sharers;
  }
  [[nodiscard]] double step_bytes() const {
    return step_bytes(blueprint_.a.tile) + step_bytes(blueprint_.b.tile);
  }

  /// Each wave of tiles covers a patch, as square as the grid allows, and reads its operands once.
  struct Patch {
    double rows;
    double columns;
  };
  [[nodiscard]] Patch patch() const {
    const auto grid_rows = static_cast<double>(tiling_.grid.rows);
    const auto grid_columns = static_cast<double>(tiling_.grid.columns);
    const double wave = std::min<double>(grid_rows * grid_columns, partition_.workers);
    const double square = std::sqrt(wave * tiling_.grid.width / tiling_.grid.height);
    const double patch_rows =
        std::min({std::max({square, wave / grid_columns, 1.0}), grid_rows, wave});
    return {patch_rows, wave / patch_rows};
  }

  [[nodiscard]] double all_steps() const {
    return static_cast<double>(tiling_.tiles()) * partition_.tile_steps.value *
           blueprint_.team.blocks();
  }
  [[nodiscard]] double fetched_bytes() const { return step_bytes() * all_steps(); }

  // The limits

  [[nodiscard]] double arithmetic_us() const {
    const auto& [m, n, k] = config_.tile;
    const int slabs = m / tile::kSlabRows;
    const bool is_alone = config_.consumers == 1;
    double cycles = multiply_cycles(problem_, config_.tile, blueprint_.core);
    if (blueprint_.partial_columns != 0) {
      const double pieces = slabs * std::ceil(k / 128.0) * n / blueprint_.partial_columns;
      cycles += pieces * kLonePieceCycles / (is_alone ? 1 : 4 * config_.consumers);
    }
    if (blueprint_.core == Core::thread) {
      cycles +=
          2.0 * (m + n * config_.consumers) * k * element_bytes_ / kLineBytes * kF32ReadCycles;
      cycles *= blueprint_.sums.registers() * k > kLongestLoop ? kLongLoop : 1;
    }
    // These two read a stage and then multiply, so a consumer needs another to fill its gaps.
    if (blueprint_.core != Core::warpgroup || blueprint_.a_in_registers)
      cycles *= is_alone ? kLoneConsumer : 1;
    return steps() * (cycles + (blueprint_.core == Core::warpgroup ? 0 : kThreadStepCycles)) /
           kCyclesPerUs;
  }

  [[nodiscard]] double dram_us() const {
    const auto [down, across] = patch();
    const auto read = [&](double lines, double readers) {
      return lines * static_cast<double>(problem_.k) * element_bytes_ *
             (1 + kSecondReader * (1 - 1 / readers));
    };
    const double wave_bytes =
        read(rows() * down / static_cast<double>(tiling_.grid.rows), across) +
        read(columns() * across / static_cast<double>(tiling_.grid.columns), down);
    double bytes = wave_bytes * static_cast<double>(tiling_.tiles()) / (down * across) +
                   outputs() * size_of(dtype_of(problem_, GemmOperand::d));

    // A share that lies wholly inside a tile is out of step with the others.
    if (shares_are_uneven() && tiles_per_share() < 1) {
      bytes += kOutOfStepMissRate * (1 - tiles_per_share()) * fetched_bytes();
    }
    const bool has_short_runs = config_.tile.k * element_bytes_ <= kLineBytes;
    return bytes * (has_short_runs ? kShortRunFactor : 1) / kDramBytesPerUs;
  }

  [[nodiscard]] double l2_us() const {
    return fetched_bytes() /
           (partition_.split_shares == partition_.shares ? kSplitL2BytesPerUs : kL2BytesPerUs);
  }

  /// What the block at the grid's far corner must fill with zeros, once it has moved inwards.
  [[nodiscard]] double outside_lines() const {
    const auto outside = [&](std::int64_t covered, std::int64_t size, const tile::OperandTile& tile,
                             std::int64_t chunk) {
      const std::int64_t left = size < tile.extent || !blueprint_.waits_for_tma()
                                    ? covered - size
                                    : (covered - size) % chunk;
      return std::min(static_cast<double>(left), 1.0 * tile.extent / tile.sharers);
    };
    const tile::TileGrid& grid = tiling_.grid;
    const View& view = blueprint_.view;
    return (outside(grid.rows * grid.height, view.a.extent, blueprint_.a.tile, tile::kRowsPerWarp) +
            outside(grid.columns * grid.width, view.b.extent, blueprint_.b.tile,
                    blueprint_.staging ? kLineBytes / 2 : grid.width)) *
           config_.tile.k * element_bytes_ / kLineBytes;
  }

  [[nodiscard]] double feed_us() const {
    if (config_.loads == GemmLoads::elements)
      return steps() * step_bytes() / element_bytes_ * kElementUs;
    const auto [down, across] = patch();
    const double cold = step_bytes(blueprint_.a.tile) / std::pow(across, kWarming) +
                        step_bytes(blueprint_.b.tile) / std::pow(down, kWarming);
    const double lines_us = (step_bytes() * kLineUs + cold * kColdLineUs) / kLineBytes +
                            (blueprint_.uses_tma() ? outside_lines() * kOutsideLineUs : 0);
    return steps() * std::hypot(lines_us, kLoadLatencyUs / (config_.stages - 1));
  }

  // What comes on top

  [[nodiscard]] double epilogue_us() const {
    const double tiles = whole_rounds() + split_rounds() * std::max(tiles_per_share(), 1.0);
    if (const auto& staging = blueprint_.staging) {
      const int waits = staging->chunks() - staging->buffers_per_warp();
      return tiles * kStagedStoreUs * area() + (tiles - 1 + kLastTileWaits) * kChunkWaitUs * waits;
    }
    const bool leaves_parts = config_.reduction == GemmReduction::kernel;
    return tiles * area() * (config_.swapped && !leaves_parts ? kSwappedStoreUs : kDirectStoreUs);
  }

  [[nodiscard]] double reduction_us() const {
    if (partition_.split_tiles == 0) return 0;
    if (config_.reduction == GemmReduction::cluster)
      return kClusterMeetingUs + kClusterPartUs * area();
    if (config_.reduction == GemmReduction::kernel) {
      return kSecondKernelUs + (blueprint_.team.blocks_per_sm == 1 ? kLateSecondKernelUs : 0) +
             outputs() * sizeof(float) * partition_.group_shares.value / kPartialBytesPerUs;
    }
    const double others =
        shares_are_uneven()
            ? std::max(1 / tiles_per_share(), 1.0)
            : std::ceil(1.0 * partition_.tile_steps.value / partition_.short_length.value) - 1;
    const double size = area() * size_of(blueprint_.sum_type) / sizeof(float);
    return split_rounds() *
           (kMeetingUs + (shares_are_uneven() ? kUnevenMeetingUs + kUnevenShareUs * size : 0) +
            others * (kPartUs + kPartReadUs * size));
  }

  const GemmProblem& problem_;
  GemmConfig config_;
  const GemmBlueprint& blueprint_;
  const tile::HostPartition& partition_;
  Tiling tiling_;
  double element_bytes_;
};

}  // namespace

int sms_in_clusters(int sm_count, int cluster_size) {
  // Of an H100's 132. Those for 5 and 7 blocks are inferred from the others.
  constexpr std::array kUsable{132, 132, 117, 120, 110, 102, 105, 120};
  return std::max(sm_count * kUsable.at(cluster_size - 1) / kUsable.front(),
                  std::min(cluster_size, sm_count));
}

double estimate_us(const GemmProblem& problem, const GemmConfig& config,
                   const GemmBlueprint& blueprint, const tile::HostPartition& partition,
                   std::size_t copy_bytes, int sm_count) {
  const int cluster_size = blueprint.team.blocks() * blueprint.team.cluster_depth;
  const double waves =
      blueprint.cluster_sums
          ? std::ceil(1.0 * partition.workers / sms_in_clusters(sm_count, cluster_size))
          : 1;
  return waves * Model{problem, config, blueprint, partition}.total_us() +
         (copy_bytes == 0 ? 0 : kCopyUs + static_cast<double>(copy_bytes) / kCopyBytesPerUs);
}

double least_us(const GemmProblem& problem, const GemmConfig& config, Core core, int sm_count) {
  const Tiling tiling{problem, config};
  const double blocks = static_cast<double>(tiling.grid.rows * tiling.grid.columns) *
                        static_cast<double>(tiling.batch * config.cluster.m * config.cluster.n);
  const double steps = blocks * static_cast<double>(tiling.tile_steps) / sm_count;
  const auto& [m, n, k] = config.tile;
  const double step_bytes =
      (1.0 * m / config.cluster.n + 1.0 * n / config.cluster.m) * k * size_of(problem.dtype);
  const auto readers = static_cast<double>(
      std::clamp<std::int64_t>(std::max(tiling.grid.rows, tiling.grid.columns), 1, sm_count));
  const double line_us = kLineUs + kColdLineUs / std::pow(readers, kWarming);
  return kStartUs +
         overlapped(
             {steps * multiply_cycles(problem, as_seen(config).tile, core) / kCyclesPerUs,

              steps * sm_count * step_bytes / std::max(kL2BytesPerUs, kSplitL2BytesPerUs),
              config.loads == GemmLoads::elements ? 0 : steps * step_bytes / kLineBytes * line_us});
}

}  // namespace ptxgen::gemm_detail
