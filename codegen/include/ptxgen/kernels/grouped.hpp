#pragma once

#include <variant>

#include <ptxgen/kernels/decode.hpp>
#include <ptxgen/kernels/gemm.hpp>

/// Describing, planning and generating a grouped product. None of it needs a GPU. Later releases
/// add fields at the ends of these structs, so fill them by name.
namespace ptxgen {

inline constexpr std::int64_t kMostGroups = 1024;

/// Y = X · Wᵀ, where the rows of X come in groups and each group has its own N × K weights W.
struct GroupedProblem {
  std::int64_t m = 0;  ///< The most rows that all groups together may have.
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t groups = 1;
  DType dtype = DType::bf16;  ///< Of X, and of W unless that is packed: bf16, f16, FP8 or s8.
  std::optional<WeightFormat> packed{};  ///< For 4-bit weights. N is then a multiple of 64.
  std::optional<DType> output{};         ///< By default that of a GEMM.
  /// Of FP8 or s8. With packed weights it is not used: each row of e4m3 has a scale.
  GemmScales scales = GemmScales::tensor;
  Transpose transw = Transpose::t;  ///< With `n`, 16-bit weights are stored as K × N.
  /// The rows need not be sorted in X: a launch gives the index of each, and the kernel loads
  /// those.
  bool gathers = false;

  friend bool operator==(const GroupedProblem&, const GroupedProblem&) = default;
};

[[nodiscard]] std::string to_string(const GroupedProblem& problem);

/// A GEMM's, or for packed weights decode's. The schedule is `data_parallel` or `hybrid`.
using GroupedConfig = std::variant<GemmConfig, DecodeConfig>;

[[nodiscard]] std::string to_string(const GroupedConfig& config);

struct GroupedOptions {
  /// Any part of a config, as text. The planner picks the rest.
  std::string config{};
  /// The rows to expect, if they are far fewer than M. It changes only the speed.
  std::optional<std::int64_t> usual_m{};
  std::optional<int> sm_count{};  ///< These three are as for a GEMM.
  std::optional<Arch> arch{};
  bool pdl = true;
};

struct GroupedPlan {
  GroupedProblem problem{};
  GroupedConfig config{};
  Arch arch = Arch::sm_90a;
  int sm_count = 0;
  int grid_size = 0;
  int block_size = 0;
  int shared_bytes = 0;
  std::size_t workspace_bytes = 0;
};

/// Throws if the device can run no config within the options.
[[nodiscard]] GroupedPlan plan_grouped(const GroupedProblem& problem, const DeviceInfo& device,
                                       const GroupedOptions& options = {});

/// Of the problem's sizes, the kernel depends only on the power of two that the groups round up to.
[[nodiscard]] KernelSource generate_grouped(const GroupedProblem& problem,
                                            const GroupedConfig& config, Arch arch,
                                            const GemmEpilogue& epilogue = {});

}  // namespace ptxgen
