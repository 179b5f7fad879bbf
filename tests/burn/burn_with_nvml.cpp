// Burns a simulated GPU that claims the bus address in the argument, so that NVML is asked about
// it. It prints the report and the metrics, and exits as `ptxgen burn --strict` does.

#include <cstdio>

#include <ptxgen/sim.hpp>

#include "burn/faulty_backend.hpp"
#include "command/burn_report.hpp"

int main(int /*argc*/, char** argv) {
  using namespace ptxgen;
  DeviceInfo info = describe_device(Arch::sm_90a);
  info.sm_count = 1;
  info.memory_bytes = 4 << 20;
  const auto backend = std::make_shared<test::FaultyBackend>(sim::make_device({.device = info}));
  backend->claimed_bus_id = argv[1];
  const BurnOptions options{.seconds = 0.5, .profiles = {BurnProfile::memory}};
  const BurnReport report = burn(std::vector{Device{backend}}, options);
  std::puts((tools::burn_text(report, options) + tools::burn_metrics(report, false)).c_str());
  return static_cast<int>(tools::exit_status_of(report.status, true));
}
