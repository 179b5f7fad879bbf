#pragma once

#include <optional>
#include <string>

#include <ptxgen/detail/decode/weight_block.hpp>
#include <ptxgen/detail/tile/courier.hpp>
#include <ptxgen/detail/tile/groups.hpp>
#include <ptxgen/error.hpp>
#include <ptxgen/tile/cluster_reduction.hpp>
#include <ptxgen/tile/multiply.hpp>
#include <ptxgen/tile/reduction.hpp>

/// What the generator, the planner and the launch code must agree on.
namespace ptxgen::decode_detail {

inline constexpr std::int64_t kMaxSize = 1 << 24;

/// With more tokens, the tensor cores are the limit and no longer memory.
inline constexpr std::int64_t kMostDecodeTokens = 64;

void check_problem(const DecodeProblem& problem, Arch arch);

[[nodiscard]] std::string kernel_name(const DecodeProblem& problem);

/// Whether the problem lets the kernel round its weights, and the kernel does.
[[nodiscard]] bool rounds_weights(const DecodeProblem& problem);

/// Throws if the epilogue is gated and the layer's outputs are not all in pairs.
void check_epilogue(const DecodeProblem& problem, const GemmEpilogue& epilogue);

/// All that a kernel's text depends on, beside its config.
[[nodiscard]] std::string kernel_key(const DecodeProblem& problem, const GemmEpilogue& epilogue,
                                     Arch arch);

/// Configs that differ only in how they deal out the work have one kernel, which is this one's.
[[nodiscard]] DecodeConfig kernel_config(DecodeConfig config, bool runs_any_schedule = false);

/// Why no kernel can have this config, if none can.
[[nodiscard]] std::optional<Error> config_fault(const DecodeProblem& problem,
                                                const DecodeConfig& config, Arch arch);

/// All of that check but shared memory.
[[nodiscard]] std::optional<Error> shape_fault(const DecodeProblem& problem,
                                               const DecodeConfig& config, Arch arch,
                                               const tile::Groups::Spec& grouping = {});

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
  /// With groups, so many layers lie one after another, each for a group of the tokens.
  DecodeBlueprint(const DecodeProblem& problem, const DecodeConfig& config, Arch arch,
                  const tile::Groups::Spec& grouping = {});

  bool is_hopper;
  WeightBlock block;
  bool rounds;  ///< See rounds_weights().
  /// Whether one instruction takes two codes to rounded weights, as it can with bf16 throughout.
  bool rounds_at_once;
  /// Whether the tensor cores' sums go into a second set after each group. They must for a scale,
  /// and for wgmma on e4m3, which keeps only some 14 bits.
  bool has_partial_sums;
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
  std::optional<tile::Courier::Plan> courier;
  std::optional<tile::Groups::Plan> groups;
  bool is_staggered = false;  ///< Whether the consumers start their products in turn.

  /// The length along K that partial sums cover.
  [[nodiscard]] int promoted_depth() const {
    return block.is_folded() ? WeightBlock::kDepth : block.format.group;
  }
};

/// Writes the kernel for a config that has been checked.
[[nodiscard]] KernelSource generate_product(std::string_view name, const DecodeProblem& problem,
                                            const DecodeConfig& config, const DecodeBlueprint& plan,
                                            Arch arch, const GemmEpilogue& epilogue);

/// More tokens take several launches, which bounds the workspace.
[[nodiscard]] std::int64_t tokens_per_launch(const DecodeProblem& problem,
                                             const DecodeConfig& config);

/// The room that act-order takes in a workspace, between its counters and its partial sums.
[[nodiscard]] std::size_t sorted_x_bytes(const DecodeProblem& problem, const DecodeConfig& config);

/// The same for tokens that a launch rounds to e4m3, which come first. Their scales follow them.
[[nodiscard]] std::size_t quantized_x_bytes(const DecodeProblem& problem,
                                            const DecodeConfig& config);

/// Deals a problem with at least one token to the clusters on `sm_count` SMs.
[[nodiscard]] tile::WorkParameter divide_work(const DecodeProblem& problem,
                                              const DecodeConfig& config, int sm_count);

/// How many K steps of weights a block asks for before it lets the next launch start.
[[nodiscard]] std::uint32_t steps_before_signal(const DecodeConfig& config,
                                                const DecodeBlueprint& plan,
                                                const tile::HostPartition& partition);

/// The kernel's parameter for everything but the work and X's tensor map.
struct Operands {
  /// One of the epilogue's, from the launch's first token on.
  struct Input {
    std::uint64_t address = 0;
    std::uint64_t pitch = 0;  ///< Of a matrix. With groups, the others have this between theirs.
  };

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
  std::array<Input, GemmEpilogue::kMostInputs> inputs{};
  std::uint32_t first_token = 0;  ///< Of this launch, among all that the caller passed.
  std::uint32_t m = 0;
  std::uint32_t n = 0;
  std::uint32_t k = 0;
  std::uint32_t weights_are_constant = 0;
  std::uint32_t steps_before_signal = 0;
};

/// Threads per token in the quantizer and the gather.
inline constexpr int kTokenThreads = 512;
/// Each of the quantizer's has so many registers.
inline constexpr int kQuantizerRegisters = 32;

}  // namespace ptxgen::decode_detail
