#pragma once

#include <optional>
#include <string>

#include <ptxgen/detail/decode/weight_block.hpp>
#include <ptxgen/error.hpp>
#include <ptxgen/tile/cluster_reduction.hpp>
#include <ptxgen/tile/multiply.hpp>
#include <ptxgen/tile/reduction.hpp>

/// What the generator, the planner and the launch code must agree on.
namespace ptxgen::decode_detail {

inline constexpr std::int64_t kMaxSize = 1 << 24;

void check_problem(const DecodeProblem& problem, Arch arch);

[[nodiscard]] std::string kernel_name(const DecodeProblem& problem);

/// Why no kernel can have this config, if none can.
[[nodiscard]] std::optional<Error> config_fault(const DecodeProblem& problem,
                                                const DecodeConfig& config, Arch arch);

/// All of that check but shared memory.
[[nodiscard]] std::optional<Error> shape_fault(const DecodeProblem& problem,
                                               const DecodeConfig& config, Arch arch);

/// The shared memory that each of so many blocks on an SM can have.
[[nodiscard]] int shared_limit(Arch arch, int blocks_per_sm);

inline bool splits_in_cluster(const DecodeConfig& config) {
  return config.schedule == Schedule::split_k && config.cluster > 1;
}

/// The blocks that make up one worker.
inline int sharers_of(const DecodeConfig& config) {
  return splits_in_cluster(config) ? 1 : config.cluster;
}

/// A kernel's threads, registers and shared memory.
struct DecodeBlueprint {
  DecodeBlueprint(const DecodeProblem& problem, const DecodeConfig& config, Arch arch);

  bool is_hopper;
  WeightBlock block;
  /// Whether the tensor cores' sums go into a second set after each group. They must for a scale,
  /// and for wgmma on e4m3, which keeps only some 14 bits.
  bool has_partial_sums;
  /// When the next launch may start. As a rule that is once the last weights have been asked for,
  /// so that its own arrive while this one ends. But Stream-K's blocks end at different times, and
  /// an SM that is idle by then would get two of the next launch's.
  bool signals_at_start;
  int piece;            ///< The length along K that is unpacked at a time.
  int slabs;            ///< Of the whole tile.
  int slab_step_bytes;  ///< One slab's weights for one K step.
  tile::TeamShape team;
  tile::AccumulatorShape sums;
  tile::SharedPlan memory;
  tile::RingPlan weight_ring;
  tile::RingPlan x_ring;
  tile::StagedTile x;
  tile::Region weights;
  std::optional<tile::ClusterReduction::Plan> cluster_sums;
};

/// More tokens take several launches, which bounds the workspace.
[[nodiscard]] std::int64_t tokens_per_launch(const DecodeProblem& problem,
                                             const DecodeConfig& config);

/// The room that act-order takes in a workspace, between its counters and its partial sums.
[[nodiscard]] std::size_t sorted_x_bytes(const DecodeProblem& problem, const DecodeConfig& config);

/// Deals a problem with at least one token to the clusters on `sm_count` SMs.
[[nodiscard]] tile::WorkParameter divide_work(const DecodeProblem& problem,
                                              const DecodeConfig& config, int sm_count);

/// The kernel's parameter for everything but the work and X's tensor map.
struct Operands {
  std::uint64_t weights = 0;
  std::uint64_t slab_bytes = 0;
  std::uint64_t row_terms = 0;  ///< For whole slabs.
  std::uint64_t x = 0;
  std::uint64_t x_pitch = 0;
  std::uint64_t token_scales = 0;
  std::uint64_t y = 0;
  std::uint64_t y_pitch = 0;
  std::uint64_t counters = 0;
  std::uint64_t partials = 0;
  std::uint32_t m = 0;
  std::uint32_t n = 0;
  std::uint32_t k = 0;
  std::uint32_t weights_are_constant = 0;
};

/// Threads per token in the quantizer and the gather.
inline constexpr int kTokenThreads = 512;

}  // namespace ptxgen::decode_detail
