// The main loop has five limits: the busiest SM's arithmetic, the board's power, DRAM, L2, and how
// fast one SM can be fed. It takes a little longer than the largest of them. The costs of starting,
// of epilogues and of the reduction come on top.
//
// The constants are a least-squares fit to timings on an H100 (docs/performance.md). They belong
// together, and are not the hardware's own rates.

#include "kernels/gemm/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include <ptxgen/detail/gemm/reading.hpp>

namespace ptxgen::gemm_detail {
namespace {

constexpr double kSoftness = 6.56;          // The limits combine as a norm of this order.
constexpr double kRowClusterFactor = 1.03;  // Sharing A measures a little worse than sharing B.

// Arithmetic
constexpr double kCyclesPerUs = 1.76e3;
constexpr double kWarpgroupStepCycles = 54.9;  // On top, shared among the consumers.
constexpr double kThreadStepCycles = 132;      // On top, where threads read the stages.
constexpr double kLonePieceCycles = 104;       // For each piece of accurate FP8 that nothing hides.
constexpr double kWarpMultiplyCycles = 2.13;   // As a multiple of wgmma's.
constexpr double kF64Cycles = 0.879;
constexpr double kF32Cycles = 0.879;
constexpr double kF32ReadCycles = 1.27;
constexpr double kLongLoop = 1.09;      // Where the fma of one step overflow the instruction cache.
constexpr double kLoneConsumer = 1.22;  // How much slower mma.sync and fma are with one.

// Power, as the time in which the board may use the energy
constexpr double kMultiplyPower = 0.624;  // A share of the multiplies' own time.
constexpr double kFetchPowerBytesPerUs = 3.38e7;

// DRAM
constexpr double kDramBytesPerUs = 3.27e6;
constexpr double kSecondReader = 0.346;   // What it adds, by crossing to L2's other half.
constexpr double kShortRunFactor = 1.04;  // Where a step reads one line of each row.
constexpr double kCoarseRing = 0.126;    // Few stages ask in bursts. It is divided by their number.
constexpr double kClusterGain = 0.0316;  // The rate grows with this power of a cluster's size,
constexpr double kBusyGain = 0.136;      // and with this power of the SMs that read.

// L2
constexpr double kL2BytesPerUs = 1.61e7;
constexpr double kSplitL2BytesPerUs = 1.09e7;  // Neighbouring workers then share no operand.

// Feeding an SM
constexpr double kLoadLatencyUs = 1.08;  // With all SMs loading.
constexpr double kLookaheadFactor = 0.818;
constexpr double kLineUs = 0.0001;           // For TMA to fetch 128 bytes.
constexpr double kColdLineUs = 0.00313;      // On top, for a line that nobody else reads.
constexpr double kWarming = 0.622;           // That falls with this power of its readers.
constexpr double kOutsideLineUs = 0.000195;  // On top, for a line that lies outside the matrix.
constexpr double kOutsideHiding = 0.66;      // That falls with this power of the tile's area.
constexpr double kStraddleFactor = 1.03;     // For lines that straddle two of L2's.
constexpr double kSplitSectorLoads = 1.5;    // On top, if they start inside a sector too.
constexpr double kElementUs = 0.000301;      // For threads to fetch one.

// What comes on top
constexpr double kStartUs = 0.963;
constexpr double kBusyStartUs = 0.679;  // With no idle SM for the next launch to start on.
constexpr double kClusterStartUs = 0.275;
constexpr double kClusterBlockUs = 0.0303;
constexpr double kChunkWaitUs = 0.23;
constexpr double kSplitSectorStores = 1.55;
constexpr double kMeetingUs = 2.29;
constexpr double kPartUs = 0.209;
constexpr double kSecondKernelUs = 2.3;       // With no idle SM for it.
constexpr double kLateSecondKernelUs = 1.16;  // On top, where no registers are left for it.
constexpr double kPartialBytes = 4.38e6;      // So many take a microsecond,
constexpr double kPartialGrowth = 1.71;       // and more by this power, as they leave L2.
constexpr double kCopyUs = 3.18;
constexpr double kCopyBytesPerUs = 1.6e6;

// These are for a tile of 128 x 256, and scale with its area.
constexpr double kStagedStoreUs = 1.6;
constexpr double kDirectStoreUs = 3;
constexpr double kSwappedStoreUs = 2.34;
constexpr double kNarrowSwappedStoreUs = 6.33;  // A warp's elements then fill no sector.
constexpr double kPartReadUs = 2.51;
constexpr double kUnevenShareUs = 11.4;
constexpr double kClusterPartUs = 3.09;

constexpr int kSectorBytes = 32;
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

bool splits_sectors(int width, DType dtype) { return width * size_of(dtype) % kSectorBytes != 0; }

double overlapped(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) sum += std::pow(time, kSoftness);
  return std::pow(sum, 1 / kSoftness);
}

class Model {
 public:
  Model(const GemmProblem& problem, const GemmConfig& config, const GemmBlueprint& blueprint,
        const tile::HostPartition& partition, int sm_count)
      : problem_{problem},
        config_{as_seen(config)},
        blueprint_{blueprint},
        partition_{partition},
        tiling_{problem, config},
        reading_{tiling_, config, blueprint, partition},
        element_bytes_{static_cast<double>(size_of(problem.dtype))},
        sm_count_{sm_count} {}

  [[nodiscard]] double total_us() const {
    return start_us() +
           overlapped({arithmetic_us(), power_us(), dram_us(), l2_us(), feed_us()}) *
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

  [[nodiscard]] double busy_share() const {
    return std::min(1.0 * partition_.workers * blueprint_.team.blocks() / sm_count_, 1.0);
  }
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
    const double factor =
        kStraddleFactor * (splits_sectors(tile.extent, tile.dtype) ? kSplitSectorLoads : 1);
    return (straddles ? factor : 1) * tile.bytes() / tile.sharers;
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
    cycles += blueprint_.core == Core::warpgroup ? kWarpgroupStepCycles / config_.consumers
                                                 : kThreadStepCycles;
    return steps() * cycles / kCyclesPerUs;
  }

  [[nodiscard]] double power_us() const {
    const double cycles = multiply_cycles(problem_, config_.tile, blueprint_.core);
    return all_steps() * (cycles * kMultiplyPower / kCyclesPerUs / sm_count_ +
                          step_bytes() / kFetchPowerBytesPerUs);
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
    const double bytes = wave_bytes * static_cast<double>(tiling_.tiles()) / (down * across) +
                         outputs() * size_of(dtype_of(problem_, GemmOperand::d));

    const auto [a_in_pairs, b_in_pairs] = reading_.fetches_line_pairs;
    const bool has_short_runs =
        config_.tile.k * element_bytes_ <= kLineBytes && !a_in_pairs && !b_in_pairs;
    const double rate = kDramBytesPerUs * std::pow(blueprint_.team.blocks(), kClusterGain) *
                        std::pow(busy_share(), kBusyGain);
    return bytes / rate * (has_short_runs ? kShortRunFactor : 1) *
           (1 + kCoarseRing / config_.stages);
  }

  [[nodiscard]] double l2_us() const {
    return all_steps() * step_bytes() /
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
    const double outside =
        blueprint_.uses_tma() ? outside_lines() / std::pow(area(), kOutsideHiding) : 0;
    const double lines_us =
        (step_bytes() * kLineUs + cold * kColdLineUs) / kLineBytes + outside * kOutsideLineUs;
    const double latency_us = kLoadLatencyUs * busy_share() *
                              (reading_.operands[0].lookahead != 0 ? kLookaheadFactor : 1);
    return steps() * std::hypot(lines_us, latency_us / (config_.stages - 1));
  }

  // What comes on top

  [[nodiscard]] double start_us() const {
    const int blocks = blueprint_.team.blocks();
    return kStartUs + kBusyStartUs * busy_share() + (blocks > 1 ? kClusterStartUs : 0) +
           blocks * kClusterBlockUs;
  }

  [[nodiscard]] double epilogue_us() const {
    const double tiles = whole_rounds() + split_rounds() * std::max(tiles_per_share(), 1.0);
    if (const auto& staging = blueprint_.staging) {
      const int waits = staging->chunks() - staging->buffers_per_warp();
      const double factor =
          splits_sectors(config_.tile.n, staging->box().dtype) ? kSplitSectorStores : 1;
      return tiles * (kStagedStoreUs * area() * factor + kChunkWaitUs * waits);
    }
    if (!config_.swapped || config_.reduction == GemmReduction::kernel)
      return tiles * area() * kDirectStoreUs;
    const bool is_narrow = size_of(dtype_of(problem_, GemmOperand::d)) < 4;
    return tiles * area() * (is_narrow ? kNarrowSwappedStoreUs : kSwappedStoreUs);
  }

  [[nodiscard]] double reduction_us() const {
    if (partition_.split_tiles == 0) return 0;
    if (config_.reduction == GemmReduction::cluster) return kClusterPartUs * area();
    if (config_.reduction == GemmReduction::kernel) {
      const double bytes = outputs() * sizeof(float) * partition_.group_shares.value;
      return kSecondKernelUs * busy_share() * busy_share() +
             (blueprint_.team.blocks_per_sm == 1 ? kLateSecondKernelUs : 0) +
             std::pow(bytes / kPartialBytes, kPartialGrowth);
    }
    const double others =
        shares_are_uneven()
            ? std::max(1 / tiles_per_share(), 1.0)
            : std::ceil(1.0 * partition_.tile_steps.value / partition_.short_length.value) - 1;
    const double size = area() * size_of(blueprint_.sum_type) / sizeof(float);
    return split_rounds() * (kMeetingUs + (shares_are_uneven() ? kUnevenShareUs * size : 0) +
                             others * (kPartUs + kPartReadUs * size));
  }

  const GemmProblem& problem_;
  GemmConfig config_;
  const GemmBlueprint& blueprint_;
  const tile::HostPartition& partition_;
  Tiling tiling_;
  Reading reading_;
  double element_bytes_;
  int sm_count_;
};

}  // namespace

double estimate_us(const GemmProblem& problem, const GemmConfig& config,
                   const GemmBlueprint& blueprint, const tile::HostPartition& partition,
                   std::size_t copy_bytes, const detail::Limits& limits) {
  const int cluster_size = blueprint.team.blocks() * blueprint.team.cluster_depth;
  const double waves =
      blueprint.cluster_sums
          ? std::ceil(1.0 * partition.workers / limits.sms_in_clusters(cluster_size))
          : 1;
  return waves * Model{problem, config, blueprint, partition, limits.sm_count}.total_us() +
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
  const double arithmetic_us =
      steps * multiply_cycles(problem, as_seen(config).tile, core) / kCyclesPerUs;
  const double power_us =
      arithmetic_us * kMultiplyPower + steps * sm_count * step_bytes / kFetchPowerBytesPerUs;
  const double feed_us =
      config.loads == GemmLoads::elements ? 0 : steps * step_bytes / kLineBytes * line_us;
  return kStartUs + overlapped({arithmetic_us, power_us, feed_us});
}

}  // namespace ptxgen::gemm_detail
