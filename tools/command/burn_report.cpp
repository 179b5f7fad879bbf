#include "command/burn_report.hpp"

#include <algorithm>

#include <ptxgen/detail/burn/plan.hpp>
#include <ptxgen/support/format.hpp>

#include "formats/unicode.hpp"

namespace ptxgen::tools {
namespace {

using State = BurnProfileReport::State;

Json number_or_null(const std::optional<double>& number) {
  return number ? Json(rounded(*number, 1)) : Json{};
}

template <class T>
Json value_or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json{};
}

Json name_or_null(const std::optional<BurnProfile>& profile) {
  return profile ? Json(to_string(*profile)) : Json{};
}

std::string state_text(const BurnProfileReport& profile) {
  if (profile.state == State::failed) return "FAILED runtime";
  if (profile.state == State::skipped) return "SKIPPED " + profile.reason;
  const std::string_view block = burn_detail::facts_of(profile.profile).block;
  if (block.empty()) return "READY";
  return formatted("READY dim={}x{}x{} block={}", profile.m, profile.n, profile.k, block);
}

/// The name of a profile's rate, and the work in one of it.
std::pair<std::string, double> unit_of(BurnProfile profile) {
  if (profile == BurnProfile::memory) return {"gb_per_s", 1e9};
  return {profile == BurnProfile::lcg ? "tera_steps_per_s" : "tflops", 1e12};
}

/// What a profile that ran has achieved.
Json figures_of(const BurnGpuReport& gpu, const BurnProfileReport& profile) {
  const auto [unit, size] = unit_of(profile.profile);
  Json figures{{"sms", profile.sms.empty() ? Json{} : Json(profile.sms.size())},
               {unit, rounded(profile.rate() / size, 2)}};
  if (gpu.telemetry)
    figures["median_w"] =
        number_or_null(gpu.telemetry->median(&SensorReading::watts, profile.profile));
  return figures;
}

Json describe(const BurnFault& fault) {
  Json fields{{"kind", to_string(fault.kind)}, {"profile", name_or_null(fault.profile)}};
  if (fault.kind == BurnFault::Kind::wrong_result) {
    fields["sm"] = value_or_null(fault.sm);
    fields["address"] = formatted("{:#x}", fault.address);
    fields["bits"] = formatted("{:#010x}", fault.bits);
    fields["count"] = fault.count;
  }
  fields["at_s"] = rounded(fault.seconds, 1);
  return fields;
}

Json describe(const BurnTelemetry& telemetry) {
  return {{"power_median_w", number_or_null(telemetry.median(&SensorReading::watts))},
          {"power_limit_w", number_or_null(telemetry.watts_limit)},
          {"temperature_max_c", number_or_null(telemetry.highest_celsius)},
          {"sm_clock_median_mhz", number_or_null(telemetry.median(&SensorReading::sm_mhz))},
          {"memory_clock_median_mhz", number_or_null(telemetry.median(&SensorReading::memory_mhz))},
          {"throttle_reasons", throttle_reason_names(telemetry.throttle_reasons)},
          {"ecc_corrected", value_or_null(telemetry.corrected_ecc_errors)},
          {"ecc_uncorrected", value_or_null(telemetry.uncorrected_ecc_errors)}};
}

bool has_opened(const BurnGpuReport& gpu) { return gpu.device.sm_count != 0; }

/// The fields before the profiles'.
Json heading_of(const BurnGpuReport& gpu, const BurnOptions& options) {
  const DeviceInfo& device = gpu.device;
  const int capability = compute_capability_of(device);
  const auto whole_seconds = static_cast<std::int64_t>(options.seconds);
  return {
      {"device", device.name},
      {"compute_capability", formatted("{}.{}", capability / 10, capability % 10)},
      {"backend", gpu.backend == BurnBackend::cublaslt ? "cublasLt"
                  : gpu.backend == BurnBackend::native ? "native"
                                                       : "driver-ptx"},
      {"duration_s", static_cast<double>(whole_seconds) == options.seconds ? Json(whole_seconds)
                                                                           : Json(options.seconds)},
      {"buffer_mb", gpu.buffer_bytes >> 20},
      {"iterations", gpu.launches()},
      {"checksum", gpu.checksum}};
}

/// Those that tell it from the other GPUs.
Json identity_of(const BurnGpuReport& gpu, const BurnOptions& options) {
  const bool has_fallen_back = gpu.backend != options.backend && !gpu.profiles.empty();
  return {{"cublasLt", has_fallen_back ? Json("unavailable") : Json{}},
          {"gpu", gpu.index},
          {"bus_id", text_or_null(gpu.bus_id)},
          {"sm_count", has_opened(gpu) ? Json(gpu.device.sm_count) : Json{}},
          {"uuid", text_or_null(gpu.uuid)}};
}

std::string value_text(const Json& value) {
  if (value.is_null()) return "unknown";
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_array()) return value.dump();
  return value.empty() ? "none"
                       : formatted("{}", fmt::join(value.get<std::vector<std::string>>(), ","));
}

class Lines {
 public:
  /// Whatever the value holds, it stays on its line.
  void add(std::string_view key, std::string_view value) {
    text += formatted("{}={}\n", key, without_controls(std::string{value}));
  }

  void add_known(const Json& fields, std::string_view prefix = {}) {
    for (const auto& field : fields.items()) {
      if (!field.value().is_null())
        add(std::string{prefix} + field.key(), value_text(field.value()));
    }
  }

  std::string text;
};

std::string fault_text(const BurnGpuReport& gpu, const BurnFault& fault) {
  const Json fields = describe(fault);
  std::string text = formatted("{} gpu={}", value_text(fields["kind"]), gpu.index);
  for (const auto& field : fields.items()) {
    if (field.key() != "kind") text += formatted(" {}={}", field.key(), value_text(field.value()));
  }
  return text;
}

void add_block(Lines& lines, const BurnGpuReport& gpu, const BurnOptions& options) {
  if (has_opened(gpu)) lines.add_known(heading_of(gpu, options));
  std::vector<const BurnProfileReport*> ran;
  for (const BurnProfileReport& profile : gpu.profiles) {
    lines.add(to_string(profile.profile), state_text(profile));
    if (profile.launches != 0) ran.push_back(&profile);
  }
  for (const BurnProfileReport* profile : ran)
    lines.add(formatted("{}_iterations", to_string(profile->profile)),
              std::to_string(profile->launches));
  lines.add_known(identity_of(gpu, options));
  for (const BurnProfileReport* profile : ran)
    lines.add_known(figures_of(gpu, *profile), formatted("{}_", to_string(profile->profile)));
  if (gpu.telemetry) lines.add_known(describe(*gpu.telemetry));
  for (const std::string& warning : gpu.warnings) lines.add("warning", warning);
  for (const std::string& error : gpu.errors) lines.add("error", error);
  for (const BurnFault& fault : gpu.faults) lines.add("fault", fault_text(gpu, fault));
}

Json describe(const BurnGpuReport& gpu, const BurnProfileReport& profile) {
  constexpr std::array kStates{"READY", "SKIPPED", "FAILED"};
  Json fields{{"profile", to_string(profile.profile)},
              {"state", kStates.at(static_cast<std::size_t>(profile.state))},
              {"reason", text_or_null(profile.reason)},
              {"dim", profile.m == 0 ? Json{} : Json{profile.m, profile.n, profile.k}},
              {"iterations", profile.launches}};
  if (profile.launches != 0) fields.update(figures_of(gpu, profile));
  for (const auto& [sm, work] : profile.sms)
    fields["checked_results_by_sm"][std::to_string(sm)] = work.results;
  return fields;
}

}  // namespace

std::string burn_text(const BurnReport& report, const BurnOptions& options) {
  Lines lines;
  for (const BurnGpuReport& gpu : report.gpus) {
    add_block(lines, gpu, options);
    if (report.gpus.size() == 1) break;
    lines.add("gpu_status", to_string(gpu.status));
    lines.text += '\n';
  }
  lines.add("status", to_string(report.status));
  return lines.text;
}

Json burn_json(const BurnReport& report, const BurnOptions& options) {
  Json gpus = Json::array();
  for (const BurnGpuReport& gpu : report.gpus) {
    Json fields = has_opened(gpu) ? heading_of(gpu, options) : Json::object();
    fields.update(identity_of(gpu, options));
    fields["profiles"] = Json::array();
    for (const BurnProfileReport& profile : gpu.profiles)
      fields["profiles"].push_back(describe(gpu, profile));
    fields["telemetry"] = gpu.telemetry ? describe(*gpu.telemetry) : Json{};
    fields["warnings"] = gpu.warnings;
    fields["errors"] = gpu.errors;
    fields["faults"] = Json::array();
    for (const BurnFault& fault : gpu.faults) fields["faults"].push_back(describe(fault));
    fields["status"] = to_string(gpu.status);
    gpus.push_back(std::move(fields));
  }
  return {{"gpus", std::move(gpus)}, {"status", to_string(report.status)}};
}

ExitStatus exit_status_of(BurnStatus status, bool is_strict) {
  if (status == BurnStatus::fault) return ExitStatus::wrong_result;
  if (status > BurnStatus::degraded) return ExitStatus::could_not_run;
  return status == BurnStatus::degraded && is_strict ? ExitStatus::degraded : ExitStatus::done;
}

std::string burn_progress(const BurnReport& report, const BurnOptions& options) {
  std::optional<double> watts;
  std::optional<double> celsius;
  std::optional<BurnProfile> running;
  std::size_t faults = 0;
  for (const BurnGpuReport& gpu : report.gpus) {
    faults += gpu.faults.size();
    if (!running) running = gpu.running;
    if (!gpu.telemetry || gpu.telemetry->samples.empty()) continue;
    const SensorReading& reading = gpu.telemetry->samples.back().reading;
    if (reading.watts) watts = watts.value_or(0) + *reading.watts;
    celsius = std::max(celsius, reading.celsius);
  }
  std::string line = formatted("{:.0f}/{} s  {}", std::min(report.seconds, options.seconds),
                               options.seconds, running ? to_string(*running) : "preparing");
  if (watts) line += formatted("  {:.0f} W", *watts);
  if (celsius) line += formatted("  {:.0f} C", *celsius);
  return line + formatted("  faults: {}", faults);
}

}  // namespace ptxgen::tools
