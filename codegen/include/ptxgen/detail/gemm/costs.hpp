#pragma once

#include <ptxgen/detail/gemm/work.hpp>
#include <ptxgen/detail/limits.hpp>

namespace ptxgen::gemm_detail {

/// The constants of the GEMM's cost model. tools/costs/fit.py rewrites their values from timings on
/// an H100. They belong together, and are not the hardware's own rates.
struct Costs {
  double softness = 5.123;               ///< The limits combine as a norm of this order.
  double l2_softness = 9.122;            ///< Arithmetic, L2 and feeding first do by this one.
  double row_cluster_factor = 1.091;     ///< On feeding, for a cluster that shares A,
  double column_cluster_factor = 1.097;  ///< for one that shares B,
  double lockstep = 0.9219;              ///< and for each doubling of its blocks.

  // Arithmetic
  double cycles_per_us = 1753;
  double least_step_cycles = 250.5;
  double thread_step_cycles = 71.2;    ///< On top, where threads read the stages.
  double lone_piece_cycles = 120.1;    ///< For each piece of accurate FP8 that nothing hides.
  double warp_multiply_cycles = 2.13;  ///< As a multiple of wgmma's.
  double narrow_cycles = 0.0482;       ///< Power slows wgmma by this share at 64 columns.
  double split_cycles = 0.03344;       ///< The share by which the steps of split tiles are slower.
  double cluster_cycles = 0.02328;     ///< The share by which a cluster's multiplies are slower.
  double f64_cycles = 0.8649;
  double f32_cycles = 1.014;
  double f32_read_cycles = 0.7493;
  double f32_row_cycles = 1.202;
  double long_loop = 1.264;      ///< Where the fma of one step overflow the instruction cache.
  double lone_consumer = 1.287;  ///< How much slower mma.sync is with one, and fma.
  double lone_f32_consumer = 1.064;

  // With block scales
  double scaled_step_cycles = 83.7;
  double scaled_piece_cycles = 28.4;        ///< For each product that is promoted,
  double scaled_lone_piece_cycles = 53.75;  ///< or this where no other consumer works meanwhile.
  double scaled_factor_cycles = 2.779;      ///< For each product of two scales that a thread needs.
  double scaled_swapped_factor_cycles = 5.048;
  double scaled_line_cycles = 0.5306;    ///< For copying a row's scale.
  double scaled_split_cycles = 0.07904;  ///< The share by which a kernel that can split is slower,
  double scaled_short_ring = 0.04354;    ///< and one with two stages.
  double scaled_start_us = 0.1666;

  // Power, as the time in which the board may use the energy
  double multiply_power = 0.5503;  ///< A share of the multiplies' own time.

  // DRAM
  double dram_share = 0.9876;          ///< Of the bandwidth.
  double written_byte = 0.3815;        ///< As a multiple of one that is read,
  double evicted_byte = 0.3071;        ///< on top for one that L2 cannot keep,
  double kept_share_of_l2 = 0.2646;    ///< which is any past this,
  double dram_split_sector = 1.396;    ///< and on top where rows of D start inside a sector.
  double second_reader = 0.6156;       ///< What it adds, by crossing to L2's other half.
  double skewed_misses = 0.07513;      ///< The most that uneven shares miss of shared reads,
  double useful_share_of_l2 = 0.2474;  ///< and where they miss half of that.
  double short_run_factor = 1.028;     ///< Where a step reads one line of each row.
  double coarse_ring = 0.1533;         ///< Few stages ask in bursts. It is divided by their number.
  double cluster_dram_factor = 1.047;  ///< Blocks in lockstep ask in bursts too.
  double cluster_gain = 0.01951;       ///< The rate grows with this power of a cluster's size,
  double busy_gain = 0.1768;           ///< and with this power of the SMs that read.

  // L2
  double l2_bytes_per_us = 1.171e+07;
  double split_l2_bytes_per_us = 1.017e+07;  ///< Neighbouring workers then share no operand.
  double l2_straddle = 0.4598;               ///< On top, for a row that lies in two of L2's lines,
  double l2_split_sector = 0.7256;           ///< and for one that starts inside a sector.

  // Feeding an SM
  double load_latency_us = 0.9238;  ///< With all SMs loading.
  double lookahead_factor = 0.8561;
  double line_us = 0.000512;            ///< For TMA to fetch 128 bytes.
  double feed_straddle = 1.136;         ///< That share on top, if they lie in two of L2's lines,
  double feed_split_sector = 1.64;      ///< and if they start inside a sector.
  double cold_line_us = 0.0005312;      ///< On top, for a line that nobody else reads.
  double warming = 10.43;               ///< That falls with this power of its readers.
  double outside_line_us = 0.000187;    ///< On top, for a line that lies outside the matrix.
  double outside_hiding = 0.6212;       ///< That falls with this power of the tile's area.
  double step_us = 0.008593;            ///< For the producer to issue a step.
  double received_line_us = 0.0005811;  ///< For a line to arrive, whoever has fetched it.
  double element_us = 0.000301;         ///< For threads to fetch one.

  // What comes on top
  double start_us = 0.2364;
  double busy_start_us = 0.6378;       ///< With no idle SM for the next launch to start on.
  double busy_start_growth = 0.1008;   ///< That goes with this power of the SMs in use.
  double crowded_start_us = 0.5084;    ///< If the next launch's blocks do not all fit beside these.
  double square_cluster_us = 0.09018;  ///< For a cluster that shares both operands.
  double first_line_us = 0.0002836;
  double last_step = 0.701;
  double chunk_wait_us = 0.06031;
  double tile_us = 0.1413;
  double store_split_sector = 0.8588;  ///< On top, where rows of D start inside a sector.
  double exposed_store = 0.4751;       ///< The share of a tile's writing that loads do not overlap,
  double exposed_turn = 0.3266;        ///< and the same where consumers take turns.
  double exposed_thread_turn = 0.4187;  ///< Without wgmma, they also multiply at the same time.
  double last_store = 1.254;            ///< The share that counts for the last tile,
  double last_turn_store = 1.165;
  double last_bytes_per_us = 7.632e+07;  ///< and the rate at which all SMs' last tiles leave.
  double fixup_us = 1.42;
  double plain_fixup_us = 2.256;  ///< Where consumers take their own tickets.
  double uneven_us = 0.3341;
  double part_us = 0.001543;
  double reduction_kernel_us = 1.271;
  double second_kernel_us = 0.2699;      ///< With no idle SM for it.
  double late_second_kernel_us = 0.676;  ///< On top, where no registers are left for it.
  double partial_share_of_l2 = 0.06;     ///< So many partial sums take a microsecond,
  double partial_growth = 1.078;         ///< and more by this power, as they leave L2.
  double copy_us = 1.444;
  double copy_share = 0.3842;  ///< Of the bandwidth.
  double wide_store = 1.259;   ///< How much longer elements of 32 bits and more take.

  // These are for a tile of 128 x 256, and scale with its area.
  double staged_store_us = 1.572;
  double direct_store_us = 2.383;
  double swapped_store_us = 1.734;
  double traded_store_us = 1.8;
  double narrow_swapped_store_us = 3.87;  ///< A warp's elements then fill no sector.
  double part_read_us = 2.612;
  double uneven_share_us = 3.453;
  double cluster_part_us = 4.122;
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
