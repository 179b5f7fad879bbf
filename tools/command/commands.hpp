#pragma once

#include "command/flags.hpp"

/// Each subcommand, with the flags that it takes. command_line.cpp says how they are spelled.
namespace ptxgen::tools {

enum class ExitStatus {
  done = 0,
  could_not_run = 1,
  bad_input = 2,
  wrong_result = 3,
  degraded = 4
};

inline ExitStatus exit_status_of(const Error& error) {
  const bool is_input =
      error.code() == ErrorCode::invalid_argument || error.code() == ErrorCode::unsupported;
  return is_input ? ExitStatus::bad_input : ExitStatus::could_not_run;
}

// emit

struct EmitFlags {
  TargetFlags target;
  std::string output;
  bool json = false;
};
ExitStatus emit_lcg_command(const EmitFlags& flags);
ExitStatus emit_floor_command(const EmitFlags& flags);
/// Prints or writes the kernel, as the flags say.
ExitStatus deliver(const std::function<KernelSource()>& generate, const EmitFlags& flags);

struct EmitTypedFlags : EmitFlags {
  std::string dtype = "bf16";
};
ExitStatus emit_copy_command(const EmitTypedFlags& flags);
ExitStatus emit_quantizer_command(const EmitTypedFlags& flags);
ExitStatus emit_gather_command(const EmitTypedFlags& flags);

struct EmitGemmFlags : EmitFlags {
  ProblemFlags problem;
  LaunchFlags launch;
  std::string epilogue;
  ConfigFlags config;
};
ExitStatus emit_gemm_command(const EmitGemmFlags& flags);
ExitStatus emit_reduction_command(const EmitGemmFlags& flags);

struct EmitDecodeFlags : EmitFlags {
  DecodeFlags decode;
};
ExitStatus emit_decode_command(const EmitDecodeFlags& flags);

struct EmitBurnFlags : EmitFlags {
  std::string profile = "fp16_tensor";
  bool wants_check = false;
};
ExitStatus emit_burn_command(const EmitBurnFlags& flags);

// plan

struct PlanGemmFlags {
  ProblemsFlags problems;
  LaunchFlags launch;
  std::string epilogue;
  ConfigFlags config;
  TargetFlags target;
  std::string svg;
  bool json = false;
};
ExitStatus plan_gemm_command(const PlanGemmFlags& flags);

struct PlanDecodeFlags {
  DecodeFlags decode;
  std::string suite;
  TargetFlags target;
  bool json = false;
};
ExitStatus plan_decode_command(const PlanDecodeFlags& flags);

// run

/// What all three take. They may also stand between `run` and `gemm` or `decode`.
struct RunFlags {
  GpuFlags gpu;
  SimulatorFlags simulator;
  bool json = false;
};

struct RunPtxFlags {
  std::string file;
  std::string kernel;
  std::string grid = "1";
  std::string block;
  std::optional<int> shared_bytes;
  std::vector<std::string> arguments;
};
ExitStatus run_ptx_command(const RunFlags& run, const RunPtxFlags& flags);

struct RunGemmFlags {
  ProblemFlags problem;
  LaunchFlags launch;
  std::string epilogue;
  ConfigFlags config;
  std::string oracle = "cpu";
  std::string a_file;
  std::string b_file;
  std::string c_file;
  std::string output;
};
ExitStatus run_gemm_command(const RunFlags& run, const RunGemmFlags& flags);

struct RunDecodeFlags {
  DecodeFlags decode;
  std::string oracle = "cpu";
  std::string x_file;
  std::string output;
};
ExitStatus run_decode_command(const RunFlags& run, const RunDecodeFlags& flags);

// sim

struct SimFlags {
  std::vector<std::string> program;
  TargetFlags target;
  SimulatorFlags simulator;
  bool is_fast = false;
  std::vector<std::string> suppressions;
  std::string report;
  bool json = false;
};
/// Unless the simulator has stopped the program, the status is the program's own.
ExitStatus sim_command(const SimFlags& flags);

// bench

struct BenchGemmFlags {
  ProblemsFlags problems;
  std::string epilogue;
  ConfigFlags config;
  GpuFlags gpu;
  std::string csv;
  std::string svg;
  bool json = false;
};
ExitStatus bench_gemm_command(const BenchGemmFlags& flags);

struct BenchSweepFlags {
  ProblemsFlags problems;
  ConfigFlags config;
  std::optional<int> candidates;
  bool is_decode = false;
  GpuFlags gpu;
  std::string csv;
  bool json = false;
};
ExitStatus bench_sweep_command(const BenchSweepFlags& flags);

struct BenchDecodeFlags {
  DecodeFlags decode;  ///< Its weights and activations may be lists.
  std::string suite;
  bool sweep = false;
  GpuFlags gpu;
  std::string csv;
  bool json = false;
};
ExitStatus bench_decode_command(const BenchDecodeFlags& flags);

struct BenchHostFlags {
  ProblemFlags problem;
  ConfigFlags config;
  GpuFlags gpu;
  bool json = false;
};
ExitStatus bench_launch_command(const BenchHostFlags& flags);
ExitStatus bench_jit_command(const BenchHostFlags& flags);

// tune

struct TuneFlags {
  GpuFlags gpu;
  std::optional<int> candidates;
  std::string output;
  bool json = false;
};

struct TuneGemmFlags : TuneFlags {
  ProblemsFlags problems;
  ConfigFlags config;
};
ExitStatus tune_gemm_command(const TuneGemmFlags& flags);

struct TuneDecodeFlags : TuneFlags {
  DecodeFlags decode;
  std::string suite;
};
ExitStatus tune_decode_command(const TuneDecodeFlags& flags);

// grouped

struct GroupedFlags {
  std::optional<std::int64_t> experts;
  std::optional<std::int64_t> top_k;
  std::optional<std::int64_t> tokens;
  std::optional<std::int64_t> n;
  std::optional<std::int64_t> k;
  std::string weights = "bf16";
  std::string activations;
  std::string scales;
  std::optional<std::int64_t> group;
  std::string config;
  bool gathers = false;
};
ExitStatus run_grouped_command(const RunFlags& run, const GroupedFlags& flags);

struct PlanGroupedFlags : EmitFlags {
  GroupedFlags grouped;
  std::string epilogue;
};
ExitStatus emit_grouped_command(const PlanGroupedFlags& flags);
ExitStatus plan_grouped_command(const PlanGroupedFlags& flags);

struct BenchGroupedFlags {
  GroupedFlags grouped;
  std::string suite;
  std::vector<std::string> other_configs;
  GpuFlags gpu;
  std::string csv;
  bool json = false;
};
ExitStatus bench_grouped_command(const BenchGroupedFlags& flags);

struct TuneGroupedFlags : TuneFlags {
  GroupedFlags grouped;
  std::string suite;
};
ExitStatus tune_grouped_command(const TuneGroupedFlags& flags);

// cache

struct CacheFlags {
  std::string folder;
  bool json = false;
};
ExitStatus cache_list_command(const CacheFlags& flags);
ExitStatus cache_clear_command(const CacheFlags& flags);

struct CacheWarmFlags : CacheFlags {
  std::string suite;
  std::vector<std::string> kinds;
  std::optional<std::int64_t> highest_m;
  TargetFlags target;
  std::string route;
  std::string epilogue;
  bool few_kernels = false;
  DecodeFlags decode;  ///< Its weights and activations may be lists.
};
ExitStatus cache_warm_command(const CacheWarmFlags& flags);

// The others

struct PackFlags {
  std::string checkpoint;
  std::vector<std::string> layers;
  std::string activations = "bf16";
  std::string output;
  bool json = false;
};
ExitStatus pack_command(const PackFlags& flags);

struct BurnFlags {
  std::string time = "5";
  std::string size = "64";
  std::vector<std::string> profiles{};
  std::string device{};
  std::string backend = "driver-ptx";
  bool is_strict = false;
  std::string injection{};
  std::optional<int> injected_sm{};
  std::optional<int> simulated_gpus{};
  TargetFlags simulated{};
  std::string prometheus{};
  std::string svg{};
  bool json = false;
};
ExitStatus burn_command(const BurnFlags& flags);

struct SelftestFlags {
  std::string only;
  std::optional<int> seconds;
};
ExitStatus selftest_command(const RunFlags& given, const SelftestFlags& flags);

struct CompileFlags {
  std::string file;
  std::string archs;
  std::string route;
  std::vector<std::string> defines;
  std::vector<std::string> include_folders;
  std::vector<std::string> name_expressions;
  std::vector<std::string> raw_options;
  std::string output;  ///< It may be a folder.
  bool json = false;
};
ExitStatus compile_command(const CompileFlags& flags);

struct CheckFlags {
  std::string file;
  bool json = false;
};
ExitStatus check_command(const CheckFlags& flags);

struct InfoFlags {
  bool json = false;
};
ExitStatus info_command(const InfoFlags& flags);

/// Reads the arguments, and runs the command that they name.
ExitStatus run_command_line(int argc, char** argv);

}  // namespace ptxgen::tools
