// The caller's thread: it starts those of the GPUs, watches them, and gathers the report. It never
// calls the driver, so a GPU that hangs cannot hold it.

#include <algorithm>
#include <deque>
#include <thread>

#include <ptxgen/detail/burn/parameters.hpp>
#include <ptxgen/support/fail.hpp>

#include "station.hpp"
#include "verdict.hpp"

namespace ptxgen {
namespace {

using namespace burn_detail;

constexpr std::chrono::milliseconds kTick{50};
constexpr int kTicksPerProgress = 5;

/// How long a thread may take to end once it should.
constexpr double kGraceSeconds = 0.6;

void check_options(std::span<const Device> devices, const BurnOptions& options) {
  require(!devices.empty(), "there is no device to burn");
  require(options.seconds > 0 && options.seconds <= BurnOptions::kMostSeconds,
          "seconds is {}, but must be above 0 and at most {}", options.seconds,
          BurnOptions::kMostSeconds);
  require(options.stall_seconds > 0, "stall_seconds is {}, but must be above 0",
          options.stall_seconds);
  const double share = options.memory_share.value_or(1);
  require(share > 0 && share <= 1, "memory_share is {}, but must be above 0 and at most 1", share);
  for (const BurnProfile profile : options.profiles) static_cast<void>(to_string(profile));
  const int sm = options.injection.value_or(BurnInjection{}).sm.value_or(0);
  require(sm >= 0 && sm < kUnknownSm, "the SM for the injected fault is {}, but must be 0 to {}",
          sm, kUnknownSm - 1);
}

/// One GPU's threads, as the caller's sees them.
class Watched {
 public:
  explicit Watched(const std::shared_ptr<Station>& station)
      : station_{station}, load_{[station] { run_load(*station); }}, sensors_{[station] {
          watch_sensors(*station);
        }} {}

  Watched(const Watched&) = delete;
  Watched& operator=(const Watched&) = delete;

  ~Watched() {
    station_->must_stop = true;
    station_->load_has_ended ? load_.join() : load_.detach();
    station_->sensors_have_ended ? sensors_.join() : sensors_.detach();
  }

  [[nodiscard]] bool has_ended() const {
    return station_->load_has_ended && station_->sensors_have_ended;
  }

  void stop() {
    station_->must_stop = true;
    if (!stopped_) stopped_ = Clock::now();
  }

  /// Returns whether there is still reason to wait for it.
  bool look() {
    if (has_ended()) return false;
    if (stopped_) return seconds_since(*stopped_) < kGraceSeconds;
    const auto is_stalled = [&](bool is_over, Clock::time_point last_sign_of_life) {
      return !is_over && seconds_since(last_sign_of_life) >= station_->options.stall_seconds;
    };
    const bool hangs = is_stalled(station_->load_has_ended, station_->last_progress);
    if (hangs || is_stalled(station_->sensors_have_ended, station_->last_reading)) {
      station_->add_fault(hangs ? BurnFault::Kind::no_progress : BurnFault::Kind::lost);
      stop();
    }
    return true;
  }

  [[nodiscard]] BurnGpuReport report(bool is_final) const {
    BurnGpuReport gpu = station_->with_report([](const BurnGpuReport& report) { return report; });
    gpu.status = status_of(gpu);
    if (!is_final) return gpu;
    gpu.running.reset();
    if (!station_->has_used_its_time) gpu.status = std::max(gpu.status, BurnStatus::interrupted);
    return gpu;
  }

 private:
  std::shared_ptr<Station> station_;
  std::optional<Clock::time_point> stopped_;
  std::jthread load_;
  std::jthread sensors_;
};

BurnReport gather(const std::deque<Watched>& gpus, Clock::time_point start, bool is_final) {
  BurnReport report{.seconds = seconds_since(start)};
  for (const Watched& gpu : gpus) {
    report.status = std::max(report.status, report.gpus.emplace_back(gpu.report(is_final)).status);
    if (is_final && !gpu.has_ended()) report.has_left_threads = true;
  }
  point_out_stragglers(report);
  return report;
}

}  // namespace

BurnReport burn(std::span<const Device> devices, const BurnOptions& options) {
  check_options(devices, options);
  const Clock::time_point start = Clock::now();
  std::deque<Watched> gpus;
  for (const Device& device : devices)
    gpus.emplace_back(
        std::make_shared<Station>(static_cast<int>(gpus.size()), device, options, start));

  for (std::int64_t tick = 0;; ++tick) {
    const bool is_interrupted = options.should_stop && options.should_stop();
    bool waits = false;
    for (Watched& gpu : gpus) {
      if (is_interrupted) gpu.stop();
      waits |= gpu.look();
    }
    if (!waits) return gather(gpus, start, true);
    if (options.on_progress && tick % kTicksPerProgress == 0)
      options.on_progress(gather(gpus, start, false));
    std::this_thread::sleep_for(kTick);
  }
}

}  // namespace ptxgen
