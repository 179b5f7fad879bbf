#include <cstdio>

#include <doctest/doctest.h>

#include "device/fixture.hpp"

namespace ptxgen::test {

bool is_simulated() { return false; }
std::uint64_t test_seed() { return 1; }
Device open_test_device(bool /*runs_all_that_fits*/) { return Device::cuda(); }

std::optional<Device> open_device_for(Arch target) {
  const Device gpu = Device::cuda();
  return can_run(gpu.info().arch, target) ? std::optional{gpu} : std::nullopt;
}

}  // namespace ptxgen::test

int main(int argc, char** argv) {
  using namespace ptxgen;
  constexpr int kSkipped = 77;
  if (Device::count() == 0 || Device::cuda().info().arch != Arch::sm_90a) {
    std::puts("skipped: these tests need an sm_90a GPU");
    return kSkipped;
  }
  return doctest::Context{argc, argv}.run();
}
