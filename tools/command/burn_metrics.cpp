// A burn's report in Prometheus's text format.

#include <map>

#include <ptxgen/support/format.hpp>

#include "command/burn_report.hpp"
#include "formats/unicode.hpp"

namespace ptxgen::tools {
namespace {

std::string label(std::string_view name, std::string_view value) {
  std::string text = formatted("{}=\"", name);
  for (const char c : without_controls(std::string{value})) {
    if (c == '"' || c == '\\') text += '\\';
    text += c;
  }
  return text + '"';
}

/// The format wants all of a metric's lines together.
class Gauges {
 public:
  template <class Number>
  void set(const std::string& name, std::string_view help, const std::string& labels,
           Number value) {
    std::string& lines = by_name_[name];
    if (lines.empty())
      lines = formatted("# HELP ptxgen_burn_{0} {1}\n# TYPE ptxgen_burn_{0} gauge\n", name, help);
    lines += formatted("ptxgen_burn_{}{} {}\n", name,
                       labels.empty() ? "" : formatted("{{{}}}", labels), value);
  }

  template <class Number>
  void set(const std::string& name, std::string_view help, const std::string& labels,
           std::optional<Number> value) {
    if (value) set(name, help, labels, *value);
  }

  [[nodiscard]] std::string text() const {
    std::string all;
    for (const auto& [name, lines] : by_name_) all += lines;
    return all;
  }

 private:
  std::map<std::string, std::string> by_name_;
};

/// The index changes with CUDA_VISIBLE_DEVICES, so only the last two tell which board it is.
std::string labels_of(const BurnGpuReport& gpu) {
  std::string labels =
      formatted("{},{}", label("gpu", std::to_string(gpu.index)), label("device", gpu.device.name));
  if (!gpu.uuid.empty()) labels += ',' + label("uuid", gpu.uuid);
  if (!gpu.bus_id.empty()) labels += ',' + label("pci_bus_id", gpu.bus_id);
  return labels;
}

void add_telemetry(Gauges& gauges, const std::string& gpu, const BurnTelemetry& telemetry) {
  gauges.set("power_median_watts", "The board's power under load.", gpu,
             telemetry.median(&SensorReading::watts));
  gauges.set("power_limit_watts", "The cap on that.", gpu, telemetry.watts_limit);
  gauges.set("temperature_max_celsius", "The highest of the core.", gpu, telemetry.highest_celsius);
  if (const auto mhz = telemetry.median(&SensorReading::sm_mhz))
    gauges.set("sm_clock_median_hertz", "The SMs' clock under load.", gpu, *mhz * 1e6);
  for (const std::string_view reason : throttle_reason_names(telemetry.throttle_reasons))
    gauges.set("throttled", "What has held the clock down.",
               formatted("{},{}", gpu, label("reason", reason)), 1);
  gauges.set("ecc_corrected_errors", "Since the burn began.", gpu, telemetry.corrected_ecc_errors);
  gauges.set("ecc_uncorrected_errors", "Since the burn began.", gpu,
             telemetry.uncorrected_ecc_errors);
}

}  // namespace

std::string burn_metrics(const BurnReport& report, bool is_running) {
  Gauges gauges;
  gauges.set("running", "1 until the burn has ended.", "", is_running ? 1 : 0);
  gauges.set("elapsed_seconds", "Since the burn began.", "", rounded(report.seconds, 1));
  for (const BurnGpuReport& each : report.gpus) {
    // Until then it has earned no OK, and its labels are not all known.
    if (is_running && each.status == BurnStatus::ok && each.launches() == 0) continue;
    const std::string gpu = labels_of(each);
    const auto with = [&](std::string_view name, std::string_view value) {
      return formatted("{},{}", gpu, label(name, value));
    };
    for (const BurnStatus status : {BurnStatus::ok, BurnStatus::degraded, BurnStatus::interrupted,
                                    BurnStatus::error, BurnStatus::fault})
      gauges.set("status", "1 for the GPU's status.", with("status", to_string(status)),
                 status == each.status ? 1 : 0);
    gauges.set("faults", "The fault lines of the report.", gpu, each.faults.size());
    gauges.set("warnings", "Its warning lines.", gpu, each.warnings.size());
    for (const BurnProfileReport& profile : each.profiles) {
      if (profile.launches == 0) continue;
      const std::string labels = with("profile", to_string(profile.profile));
      gauges.set("iterations", "Launches.", labels, profile.launches);
      gauges.set("work_per_second", "Floating-point operations, steps of lcg or bytes of memory.",
                 labels, rounded(profile.rate(), 0));
      if (!profile.sms.empty())
        gauges.set("sms", "SMs that did checked work.", labels, profile.sms.size());
    }
    if (each.telemetry) add_telemetry(gauges, gpu, *each.telemetry);
  }
  return gauges.text();
}

}  // namespace ptxgen::tools
