#include <cstdlib>
#include <future>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/sim.hpp>

#include "conformance/conformance.hpp"
#include "conformance/long_sums.hpp"
#include "support/checks.hpp"

namespace ptxgen::test::conformance {
namespace {

TEST_CASE("the simulator gives the GPU's results for every form of the instruction table") {
  const Device gpu = Device::cuda();
  const Device simulator = sim::make_device();
  const Buffer gpu_inputs = upload_inputs(gpu);
  const Buffer simulator_inputs = upload_inputs(simulator);
  std::string digests;
  for (const Case& each : all_cases()) {
    auto simulated =
        std::async(std::launch::async, [&] { return each.run(simulator, simulator_inputs); });
    const std::vector<std::uint64_t> results = each.run(gpu, gpu_inputs);
    CHECK(differences(each, results, simulated.get()) == "");
    if (!is_approximate(each)) digests += digest(each, results);
  }
  if (const char* path = std::getenv("PTXGEN_RECORD_RESULTS")) detail::write_file(path, digests);
}

TEST_CASE("the simulator has the GPU's carry flag between any two instructions") {
  const Case pairs = carry_pairs();
  const auto results_on = [&](const Device& device) {
    return pairs.run(device, upload_inputs(device));
  };
  CHECK(differences(pairs, results_on(Device::cuda()), results_on(sim::make_device())) == "");
}

TEST_CASE("long fast FP8 sums of small whole numbers are exact") {
  expect_long_fast_sums_exact(Device::cuda(), 272, 528,
                              {"", "schedule=data_parallel", "schedule=stream_k", "splits=7"});
}

}  // namespace
}  // namespace ptxgen::test::conformance
