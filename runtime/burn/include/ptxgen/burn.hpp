#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <ptxgen/device.hpp>
#include <ptxgen/kernels/burn.hpp>

/// A burn test: it loads GPUs fully, and checks every result. Later releases add fields at the ends
/// of these structs, so fill them by name.
namespace ptxgen {

enum class BurnBackend {
  generated,
  cublaslt,
  native,  ///< Generated with GemmConfig::native, where the GPU has such a path.
};

/// From best to worst.
enum class BurnStatus {
  ok,
  degraded,  ///< Heat or a hardware slowdown held the clock down.
  interrupted,
  error,  ///< Something could not run.
  fault,  ///< The GPU has a BurnFault.
};

/// In capitals, as in the report.
[[nodiscard]] std::string_view to_string(BurnStatus status);

/// What a GPU's sensors say. Each may be missing.
struct SensorReading {
  // NVML's bits for what holds the clock down.
  static constexpr std::uint64_t kPowerCap = 0x4;
  static constexpr std::uint64_t kHardwareSlowdown = 0x8;
  static constexpr std::uint64_t kSoftwareThermal = 0x20;
  static constexpr std::uint64_t kHardwareThermal = 0x40;
  static constexpr std::uint64_t kPowerBrake = 0x80;

  std::optional<double> watts{};
  std::optional<double> watts_limit{};
  std::optional<double> celsius{};
  std::optional<double> sm_mhz{};
  std::optional<double> memory_mhz{};
  std::uint64_t throttle_reasons = 0;
  /// Counted from any start.
  std::optional<std::uint64_t> corrected_ecc_errors{};
  std::optional<std::uint64_t> uncorrected_ecc_errors{};
};

/// As in `power_cap` or `hardware_thermal`.
[[nodiscard]] std::vector<std::string_view> throttle_reason_names(std::uint64_t reasons);

struct BurnSample {
  double seconds = 0;
  std::optional<BurnProfile> profile{};  ///< What was running.
  SensorReading reading{};
};

struct BurnTelemetry {
  std::vector<BurnSample> samples{};  ///< Up to 20 a second, and about 2,000 in all.
  std::optional<double> watts_limit{};
  std::optional<double> highest_celsius{};
  std::uint64_t throttle_reasons = 0;  ///< Those of at least three readings.
  /// Since the first reading.
  std::optional<std::uint64_t> corrected_ecc_errors{};
  std::optional<std::uint64_t> uncorrected_ecc_errors{};

  /// Over the samples of one profile, or of all.
  [[nodiscard]] std::optional<double> median(std::optional<double> SensorReading::*sensor,
                                             std::optional<BurnProfile> profile = {}) const;
};

struct BurnFault {
  enum class Kind {
    wrong_result,
    no_progress,  ///< Its launches did not end.
    uncorrected_ecc,
    no_work,  ///< Its launches ended, but left fewer results than they should have.
    lost,     ///< NVML has lost it, or its sensors have stopped answering.
  };

  Kind kind = Kind::wrong_result;
  std::optional<BurnProfile> profile{};

  // The rest describes the first wrong result of this profile on this SM.

  /// Missing for a result of cuBLASLt, or for one that went wrong after it was computed.
  std::optional<int> sm{};
  std::uint64_t address = 0;
  std::uint64_t bits = 0;  ///< Those that differ.
  double seconds = 0;
  std::int64_t count = 1;  ///< At least so many results were wrong.
};

[[nodiscard]] std::string_view to_string(BurnFault::Kind kind);

struct BurnSmWork {
  std::uint64_t results = 0;  ///< That it computed, and that were checked.
  std::uint64_t nanoseconds = 0;
};

struct BurnProfileReport {
  enum class State { ready, skipped, failed };

  BurnProfile profile = BurnProfile::fp16_tensor;
  State state = State::ready;
  std::string reason{};  ///< As in `cc<89` or `unsupported`, or the error that it failed with.
  /// Of a product.
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t launches = 0;
  double seconds = 0;
  double work = 0;  ///< Floating-point operations, or for `lcg` steps and for `memory` bytes.
  std::map<int, BurnSmWork> sms{};  ///< Empty with cuBLASLt.

  /// Work per second.
  [[nodiscard]] double rate() const { return seconds > 0 ? work / seconds : 0; }
};

/// A time in which one profile ran.
struct BurnTurn {
  BurnProfile profile = BurnProfile::fp16_tensor;
  double begin_seconds = 0;
  double end_seconds = 0;
};

struct BurnGpuReport {
  int index = 0;  ///< Among the devices.
  DeviceInfo device{};
  std::string bus_id{};
  BurnBackend backend = BurnBackend::generated;  ///< As used.
  std::size_t buffer_bytes = 0;
  /// The sum of the first 256 words that the first profile wrote.
  std::uint64_t checksum = 0;
  std::vector<BurnProfileReport> profiles{};
  std::vector<BurnTurn> turns{};
  std::optional<BurnProfile> running{};
  std::vector<BurnFault> faults{};
  std::vector<std::string> errors{};
  std::vector<std::string> warnings{};
  std::optional<BurnTelemetry> telemetry{};
  BurnStatus status = BurnStatus::ok;
  std::string uuid{};  ///< As in `GPU-5f1c…`. It comes from NVML, and is empty without that.

  [[nodiscard]] std::int64_t launches() const;
};

struct BurnReport {
  double seconds = 0;  ///< Since the call began.
  std::vector<BurnGpuReport> gpus{};
  BurnStatus status = BurnStatus::ok;  ///< The worst of theirs.
  /// A GPU did not answer, so a thread still waits for it. That thread keeps the memory, and can
  /// hold up a normal exit.
  bool has_left_threads = false;
};

/// Spoils one result of each profile, on each GPU.
struct BurnInjection {
  bool is_nan = false;      ///< All its bits are set. Otherwise its lowest bit is flipped.
  std::optional<int> sm{};  ///< By default the middle one.
};

struct BurnOptions {
  static constexpr double kMostSeconds = 366 * 24 * 3600;

  double seconds = 5;
  /// It is raised to 4 MB for each product, and then cut to what is free.
  std::size_t buffer_bytes = std::size_t{64} << 20;
  /// Instead of that, this share of the free memory, up to 1.
  std::optional<double> memory_share{};
  std::vector<BurnProfile> profiles{};  ///< None means all.
  /// Where cuBLASLt is missing or fails to start, a warning says so and the generated kernels run.
  BurnBackend backend = BurnBackend::generated;
  std::optional<BurnInjection> injection{};
  double stall_seconds = 30;  ///< So long without progress, or without a reading, is a fault.

  /// The calling thread asks this 20 times a second. The call returns within a second of a yes.
  std::function<bool()> should_stop{};
  /// The calling thread passes the report so far to this, four times a second.
  std::function<void(const BurnReport&)> on_progress{};
  /// Reads the sensors of the device with this index, on a thread for each. By default NVML does.
  /// If it throws or gives only empty readings after it has answered, the GPU counts as lost.
  std::function<SensorReading(int)> read_sensors{};
};

/// Burns all the devices at the same time. It throws only for bad options: what goes wrong on a
/// device is in the report.
[[nodiscard]] BurnReport burn(std::span<const Device> devices, const BurnOptions& options = {});

}  // namespace ptxgen
