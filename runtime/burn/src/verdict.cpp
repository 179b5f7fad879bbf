#include "verdict.hpp"

#include <algorithm>
#include <array>

#include <ptxgen/support/format.hpp>
#include <ptxgen/support/statistics.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen {
namespace {

/// SMs differ in their share of the way to L2, and GPUs in the clock that their power allows.
constexpr double kSlowSm = 1.5;
constexpr double kSlowGpu = 1.2;

/// Shorter runs are too noisy to compare.
constexpr double kLeastSeconds = 0.1;

void compare_sms(BurnGpuReport& gpu, const BurnProfileReport& profile) {
  if (profile.sms.empty()) return;
  const auto pace = [](const BurnSmWork& work) {
    return static_cast<double>(work.nanoseconds) / static_cast<double>(work.results);
  };
  if (std::ssize(profile.sms) < gpu.device.sm_count) {
    gpu.warnings.push_back(formatted("{} ran on {} of {} SMs", to_string(profile.profile),
                                     profile.sms.size(), gpu.device.sm_count));
  }
  std::vector<double> paces;
  paces.reserve(profile.sms.size());
  for (const auto& [sm, work] : profile.sms) paces.push_back(pace(work));
  const double usual = median_of(paces);
  for (const auto& [sm, work] : profile.sms) {
    if (profile.seconds < kLeastSeconds || usual == 0 || pace(work) < kSlowSm * usual) continue;
    gpu.warnings.push_back(
        formatted("SM {} is slow: {} takes {:.2f} times as long there as on most", sm,
                  to_string(profile.profile), pace(work) / usual));
  }
}

void compare_with_siblings(BurnGpuReport& gpu, const BurnProfileReport& profile,
                           const std::vector<BurnGpuReport>& all) {
  if (profile.seconds < kLeastSeconds || profile.work == 0) return;
  std::vector<double> rates;
  for (const BurnGpuReport& other : all) {
    if (other.device.name != gpu.device.name) continue;
    for (const BurnProfileReport& same : other.profiles) {
      if (same.profile == profile.profile && same.seconds >= kLeastSeconds)
        rates.push_back(same.rate());
    }
  }
  const double ratio = median_of(rates) / profile.rate();
  if (ratio < kSlowGpu) return;
  gpu.warnings.push_back(
      formatted("this GPU is slow: {} takes {:.2f} times as long as on its siblings",
                to_string(profile.profile), ratio));
}

}  // namespace

void burn_detail::point_out_stragglers(BurnReport& report) {
  for (BurnGpuReport& gpu : report.gpus) {
    for (const BurnProfileReport& profile : gpu.profiles) {
      compare_sms(gpu, profile);
      compare_with_siblings(gpu, profile, report.gpus);
    }
  }
}

BurnStatus burn_detail::status_of(const BurnGpuReport& gpu) {
  if (!gpu.faults.empty()) return BurnStatus::fault;
  if (!gpu.errors.empty()) return BurnStatus::error;
  // Reaching the power cap is the aim.
  const bool is_throttled =
      gpu.telemetry && (gpu.telemetry->throttle_reasons & ~SensorReading::kPowerCap) != 0;
  return is_throttled ? BurnStatus::degraded : BurnStatus::ok;
}

std::string_view to_string(BurnStatus status) {
  constexpr std::array<std::string_view, 5> kNames{"OK", "DEGRADED", "INTERRUPTED", "ERROR",
                                                   "FAULT"};
  return name_of("status", status, kNames);
}

std::string_view to_string(BurnFault::Kind kind) {
  constexpr std::array<std::string_view, 5> kNames{"wrong_result", "no_progress", "uncorrected_ecc",
                                                   "no_work", "lost"};
  return name_of("kind", kind, kNames);
}

std::int64_t BurnGpuReport::launches() const {
  std::int64_t all = 0;
  for (const BurnProfileReport& profile : profiles) all += profile.launches;
  return all;
}

}  // namespace ptxgen
