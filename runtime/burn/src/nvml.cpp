#include "nvml.hpp"

#include <array>

#include <nvml.h>

#include <ptxgen/detail/shared_library.hpp>
#include <ptxgen/support/fail.hpp>

// Every driver from 525 on has these.
#define PTXGEN_NVML_FUNCTIONS(X)  \
  X(Init_v2)                      \
  X(ErrorString)                  \
  X(DeviceGetHandleByPciBusId_v2) \
  X(DeviceGetUUID)                \
  X(DeviceGetFieldValues)         \
  X(DeviceGetPowerUsage)          \
  X(DeviceGetEnforcedPowerLimit)  \
  X(DeviceGetClockInfo)           \
  X(DeviceGetTotalEccErrors)

namespace ptxgen::burn_detail {
namespace {

using Count = unsigned long long;

struct Library {
  Library() {
    const detail::SharedLibrary file{"NVML", {"libnvidia-ml.so.1"}};
#define PTXGEN_BIND(name) file.bind(name, "nvml" #name);
    PTXGEN_NVML_FUNCTIONS(PTXGEN_BIND)
#undef PTXGEN_BIND
    // NVML will remove two calls. They are used only with a driver that lacks their successors.
    const auto has = [&](auto& function, const char* name) {
      try {
        file.bind(function, name);
      } catch (const Error&) {
        function = nullptr;
      }
      return function != nullptr;
    };
    if (!has(clock_events, "nvmlDeviceGetCurrentClocksEventReasons"))
      has(clock_events, "nvmlDeviceGetCurrentClocksThrottleReasons");
#ifdef nvmlTemperature_v1
    has(temperature, "nvmlDeviceGetTemperatureV");
#endif
    has(old_temperature, "nvmlDeviceGetTemperature");
    if (const nvmlReturn_t status = Init_v2(); status != NVML_SUCCESS)
      fail(code_of(status), "cannot start NVML: {}", ErrorString(status));
  }

  static ErrorCode code_of(nvmlReturn_t status) {
    return status == NVML_ERROR_GPU_IS_LOST || status == NVML_ERROR_RESET_REQUIRED
               ? ErrorCode::device_failure
               : ErrorCode::unavailable;
  }

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name being declared
#define PTXGEN_DECLARE(name) decltype(&nvml##name) name = nullptr;
  PTXGEN_NVML_FUNCTIONS(PTXGEN_DECLARE)
#undef PTXGEN_DECLARE
  // The headers of CUDA 12.0 to 13 each lack or deprecate one of these.
  nvmlReturn_t (*clock_events)(nvmlDevice_t, Count*) = nullptr;
  nvmlReturn_t (*old_temperature)(nvmlDevice_t, nvmlTemperatureSensors_t, unsigned*) = nullptr;
#ifdef nvmlTemperature_v1
  decltype(&nvmlDeviceGetTemperatureV) temperature = nullptr;
#endif
};

const Library& nvml() {
  static const Library library;
  return library;
}

/// A GPU may lack any sensor, but NVML must not have lost the GPU itself.
bool succeeds(nvmlReturn_t status) {
  if (Library::code_of(status) == ErrorCode::device_failure)
    fail(ErrorCode::device_failure, "NVML has lost the GPU: {}", nvml().ErrorString(status));
  return status == NVML_SUCCESS;
}

/// What `function` writes to its last argument.
template <class Number, class Function, class... Args>
std::optional<Number> ask(Function function, Args... args) {
  Number number = 0;
  if (function == nullptr || !succeeds(function(args..., &number))) return std::nullopt;
  return number;
}

std::optional<double> watts_of(std::optional<unsigned> milliwatts) {
  return milliwatts ? std::optional{*milliwatts / 1000.0} : std::nullopt;
}

/// The plain call gives the last second's mean on newer GPUs, which blurs short turns.
std::optional<unsigned> milliwatts_now(nvmlDevice_t gpu) {
#ifdef NVML_FI_DEV_POWER_INSTANT
  nvmlFieldValue_t field{};
  field.fieldId = NVML_FI_DEV_POWER_INSTANT;
  if (succeeds(nvml().DeviceGetFieldValues(gpu, 1, &field)) && succeeds(field.nvmlReturn))
    return field.value.uiVal;
#endif
  return ask<unsigned>(nvml().DeviceGetPowerUsage, gpu);
}

std::optional<double> celsius_of(nvmlDevice_t gpu) {
#ifdef nvmlTemperature_v1
  nvmlTemperature_t core{nvmlTemperature_v1, NVML_TEMPERATURE_GPU, 0};
  if (nvml().temperature != nullptr)
    return succeeds(nvml().temperature(gpu, &core)) ? std::optional<double>{core.temperature}
                                                    : std::nullopt;
#endif
  return ask<unsigned>(nvml().old_temperature, gpu, NVML_TEMPERATURE_GPU);
}

SensorReading read(nvmlDevice_t gpu) {
  const auto ecc_errors = [&](nvmlMemoryErrorType_t kind) {
    return ask<Count>(nvml().DeviceGetTotalEccErrors, gpu, kind, NVML_VOLATILE_ECC);
  };
  return {.watts = watts_of(milliwatts_now(gpu)),
          .watts_limit = watts_of(ask<unsigned>(nvml().DeviceGetEnforcedPowerLimit, gpu)),
          .celsius = celsius_of(gpu),
          .sm_mhz = ask<unsigned>(nvml().DeviceGetClockInfo, gpu, NVML_CLOCK_SM),
          .memory_mhz = ask<unsigned>(nvml().DeviceGetClockInfo, gpu, NVML_CLOCK_MEM),
          .throttle_reasons = ask<Count>(nvml().clock_events, gpu).value_or(0),
          .corrected_ecc_errors = ecc_errors(NVML_MEMORY_ERROR_TYPE_CORRECTED),
          .uncorrected_ecc_errors = ecc_errors(NVML_MEMORY_ERROR_TYPE_UNCORRECTED)};
}

}  // namespace

Sensors open_nvml(const std::string& bus_id) {
  nvmlDevice_t gpu = nullptr;
  if (const auto status = nvml().DeviceGetHandleByPciBusId_v2(bus_id.c_str(), &gpu);
      !succeeds(status))
    fail(ErrorCode::unavailable, "NVML has no GPU at {}: {}", bus_id, nvml().ErrorString(status));
  std::array<char, NVML_DEVICE_UUID_V2_BUFFER_SIZE> uuid{};
  const bool has_uuid = succeeds(nvml().DeviceGetUUID(gpu, uuid.data(), uuid.size()));
  return {has_uuid ? uuid.data() : "", [gpu] { return read(gpu); }};
}

}  // namespace ptxgen::burn_detail
