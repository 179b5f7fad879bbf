#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <ptxgen/device.hpp>
#include <ptxgen/kernels/gemm.hpp>

#include "formats/suite.hpp"

/// Groups of flags that several subcommands take, as they were typed.
namespace ptxgen::tools {

inline constexpr std::int64_t kTypicalSize = 4096;

/// A GEMM.
struct ProblemFlags {
  std::optional<std::int64_t> m;
  std::optional<std::int64_t> n;
  std::optional<std::int64_t> k;
  std::string dtype = "bf16";
  std::string dtype_b;
  std::string output_dtype;
  std::string scales = "tensor";
  bool fast_accumulation = false;
  std::optional<std::int64_t> batch;
  std::string transa = "n";
  std::string transb = "t";
  std::string layout = "row";

  /// The problem with sizes of 0.
  [[nodiscard]] GemmProblem kind() const;

  /// Throws if a size is missing.
  [[nodiscard]] GemmProblem sized() const;

  /// For a command that needs no sizes: those that are missing are `size`.
  [[nodiscard]] GemmProblem typical(std::int64_t size = kTypicalSize) const;
};

/// They are part of a GEMM's description, but change neither plan nor kernel.
struct LaunchFlags {
  double alpha = 1;
  double beta = 0;
  std::optional<std::int64_t> lda;
  std::optional<std::int64_t> ldb;
  std::optional<std::int64_t> ldc;

  /// Throws if a leading dimension is too small.
  void check(const GemmProblem& problem) const;
};

/// One GEMM, or a suite of them.
struct ProblemsFlags {
  ProblemFlags single;
  std::string suite;
  std::vector<std::string> classes;

  /// The rows of the suite in the chosen classes, or else the one problem.
  [[nodiscard]] Suite read() const;
};

/// A 4-bit layer: some of a checkpoint's, or else a random one.
struct LayerFlags {
  std::string checkpoint;
  std::vector<std::string> names;
  std::optional<std::int64_t> n;
  std::optional<std::int64_t> k;
  std::string weights = "int4";
  std::optional<std::int64_t> group;
  bool zero_points = false;
  bool act_order = false;
  bool bias = false;
};

/// A product with such a layer.
struct DecodeFlags {
  std::optional<std::int64_t> m;
  LayerFlags layer;
  std::string activations = "bf16";
  std::string output_dtype;
  bool batch_invariant = false;
  bool round_weights = false;
  std::string epilogue;
  std::string config;
};

/// The GPU to plan for.
struct TargetFlags {
  std::string arch;
  std::optional<int> sms;

  [[nodiscard]] std::optional<Arch> given_arch() const;

  /// Throws unless it is missing or at least 1.
  [[nodiscard]] std::optional<int> given_sms() const;

  /// `--arch`, or else the target that a command writes for when it has no GPU to ask.
  [[nodiscard]] Arch usual_arch() const { return given_arch().value_or(Arch::sm_90a); }

  /// `--arch`, or else the oldest target that the products have kernels for.
  [[nodiscard]] Arch lowest_arch() const { return given_arch().value_or(Arch::sm_80); }

  /// A nominal device of that target and those SMs.
  [[nodiscard]] DeviceInfo described_device() const;
};

/// The GPU to run on, and how kernels get there.
struct GpuFlags {
  std::string device;
  TargetFlags target;
  std::string route;
  std::string tuning;
  bool no_pdl = false;
};

inline constexpr std::uint64_t kUsualSeed = 1;

struct SimulatorFlags {
  std::uint64_t seed = kUsualSeed;  ///< It is also for random data, on any device.
  std::optional<int> resident;
  std::optional<std::int64_t> max_instructions;
  std::string trace;
};

/// What narrows the GEMM planner's choice.
struct ConfigFlags {
  std::string fields;
  bool few_kernels = false;
};

[[nodiscard]] GemmOptions gemm_options_of(const ConfigFlags& config, const TargetFlags& target);
[[nodiscard]] GemmOptions gemm_options_of(const ConfigFlags& config, const GpuFlags& gpu);

enum class SuiteOf { products, layers, either };

/// Reads it, and warns of the columns and rows that are passed over.
[[nodiscard]] Suite open_suite(const std::string& path, SuiteOf what);

/// Throws if the file's folder is missing, so that no work is lost to a typing error.
void check_output_path(const std::filesystem::path& path);

}  // namespace ptxgen::tools
