// Runs the device tests on the simulator, once for each of several orders of execution.

#include <cstdio>

#include <ptxgen/sim.hpp>

#include "device/fixture.hpp"

namespace ptxgen::test {
namespace {

std::uint64_t seed = 0;

Device open(Arch arch, bool runs_all_that_fits) {
  sim::Options options{.device = describe_device(arch), .seed = seed};
  options.device.sm_count = 8;
  if (seed == 1) options.resident = 1;
  if (seed == 2 || runs_all_that_fits) options.resident = std::numeric_limits<int>::max();
  return sim::make_device(options);
}

}  // namespace

bool is_simulated() { return true; }
std::uint64_t test_seed() { return seed; }

Device open_test_device(bool runs_all_that_fits) { return open(Arch::sm_90a, runs_all_that_fits); }
std::optional<Device> open_device_for(Arch target) { return open(target, false); }

}  // namespace ptxgen::test

int main(int argc, char** argv) {
  using ptxgen::test::seed;
  int status = 0;
  for (seed = 1; seed <= 4; ++seed) {
    std::printf("seed %d\n", static_cast<int>(seed));
    status |= doctest::Context{argc, argv}.run();
  }
  return status;
}
