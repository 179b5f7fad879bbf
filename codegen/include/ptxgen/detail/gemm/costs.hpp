#pragma once

#include <ptxgen/detail/gemm/work.hpp>
#include <ptxgen/detail/limits.hpp>

namespace ptxgen::gemm_detail {

/// The constants of the GEMM's cost model. tools/costs/fit.py rewrites their values from timings on
/// an H100. They belong together, and are not the hardware's own rates.
struct Costs {
  double softness = 4.275;               ///< The limits combine as a norm of this order.
  double l2_softness = 7.759;            ///< Arithmetic, L2 and feeding first do by this one.
  double row_cluster_factor = 1.092;     ///< On feeding, for a cluster that shares A,
  double column_cluster_factor = 1.081;  ///< for one that shares B,
  double lockstep = 0.9535;              ///< and for each doubling of its blocks.

  // Arithmetic
  double cycles_per_us = 1796;
  double least_step_cycles = 237.5;
  double thread_step_cycles = 81.48;   ///< On top, where threads read the stages.
  double lone_piece_cycles = 129.1;    ///< For each piece of accurate FP8 that nothing hides.
  double warp_multiply_cycles = 2.13;  ///< As a multiple of wgmma's.
  double narrow_cycles = 0.07257;      ///< Power slows wgmma by this share at 64 columns.
  double split_cycles = 0.0405;        ///< The share by which the steps of split tiles are slower.
  double cluster_cycles = 0.04984;     ///< The share by which a cluster's multiplies are slower.
  double f64_cycles = 0.8797;
  double f32_cycles = 1.008;
  double f32_read_cycles = 0.7443;
  double f32_row_cycles = 1.252;
  double long_loop = 1.262;      ///< Where the fma of one step overflow the instruction cache.
  double lone_consumer = 1.296;  ///< How much slower mma.sync is with one, and fma.
  double lone_f32_consumer = 1.06;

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
  double multiply_power = 0.5582;  ///< A share of the multiplies' own time.

  // DRAM
  double dram_share = 1.011;         ///< Of the bandwidth.
  double written_byte = 0.3462;      ///< As a multiple of one that is read,
  double evicted_byte = 0.1772;      ///< on top for one that L2 cannot keep,
  double kept_share_of_l2 = 0.1876;  ///< which is any past this,
  double dram_split_sector = 1.103;  ///< and on top where rows of D start inside a sector.
  double turn_writes = 1.695;  ///< Consumers that take turns write out of step, which costs more,
  double lone_writes = 1.098;  ///< and so do blocks that are in no cluster.
  double second_reader = 0.4766;       ///< What it adds, by crossing to L2's other half.
  double skewed_misses = 0.08489;      ///< The most that uneven shares miss of shared reads,
  double useful_share_of_l2 = 0.9525;  ///< and where they miss half of that.
  double short_run_factor = 1.025;     ///< Where a step reads one line of each row.
  double coarse_ring = 0.138;          ///< Few stages ask in bursts. It is divided by their number.
  double cluster_dram_factor = 1.034;  ///< Blocks in lockstep ask in bursts too.
  double cluster_gain = 0.02355;       ///< The rate grows with this power of a cluster's size,
  double busy_gain = 0.2361;           ///< and with this power of the SMs that read.

  // L2
  double merged_readers = 42.85;  ///< So many more readers of a line halve what each asks of L2.
  double uneven_readers = 0.783;  ///< What each counts for, where shares run on into the next tile.
  double l2_straddle = 0.2835;    ///< On top, for a row that lies in two of L2's lines,
  double l2_split_sector = 0.49;  ///< and for one that starts inside a sector.

  // Feeding an SM
  double load_latency_us = 0.9276;  ///< With all SMs loading.
  double lookahead_factor = 0.6491;
  double line_us = 0.0004712;           ///< For TMA to fetch 128 bytes.
  double feed_straddle = 0.9493;        ///< That share on top, if they lie in two of L2's lines,
  double feed_split_sector = 2.323;     ///< and if they start inside a sector.
  double cold_line_us = 0.000289;       ///< On top, for a line that nobody else reads.
  double warming = 8.749;               ///< That falls with this power of its readers.
  double outside_line_us = 0.0001723;   ///< On top, for a line that lies outside the matrix.
  double outside_hiding = 0.5946;       ///< That falls with this power of the tile's area.
  double step_us = 0.002692;            ///< For the producer to issue a step.
  double received_line_us = 0.0004645;  ///< For a line to arrive, whoever has fetched it.
  double element_us = 0.000301;         ///< For threads to fetch one.

  // What comes on top
  double start_us = 0.183;
  double busy_start_us = 0.6831;       ///< With no idle SM for the next launch to start on.
  double busy_start_growth = 0.08506;  ///< That goes with this power of the SMs in use.
  double crowded_start_us = 0.5263;    ///< If the next launch's blocks do not all fit beside these.
  double square_cluster_us = 0.1673;   ///< For a cluster that shares both operands.
  double first_line_us = 0.0002421;
  double last_step = 0.9789;
  double chunk_wait_us = 0.0628;
  double tile_us = 0.1622;
  double store_split_sector = 0.7681;  ///< On top, where rows of D start inside a sector.
  double turn_split_sector = 1.252;    ///< Likewise, if consumers take turns.
  double exposed_store = 0.6792;       ///< The share of a tile's writing that loads do not overlap,
  double exposed_turn = 0.2113;        ///< and the same where consumers take turns.
  double exposed_thread_turn = 0.3324;  ///< Without wgmma, they also multiply at the same time.
  double last_store = 1.352;            ///< The share that counts for the last tile,
  double last_turn_store = 1.054;
  double last_bytes_per_us = 1.213e+08;  ///< and the rate at which all SMs' last tiles leave.
  double fixup_us = 1.186;
  double plain_fixup_us = 2.302;  ///< Where consumers take their own tickets.
  double uneven_us = 0.747;
  double part_us = 0.001048;
  double reduction_kernel_us = 1.219;
  double second_kernel_us = 0.1618;       ///< With no idle SM for it.
  double late_second_kernel_us = 0.7844;  ///< On top, where no registers are left for it.
  double partial_share_of_l2 = 0.05736;   ///< So many partial sums take a microsecond,
  double partial_growth = 1.048;          ///< and more by this power, as they leave L2.
  double copy_us = 1.611;
  double copy_share = 0.4447;  ///< Of the bandwidth.
  double wide_store = 1.903;   ///< How much longer elements of 32 bits and more take.

  // These are for a tile of 128 x 256, and scale with its area.
  double staged_store_us = 1.298;
  double direct_store_us = 2.087;
  double swapped_store_us = 1.445;
  double traded_store_us = 2.143;
  double traded_turn_store_us = 2.895;    ///< The same where consumers take turns.
  double narrow_swapped_store_us = 3.87;  ///< A warp's elements then fill no sector.
  double part_read_us = 2.986;
  double uneven_share_us = 2.181;
  double cluster_part_us = 4.946;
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
