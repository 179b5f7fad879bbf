#pragma once

#include <ptxgen/detail/gemm/work.hpp>
#include <ptxgen/detail/limits.hpp>

namespace ptxgen::gemm_detail {

/// The constants of the GEMM's cost model. tools/costs/fit.py rewrites their values from timings on
/// an H100. They belong together, and are not the hardware's own rates.
struct Costs {
  double softness = 6.285;               ///< The limits combine as a norm of this order.
  double row_cluster_factor = 1.021;     ///< For a cluster that shares A,
  double column_cluster_factor = 1.015;  ///< for one that shares B,
  double lockstep = 0.9943;              ///< and for each doubling of its blocks.

  // Arithmetic
  double cycles_per_us = 1741;
  double least_step_cycles = 258.5;
  double thread_step_cycles = 144.6;   ///< On top, where threads read the stages.
  double lone_piece_cycles = 102.4;    ///< For each piece of accurate FP8 that nothing hides.
  double warp_multiply_cycles = 2.13;  ///< As a multiple of wgmma's.
  double cluster_cycles = 1.008;       ///< How much slower the multiplies are in a cluster.
  double f64_cycles = 0.8686;
  double f32_cycles = 1.139;
  double f32_read_cycles = 0.1735;
  double f32_row_cycles = 0.8417;
  double long_loop = 1.291;      ///< Where the fma of one step overflow the instruction cache.
  double lone_consumer = 1.272;  ///< How much slower mma.sync is with one, and fma.
  double lone_f32_consumer = 1.049;

  // Power, as the time in which the board may use the energy
  double multiply_power = 0.4242;  ///< A share of the multiplies' own time.

  // DRAM
  double dram_share = 0.9672;         ///< Of the bandwidth.
  double written_byte = 0.145;        ///< As a multiple of one that is read,
  double dram_split_sector = 0.9913;  ///< and on top where rows of D start inside a sector.
  double second_reader = 0.4945;      ///< What it adds, by crossing to L2's other half.
  double skewed_misses = 0.1666;  ///< The most that uneven shares miss of what others have read,
  double useful_share_of_l2 = 0.9407;  ///< and where they miss half of that.
  double short_run_factor = 1.027;     ///< Where a step reads one line of each row.
  double coarse_ring = 0.169;          ///< Few stages ask in bursts. It is divided by their number.
  double cluster_dram_factor = 1.064;  ///< Blocks in lockstep ask in bursts too.
  double cluster_gain = 0.04972;       ///< The rate grows with this power of a cluster's size,
  double busy_gain = 0.1697;           ///< and with this power of the SMs that read.

  // L2
  double l2_bytes_per_us = 1.225e+07;
  double split_l2_bytes_per_us = 1.085e+07;  ///< Neighbouring workers then share no operand.
  double l2_straddle = 0.462;                ///< On top, for a row that lies in two of L2's lines,
  double l2_split_sector = 0.8129;           ///< and for one that starts inside a sector.

  // Feeding an SM
  double load_latency_us = 0.9724;  ///< With all SMs loading.
  double lookahead_factor = 0.9236;
  double line_us = 0.0004615;           ///< For TMA to fetch 128 bytes.
  double feed_straddle = 0.8991;        ///< That share on top, if they lie in two of L2's lines,
  double feed_split_sector = 1.76;      ///< and if they start inside a sector.
  double cold_line_us = 0.001491;       ///< On top, for a line that nobody else reads.
  double warming = 0.6145;              ///< That falls with this power of its readers.
  double outside_line_us = 3.531e-05;   ///< On top, for a line that lies outside the matrix.
  double outside_hiding = 0.9585;       ///< That falls with this power of the tile's area.
  double step_us = 0.003839;            ///< For the producer to issue a step.
  double received_line_us = 0.0002351;  ///< For a line to arrive, whoever has fetched it.
  double element_us = 0.000301;         ///< For threads to fetch one.

  // What comes on top
  double start_us = 0.3803;
  double busy_start_us = 0.5646;      ///< With no idle SM for the next launch to start on.
  double busy_start_growth = 0.2312;  ///< That goes with this power of the SMs in use.
  double crowded_start_us = 0.457;    ///< If the next launch's blocks do not all fit beside these.
  double square_cluster_us = 0.2094;  ///< For a cluster that shares both operands.
  double first_line_us = 0.0006933;
  double last_step = 0.204;
  double chunk_wait_us = 0.07896;
  double tile_us = 0.1331;
  double store_split_sector = 0.6465;  ///< On top, where rows of D start inside a sector.
  double exposed_store = 0.807;        ///< The share of a tile's writing that loads do not overlap,
  double exposed_turn = 0.6677;        ///< and the same where consumers take turns.
  double last_store = 1.511;           ///< The share that counts for the last tile,
  double last_turn_store = 1.107;
  double last_bytes_per_us = 1.463e+08;  ///< and the rate at which all SMs' last tiles leave.
  double fixup_us = 1.099;
  double plain_fixup_us = 1.758;  ///< Where consumers take their own tickets.
  double uneven_us = 0.6203;
  double part_us = 0.004203;
  double reduction_kernel_us = 0.9441;
  double second_kernel_us = 0.6929;       ///< With no idle SM for it.
  double late_second_kernel_us = 0.4183;  ///< On top, where no registers are left for it.
  double partial_share_of_l2 = 0.08452;   ///< So many partial sums take a microsecond,
  double partial_growth = 1.326;          ///< and more by this power, as they leave L2.
  double copy_us = 1.999;
  double copy_share = 0.5279;  ///< Of the bandwidth.
  double wide_store = 1.224;   ///< How much longer elements of 32 bits and more take.

  // These are for a tile of 128 x 256, and scale with its area.
  double staged_store_us = 1.402;
  double direct_store_us = 3.012;
  double swapped_store_us = 2.415;
  double narrow_swapped_store_us = 3.431;  ///< A warp's elements then fill no sector.
  double part_read_us = 2.886;
  double uneven_share_us = 3.5;
  double cluster_part_us = 2.209;
};

/// How long a launch takes, after `copy_bytes` of operands have been copied.
[[nodiscard]] double estimate_us(const GemmProblem& problem, const GemmConfig& config,
                                 const GemmBlueprint& blueprint,
                                 const tile::HostPartition& partition, std::size_t copy_bytes,
                                 const detail::Limits& limits, const Costs& costs = {});

/// No config with this tile and cluster takes less, which spares the planner most of its
/// candidates.
[[nodiscard]] double least_us(const GemmProblem& problem, const GemmConfig& config, Core core,
                              int sm_count, const Costs& costs = {});

}  // namespace ptxgen::gemm_detail
