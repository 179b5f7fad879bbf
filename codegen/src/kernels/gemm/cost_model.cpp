// The main loop has four limits: the busiest SM's tensor cores, the board's power, DRAM, and how
// fast TMA can feed one SM. It takes a little longer than the largest of them. The costs of
// starting, of epilogues and of the reduction come on top.
//
// The constants are a least-squares fit to timings on an H100 (docs/performance.md). They belong
// together, and are not the hardware's own rates.

#include "kernels/gemm/cost_model.hpp"

#include <algorithm>
#include <cmath>

namespace ptxgen::gemm_detail {
namespace {

constexpr double kSoftness = 2.43;  // The limits combine as a norm of this order.
constexpr double kCyclesPerUs = 2570;
constexpr double kFlopsPerUs = 1170e6;
constexpr double kDramBytesPerUs = 3090e3;

constexpr double kLoadLatencyUs = 0.76;
constexpr double kLineUs = 0.719e-3;          // For TMA to fetch 128 bytes.
constexpr double kOutsideLineUs = 0.619e-3;   // On top, for a line that lies outside the matrix.
constexpr double kStraddleFactor = 2.21;      // For lines that straddle two of L2's.
constexpr double kOutOfStepMissRate = 0.179;  // Of a worker whose K no other worker is at.
constexpr double kL2HalfMissBytes = 34.4e6;

constexpr double kStartUs = 1.7;
constexpr double kClusterStartUs = 0.0517;
constexpr double kChunkWaitUs = 0.456;
constexpr double kMeetingUs = 4.54;
constexpr double kPartUs = 0.121;

// These are for a tile of 128 x 256, and scale with its area.
constexpr double kReferenceArea = 128 * 256;
constexpr double kEpilogueUs = 0.267;
constexpr double kPartReadUs = 0.687;
constexpr double kUnevenShareUs = 4.08;

constexpr double kLineBytes = tile::kWidestSwizzle;

class Model {
 public:
  Model(const GemmProblem& problem, const GemmConfig& config, const GemmBlueprint& blueprint,
        const tile::HostPartition& partition)
      : config_{config},
        blueprint_{blueprint},
        partition_{partition},
        tiling_{problem, config},
        output_{stored_shape(problem, GemmOperand::d)},
        k_{static_cast<double>(problem.k)},
        element_bytes_{static_cast<double>(size_of(problem.dtype))} {}

  [[nodiscard]] double total_us() const {
    double sum = 0;
    for (const double limit : {tensor_us(), power_us(), dram_us(), feed_us()}) {
      sum += std::pow(limit, kSoftness);
    }
    return kStartUs + (blueprint_.team.blocks() > 1 ? kClusterStartUs : 0) +
           std::pow(sum, 1 / kSoftness) + epilogue_us() + reduction_us();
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

  [[nodiscard]] double rows() const { return static_cast<double>(output_.lines); }
  [[nodiscard]] double columns() const { return static_cast<double>(output_.length); }
  [[nodiscard]] double area() const { return config_.tile.m * config_.tile.n / kReferenceArea; }

  /// What one block fetches in one step.
  [[nodiscard]] double step_bytes() const {
    double bytes = 0;
    for (const tile::OperandTile& tile : {blueprint_.a.tile, blueprint_.b.tile}) {
      const bool straddles =
          tile.major == tile::Major::mn && tile.extent % tile.panel().columns != 0;
      bytes += (straddles ? kStraddleFactor : 1) * tile.bytes() / tile.sharers;
    }
    return bytes;
  }

  // The four limits

  [[nodiscard]] double tensor_us() const {
    // A wgmma takes N / 2 cycles, unless reading its operands from shared memory takes longer.
    const auto& [m, n, k] = config_.tile;
    const int multiplies = m / tile::kSlabRows * (k / tile::kMultiplyDepth);
    return steps() * multiplies * std::max(n / 2.0, (tile::kSlabRows + n) / 4.0) / kCyclesPerUs;
  }

  [[nodiscard]] double power_us() const { return 2 * rows() * columns() * k_ / kFlopsPerUs; }

  [[nodiscard]] double dram_us() const {
    // Each wave of tiles covers a patch, as square as the grid allows, and reads its operands once.
    const auto tiles = static_cast<double>(tiling_.tiles());
    const auto grid_rows = static_cast<double>(tiling_.grid.rows);
    const auto grid_columns = static_cast<double>(tiling_.grid.columns);
    const double wave = std::min<double>(tiles, partition_.workers);
    const double square = std::sqrt(wave * tiling_.grid.width / tiling_.grid.height);
    const double patch_rows =
        std::min({std::max({square, wave / grid_columns, 1.0}), grid_rows, wave});
    const double wave_bytes =
        (rows() * patch_rows / grid_rows + columns() * wave / patch_rows / grid_columns) * k_ *
        element_bytes_;
    double bytes = wave_bytes * tiles / wave + rows() * columns() * element_bytes_;

    // A share that lies wholly inside a tile is out of step with the others.
    if (shares_are_uneven() && tiles_per_share() < 1) {
      const double fetched =
          step_bytes() * tiles * partition_.tile_steps.value * blueprint_.team.blocks();
      bytes += kOutOfStepMissRate * (1 - tiles_per_share()) * fetched /
               (1 + std::pow(kL2HalfMissBytes / wave_bytes, 2));
    }
    return bytes / kDramBytesPerUs;
  }

  [[nodiscard]] double feed_us() const {
    // The block at the grid's far corner has the most lines to fill with zeros.
    const tile::TileGrid& grid = tiling_.grid;
    const auto outside = [](std::int64_t overhang, const tile::OperandTile& tile) {
      return std::min(static_cast<double>(overhang), 1.0 * tile.extent / tile.sharers);
    };
    const double outside_lines =
        (outside(grid.rows * grid.height - output_.lines, blueprint_.a.tile) +
         outside(grid.columns * grid.width - output_.length, blueprint_.b.tile)) *
        config_.tile.k * element_bytes_ / kLineBytes;
    return steps() *
           std::hypot(step_bytes() / kLineBytes * kLineUs + outside_lines * kOutsideLineUs,
                      kLoadLatencyUs / (config_.stages - 1));
  }

  // What comes on top

  [[nodiscard]] double epilogue_us() const {
    const double tiles = whole_rounds() + split_rounds() * std::max(tiles_per_share(), 1.0);
    const int waits = blueprint_.staging.chunks() - blueprint_.staging.buffers_per_warp();
    return tiles * (kEpilogueUs * area() + kChunkWaitUs * waits);
  }

  [[nodiscard]] double reduction_us() const {
    const double others =
        shares_are_uneven()
            ? std::max(1 / tiles_per_share(), 1.0)
            : std::ceil(1.0 * partition_.tile_steps.value / partition_.short_length.value) - 1;
    return split_rounds() * (kMeetingUs + (shares_are_uneven() ? kUnevenShareUs * area() : 0) +
                             others * (kPartUs + kPartReadUs * area()));
  }

  const GemmConfig& config_;
  const GemmBlueprint& blueprint_;
  const tile::HostPartition& partition_;
  Tiling tiling_;
  StoredShape output_;
  double k_;
  double element_bytes_;
};

}  // namespace

double estimate_us(const GemmProblem& problem, const GemmConfig& config,
                   const GemmBlueprint& blueprint, const tile::HostPartition& partition) {
  return Model{problem, config, blueprint, partition}.total_us();
}

}  // namespace ptxgen::gemm_detail
