// Runs someone's CUDA program with the simulator in place of NVIDIA's driver and runtime.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/support/fail.hpp>

#include "command/child.hpp"
#include "command/commands.hpp"
#include "command/report.hpp"
#include "formats/unicode.hpp"
#include "session/session.hpp"

namespace ptxgen::tools {
namespace {

constexpr int kReportVersion = 1;
constexpr std::size_t kLargestSuppressions = 1 << 20;
constexpr const char* kRuntime = "libptxgen_cudart.so";

sim::Settings settings_of(const SimFlags& flags) {
  const DeviceInfo device = flags.target.described_device();
  const SimulatorFlags& simulator = flags.simulator;
  sim::Settings settings{device.arch,
                         device.sm_count,
                         simulator.seed,
                         simulator.resident,
                         simulator.max_instructions.value_or(sim::Options{}.max_instructions),
                         !flags.is_fast};
  for (const std::string& file : flags.suppressions) {
    std::ranges::move(
        sim::parse_suppressions(to_utf8(detail::read_file(file, kLargestSuppressions)), file),
        std::back_inserter(settings.suppressions));
  }
  // Bad flags are refused before the program starts.
  static_cast<void>(sim::make_device(settings.options()));
  return settings;
}

std::string stand_in_folder() {
  const std::filesystem::path folder =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
      PTXGEN_STAND_IN_FOLDER;
  if (!exists(folder / kRuntime)) {
    fail(ErrorCode::unavailable, "{} is missing. It is built where the headers are of CUDA 13",
         (folder / kRuntime).string());
  }
  return folder;
}

/// A file in memory, which other processes can open for as long as this one lives.
std::string make_shared_file() {
  const int descriptor = memfd_create("ptxgen-sim", MFD_CLOEXEC);
  if (descriptor < 0) fail(ErrorCode::io, "cannot make a file in memory");
  return formatted("/proc/{}/fd/{}", std::filesystem::read_symlink("/proc/self").string(),
                   descriptor);
}

void prepend(const char* variable, const std::string& item) {
  const char* rest = std::getenv(variable);
  setenv(variable, (rest == nullptr || *rest == '\0' ? item : item + ':' + rest).c_str(), 1);
}

void prepare_environment(const std::string& session_file) {
  const std::string folder = stand_in_folder();
  setenv(sim::Session::kVariable, session_file.c_str(), 1);
  prepend("LD_LIBRARY_PATH", folder);
  // A program's own RPATH would come before that path, but not before these.
  prepend("LD_PRELOAD", kRuntime);
  prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
  setenv("TRITON_LIBCUDA_PATH", folder.c_str(), 1);
  // It would put many tensors into one allocation, and so hide their bounds.
  setenv("PYTORCH_NO_CUDA_MEMORY_CACHING", "1", 0);
  // A program that uses ptxgen would load cubins, which hold no PTX.
  setenv("PTXGEN_ROUTE", "driver", 0);
}

Json unused(const std::vector<sim::Suppression>& suppressions, const Json& waived) {
  Json lines = Json::array();
  for (const sim::Suppression& each : suppressions) {
    const std::string line = to_string(each);
    if (std::ranges::none_of(waived, [&](const Json& item) { return item["suppression"] == line; }))
      lines.push_back(line);
  }
  return lines;
}

}  // namespace

ExitStatus sim_command(const SimFlags& flags) {
  const sim::Settings settings = settings_of(flags);
  const std::string session_file = make_shared_file();
  const sim::Session session{session_file};
  session.begin(settings);
  prepare_environment(session_file);
  // JSON has standard output to itself.
  const int status = run_child(flags.program, flags.json ? STDERR_FILENO : STDOUT_FILENO);

  const Json notes = session.notes();
  const bool has_found = !notes["findings"].empty();
  const bool has_refused = !notes["refusals"].empty();
  if (notes["launches"].empty() && !has_found && !has_refused)
    warn("the program launched no kernel on the simulator");
  if (!notes["waived"].empty()) remark(formatted("findings waived: {}", notes["waived"].size()));
  const Json report{{"version", kReportVersion},
                    {"program", flags.program},
                    {"arch", to_string(settings.arch)},
                    {"seed", settings.seed},
                    {"tracks_races", settings.tracks_races},
                    {"result", has_found     ? "finding"
                               : has_refused ? "refused"
                               : status != 0 ? "failed"
                                             : "passed"},
                    {"program_status", status},
                    {"findings", notes["findings"]},
                    {"refusals", notes["refusals"]},
                    {"waived", notes["waived"]},
                    {"unused_suppressions", unused(settings.suppressions, notes["waived"])}};
  const std::string text = report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
  if (flags.json) print(text);
  if (!flags.report.empty()) detail::write_file(flags.report, text);
  return has_found     ? ExitStatus::wrong_result
         : has_refused ? ExitStatus::bad_input
                       : static_cast<ExitStatus>(status);
}

}  // namespace ptxgen::tools
