// Turns a GPU's sensor readings into its telemetry.

#include <algorithm>
#include <array>
#include <thread>

#include <ptxgen/detail/backend.hpp>
#include <ptxgen/support/statistics.hpp>

#include "nvml.hpp"
#include "station.hpp"

namespace ptxgen {
namespace {

using namespace burn_detail;

constexpr std::chrono::milliseconds kReadingPeriod{50};
constexpr double kMostSamples = 2000;

/// A change of clocks can show as a slowdown for a moment.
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

void record(Station& station, const std::function<SensorReading()>& read) {
  Recorder recorder{station.options.seconds};
  for (bool is_last = false; !is_last;) {
    is_last = station.load_has_ended || station.must_stop;
    const Clock::time_point next = Clock::now() + kReadingPeriod;
    const SensorReading reading = read();
    station.with_report([&](BurnGpuReport& report) {
      BurnTelemetry& telemetry = report.telemetry ? *report.telemetry : report.telemetry.emplace();
      const bool had_fault = telemetry.uncorrected_ecc_errors.value_or(0) != 0;
      const double seconds = seconds_since(station.start);
      recorder.take({seconds, report.running, reading}, telemetry);
      if (had_fault || telemetry.uncorrected_ecc_errors.value_or(0) == 0) return;
      report.faults.push_back({.kind = BurnFault::Kind::uncorrected_ecc,
                               .profile = report.running,
                               .seconds = seconds});
    });
    if (!is_last) std::this_thread::sleep_until(next);
  }
}

}  // namespace

void burn_detail::watch_sensors(Station& station) noexcept {
  try {
    if (station.options.read_sensors) {
      const int index =
          station.with_report([](const BurnGpuReport& report) { return report.index; });
      record(station, [&] { return station.options.read_sensors(index); });
    } else if (const std::string bus_id = station.device.backend().bus_id(); !bus_id.empty()) {
      record(station, open_nvml(bus_id));
    }
  } catch (const std::exception& error) {
    station.with_report([&](BurnGpuReport& report) {
      report.warnings.push_back(std::string{"the sensors cannot be read: "} + error.what());
    });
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
