// The forms of a burn's report, which scripts depend on.

#include "command/burn_report.hpp"
#include "support/checks.hpp"

namespace ptxgen::test {
namespace {

using enum BurnProfile;
using State = BurnProfileReport::State;

BurnGpuReport sound_gpu() {
  const SensorReading reading{.watts = 698.26, .sm_mhz = 1500};
  return {
      .device = {.name = "H100", .arch = Arch::sm_90a, .sm_count = 2},
      .bus_id = "0000:1B:00.0",
      .buffer_bytes = 64 << 20,
      .checksum = 12'345'678'901,
      .profiles =
          {{.profile = fp16_tensor,
            .m = 128,
            .n = 512,
            .k = 64,
            .launches = 30,
            .seconds = 2,
            .work = 1.3e15,
            .sms = {{0, {8, 1}}, {1, {9, 1}}}},
           {.profile = fp4_e2m1, .state = State::skipped, .reason = "cc<100"},
           {.profile = memory, .launches = 12, .seconds = 2, .work = 6e12, .sms = {{0, {8, 1}}}}},
      .turns = {{fp16_tensor, 0, 2}, {memory, 2, 4}},
      .telemetry = BurnTelemetry{.samples = {{1, fp16_tensor, reading}, {2, fp16_tensor, reading}},
                                 .watts_limit = 700,
                                 .highest_celsius = 71,
                                 .throttle_reasons = SensorReading::kPowerCap,
                                 .uncorrected_ecc_errors = 0},
      .uuid = "GPU-12"};
}

BurnReport broken_fleet() {
  const BurnGpuReport broken{
      .index = 1,
      .device = {.name = "<a \"b\"\\\nstatus=OK",
                 .arch = Arch::sm_100,
                 .sm_count = 2,
                 .compute_capability = 103},
      .profiles = {{.profile = lcg, .state = State::failed, .reason = "no\nroom"}},
      .faults = {{.profile = fp8_e4m3,
                  .sm = 17,
                  .address = 0x7f00,
                  .bits = 0x400,
                  .seconds = 1.26,
                  .count = 3},
                 {.kind = BurnFault::Kind::no_progress, .profile = lcg, .seconds = 3}},
      .errors = {"lcg: no\nroom"},
      .status = BurnStatus::fault};
  return {.seconds = 4, .gpus = {sound_gpu(), broken}, .status = BurnStatus::fault};
}

constexpr std::string_view kSoundBlock = R"(device=H100
compute_capability=9.0
backend=driver-ptx
duration_s=5
buffer_mb=64
iterations=42
checksum=12345678901
fp16_tensor=READY dim=128x512x64 block=fp16
fp4_e2m1=SKIPPED cc<100
memory=READY
fp16_tensor_iterations=30
memory_iterations=12
gpu=0
bus_id=0000:1B:00.0
sm_count=2
uuid=GPU-12
fp16_tensor_sms=2
fp16_tensor_tflops=650.0
fp16_tensor_median_w=698.3
memory_sms=1
memory_gb_per_s=3000.0
power_median_w=698.3
power_limit_w=700.0
temperature_max_c=71.0
sm_clock_median_mhz=1500.0
throttle_reasons=power_cap
ecc_uncorrected=0
)";

TEST_CASE("the report's lines and their order are fixed") {
  CHECK(tools::burn_text({.gpus = {sound_gpu()}}, {}) == std::string{kSoundBlock} + "status=OK\n");
  CHECK(tools::burn_text(broken_fleet(), {}) == std::string{kSoundBlock} + R"(gpu_status=OK

device=<a "b"\ status=OK
compute_capability=10.3
backend=driver-ptx
duration_s=5
buffer_mb=0
iterations=0
checksum=0
lcg=FAILED runtime
gpu=1
sm_count=2
error=lcg: no room
fault=wrong_result gpu=1 profile=fp8_e4m3 sm=17 address=0x7f00 bits=0x00000400 count=3 at_s=1.3
fault=no_progress gpu=1 profile=lcg at_s=3.0
gpu_status=FAULT

status=FAULT
)");
}

TEST_CASE("JSON, metrics and the timeline say the same, and keep a name as text") {
  const BurnReport report = broken_fleet();
  const tools::Json json = tools::burn_json(report, {});
  CHECK(json["status"] == "FAULT");
  CHECK(json["gpus"][0]["profiles"][0]["checked_results_by_sm"]["1"] == 9);
  CHECK(json["gpus"][1]["faults"][0]["sm"] == 17);

  const std::string metrics = tools::burn_metrics(report, false);
  CHECK_CONTAINS(metrics, R"(# TYPE ptxgen_burn_faults gauge
ptxgen_burn_faults{gpu="0",device="H100",uuid="GPU-12",pci_bus_id="0000:1B:00.0"} 0
ptxgen_burn_faults{gpu="1",device="<a \"b\"\\ status=OK"} 2
)");
  CHECK_CONTAINS(metrics,
                 "ptxgen_burn_power_median_watts{gpu=\"0\",device=\"H100\",uuid=\"GPU-12\","
                 "pci_bus_id=\"0000:1B:00.0\"} 698.26\n");
  CHECK_CONTAINS(metrics, "\nptxgen_burn_running 0\n");

  const std::string chart = tools::burn_chart(report);
  CHECK_CONTAINS(chart, "GPU 1, &lt;a");
  CHECK_CONTAINS(chart, R"(points="300.0,)");
  CHECK(tools::burn_progress(report, {}) == "4/5 s  preparing  698 W  faults: 2");
}

TEST_CASE("a GPU that has not begun to work has no series yet") {
  BurnReport report = broken_fleet();
  report.gpus.push_back({.index = 2});
  const std::string metrics = tools::burn_metrics(report, true);
  CHECK_CONTAINS(metrics, R"(gpu="0")");
  CHECK_CONTAINS(metrics, R"(gpu="1")");
  CHECK(!contains(metrics, R"(gpu="2")"));
}

TEST_CASE("each status has its exit status") {
  const auto exits = [](BurnStatus status) {
    return std::pair{static_cast<int>(tools::exit_status_of(status, false)),
                     static_cast<int>(tools::exit_status_of(status, true))};
  };
  CHECK(exits(BurnStatus::ok) == std::pair{0, 0});
  CHECK(exits(BurnStatus::degraded) == std::pair{0, 4});
  CHECK(exits(BurnStatus::interrupted) == std::pair{1, 1});
  CHECK(exits(BurnStatus::error) == std::pair{1, 1});
  CHECK(exits(BurnStatus::fault) == std::pair{3, 3});
}

}  // namespace
}  // namespace ptxgen::test
