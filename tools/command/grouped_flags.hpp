#pragma once

#include "bench/grouped_bench.hpp"
#include "command/commands.hpp"

/// From flags and suites to grouped problems.
namespace ptxgen::tools {

[[nodiscard]] GroupedProblem problem_of(const GroupedFlags& flags);
[[nodiscard]] GroupedOptions options_of(const std::string& config, const GpuFlags& gpu);
[[nodiscard]] GroupedPlan plan_of(const GroupedFlags& flags, const TargetFlags& target);

/// The file's rows, or with no path one for the flags.
[[nodiscard]] Suite grouped_suite_of(const GroupedFlags& flags, const std::string& path);
[[nodiscard]] GroupedFlags for_row(GroupedFlags flags, const Suite& suite, const SuiteRow& row);

}  // namespace ptxgen::tools
