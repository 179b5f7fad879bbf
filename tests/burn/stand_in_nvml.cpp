// A `libnvidia-ml.so.1` without the calls that NVML will remove, or with PTXGEN_OLD_NVML without
// their successors. A GPU's bus address says what is wrong with it:
//   unknown  NVML does not know it
//   gone     it was lost before the burn
//   lost     it is lost after its first reading
//   silent   every call fails after its first reading

#include <cstring>
#include <string>

#include <nvml.h>

namespace {

std::string fault;
bool was_read = false;

template <class Number, class Value>
nvmlReturn_t give(Number* result, Value value) {
  if (was_read && fault == "lost") return NVML_ERROR_GPU_IS_LOST;
  if (was_read && fault == "silent") return NVML_ERROR_UNKNOWN;
  *result = value;
  return NVML_SUCCESS;
}

constexpr int kCelsius = 71;
constexpr unsigned kPowerCap = 0x4;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

nvmlReturn_t nvmlInit_v2() { return NVML_SUCCESS; }

const char* nvmlErrorString(nvmlReturn_t result) {
  return result == NVML_ERROR_GPU_IS_LOST ? "GPU is lost" : "Not Found";
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char* bus_id, nvmlDevice_t* /*gpu*/) {
  fault = bus_id;
  if (fault == "unknown") return NVML_ERROR_NOT_FOUND;
  return fault == "gone" ? NVML_ERROR_GPU_IS_LOST : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t /*gpu*/, char* uuid, unsigned length) {
  std::strncpy(uuid, "GPU-1234", length);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t /*gpu*/, unsigned* milliwatts) {
  return give(milliwatts, 400'000U);
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t /*gpu*/, unsigned* milliwatts) {
  return give(milliwatts, 700'000U);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t /*gpu*/, nvmlClockType_t clock, unsigned* mhz) {
  return give(mhz, clock == NVML_CLOCK_SM ? 1500U : 2600U);
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t /*gpu*/, nvmlMemoryErrorType_t kind,
                                         nvmlEccCounterType_t /*since*/,
                                         unsigned long long* count) {
  const nvmlReturn_t result = give(count, 0U);
  was_read |= kind == NVML_MEMORY_ERROR_TYPE_UNCORRECTED;
  return result;
}

#if defined(PTXGEN_OLD_NVML) || !defined(nvmlTemperature_v1)
nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t /*gpu*/, nvmlTemperatureSensors_t /*sensor*/,
                                      unsigned* celsius) {
  return give(celsius, unsigned{kCelsius});
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t /*gpu*/,
                                                       unsigned long long* reasons) {
  return give(reasons, kPowerCap);
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t /*gpu*/, int /*count*/,
                                      nvmlFieldValue_t* field) {
  field->nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
  return NVML_SUCCESS;
}
#else
nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t /*gpu*/, nvmlTemperature_t* sensor) {
  if (sensor->version != nvmlTemperature_v1) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  return give(&sensor->temperature, kCelsius);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t /*gpu*/,
                                                    unsigned long long* reasons) {
  return give(reasons, kPowerCap);
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t /*gpu*/, int /*count*/,
                                      nvmlFieldValue_t* field) {
  field->nvmlReturn = give(&field->value.uiVal, 400'000U);
  return NVML_SUCCESS;
}
#endif
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
