// `ptxgen burn`: its devices, signals, files and exit status.

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <thread>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "command/burn_options.hpp"
#include "command/burn_report.hpp"
#include "command/devices.hpp"

namespace ptxgen::tools {
namespace {

constexpr double kMetricsSeconds = 5;

std::atomic<bool> is_interrupted = false;

void catch_signals() {
  for (const int signal : {SIGINT, SIGTERM})
    std::signal(signal, [](int) { is_interrupted = true; });
}

/// The devices that opened, and a report for each that did not.
struct Fleet {
  std::vector<Device> devices;
  std::vector<int> indices;
  std::vector<BurnGpuReport> unopened;

  void add(int index, const std::function<Device()>& open) {
    try {
      devices.push_back(open());
      indices.push_back(index);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::invalid_argument) throw;
      unopened.push_back({.index = index, .errors = {error.what()}, .status = BurnStatus::error});
    }
  }

  /// Numbers the GPUs as the driver does, and adds the unopened ones.
  [[nodiscard]] BurnReport complete(BurnReport report) const {
    for (BurnGpuReport& gpu : report.gpus) gpu.index = indices.at(gpu.index);
    for (const BurnGpuReport& gpu : unopened) {
      report.gpus.push_back(gpu);
      report.status = std::max(report.status, gpu.status);
    }
    std::ranges::sort(report.gpus, {}, &BurnGpuReport::index);
    return report;
  }
};

/// It is small, so that a burst takes the CPU a fraction of a second.
Device open_small_simulator(const BurnFlags& flags) {
  constexpr int kMostSms = 16;
  DeviceInfo info = flags.simulated.described_device();
  info.sm_count = flags.simulated.sms.value_or(4);
  require(info.sm_count <= kMostSms, "--sms is {}, but the limit for a burn is {}", info.sm_count,
          kMostSms);
  info.memory_bytes = std::size_t{info.sm_count <= 4 ? 4U : 8U} << 20;
  return sim::make_device(
      {.device = info, .seed = kUsualSeed, .resident = std::numeric_limits<int>::max()});
}

/// With no GPU, or a driver that fails to start, opening the first gives the cause.
int gpus_to_try() try { return std::max(Device::count(), 1); } catch (const Error&) {
  return 1;
}

Fleet open_fleet(const BurnFlags& flags) {
  constexpr int kMostSimulated = 16;
  const std::string name = lower_case(flags.device);
  Fleet fleet;
  if (name == "sim") {
    const int count = flags.simulated_gpus.value_or(1);
    require(count >= 1 && count <= kMostSimulated, "--gpus is {}, but must be 1 to {}", count,
            kMostSimulated);
    for (int i = 0; i < count; ++i) fleet.add(i, [&] { return open_small_simulator(flags); });
    return fleet;
  }
  require(!flags.simulated_gpus && !flags.simulated.sms && flags.simulated.arch.empty(),
          "--gpus, --sms and --arch need --device sim");
  require(name.empty() || name == "all" || name.starts_with("cuda") || parse_integer(name),
          "device is '{}', but must be cuda:N, all or sim", printable(flags.device));
  const int first = name == "all" ? 0 : ordinal_of(parse_integer(name) ? "cuda:" + name : name);
  const int count = name == "all" ? gpus_to_try() : 1;
  for (int i = 0; i < count; ++i) fleet.add(first + i, [&] { return Device::cuda(first + i); });
  return fleet;
}

/// The driver can take seconds to start, or hang, so a thread waits for it.
std::optional<Fleet> open_unless_interrupted(const BurnFlags& flags, const BurnOptions& chosen) {
  std::packaged_task<Fleet()> task{[flags] { return open_fleet(flags); }};
  std::future<Fleet> fleet = task.get_future();
  std::thread{std::move(task)}.detach();
  constexpr std::chrono::milliseconds kTick{50};
  while (fleet.wait_for(kTick) != std::future_status::ready) {
    if (chosen.should_stop()) return std::nullopt;
  }
  return fleet.get();
}

/// A file that cannot be written must not cost the burn or its report.
bool try_to_write(const std::string& path, const std::function<std::string()>& content,
                  bool complains) {
  try {
    if (!path.empty()) detail::write_file(path, content());
    return true;
  } catch (const Error& error) {
    if (complains) remark(error.what());
    return false;
  }
}

BurnReport run_burn(const BurnFlags& flags, BurnOptions chosen) {
  chosen.should_stop = [] { return is_interrupted.load(); };
  const std::optional<Fleet> fleet = open_unless_interrupted(flags, chosen);
  if (!fleet) return {.status = BurnStatus::interrupted, .has_left_threads = true};
  if (fleet->devices.empty()) return fleet->complete({});

  const LiveLine line;
  double next_metrics = 0;
  chosen.on_progress = [&](const BurnReport& report) {
    line.show(burn_progress(report, chosen));
    if (report.seconds < next_metrics) return;
    next_metrics = report.seconds + kMetricsSeconds;
    try_to_write(
        flags.prometheus, [&] { return burn_metrics(fleet->complete(report), true); }, false);
  };
  return fleet->complete(burn(fleet->devices, chosen));
}

ExitStatus deliver(const BurnReport& report, const BurnOptions& chosen, const BurnFlags& flags) {
  const bool has_metrics = try_to_write(
      flags.prometheus, [&] { return burn_metrics(report, false); }, true);
  const bool has_chart = try_to_write(
      flags.svg, [&] { return burn_chart(report); }, true);
  for (const BurnGpuReport& gpu : report.gpus) {
    for (const std::string& error : gpu.errors) remark(formatted("GPU {}: {}", gpu.index, error));
  }
  flags.json ? print_report(burn_json(report, chosen), true) : print(burn_text(report, chosen));
  return exit_status_of(
      has_metrics && has_chart ? report.status : std::max(report.status, BurnStatus::error),
      flags.is_strict);
}

}  // namespace

ExitStatus burn_command(const BurnFlags& flags) {
  const BurnOptions chosen = burn_options_of(flags);
  catch_signals();
  const BurnReport report = run_burn(flags, chosen);
  const ExitStatus status = deliver(report, chosen, flags);
  // A normal exit would wait for the driver, or pull statics from under the thread.
  if (report.has_left_threads) std::_Exit(static_cast<int>(status));
  return status;
}

}  // namespace ptxgen::tools
