#include <atomic>
#include <cstdlib>
#include <future>
#include <thread>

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
  const char* path = std::getenv("PTXGEN_RECORD_RESULTS");
  std::string digests = detail::read_file("tests/data/h100_results.txt", 1 << 20);
  // Compiling the cases takes longer than running them, so several threads do it first.
  const std::vector<Case> cases = all_cases();
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> compilers(std::thread::hardware_concurrency());
  for (std::future<void>& compiler : compilers) {
    compiler = std::async(std::launch::async, [&] {
      for (std::size_t i = next++; i < cases.size(); i = next++)
        static_cast<void>(gpu.load(cases[i].source()));
    });
  }
  compilers.clear();
  for (const Case& each : cases) {
    CAPTURE(each.name);
    auto simulated =
        std::async(std::launch::async, [&] { return each.run(simulator, simulator_inputs); });
    const std::vector<std::uint64_t> results = each.run(gpu, gpu_inputs);
    const std::string wrong = differences(each, results, simulated.get());
    CHECK(wrong == "");
    const std::string line = digest(each, results);
    if (path == nullptr || !wrong.empty() || is_approximate(each) || contains(digests, line))
      continue;
    detail::write_file(path, digests += line);
  }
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
