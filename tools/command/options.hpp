#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <ptxgen/device.hpp>
#include <ptxgen/kernels/gemm.hpp>

#include "formats/suite.hpp"

namespace ptxgen::tools {

inline constexpr std::int64_t kTypicalSize = 4096;

struct BurnFlags {
  std::string time = "5";
  std::string size = "64";
  std::vector<std::string> profiles{};
  std::string backend = "driver-ptx";
  std::string injection{};
  std::optional<int> injected_sm{};
  std::optional<int> simulated_gpus{};
  std::string prometheus{};
  bool is_strict = false;

  // For `emit`
  std::string profile = "fp16_tensor";
  bool wants_check = false;
};

struct CompileFlags {
  std::vector<std::string> defines;
  std::vector<std::string> include_folders;
  std::vector<std::string> raw_options;
  std::vector<std::string> name_expressions;
  std::string output;  ///< It may be a folder.
};

/// The command line, as typed. Each command takes some of these flags.
struct Options {
  std::optional<std::int64_t> m;
  std::optional<std::int64_t> n;
  std::optional<std::int64_t> k;
  std::string dtype = "bf16";
  std::string transa = "n";
  std::string transb = "t";
  std::string layout = "row";
  std::string dtype_b;
  std::string scales = "tensor";
  bool fast_accumulation = false;
  std::optional<std::int64_t> batch;
  std::string epilogue;
  double alpha = 1;
  double beta = 0;
  std::optional<std::int64_t> lda;
  std::optional<std::int64_t> ldb;
  std::optional<std::int64_t> ldc;

  std::string weights = "int4";
  std::string activations = "bf16";
  std::string output_dtype;
  std::optional<std::int64_t> group;
  bool zero_points = false;
  bool act_order = false;
  bool bias = false;
  bool batch_invariant = false;
  std::string checkpoint;
  std::vector<std::string> layers;
  bool sweep = false;

  std::string suite;
  std::vector<std::string> classes;

  std::string config;
  std::string tuning;
  std::optional<int> candidates;
  std::string arch;
  std::optional<int> sms;
  std::string device;
  bool no_pdl = false;

  std::string oracle = "cpu";
  std::uint64_t seed = 1;
  std::string a_file;
  std::string b_file;
  std::string c_file;

  std::optional<int> resident;
  std::optional<std::int64_t> max_instructions;
  std::string trace;

  std::string kernel;
  std::string grid = "1";
  std::string block;
  std::optional<int> shared_bytes;
  std::vector<std::string> arguments;

  BurnFlags burn;
  CompileFlags compile;
  std::string route;
  std::string cache_folder;
  std::vector<std::string> kinds;

  std::string input;
  std::string output;
  std::string csv;
  std::string svg;
  bool json = false;

  /// The problem's type, transposes and layout, with sizes of 0.
  [[nodiscard]] GemmProblem problem_kind() const;

  /// Throws if a size is missing, or a leading dimension is too small.
  [[nodiscard]] GemmProblem problem() const;
  /// For a command that needs no sizes: those that are missing are `size`.
  [[nodiscard]] GemmProblem typical_problem(std::int64_t size = kTypicalSize) const;

  /// The rows of `--suite` in the chosen classes, or else the one problem.
  [[nodiscard]] Suite problems() const;

  [[nodiscard]] GemmOptions gemm_options() const;

  /// `--arch`, which is sm_90a unless given.
  [[nodiscard]] Arch target() const;

  /// `--arch`, or else the oldest target that the products have kernels for.
  [[nodiscard]] Arch lowest_target() const;

  /// A nominal device of `--arch` and `--sms`.
  [[nodiscard]] DeviceInfo described_device() const;

  void check_output_paths() const;
};

enum class SuiteOf { products, layers, either };

/// Reads it, and warns of the columns and rows that are passed over.
[[nodiscard]] Suite open_suite(const std::string& path, SuiteOf what);

/// Throws if the file's folder is missing, so that no work is lost to a typing error.
void check_output_path(const std::filesystem::path& path);

}  // namespace ptxgen::tools
