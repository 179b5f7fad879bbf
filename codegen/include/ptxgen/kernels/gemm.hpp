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

/// Describing, planning and generating a matrix product. None of it needs a GPU. Later releases add
/// fields at the ends of these structs, so fill them by name.
namespace ptxgen {

/// As in BLAS. The types are real, so `c` (the conjugate transpose) means `t`.
enum class Transpose { n, t, c };
enum class Layout { row_major, column_major };

/// What FP8 and s8 operands are scaled by.
enum class GemmScales {
  tensor,  ///< One number each.
  row,     ///< One for each row of op(A), and one for each column of op(B).
  block,   ///< For FP8: in each 128 of K, one for each row of op(A) and each 128 columns of op(B).
};

/// The side of the blocks of GemmScales::block.
inline constexpr int kScaleBlock = 128;

[[nodiscard]] std::string_view to_string(Transpose transpose);
[[nodiscard]] std::string_view to_string(Layout layout);
[[nodiscard]] std::string_view to_string(GemmScales scales);
[[nodiscard]] GemmScales parse_gemm_scales(std::string_view text);
[[nodiscard]] Transpose parse_transpose(std::string_view text);
[[nodiscard]] Layout parse_layout(std::string_view text);

/// The most that M, N, K or a batch may be.
inline constexpr std::int64_t kMaxGemmSize = std::int64_t{1} << 30;

/// What to compute: D = alpha · op(A) · op(B) + beta · C, where op(A) is M × K and op(B) is K × N.
struct GemmProblem {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  DType dtype = DType::bf16;
  Transpose transa = Transpose::n;
  Transpose transb = Transpose::t;
  Layout layout = Layout::row_major;
  std::optional<DType> dtype_b{};  ///< Only FP8 types can differ.
  /// Of C and D. By default it is `dtype`, but bf16 for FP8 and f32 for tf32. For s8 it is s32,
  /// or bf16 with scales for rows.
  std::optional<DType> output{};
  GemmScales scales = GemmScales::tensor;
  /// For FP8: leaves all sums to the tensor cores, which keep only about 14 bits.
  bool fast_accumulation = false;
  std::int64_t batch = 1;

  friend bool operator==(const GemmProblem&, const GemmProblem&) = default;
};

/// As in `384x512x512 bf16 n t row`, followed by any later field that is not at its default.
[[nodiscard]] std::string to_string(const GemmProblem& problem);

enum class GemmOperand { a, b, c, d };

[[nodiscard]] DType dtype_of(const GemmProblem& problem, GemmOperand operand);

/// f64 for f64, s32 for s8, and f32 for all else.
[[nodiscard]] DType sum_dtype(const GemmProblem& problem);

/// A matrix as it lies in memory: `lines` rows (or columns, if column-major) of `length` elements.
/// The leading dimension is the distance from one line to the next.
struct StoredShape {
  std::int64_t lines = 0;
  std::int64_t length = 0;
};

[[nodiscard]] StoredShape stored_shape(const GemmProblem& problem, GemmOperand operand);

/// The part of D that one block computes, and the K of one step. `m` counts lines of D: a
/// column-major product runs as its transpose, so there `m` runs along N, and `n` along M.
struct TileShape {
  int m = 128;
  int n = 128;
  int k = 64;

  friend bool operator==(const TileShape&, const TileShape&) = default;
};

/// Blocks with neighbouring tiles that load their common operands once.
struct ClusterShape {
  int m = 1;
  int n = 1;

  friend bool operator==(const ClusterShape&, const ClusterShape&) = default;
};

/// Who adds up the parts of a split tile.
enum class GemmReduction {
  last_block,  ///< The last to finish, through the workspace.
  cluster,     ///< The parts are one cluster, and need no workspace.
  kernel,      ///< A second kernel, on all SMs.
};

/// How tiles get to shared memory.
enum class GemmLoads {
  vectors,   ///< By TMA or cp.async. An operand that they cannot take is first copied.
  elements,  ///< One by one, from any operand as it is. That is many times slower.
};

/// How to compute it.
struct GemmConfig {
  TileShape tile{};
  int stages = 4;     ///< K steps that shared memory holds.
  int consumers = 2;  ///< Warpgroups that multiply. They divide the tile's rows among them.
  ClusterShape cluster{};
  Schedule schedule = Schedule::data_parallel;
  int splits = 1;  ///< Parts per tile, for split_k.
  /// B is the tensor cores' first operand, so the rules for the tile's two sides change places.
  bool swapped = false;
  GemmReduction reduction = GemmReduction::last_block;
  GemmLoads loads = GemmLoads::vectors;
  /// Each consumer has whole tiles, and multiplies while the others write theirs. That pays where K
  /// is short.
  bool takes_turns = false;
  /// Use the GPU's own instructions where ptxgen has not been run with them: tcgen05 on sm_100a,
  /// TMA on sm_120, and the FP8 mma.sync of sm_89 and sm_120.
  bool native = false;

  friend bool operator==(const GemmConfig&, const GemmConfig&) = default;
};

/// The parts of a config that the caller insists on. The planner picks the rest.
struct GemmChoices {
  std::optional<TileShape> tile{};
  std::optional<int> stages{};
  std::optional<int> consumers{};
  std::optional<ClusterShape> cluster{};
  std::optional<Schedule> schedule{};
  std::optional<int> splits{};
  std::optional<bool> swapped{};             ///< False if tile or cluster is chosen without it.
  std::optional<GemmReduction> reduction{};  ///< `last_block` if the schedule is chosen without it.
  std::optional<GemmLoads> loads{};
  std::optional<bool> takes_turns{};  ///< False if tile or consumers is chosen without it.
  std::optional<bool> native{};       ///< The planner never picks it.

  friend bool operator==(const GemmChoices&, const GemmChoices&) = default;
};

/// Choices that leave the planner nothing to pick.
[[nodiscard]] GemmChoices exactly(const GemmConfig& config);

/// As in `tile=128x256x64,stages=4,consumers=2,cluster=2x1,schedule=hybrid`.
[[nodiscard]] std::string to_string(const GemmConfig& config);

/// Reads any of a config's fields, in any order.
[[nodiscard]] GemmChoices parse_gemm_choices(std::string_view text);

/// Reads a config. Fields that the text leaves out have GemmConfig's defaults.
[[nodiscard]] GemmConfig parse_gemm_config(std::string_view text);

/// Which launches may have an A or a B whose address or strides are no multiples of 16 bytes. Such
/// an operand is first copied to the workspace.
enum class GemmAlignment {
  packed,   ///< Those where a packed matrix of its shape would have such strides.
  aligned,  ///< None.
  any,
};

struct GemmOptions {
  GemmChoices config{};
  /// Use no more SMs than this.
  std::optional<int> sm_count{};
  std::size_t max_workspace_bytes = std::numeric_limits<std::size_t>::max();
  /// Prepare for every M from this up to the problem's, and not for the problem's alone.
  std::optional<std::int64_t> min_m{};
  /// Programmatic dependent launch: set up while the stream's previous kernel finishes.
  bool pdl = true;
  GemmAlignment alignment = GemmAlignment::packed;
  /// Write the kernel for this target, which the device must be able to run.
  std::optional<Arch> arch{};
  /// Choose among at most four kernels for each kind of problem, whatever its sizes, and compile
  /// them all at once. Later products of that kind then never wait for a compiler.
  bool few_kernels = false;
};

/// A config for a problem on a device, and what launching it takes.
struct GemmPlan {
  GemmProblem problem{};
  GemmConfig config{};
  Arch arch = Arch::sm_90a;
  int sm_count = 0;  ///< The SMs that it may use.
  int grid_size = 0;
  int block_size = 0;
  int shared_bytes = 0;
  std::size_t workspace_bytes = 0;
  double estimated_us = 0;  ///< The cost model's figure. It is fitted to an H100.
};

/// The config that the cost model expects to be fastest, within the options. Throws if there is
/// none that the device can run.
[[nodiscard]] GemmPlan plan_gemm(const GemmProblem& problem, const DeviceInfo& device,
                                 const GemmOptions& options = {});

/// The kernels that GemmOptions::few_kernels chooses among. Each can run every schedule.
[[nodiscard]] std::vector<GemmConfig> few_gemm_kernels(const GemmProblem& problem,
                                                       const DeviceInfo& device,
                                                       const GemmOptions& options = {});

/// The `count` configs that it expects to be fastest, in that order.
[[nodiscard]] std::vector<GemmPlan> gemm_candidates(const GemmProblem& problem,
                                                    const DeviceInfo& device,
                                                    const GemmOptions& options, int count);

/// Each block's share of the work, for a plan of up to 2^20 tiles. A block whose cluster overhangs
/// D's edge may get tiles outside D. The rows of tiles are numbered on through a batch.
[[nodiscard]] std::vector<BlockWork> work_by_block(const GemmPlan& plan);

/// The kernel. It does not depend on the problem's sizes, but only on whether it is a batch.
[[nodiscard]] KernelSource generate_gemm(const GemmProblem& problem, const GemmConfig& config,
                                         Arch arch, const GemmEpilogue& epilogue = {});

/// The second kernel of a config with GemmReduction::kernel.
[[nodiscard]] KernelSource generate_gemm_reduction(const GemmProblem& problem,
                                                   const GemmConfig& config, Arch arch,
                                                   const GemmEpilogue& epilogue = {});

/// The kernel that aligns or transposes operands with elements of this size.
[[nodiscard]] KernelSource generate_gemm_copy(DType dtype, Arch arch);

}  // namespace ptxgen
