#pragma once

#include <ptxgen/jit.hpp>
#include <ptxgen/sim.hpp>

#include "command/commands.hpp"
#include "command/report.hpp"

/// The device that `--device` and the simulator's flags ask for.
namespace ptxgen::tools {

/// Of a GPU that is named as in `cuda:0`.
[[nodiscard]] int ordinal_of(const std::string& device);

/// Where no device is named and there is no GPU, it says so on standard error.
[[nodiscard]] bool chooses_simulator(const RunFlags& run);

/// These can run kernels for `target`, or throw.
[[nodiscard]] Device open_gpu(const GpuFlags& gpu, Arch target);
[[nodiscard]] Device open_gpu(const RunFlags& run, Arch target);
[[nodiscard]] Device open_simulator(const RunFlags& run, Arch target);

/// The target of that name or, if it is empty, the first GPU's.
[[nodiscard]] Arch arch_or_gpus(std::string_view name);

/// With the route of `--via`.
[[nodiscard]] jit::Options jit_options_of(std::string_view route);

/// The folder of `--dir`, or else the standard one.
[[nodiscard]] jit::Cache cache_of(const CacheFlags& flags);

/// Ends a report with the simulator's finding, and prints it.
ExitStatus report_fault(const sim::Fault& fault, Json report, bool as_json);

/// The block and the thread of `--trace`.
[[nodiscard]] sim::Trace parse_trace(std::string_view text);

}  // namespace ptxgen::tools
