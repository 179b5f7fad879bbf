// `selftest`: runs each path in a process of its own, as a kernel that hangs or faults takes its
// process's context with it. This process never opens the driver, which would not survive a fork.

#include <chrono>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "command/child.hpp"
#include "command/devices.hpp"
#include "command/selftest_paths.hpp"

namespace ptxgen::tools {
namespace {

constexpr int kUsualSeconds = 60;
constexpr int kMostSeconds = 3600;
constexpr int kSimulatedSms = 4;

Device open_device(const RunFlags& run) {
  return lower_case(run.gpu.device) == "sim" ? open_simulator(run, Arch::sm_80)
                                             : open_gpu(run, Arch::sm_80);
}

/// What `work` returns, or else a `result` and a `detail` that say why there is nothing.
Json in_child(int seconds, const std::function<Json()>& work) {
  const ChildAnswer answer = call_in_child(seconds, [&] {
    Json made;
    try {
      made = work();
    } catch (const sim::Fault& fault) {
      made = {{"result", "wrong"}, {"detail", fault.what()}};
    } catch (const Error& error) {
      made = {{"result", "failed"}, {"detail", error.what()}, {"code", error.code()}};
    }
    return made.dump(-1, ' ', false, Json::error_handler_t::replace);
  });
  if (answer.has_timed_out)
    return {{"result", "timed_out"}, {"detail", formatted("it took more than {} s", seconds)}};
  if (answer.text.empty()) return {{"result", "crashed"}, {"detail", answer.end}};
  return Json::parse(answer.text);
}

Json describe_device(const RunFlags& run, int seconds) {
  Json report = in_child(seconds, [&]() -> Json {
    const DeviceInfo info = open_device(run).info();
    return {{"version", PTXGEN_VERSION},
            {"device", info.name},
            {"arch", to_string(info.arch)},
            {"sms", info.sm_count},
            {"driver", info.driver_version}};
  });
  if (!report.contains("result")) return report;
  fail(report.value("code", ErrorCode::unavailable), "{}", report["detail"].get<std::string>());
}

}  // namespace

ExitStatus selftest_command(const RunFlags& given, const SelftestFlags& flags) {
  const int seconds = flags.seconds.value_or(kUsualSeconds);
  require(seconds >= 1 && seconds <= kMostSeconds, "--limit is {}, but must be 1 to {}", seconds,
          kMostSeconds);
  RunFlags run = given;
  require(run.gpu.target.arch.empty() || lower_case(run.gpu.device) == "sim",
          "--arch needs --device sim");
  run.gpu.target.sms = kSimulatedSms;
  Json report = describe_device(run, kUsualSeconds);

  std::vector<Path> paths = paths_for(parse_arch(report["arch"].get<std::string>()));
  std::erase_if(paths, [&](const Path& path) {
    return path.name.find(lower_case(flags.only)) == std::string::npos;
  });
  require(!paths.empty(), "--only is '{}', which is in no path's name", printable(flags.only));
  Json rows = Json::array();
  int passed = 0;
  for (Progress progress{paths.size()}; const Path& path : paths) {
    progress.begin(path.name);
    const auto start = std::chrono::steady_clock::now();
    const Json outcome = in_child(seconds, [&]() -> Json {
      const std::string wrong = path.run(open_device(run));
      return {{"result", wrong.empty() ? "passed" : "wrong"}, {"detail", text_or_null(wrong)}};
    });
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    passed += outcome["result"] == "passed" ? 1 : 0;
    rows.push_back({{"path", path.name},
                    {"result", outcome["result"]},
                    {"seconds", rounded(taken.count(), 1)},
                    {"detail", outcome["detail"]}});
  }
  report.update({{"paths", paths.size()}, {"passed", passed}, {"rows", rows}});
  print_report(report, run.json);
  return passed == std::ssize(paths) ? ExitStatus::done : ExitStatus::wrong_result;
}

}  // namespace ptxgen::tools
