#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include <ptxgen/burn.hpp>

namespace ptxgen::burn_detail {

using Clock = std::chrono::steady_clock;

[[nodiscard]] inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>{Clock::now() - start}.count();
}

/// What the threads of one GPU share with the caller's. Each of them owns it, since one that waits
/// for a dead GPU is left behind.
class Station {
 public:
  Station(int index, Device gpu, BurnOptions chosen, Clock::time_point begun)
      : device{std::move(gpu)}, options{std::move(chosen)}, start{begun} {
    report_.index = index;
    report_.device = device.info();
  }

  template <class Change>
  auto with_report(const Change& change) {
    const std::lock_guard lock{mutex_};
    return change(report_);
  }

  /// Records a fault of the whole GPU, as of now.
  void add_fault(BurnFault::Kind kind) {
    with_report([&](BurnGpuReport& report) {
      report.faults.push_back(
          {.kind = kind, .profile = report.running, .seconds = seconds_since(start)});
    });
  }

  void warn(std::string warning) {
    with_report([&](BurnGpuReport& report) { report.warnings.push_back(std::move(warning)); });
  }

  const Device device;
  const BurnOptions options;
  const Clock::time_point start;

  std::atomic<bool> must_stop = false;
  std::atomic<Clock::time_point> last_progress = start;
  std::atomic<Clock::time_point> last_reading = start;
  std::atomic<bool> has_used_its_time = false;
  std::atomic<bool> load_has_ended = false;
  std::atomic<bool> sensors_have_ended = false;

 private:
  std::mutex mutex_;
  BurnGpuReport report_;
};

/// Runs the profiles until the time is up or it must stop.
void run_load(Station& station) noexcept;

/// Reads the sensors until then, and once more afterwards.
void watch_sensors(Station& station) noexcept;

}  // namespace ptxgen::burn_detail
