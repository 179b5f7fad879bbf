#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <ptxgen/device_info.hpp>
#include <ptxgen/dtype.hpp>
#include <ptxgen/kernel_source.hpp>
#include <ptxgen/kernels/epilogue.hpp>
#include <ptxgen/schedule.hpp>

/// Y = X · Wᵀ for M tokens X of K values each, and N rows of 4-bit weights W.
namespace ptxgen {

enum class WeightType { int4, mxfp4, nvfp4 };

[[nodiscard]] std::string_view to_string(WeightType type);
[[nodiscard]] WeightType parse_weight_type(std::string_view text);

/// All that a kernel needs to know about packed weights.
struct WeightFormat {
  WeightType type = WeightType::int4;
  int group = 128;  ///< Weights that share a scale: 32, 64 or 128; 32 for MXFP4, 16 for NVFP4.
  /// f16, bf16 or f32. For MXFP4 it may be missing: the scales are then exponents, against a
  /// reference for each row, and go into the weights before the multiply. NVFP4's are e4m3.
  std::optional<DType> scale_type = DType::f16;
  bool has_zero_points = false;  ///< Without them, an int4 code q means q - 8.

  friend bool operator==(const WeightFormat&, const WeightFormat&) = default;
};

inline constexpr WeightFormat kMxfp4Format{WeightType::mxfp4, 32, std::nullopt};
inline constexpr WeightFormat kNvfp4Format{WeightType::nvfp4, 16, DType::e4m3};

struct DecodeProblem {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;  ///< A multiple of 32, or for NVFP4 of 16.
  WeightFormat weights{};
  DType activations = DType::bf16;  ///< bf16 or f16, or but for NVFP4, e4m3.
  DType output = DType::bf16;       ///< bf16 or f16.
  /// For act-order weights, K once it is sorted into groups and padded; otherwise 0.
  std::int64_t sorted_k = 0;
  /// Lets the kernel round each int4 weight to the activations' type, which is faster for many
  /// tokens. It does so if the scales have that type, or are f16 and the activations bf16.
  bool round_weights = false;

  [[nodiscard]] std::int64_t packed_k() const { return sorted_k != 0 ? sorted_k : k; }
};

[[nodiscard]] std::string to_string(const DecodeProblem& problem);

/// What one block works on at a time.
struct DecodeTile {
  int rows = 128;  ///< Of W.
  int tokens = 16;
  int depth = 128;  ///< Along K.

  friend bool operator==(const DecodeTile&, const DecodeTile&) = default;
};

struct DecodeConfig {
  DecodeTile tile{};
  int consumers = 2;  ///< Warpgroups that multiply. They divide the tile's rows among them.
  int stages = 4;     ///< K steps of weights that shared memory holds,
  int x_stages = 4;   ///< and of activations.
  /// With 2, a block takes only half an SM, so the next launch can fetch its weights meanwhile.
  int blocks_per_sm = 1;
  /// With split_k, 1 or `splits`: the parts of a tile then meet in shared memory and need no
  /// workspace. With other schedules, the blocks that load their activations together.
  int cluster = 1;
  Schedule schedule = Schedule::data_parallel;
  int splits = 1;  ///< Parts per tile, for split_k.

  friend bool operator==(const DecodeConfig&, const DecodeConfig&) = default;
};

/// The parts of a config that the caller insists on. The planner picks the rest.
struct DecodeChoices {
  std::optional<DecodeTile> tile{};
  std::optional<int> consumers{};
  std::optional<int> stages{};
  std::optional<int> x_stages{};
  std::optional<int> blocks_per_sm{};
  std::optional<int> cluster{};
  std::optional<Schedule> schedule{};
  std::optional<int> splits{};

  friend bool operator==(const DecodeChoices&, const DecodeChoices&) = default;
};

[[nodiscard]] DecodeChoices exactly(const DecodeConfig& config);

/// As in
/// `tile=128x16x128,consumers=2,stages=9,x_stages=6,blocks_per_sm=2,cluster=1,schedule=stream_k`.
[[nodiscard]] std::string to_string(const DecodeConfig& config);
[[nodiscard]] DecodeChoices parse_decode_choices(std::string_view text);

struct DecodeOptions {
  DecodeChoices config{};
  /// Write for this target and not the device's own. Any but sm_90a uses mma.sync.
  std::optional<Arch> arch{};
  /// Use no more SMs than this.
  std::optional<int> sm_count{};
  /// A token gets the same bits whatever M is, and wherever it stands among the others.
  bool batch_invariant = false;
  /// No kernel that may still be running writes the weights, so a launch can fetch them early.
  bool weights_are_constant = false;
  /// Programmatic dependent launch: set up while the stream's previous kernel finishes.
  bool pdl = true;
  /// For e4m3 activations: X has this type, bf16 or f16, and each launch first rounds it as
  /// Quantizer does, into the workspace.
  std::optional<DType> quantize_from{};
  /// Above 64 tokens, pick among a few kernels that all sizes share.
  bool few_kernels = false;
  /// The workspace will be plain memory and no Workspace. A launch that has its fix-up there must
  /// then clear it first, which the planner counts.
  bool bare_workspace = false;
};

/// A config for a problem on a device, and what launching it takes.
struct DecodePlan {
  DecodeProblem problem{};
  DecodeConfig config{};
  Arch arch = Arch::sm_90a;
  int sm_count = 0;
  int grid_size = 0;
  int block_size = 0;
  int shared_bytes = 0;
  std::size_t workspace_bytes = 0;
  double estimated_us = 0;  ///< The cost model's figure, for an H100.
};

/// Every config that the planner weighs, the one it expects to be fastest first. Throws if there is
/// none that the device can run.
[[nodiscard]] std::vector<DecodePlan> decode_candidates(const DecodeProblem& problem,
                                                        const DeviceInfo& device,
                                                        const DecodeOptions& options = {});

[[nodiscard]] DecodePlan plan_decode(const DecodeProblem& problem, const DeviceInfo& device,
                                     const DecodeOptions& options = {});

/// The kernel. It depends on the problem's types, and of its sizes only on whether N is odd.
[[nodiscard]] KernelSource generate_decode(const DecodeProblem& problem, const DecodeConfig& config,
                                           Arch arch, const GemmEpilogue& epilogue = {});

/// Rounds each token of `from`, bf16 or f16, to e4m3 times a scale of its own.
[[nodiscard]] KernelSource generate_quantizer(DType from, Arch arch);

/// Puts the values of each token in the order in which act-order weights were packed.
[[nodiscard]] KernelSource generate_gather(DType activations, Arch arch);

/// A kernel that only reads: each block `share` of the `bytes` at `data`, both multiples of 16.
[[nodiscard]] KernelSource generate_read_floor(Arch arch);

}  // namespace ptxgen
