#pragma once

#include <CLI/CLI.hpp>

#include "command/flags.hpp"

/// How the shared flags are spelled and explained. `--help` lists flags in the order of adding.
namespace ptxgen::tools {

/// Whole numbers are decimal, whatever zeros they start with.
CLI::Option* add_integer(CLI::App& app, const std::string& flag, std::optional<int>& value,
                         const std::string& help);
CLI::Option* add_integer(CLI::App& app, const std::string& flag, std::optional<std::int64_t>& value,
                         const std::string& help);

/// Its help shows the present value as the default.
CLI::Option* add_choice(CLI::App& app, const std::string& flag, std::string& value,
                        const std::string& help);

/// It takes one value each time that it is given.
void add_repeated(CLI::App& app, const std::string& flag, std::vector<std::string>& values,
                  const std::string& help);

std::vector<CLI::Option*> add_problem(CLI::App& app, ProblemFlags& flags);
void add_problems(CLI::App& app, ProblemsFlags& flags);
void add_launch(CLI::App& app, LaunchFlags& flags);
void add_epilogue(CLI::App& app, std::string& epilogue);
void add_gemm_config(CLI::App& app, ConfigFlags& config);
void add_few_kernels(CLI::App& app, bool& few_kernels);

/// With a `suite`, that can stand in for the layer.
void add_decode(CLI::App& app, DecodeFlags& flags, std::string* suite = nullptr);
void add_activations(CLI::App& app, std::string& activations);
CLI::Option* add_group(CLI::App& app, LayerFlags& flags);
CLI::Option* add_zero_points(CLI::App& app, LayerFlags& flags);

void add_arch(CLI::App& app, TargetFlags& flags);
void add_target(CLI::App& app, TargetFlags& flags);
void add_route(CLI::App& app, std::string& route);
void add_tuning(CLI::App& app, GpuFlags& flags);
void add_pdl(CLI::App& app, GpuFlags& flags);
void add_gpu(CLI::App& app, GpuFlags& flags);
void add_simulator(CLI::App& app, SimulatorFlags& simulator);
void add_gpu_or_simulator(CLI::App& app, GpuFlags& gpu, SimulatorFlags& simulator);

}  // namespace ptxgen::tools
