#pragma once

#include <ptxgen/burn.hpp>

#include "command/commands.hpp"
#include "command/report.hpp"

/// The forms of a burn's report. Scripts parse them, so keys are only ever added.
namespace ptxgen::tools {

/// Lines of `key=value`: a block for each GPU, and a last status.
[[nodiscard]] std::string burn_text(const BurnReport& report, const BurnOptions& options);

[[nodiscard]] Json burn_json(const BurnReport& report, const BurnOptions& options);

/// For the node exporter's textfile collector.
[[nodiscard]] std::string burn_metrics(const BurnReport& report, bool is_running);

/// An SVG of each GPU's profiles, power, temperature and clock over time.
[[nodiscard]] std::string burn_chart(const BurnReport& report);

[[nodiscard]] ExitStatus exit_status_of(BurnStatus status, bool is_strict);

/// One line for a terminal.
[[nodiscard]] std::string burn_progress(const BurnReport& report, const BurnOptions& options);

}  // namespace ptxgen::tools
