// NVML comes with the driver, but its header does not, so the little that is used is declared here.

#include "nvml.hpp"

#include <ptxgen/detail/shared_library.hpp>
#include <ptxgen/support/fail.hpp>

namespace ptxgen::burn_detail {
namespace {

using Gpu = void*;

constexpr int kSuccess = 0;
constexpr int kCoreTemperature = 0;
constexpr int kSmClock = 1;
constexpr int kMemoryClock = 2;
constexpr int kCorrected = 0;
constexpr int kUncorrected = 1;
constexpr int kSinceDriverLoad = 0;
constexpr unsigned kInstantPowerField = 186;

struct Field {
  unsigned id = 0;
  unsigned scope = 0;
  long long timestamp = 0;
  long long latency = 0;
  int type = 0;
  int status = 0;
  unsigned value = 0;  ///< The first half of a union.
  unsigned rest = 0;
};

struct Nvml {
  Nvml() {
    const detail::SharedLibrary file{"NVML", {"libnvidia-ml.so.1"}};
    int (*init)() = nullptr;
    file.bind(init, "nvmlInit_v2");
    file.bind(find, "nvmlDeviceGetHandleByPciBusId_v2");
    file.bind(fields, "nvmlDeviceGetFieldValues");
    file.bind(power, "nvmlDeviceGetPowerUsage");
    file.bind(power_limit, "nvmlDeviceGetEnforcedPowerLimit");
    file.bind(temperature, "nvmlDeviceGetTemperature");
    file.bind(clock, "nvmlDeviceGetClockInfo");
    file.bind(throttle_reasons, "nvmlDeviceGetCurrentClocksThrottleReasons");
    file.bind(ecc_errors, "nvmlDeviceGetTotalEccErrors");
    if (const int status = init(); status != kSuccess)
      fail(ErrorCode::unavailable, "cannot start NVML: error {}", status);
  }

  int (*find)(const char*, Gpu*) = nullptr;
  int (*fields)(Gpu, int, Field*) = nullptr;
  int (*power)(Gpu, unsigned*) = nullptr;
  int (*power_limit)(Gpu, unsigned*) = nullptr;
  int (*temperature)(Gpu, int, unsigned*) = nullptr;
  int (*clock)(Gpu, int, unsigned*) = nullptr;
  int (*throttle_reasons)(Gpu, unsigned long long*) = nullptr;
  int (*ecc_errors)(Gpu, int, int, unsigned long long*) = nullptr;
};

/// What `function` writes to its last argument.
template <class Number, class Function, class... Args>
std::optional<Number> ask(Function function, Args... args) {
  Number number = 0;
  return function(args..., &number) == kSuccess ? std::optional{number} : std::nullopt;
}

std::optional<double> watts_of(std::optional<unsigned> milliwatts) {
  return milliwatts ? std::optional{*milliwatts / 1000.0} : std::nullopt;
}

/// The plain call gives the last second's mean on newer GPUs, which blurs short turns.
std::optional<unsigned> milliwatts_now(const Nvml& nvml, Gpu gpu) {
  Field field{.id = kInstantPowerField};
  if (nvml.fields(gpu, 1, &field) == kSuccess && field.status == kSuccess) return field.value;
  return ask<unsigned>(nvml.power, gpu);
}

}  // namespace

std::function<SensorReading()> open_nvml(const std::string& bus_id) {
  static const Nvml nvml;
  Gpu gpu = nullptr;
  if (const int status = nvml.find(bus_id.c_str(), &gpu); status != kSuccess)
    fail(ErrorCode::unavailable, "NVML has no GPU at {}: error {}", bus_id, status);
  return [gpu] {
    using Wide = unsigned long long;
    return SensorReading{
        .watts = watts_of(milliwatts_now(nvml, gpu)),
        .watts_limit = watts_of(ask<unsigned>(nvml.power_limit, gpu)),
        .celsius = ask<unsigned>(nvml.temperature, gpu, kCoreTemperature),
        .sm_mhz = ask<unsigned>(nvml.clock, gpu, kSmClock),
        .memory_mhz = ask<unsigned>(nvml.clock, gpu, kMemoryClock),
        .throttle_reasons = ask<Wide>(nvml.throttle_reasons, gpu).value_or(0),
        .corrected_ecc_errors = ask<Wide>(nvml.ecc_errors, gpu, kCorrected, kSinceDriverLoad),
        .uncorrected_ecc_errors = ask<Wide>(nvml.ecc_errors, gpu, kUncorrected, kSinceDriverLoad)};
  };
}

}  // namespace ptxgen::burn_detail
