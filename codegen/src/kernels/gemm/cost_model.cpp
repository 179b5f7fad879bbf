// The main loop has five limits: the busiest SM's arithmetic, the board's power, DRAM, L2, and how
// fast one SM can be fed. It takes a little longer than the largest of them. The costs of starting,
// of epilogues and of the reduction come on top.
//
// costs.hpp has the constants.

#include <ptxgen/detail/gemm/costs.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <ptxgen/detail/gemm/reading.hpp>

namespace ptxgen::gemm_detail {
namespace {

constexpr int kReferenceArea = 128 * 256;
constexpr int kLongestLoop = 2048;
constexpr int kLineBytes = tile::kWidestSwizzle;

/// The cycles that one SM's arithmetic takes for one K step.
double multiply_cycles(const GemmProblem& problem, const TileShape& tile, Core core,
                       const Costs& costs) {
  const auto& [m, n, k] = tile;
  const double products = 1.0 * m * n * k;
  if (core == Core::thread) return products / 128 * costs.f32_cycles;
  if (problem.dtype == DType::f64) return products / 128 * costs.f64_cycles;
  // A wgmma takes N / 2 cycles, unless reading its operands from shared memory takes longer.
  const int bytes = std::max(size_of(problem.dtype), core == Core::warp ? 2 : 1);
  const double multiplies = 1.0 * m / tile::kSlabRows * k * bytes / 32;
  return multiplies * (core == Core::warp ? n / 2.0 * costs.warp_multiply_cycles
                                          : std::max(n / 2.0, (tile::kSlabRows + n) / 4.0));
}

/// The share of the multiples of `alignment` that are none of `unit`.
double share_off(int unit, int alignment) { return 1 - std::min(1.0 * alignment / unit, 1.0); }

double norm(std::initializer_list<double> times, double order) {
  double sum = 0;
  for (const double time : times) sum += std::pow(time, order);
  return std::pow(sum, 1 / order);
}

double overlapped(std::initializer_list<double> times, const Costs& costs) {
  return norm(times, costs.softness);
}

class Model {
 public:
  Model(const GemmProblem& problem, const GemmConfig& config, const GemmBlueprint& blueprint,
        const tile::HostPartition& partition, const detail::Limits& limits, const Costs& costs)
      : costs_{costs},
        memory_{limits.memory_class()},
        problem_{problem},
        config_{as_seen(config)},
        blueprint_{blueprint},
        partition_{partition},
        tiling_{problem, config},
        reading_{problem, tiling_, config, blueprint, partition},
        element_bytes_{static_cast<double>(size_of(problem.dtype))},
        sm_count_{limits.sm_count},
        usable_sms_{limits.sms_in_clusters(blueprint.team.blocks() * blueprint.team.cluster_depth)},
        fetches_{fetch_of(0), fetch_of(1)} {}

  [[nodiscard]] double total_us() const {
    // The last tile is written with nothing left to overlap. The others keep their consumers busy,
    // and the loads wait for a share of that.
    const double earlier_stores = (tiles_written() - 1) * store_us();
    const double multiplying = arithmetic_us();
    const double exposed = earlier_stores * exposed_share();
    const double consumers_us =
        config_.takes_turns
            ? overlapped({multiplying, (multiplying + earlier_stores) / config_.consumers}, costs_)
            : multiplying + std::max(earlier_stores - exposed, 0.0);
    const double fed_us =
        norm({consumers_us, l2_us(), feed_us() * cluster_factor()}, costs_.l2_softness);
    const double loop = overlapped({fed_us, power_us(), dram_us()}, costs_);
    return start_us() + loop + exposed + last_store_us() + reduction_us();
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
  struct Fetch {
    double lines;       ///< Of 128 bytes.
    double straddling;  ///< Those among them that lie in two of L2's,
    double splitting;   ///< and those that start inside a sector.

    /// The lines, with what each of those counts on top.
    [[nodiscard]] double weighed(double straddle, double split) const {
      return lines + straddle * straddling + split * splitting;
    }
  };
  [[nodiscard]] Fetch fetch_of(std::size_t operand) const {
    const tile::OperandTile& tile = (operand == 0 ? blueprint_.a : blueprint_.b).tile;
    const int alignment = fetch_alignment(problem_, blueprint_, operand);
    const double lines = 1.0 * tile.bytes() / tile.sharers / kLineBytes;
    return {lines, lines * share_off(kLineBytes, alignment),
            lines * share_off(kSectorBytes, alignment)};
  }
  [[nodiscard]] double stage_bytes() const {
    return blueprint_.a.tile.bytes() + blueprint_.b.tile.bytes();
  }
  [[nodiscard]] double step_lines(double straddle = 0, double split = 0) const {
    return fetches_[0].weighed(straddle, split) + fetches_[1].weighed(straddle, split);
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

  /// With block scales, whatever a warp issues beside its promotion holds the tensor cores up.
  [[nodiscard]] double scaled_step_cycles() const {
    const tile::BlockScales::Plan& scales = blueprint_.scales.value();
    const auto& [m, n, k] = config_.tile;
    const int width = blueprint_.partial_columns;
    const double blocks = std::ceil(1.0 * k / kScaleBlock);
    const double pieces = blocks * m / tile::kSlabRows * n / width;
    const double piece_cycles =
        (config_.consumers == 1 ? costs_.scaled_lone_piece_cycles : costs_.scaled_piece_cycles) +
        scales.registers(width) *
            (config_.swapped ? costs_.scaled_swapped_factor_cycles : costs_.scaled_factor_cycles);
    const double cycles = multiply_cycles(problem_, config_.tile, blueprint_.core, costs_) +
                          pieces * piece_cycles + costs_.scaled_step_cycles +
                          blocks * scales.sides[0].runs * costs_.scaled_line_cycles;
    return cycles *
           (1 + (config_.schedule == Schedule::data_parallel ? 0 : costs_.scaled_split_cycles) +
            costs_.scaled_short_ring / std::pow(config_.stages - 1, 2));
  }

  [[nodiscard]] double arithmetic_us() const {
    if (blueprint_.scales && blueprint_.core == Core::warpgroup)
      return steps() * scaled_step_cycles() / costs_.cycles_per_us;
    const auto& [m, n, k] = config_.tile;
    const int slabs = m / tile::kSlabRows;
    const int consumers = blueprint_.team.consumers_per_tile();
    // In a tile's last step, the next consumer has its turn too.
    const bool is_joined = config_.takes_turns && partition_.tile_steps.value == 1;
    const bool is_alone = consumers == 1 && (blueprint_.core == Core::warpgroup || !is_joined);
    double cycles = multiply_cycles(problem_, config_.tile, blueprint_.core, costs_);
    if (blueprint_.partial_columns != 0) {
      const double pieces = slabs * std::ceil(k / 128.0) * n / blueprint_.partial_columns;
      cycles += pieces * costs_.lone_piece_cycles / (is_alone ? 1 : 4 * consumers);
    }
    if (blueprint_.core == Core::thread) {
      cycles += 2.0 * (m * costs_.f32_row_cycles + n * consumers * costs_.f32_read_cycles) * k *
                element_bytes_ / kLineBytes;
      cycles *= blueprint_.sums.registers() * k > kLongestLoop ? costs_.long_loop : 1;
    }
    // These two read a stage and then multiply, so a consumer needs another to fill its gaps.
    if (blueprint_.core != Core::warpgroup || blueprint_.a_in_registers)
      cycles *= !is_alone                         ? 1
                : blueprint_.core == Core::thread ? costs_.lone_f32_consumer
                                                  : costs_.lone_consumer;
    if (blueprint_.core != Core::warpgroup) cycles += costs_.thread_step_cycles;
    if (blueprint_.core == Core::warpgroup) {
      cycles *= 1 + costs_.narrow_cycles * tile::kSlabRows / std::max(n, tile::kSlabRows) +
                costs_.split_cycles * split_rounds() * share_steps() / steps();
    }
    if (blueprint_.team.blocks() > 1) cycles *= 1 + costs_.cluster_cycles;
    // A small step takes at least the time to wait for its stage, issue it and see it finish.
    return steps() * overlapped({cycles, costs_.least_step_cycles}, costs_) / costs_.cycles_per_us;
  }

  [[nodiscard]] double power_us() const {
    const double cycles = multiply_cycles(problem_, config_.tile, blueprint_.core, costs_);
    return all_steps() * cycles * costs_.multiply_power / costs_.cycles_per_us / sm_count_;
  }

  /// With uneven shares, the tiles of a wave need the same operands at different times.
  [[nodiscard]] double bytes_read_again(double wave_bytes) const {
    if (!shares_are_uneven()) return 0;
    const double pressure =
        std::pow(wave_bytes / static_cast<double>(memory_.l2_bytes) / costs_.useful_share_of_l2, 2);
    const double fetched = all_steps() * partition_.split_tiles /
                           static_cast<double>(tiling_.tiles()) * step_lines() * kLineBytes;
    return std::max(fetched - wave_bytes, 0.0) * costs_.skewed_misses * pressure / (1 + pressure);
  }

  [[nodiscard]] double dram_us() const {
    const auto [down, across] = patch();
    const auto read = [&](double lines, double readers) {
      return lines * static_cast<double>(problem_.k) * element_bytes_ *
             (1 + costs_.second_reader * (1 - 1 / readers));
    };
    const double wave_bytes =
        read(rows() * down / static_cast<double>(tiling_.grid.rows), across) +
        read(columns() * across / static_cast<double>(tiling_.grid.columns), down);
    const double written = outputs() * size_of(dtype_of(problem_, GemmOperand::d));
    const double evicted =
        std::max(written - static_cast<double>(memory_.l2_bytes) * costs_.kept_share_of_l2, 0.0);
    const double bytes =
        wave_bytes * static_cast<double>(tiling_.tiles()) / (down * across) +
        bytes_read_again(wave_bytes) +
        (written * costs_.written_byte + evicted * costs_.evicted_byte) *
            (config_.takes_turns ? costs_.turn_writes : 1) *
            (blueprint_.team.blocks() == 1 ? costs_.lone_writes : 1) *
            (1 + costs_.dram_split_sector * share_off(kSectorBytes, store_alignment()));

    const auto [a_in_pairs, b_in_pairs] = reading_.fetches_line_pairs;
    const bool has_short_runs =
        config_.tile.k * element_bytes_ <= kLineBytes && !a_in_pairs && !b_in_pairs;
    const double rate = memory_.bandwidth / 1e6 * costs_.dram_share *
                        std::pow(blueprint_.team.blocks(), costs_.cluster_gain) *
                        std::pow(busy_share(), costs_.busy_gain);
    return bytes / rate * (has_short_runs ? costs_.short_run_factor : 1) *
           (blueprint_.team.blocks() > 1 ? costs_.cluster_dram_factor : 1) *
           (1 + costs_.coarse_ring / config_.stages);
  }

  /// SMs that ask for a line at about the same time can share one answer, unless they multicast it.
  [[nodiscard]] double l2_us() const {
    const double in_step = !shares_are_uneven() || whole_rounds() != 0 ? 1 : costs_.uneven_readers;
    const auto lines = [&](const Fetch& fetch, const tile::OperandTile& tile, double readers) {
      const double others = tile.sharers == 1 ? in_step * (readers - 1) : 0;
      return fetch.weighed(costs_.l2_straddle, costs_.l2_split_sector) /
             (1 + others / costs_.merged_readers);
    };
    const auto [down, across] = patch();
    const double asked =
        lines(fetches_[0], blueprint_.a.tile, across) + lines(fetches_[1], blueprint_.b.tile, down);
    // The rate has no constant to fit, since a fit would trade this limit away.
    return all_steps() * asked * kLineBytes / (memory_.l2_bandwidth / 1e6);
  }

  /// What the block at the grid's far corner must fill with zeros, once it has moved inwards.
  [[nodiscard]] double outside_lines() const {
    const auto outside = [&](std::int64_t covered, std::int64_t size, const tile::OperandTile& tile,
                             std::int64_t chunk) {
      const std::int64_t left =
          size < tile.extent || !reading_.moves_tiles ? covered - size : (covered - size) % chunk;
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
      return steps() * step_lines() * kLineBytes / element_bytes_ * costs_.element_us;
    const auto [down, across] = patch();
    const double cold = fetches_[0].lines / std::pow(across, costs_.warming) +
                        fetches_[1].lines / std::pow(down, costs_.warming);
    const double outside =
        blueprint_.uses_tma() ? outside_lines() / std::pow(area(), costs_.outside_hiding) : 0;
    const double lines_us =
        step_lines(costs_.feed_straddle, costs_.feed_split_sector) * costs_.line_us +
        cold * costs_.cold_line_us + outside * costs_.outside_line_us + costs_.step_us +
        stage_bytes() / kLineBytes * costs_.received_line_us;
    const double latency_us = costs_.load_latency_us * busy_share() *
                              (reading_.operands[0].lookahead != 0 ? costs_.lookahead_factor : 1);
    return steps() * std::hypot(lines_us, latency_us / (config_.stages - 1));
  }

  // What comes on top

  /// The blocks of a cluster wait for each other.
  [[nodiscard]] double cluster_factor() const {
    return (config_.cluster.n > 1 ? costs_.row_cluster_factor : 1) *
           (config_.cluster.m > 1 ? costs_.column_cluster_factor : 1) *
           std::pow(costs_.lockstep, std::log2(blueprint_.team.blocks()));
  }

  [[nodiscard]] double start_us() const {
    const int blocks = blueprint_.team.blocks();
    const bool shares_both = config_.cluster.m > 1 && config_.cluster.n > 1;
    // The first stage is filled, and the last is multiplied, with nothing to overlap.
    const double ends = stage_bytes() / kLineBytes * costs_.first_line_us +
                        arithmetic_us() / steps() * costs_.last_step;
    const bool is_crowded = 2 * std::int64_t{partition_.workers} * blocks > usable_sms_;
    return costs_.start_us + (blueprint_.scales ? costs_.scaled_start_us : 0) +
           (is_crowded ? costs_.crowded_start_us : 0) +
           costs_.busy_start_us * std::pow(busy_share(), costs_.busy_start_growth) + ends +
           (shares_both ? costs_.square_cluster_us : 0);
  }

  [[nodiscard]] double exposed_share() const {
    if (!config_.takes_turns) return costs_.exposed_store;
    return blueprint_.core == Core::warpgroup ? costs_.exposed_turn : costs_.exposed_thread_turn;
  }

  [[nodiscard]] double tiles_written() const {
    return whole_rounds() + split_rounds() * std::max(tiles_per_share(), 1.0);
  }

  [[nodiscard]] int store_alignment() const {
    const int width = config_.swapped ? config_.tile.m : config_.tile.n;
    return std::gcd(line_alignment(problem_, GemmOperand::d),
                    width * size_of(dtype_of(problem_, GemmOperand::d)));
  }

  /// For one tile.
  [[nodiscard]] double store_us() const {
    const double size =
        area() * (size_of(dtype_of(problem_, GemmOperand::d)) > 2 ? costs_.wide_store : 1) *
        (1 + (config_.takes_turns ? costs_.turn_split_sector : costs_.store_split_sector) *
                 share_off(kSectorBytes, store_alignment()));
    const auto& staging = blueprint_.staging;
    if (staging && line_alignment(problem_, GemmOperand::d) >= tile::kCoreRowBytes)
      return costs_.tile_us + size * costs_.staged_store_us +
             costs_.chunk_wait_us * (staging->chunks() - staging->buffers_per_warp());
    if (!config_.swapped || config_.reduction == GemmReduction::kernel)
      return costs_.tile_us + size * costs_.direct_store_us;
    if (trades_sums(problem_, blueprint_.core)) {
      return costs_.tile_us +
             size * (config_.takes_turns ? costs_.traded_turn_store_us : costs_.traded_store_us);
    }
    const bool is_narrow = size_of(dtype_of(problem_, GemmOperand::d)) < 4;
    return costs_.tile_us +
           size * (is_narrow ? costs_.narrow_swapped_store_us : costs_.swapped_store_us);
  }

  /// All SMs write their last tiles at about the same time.
  [[nodiscard]] double last_store_us() const {
    const double bytes =
        std::min(outputs(), area() * kReferenceArea * sm_count_) *
        size_of(dtype_of(problem_, GemmOperand::d)) *
        (1 + costs_.dram_split_sector * share_off(kSectorBytes, store_alignment()));
    return store_us() * (config_.takes_turns ? costs_.last_turn_store : costs_.last_store) +
           bytes / costs_.last_bytes_per_us;
  }

  [[nodiscard]] double reduction_us() const {
    if (partition_.split_tiles == 0) return 0;
    if (config_.reduction == GemmReduction::cluster) return costs_.cluster_part_us * area();
    if (config_.reduction == GemmReduction::kernel) {
      const double bytes = outputs() * sizeof(float) * partition_.group_shares.value;
      return costs_.second_kernel_us * busy_share() * busy_share() +
             (blueprint_.team.blocks_per_sm == 1 ? costs_.late_second_kernel_us : 0) +
             costs_.reduction_kernel_us +
             std::pow(bytes / static_cast<double>(memory_.l2_bytes) / costs_.partial_share_of_l2,
                      costs_.partial_growth);
    }
    const double others =
        shares_are_uneven()
            ? std::max(1 / tiles_per_share(), 1.0)
            : std::ceil(1.0 * partition_.tile_steps.value / partition_.short_length.value) - 1;
    const double size = area() * size_of(blueprint_.sum_type) / sizeof(float);

    const double uneven =
        shares_are_uneven() ? costs_.uneven_share_us * size + costs_.uneven_us : 0;
    return split_rounds() * ((blueprint_.courier ? costs_.fixup_us : costs_.plain_fixup_us) +
                             uneven + others * (costs_.part_us + costs_.part_read_us * size));
  }

  const Costs& costs_;
  const detail::MemoryClass& memory_;
  const GemmProblem& problem_;
  GemmConfig config_;
  const GemmBlueprint& blueprint_;
  const tile::HostPartition& partition_;
  Tiling tiling_;
  Reading reading_;
  double element_bytes_;
  int sm_count_;
  int usable_sms_;  ///< By clusters of this size.
  std::array<Fetch, 2> fetches_;
};

}  // namespace

double estimate_us(const GemmProblem& problem, const GemmConfig& config,
                   const GemmBlueprint& blueprint, const tile::HostPartition& partition,
                   std::size_t copy_bytes, const detail::Limits& limits, const Costs& costs) {
  const int cluster_size = blueprint.team.blocks() * blueprint.team.cluster_depth;
  const double waves =
      blueprint.cluster_sums
          ? std::ceil(1.0 * partition.workers / limits.sms_in_clusters(cluster_size))
          : 1;
  return waves * Model{problem, config, blueprint, partition, limits, costs}.total_us() +
         (copy_bytes == 0 ? 0
                          : costs.copy_us + static_cast<double>(copy_bytes) * 1e6 /
                                                limits.memory_class().bandwidth / costs.copy_share);
}

double least_us(const GemmProblem& problem, const GemmConfig& config, Core core, int sm_count,
                const Costs& costs) {
  const Tiling tiling{problem, config};
  const double blocks = static_cast<double>(tiling.grid.rows * tiling.grid.columns) *
                        static_cast<double>(tiling.batch * config.cluster.m * config.cluster.n);
  const double steps = blocks * static_cast<double>(tiling.tile_steps) / sm_count;
  const auto& [m, n, k] = config.tile;
  const double step_bytes =
      (1.0 * m / config.cluster.n + 1.0 * n / config.cluster.m) * k * size_of(problem.dtype);
  const auto readers = static_cast<double>(
      std::clamp<std::int64_t>(std::max(tiling.grid.rows, tiling.grid.columns), 1, sm_count));
  const double line_us = costs.line_us + costs.cold_line_us / std::pow(readers, costs.warming);
  const double arithmetic_us =
      steps * multiply_cycles(problem, as_seen(config).tile, core, costs) / costs.cycles_per_us;
  const double power_us = arithmetic_us * costs.multiply_power;
  const double feed_us =
      config.loads == GemmLoads::elements ? 0 : steps * step_bytes / kLineBytes * line_us;
  return costs.start_us +
         overlapped({norm({arithmetic_us, feed_us}, costs.l2_softness), power_us}, costs);
}

}  // namespace ptxgen::gemm_detail
