#pragma once

#include "command/options.hpp"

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

ExitStatus emit_gemm_command(const Options& options);
ExitStatus emit_reduction_command(const Options& options);
ExitStatus emit_copy_command(const Options& options);
ExitStatus emit_lcg_command(const Options& options);
ExitStatus plan_gemm_command(const Options& options);
ExitStatus run_gemm_command(const Options& options);
ExitStatus run_ptx_command(const Options& options);
ExitStatus bench_gemm_command(const Options& options);
ExitStatus emit_decode_command(const Options& options);
ExitStatus emit_quantizer_command(const Options& options);
ExitStatus emit_gather_command(const Options& options);
ExitStatus emit_floor_command(const Options& options);
ExitStatus plan_decode_command(const Options& options);
ExitStatus run_decode_command(const Options& options);
ExitStatus bench_decode_command(const Options& options);
ExitStatus bench_launch_command(const Options& options);
ExitStatus tune_gemm_command(const Options& options);
ExitStatus tune_decode_command(const Options& options);
ExitStatus emit_burn_command(const Options& options);
ExitStatus burn_command(const Options& options);
ExitStatus bench_jit_command(const Options& options);
ExitStatus compile_command(const Options& options);
ExitStatus cache_list_command(const Options& options);
ExitStatus cache_warm_command(const Options& options);
ExitStatus cache_clear_command(const Options& options);
ExitStatus pack_command(const Options& options);
ExitStatus check_command(const Options& options);
ExitStatus info_command(const Options& options);

/// Reads the arguments, and runs the command that they name.
ExitStatus run_command_line(int argc, char** argv);

}  // namespace ptxgen::tools
