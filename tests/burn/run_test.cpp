// Burns on simulated GPUs, sound and broken.

#include <atomic>
#include <future>

#include <ptxgen/detail/burn/parameters.hpp>
#include <ptxgen/kernels/lcg.hpp>
#include <ptxgen/sim.hpp>

#include "burn/expectations.hpp"
#include "burn/faulty_backend.hpp"
#include "load.hpp"
#include "verdict.hpp"

namespace ptxgen::test {
namespace {

using enum BurnProfile;

/// Each profile then has one burst.
constexpr double kInstant = 1e-6;

Device small_gpu(Arch arch = Arch::sm_90a, std::uint64_t seed = 1) {
  DeviceInfo info = describe_device(arch);
  info.sm_count = 3;
  info.memory_bytes = 4 << 20;
  return sim::make_device({.device = info, .seed = seed});
}

struct BrokenGpu {
  std::shared_ptr<FaultyBackend> backend = std::make_shared<FaultyBackend>(small_gpu());
  Device device{backend};

  void flip(void* word, std::uint32_t bits, Stream stream) const {
    std::uint32_t value = 0;
    backend->inner.download(&value, word, sizeof value, stream);
    value ^= bits;
    backend->inner.upload(word, &value, sizeof value, stream);
  }
};

template <class T>
T argument(void** arguments, int index) {
  return *static_cast<T*>(arguments[index]);
}

TEST_CASE("a sound GPU of any generation passes, with work on every SM") {
  std::uint64_t seed = 0;
  for (const auto& [arch, profiles] : {std::pair{Arch::sm_50, 2},
                                       {Arch::sm_80, 5},
                                       {Arch::sm_90a, 7},
                                       {Arch::sm_100a, 7},
                                       {Arch::sm_120a, 8},
                                       {Arch::sm_121f, 7}}) {
    CAPTURE(to_string(arch));
    const BurnGpuReport gpu = burn_one(small_gpu(arch, ++seed), {.seconds = kInstant});
    expect_healthy(gpu, profiles);
    expect_work_on_every_sm(gpu);
    CHECK(gpu.buffer_bytes == 1 << 20);
  }
}

TEST_CASE(
    "the native backend runs every profile, FP4 on tensor memory too, and finds a flipped bit") {
  for (const Arch arch : {Arch::sm_100a, Arch::sm_120a}) {
    CAPTURE(to_string(arch));
    BurnOptions options{.seconds = kInstant, .backend = BurnBackend::native};
    const BurnGpuReport gpu = burn_one(small_gpu(arch), options);
    expect_healthy(gpu, 8);
    expect_work_on_every_sm(gpu);
    if (arch != Arch::sm_100a) continue;
    options.injection = BurnInjection{false, 2};
    expect_injection_placed(burn_one(small_gpu(arch), options), *options.injection);
  }
}

TEST_CASE("launches of several passes, over several copies, stay right") {
  for (const Arch arch : {Arch::sm_90a, Arch::sm_120a}) {
    const Device device = small_gpu(arch);
    const OwnedStream stream = device.create_stream();
    burn_detail::ProductPlan plan = burn_detail::plan_product(fp8_e4m3, device.info(), 256 << 10);
    plan.copies = 3;
    const Buffer buffer = device.allocate(plan.copies * plan.copy_bytes);
    const Buffer records = device.allocate(sizeof(burn_detail::Ledger));
    device.fill(records, 0, records.size(), stream);
    const auto load = burn_detail::product_load({device, stream, records, buffer}, plan, nullptr);
    load->begin_turn();
    for (std::size_t i = 0; i < plan.copies; ++i) load->enqueue(3);

    burn_detail::Ledger ledger;
    device.download(ledger.data(), records, records.size(), stream);
    CHECK(
        std::ranges::all_of(ledger, [](const auto& record) { return record.wrong_threads == 0; }));
    CHECK(ledger[0].results + ledger[1].results + ledger[2].results ==
          9 * plan.problem.m * plan.problem.n);
    std::array<float, 2> ends{};
    for (const int i : {0, 1})
      device.download(&ends.at(i),
                      buffer.span().subspan((1 + 2 * i) * plan.copy_bytes - sizeof(float)),
                      sizeof(float), stream);
    CHECK(ends[0] == ends[1]);
  }
}

TEST_CASE("an injected bit or NaN is caught and placed in every profile") {
  for (const auto& [arch, injection] : {std::pair{Arch::sm_90a, BurnInjection{false, 2}},
                                        {Arch::sm_120a, BurnInjection{true, 0}}}) {
    const BurnGpuReport gpu =
        burn_one(small_gpu(arch), {.seconds = kInstant, .injection = injection});
    expect_injection_placed(gpu, injection);
  }
  const BurnGpuReport missed =
      burn_one(small_gpu(), {.seconds = kInstant, .profiles = {lcg}, .injection = {{.sm = 7}}});
  CHECK(missed.status == BurnStatus::error);
  CHECK_CONTAINS(missed.errors.at(0), "SM 7 did no work");
}

TEST_CASE("a fault's address holds the wrong result") {
  for (const BurnProfile profile : {fp16_tensor, fp64, lcg}) {
    // The word is where two runs' outputs differ.
    std::array<std::vector<std::uint32_t>, 2> outputs;
    std::uint64_t start = 0;
    BurnGpuReport gpu;
    for (const bool injects : {false, true}) {
      const BrokenGpu broken;
      broken.backend->on_launch = [&](const std::string& kernel, void** arguments, Stream stream,
                                      const auto& launch) {
        launch();
        if (kernel != "burn_lcg" && !kernel.starts_with("burn_check")) return;
        const DeviceSpan output{argument<void*>(arguments, profile == lcg ? 1 : 2)};
        std::vector<std::uint32_t>& words = outputs.at(injects ? 1 : 0);
        words.resize(profile == lcg ? 1 << 18 : 3 * 128 * 256);
        broken.backend->inner.download(words.data(), output, words.size() * sizeof words[0],
                                       stream);
        start = output.address();
      };
      gpu = burn_one(broken.device,
                     {.seconds = kInstant,
                      .profiles = {profile},
                      .injection = injects ? std::optional{BurnInjection{}} : std::nullopt});
    }
    const auto word = std::ranges::mismatch(outputs[0], outputs[1]).in1 - outputs[0].begin();
    CHECK(gpu.faults.at(0).address == start + 4 * word);
  }
}

TEST_CASE("a bit that flips in memory is found, with its address") {
  for (const BurnProfile profile : {memory, fp32_tf32}) {
    const BrokenGpu broken;
    std::uint32_t* word = nullptr;
    broken.backend->on_launch = [&](const std::string& kernel, void** arguments, Stream stream,
                                    const auto& launch) {
      if (kernel == "burn_read" || kernel == "burn_check_f32") {
        word = argument<std::uint32_t*>(arguments, profile == memory ? 1 : 2) + 54'321;
        broken.flip(word, 0x400, stream);
      }
      launch();
    };
    const BurnFault fault =
        burn_one(broken.device, {.seconds = kInstant, .profiles = {profile}}).faults.at(0);
    CHECK(fault.address == DeviceSpan{word}.address());
    CHECK(fault.bits == 0x400);
    CHECK(fault.sm.has_value() == (profile == memory));
  }
}

TEST_CASE("a kernel that does nothing, or steps wrongly, does not pass") {
  const BrokenGpu broken;
  std::array<std::uint32_t, 2> step{kLcgMultiplier, kLcgIncrement + 1};
  broken.backend->on_launch = [&](const std::string& kernel, void** arguments, Stream,
                                  const auto& launch) {
    if (kernel == "burn_lcg") arguments[4] = step.data();
    if (kernel != "burn_fp16_tensor") launch();
  };
  const BurnGpuReport gpu =
      burn_one(broken.device, {.seconds = kInstant, .profiles = {fp16_tensor, lcg}});
  REQUIRE(gpu.faults.size() == 4);
  CHECK(gpu.faults[0].profile == fp16_tensor);
  CHECK(gpu.faults[3].profile == lcg);
}

TEST_CASE("a GPU whose launches do nothing, or only some of them, is a fault in every profile") {
  const BrokenGpu idle;
  idle.backend->on_launch = [](auto&, auto, auto, auto&) {};
  const BurnGpuReport gpu = burn_one(idle.device, {.seconds = kInstant});
  CHECK(gpu.status == BurnStatus::fault);
  REQUIRE(gpu.faults.size() == 7);
  for (const BurnFault& fault : gpu.faults) CHECK(fault.kind == BurnFault::Kind::no_work);
  for (const BurnProfileReport& profile : gpu.profiles) CHECK(profile.rate() == 0);

  // The first burst leaves a right D behind, so the later ones give no wrong result.
  const BrokenGpu tiring;
  std::atomic<int> launches = 0;
  tiring.backend->on_launch = [&](auto&, auto, auto, const auto& launch) {
    if (++launches <= 2) launch();
  };
  const BurnGpuReport tired = burn_one(
      tiring.device,
      {.seconds = 600, .profiles = {fp16_tensor}, .should_stop = [&] { return launches > 4; }});
  CHECK(tired.faults.at(0).kind == BurnFault::Kind::no_work);
}

TEST_CASE("a profile that cannot launch is an error, and the others still run") {
  const BrokenGpu broken;
  broken.backend->on_launch = [](const std::string& kernel, void**, Stream, const auto& launch) {
    if (kernel == "burn_lcg") throw Error{ErrorCode::device_failure, "no resources"};
    launch();
  };
  const BurnGpuReport gpu =
      burn_one(broken.device, {.seconds = kInstant, .profiles = {lcg, memory}});
  CHECK(gpu.status == BurnStatus::error);
  CHECK(gpu.errors == std::vector<std::string>{"lcg: no resources"});
  CHECK(gpu.profiles[0].state == BurnProfileReport::State::failed);
  CHECK(gpu.profiles[1].launches == 2);
  CHECK(burn_one(small_gpu(), {.profiles = {fp4_e2m1}}).status == BurnStatus::error);
}

TEST_CASE("a GPU that hangs is a fault, and holds up neither its siblings nor the caller") {
  auto release = std::make_unique<std::promise<void>>();
  auto backend = std::make_shared<FaultyBackend>(small_gpu());
  std::future<void> has_ended;
  {
    auto ended = std::make_shared<std::promise<void>>();
    has_ended = ended->get_future();
    backend->on_launch = [ended, released = release->get_future().share()](
                             auto&, auto, auto, auto&) { released.wait(); };
  }
  std::vector devices{small_gpu(), Device{std::move(backend)}};
  const BurnReport report =
      burn(devices, {.seconds = kInstant, .profiles = {memory}, .stall_seconds = 3});
  CHECK(report.status == BurnStatus::fault);
  CHECK(report.has_left_threads);
  CHECK(report.gpus[0].status == BurnStatus::ok);
  CHECK(report.gpus[1].faults.at(0).kind == BurnFault::Kind::no_progress);
  CHECK(report.gpus[1].faults.at(0).profile == memory);
  // The thread that was left drops the backend, and with it the promise.
  devices.clear();
  release.reset();
  has_ended.wait();
}

TEST_CASE("memory that is said to be free but cannot be had is done without") {
  const BrokenGpu broken;
  broken.backend->claimed_free_bytes = std::size_t{1} << 30;
  const BurnGpuReport gpu = burn_one(broken.device, {.seconds = kInstant, .profiles = {memory}});
  expect_healthy(gpu, 1);
  CHECK(gpu.buffer_bytes == 3 << 20);
}

TEST_CASE("sensors make a GPU DEGRADED by heat and FAULT by ECC, but not by its power cap") {
  std::array<std::atomic<std::uint64_t>, 4> readings{};
  const auto read = [&](int gpu) {
    const std::uint64_t count = readings.at(gpu)++;
    const bool is_hot = gpu == 1 || (gpu == 3 && count == 1);
    return SensorReading{
        .watts = 700,
        .celsius = count == 2 ? 91 : 60,
        .throttle_reasons = is_hot ? SensorReading::kHardwareThermal : SensorReading::kPowerCap,
        .corrected_ecc_errors = count < 2 ? 5 : 7,
        .uncorrected_ecc_errors = gpu == 2 && count >= 2 ? 4 : 3};
  };
  const BurnReport report = burn(std::vector{small_gpu(), small_gpu(), small_gpu(), small_gpu()},
                                 {.seconds = 1.5, .profiles = {memory}, .read_sensors = read});
  CHECK(report.gpus[0].status == BurnStatus::ok);
  CHECK(report.gpus[1].status == BurnStatus::degraded);
  CHECK(report.gpus[2].faults.at(0).kind == BurnFault::Kind::uncorrected_ecc);
  CHECK(report.gpus[3].status == BurnStatus::ok);
  CHECK(report.status == BurnStatus::fault);
  const BurnTelemetry& telemetry = report.gpus[0].telemetry.value();
  CHECK(telemetry.median(&SensorReading::watts, memory) == 700);
  CHECK(telemetry.highest_celsius == 91);
  CHECK(telemetry.corrected_ecc_errors == 2);
}

TEST_CASE("sensors that fail, fall silent or hang after they have answered make a GPU lost") {
  enum Sensors { fail, fall_silent, hang, miss_one, are_missing };
  struct Shared {
    std::array<std::atomic<int>, 5> readings{};
    std::promise<void> release;
  };
  const auto shared = std::make_shared<Shared>();
  const auto read = [shared](int gpu) {
    const int count = shared->readings.at(gpu)++;
    if (gpu == are_missing || (gpu == fail && count > 0)) throw std::runtime_error{"no sensor"};
    if (gpu == hang && count == 1) shared->release.get_future().wait();
    const bool is_blank = (gpu == fall_silent && count > 0) || (gpu == miss_one && count == 1);
    return is_blank ? SensorReading{} : SensorReading{.watts = 700};
  };
  const BurnReport report =
      burn(std::vector{small_gpu(), small_gpu(), small_gpu(), small_gpu(), small_gpu()},
           {.seconds = 0.5, .profiles = {memory}, .stall_seconds = 5, .read_sensors = read});
  shared->release.set_value();
  for (const Sensors gpu : {fail, fall_silent, hang}) {
    REQUIRE(report.gpus[gpu].faults.size() == 1);
    CHECK(report.gpus[gpu].faults[0].kind == BurnFault::Kind::lost);
  }
  CHECK(report.gpus[miss_one].status == BurnStatus::ok);
  CHECK(report.gpus[are_missing].status == BurnStatus::ok);
}

TEST_CASE("idle and slow SMs and slow GPUs are pointed out") {
  const auto gpu = [](const std::string& name, double work, std::uint64_t of_last_sm) {
    return BurnGpuReport{
        .device = {.name = name, .sm_count = 3},
        .profiles = {{.profile = lcg,
                      .seconds = 1,
                      .work = work,
                      .sms = {{0, {10, 100}}, {1, {20, 240}}, {2, {10, of_last_sm}}}}}};
  };
  BurnReport report{.gpus = {gpu("big", 100, 110), gpu("big", 95, 240), gpu("big", 50, 100),
                             gpu("small", 10, 100)}};
  report.gpus[3].profiles[0].sms.erase(1);
  burn_detail::point_out_stragglers(report);
  using Lines = std::vector<std::string>;
  CHECK(report.gpus[0].warnings.empty());
  CHECK(report.gpus[1].warnings ==
        Lines{"SM 2 is slow: lcg takes 2.00 times as long there as on most"});
  CHECK(report.gpus[2].warnings ==
        Lines{"this GPU is slow: lcg takes 1.90 times as long as on its siblings"});
  CHECK(report.gpus[3].warnings == Lines{"lcg ran on 2 of 3 SMs"});
}

TEST_CASE("bad options are refused") {
  const std::vector devices{small_gpu()};
  CHECK_REFUSED("no device", burn({}));
  CHECK_REFUSED("seconds is 0", burn(devices, {.seconds = 0}));
  CHECK_REFUSED("memory_share is 2", burn(devices, {.memory_share = 2}));
  CHECK_REFUSED("no BurnProfile", burn(devices, {.profiles = {BurnProfile{8}}}));
  CHECK_REFUSED("injected fault is -1", burn(devices, {.injection = {{.sm = -1}}}));
}

}  // namespace
}  // namespace ptxgen::test
