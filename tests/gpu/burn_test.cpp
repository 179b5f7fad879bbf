#include "burn/expectations.hpp"

namespace ptxgen::test {
namespace {

std::size_t profiles_of(const Device& device) {
  const int sm = sm_number(device.info().arch);
  return sm >= 100 ? 8 : sm >= 89 ? 7 : 5;
}

TEST_CASE("a burn passes with little memory and with much, on every SM") {
  const Device device = Device::cuda();
  for (const std::size_t megabytes : {1, 64, 5000}) {
    const BurnGpuReport gpu = burn_one(device, {.seconds = 0.7, .buffer_bytes = megabytes << 20});
    expect_healthy(gpu, profiles_of(device));
    if (sm_number(device.info().arch) / 10 != 10) expect_work_on_every_sm(gpu);
    CHECK(gpu.telemetry.value().median(&SensorReading::watts) > 0);
  }
}

TEST_CASE("cuBLASLt gives the same exact products") {
  const Device device = Device::cuda();
  const BurnGpuReport gpu = burn_one(device, {.seconds = 0.7, .backend = BurnBackend::cublaslt});
  expect_healthy(gpu, profiles_of(device));
  CHECK(gpu.backend == BurnBackend::cublaslt);
  CHECK(gpu.checksum == burn_one(device, {.seconds = 0.01}).checksum);
}

TEST_CASE("an injected bit or NaN is caught and placed in every profile of a burn") {
  const Device device = Device::cuda();
  for (const BurnBackend backend : {BurnBackend::generated, BurnBackend::cublaslt}) {
    for (const BurnInjection injection :
         {BurnInjection{false, device.info().sm_count - 1}, {true, 5}}) {
      expect_injection_placed(
          burn_one(device, {.seconds = 0.2, .backend = backend, .injection = injection}),
          injection);
    }
  }
}

}  // namespace
}  // namespace ptxgen::test
