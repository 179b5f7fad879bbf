// Turns a GPU's sensor readings into its telemetry.

#include <algorithm>
#include <array>
#include <thread>

#include <ptxgen/detail/backend.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/statistics.hpp>

#include "nvml.hpp"
#include "station.hpp"

namespace ptxgen {
namespace {

using namespace burn_detail;

constexpr std::chrono::milliseconds kReadingPeriod{50};
constexpr double kMostSamples = 2000;

/// A change of clocks can show as a slowdown for a moment, and a busy driver can miss a reading.
constexpr int kReadingsThatCount = 3;

constexpr std::array<std::pair<std::uint64_t, std::string_view>, 5> kReasons{{
    {SensorReading::kPowerCap, "power_cap"},
    {SensorReading::kHardwareSlowdown, "hardware_slowdown"},
    {SensorReading::kSoftwareThermal, "software_thermal"},
    {SensorReading::kHardwareThermal, "hardware_thermal"},
    {SensorReading::kPowerBrake, "power_brake"},
}};

/// Adds up the rises of a counter.
class Rise {
 public:
  void take(const std::optional<std::uint64_t>& count, std::optional<std::uint64_t>& total) {
    if (!count) return;
    total = total.value_or(0) + *count - std::min(*count, last_.value_or(*count));
    last_ = count;
  }

 private:
  std::optional<std::uint64_t> last_;
};

class Recorder {
 public:
  explicit Recorder(double seconds) : sample_period_{seconds / kMostSamples} {}

  void take(const BurnSample& sample, BurnTelemetry& telemetry) {
    const SensorReading& reading = sample.reading;
    if (telemetry.samples.empty() ||
        sample.seconds >= telemetry.samples.back().seconds + sample_period_)
      telemetry.samples.push_back(sample);
    if (reading.watts_limit) telemetry.watts_limit = reading.watts_limit;
    telemetry.highest_celsius = std::max(telemetry.highest_celsius, reading.celsius);
    for (std::size_t i = 0; i < kReasons.size(); ++i) {
      const std::uint64_t bit = reading.throttle_reasons & kReasons[i].first;
      if (bit != 0 && ++readings_[i] >= kReadingsThatCount) telemetry.throttle_reasons |= bit;
    }
    corrected_.take(reading.corrected_ecc_errors, telemetry.corrected_ecc_errors);
    uncorrected_.take(reading.uncorrected_ecc_errors, telemetry.uncorrected_ecc_errors);
  }

 private:
  double sample_period_;
  std::array<std::int64_t, kReasons.size()> readings_{};
  Rise corrected_;
  Rise uncorrected_;
};

bool is_blank(const SensorReading& reading) {
  return !reading.watts && !reading.watts_limit && !reading.celsius && !reading.sm_mhz &&
         !reading.memory_mhz && reading.throttle_reasons == 0 && !reading.corrected_ecc_errors &&
         !reading.uncorrected_ecc_errors;
}

class SensorWatch {
 public:
  explicit SensorWatch(Station& station) : station_{station} {}

  void run() {
    if (const auto& read = station_.options.read_sensors) {
      const int index =
          station_.with_report([](const BurnGpuReport& report) { return report.index; });
      return record([&] { return read(index); });
    }
    const std::string bus_id = station_.device.backend().bus_id();
    if (bus_id.empty()) return;
    station_.with_report([&](BurnGpuReport& report) { report.bus_id = bus_id; });
    const Sensors sensors = open_nvml(bus_id);
    station_.with_report([&](BurnGpuReport& report) { report.uuid = sensors.uuid; });
    record(sensors.read);
  }

  /// A machine may have no sensors, but those that have answered must go on doing so.
  [[nodiscard]] bool means_loss(const std::exception& failure) const {
    const auto* error = dynamic_cast<const Error*>(&failure);
    return has_answered_ || (error != nullptr && error->code() == ErrorCode::device_failure);
  }

 private:
  void record(const std::function<SensorReading()>& read) {
    for (bool is_last = false; !is_last;) {
      // A silence is followed up even after the load has ended.
      const bool is_over = station_.load_has_ended;
      is_last = station_.must_stop;
      const Clock::time_point next = Clock::now() + kReadingPeriod;
      take(read());
      is_last |= is_over && missed_readings_ == 0;
      if (!is_last) std::this_thread::sleep_until(next);
    }
  }

  void take(const SensorReading& reading) {
    station_.last_reading = Clock::now();
    has_answered_ |= !is_blank(reading);
    missed_readings_ = has_answered_ && is_blank(reading) ? missed_readings_ + 1 : 0;
    if (missed_readings_ >= kReadingsThatCount)
      fail(ErrorCode::device_failure, "they have stopped answering");
    const bool has_new_fault = station_.with_report([&](BurnGpuReport& report) {
      BurnTelemetry& telemetry = report.telemetry ? *report.telemetry : report.telemetry.emplace();
      const bool had_fault = telemetry.uncorrected_ecc_errors.value_or(0) != 0;
      recorder_.take({seconds_since(station_.start), report.running, reading}, telemetry);
      return !had_fault && telemetry.uncorrected_ecc_errors.value_or(0) != 0;
    });
    if (has_new_fault) station_.add_fault(BurnFault::Kind::uncorrected_ecc);
  }

  Station& station_;
  Recorder recorder_{station_.options.seconds};
  bool has_answered_ = false;
  int missed_readings_ = 0;
};

}  // namespace

void burn_detail::watch_sensors(Station& station) noexcept {
  SensorWatch watch{station};
  try {
    watch.run();
  } catch (const std::exception& error) {
    station.warn(formatted("the sensors cannot be read: {}", error.what()));
    if (watch.means_loss(error)) station.add_fault(BurnFault::Kind::lost);
  }
  station.sensors_have_ended = true;
}

std::vector<std::string_view> throttle_reason_names(std::uint64_t reasons) {
  std::vector<std::string_view> names;
  for (const auto& [bit, name] : kReasons) {
    if ((reasons & bit) != 0) names.push_back(name);
  }
  return names;
}

std::optional<double> BurnTelemetry::median(std::optional<double> SensorReading::*sensor,
                                            std::optional<BurnProfile> profile) const {
  std::vector<double> values;
  for (const BurnSample& sample : samples) {
    const std::optional<double>& value = sample.reading.*sensor;
    if (value && sample.profile && (!profile || sample.profile == profile))
      values.push_back(*value);
  }
  if (values.empty()) return std::nullopt;
  return median_of(std::move(values));
}

}  // namespace ptxgen
