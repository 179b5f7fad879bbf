#include <ptxgen/device.hpp>

#include "support/checks.hpp"
#include "support/process.hpp"
#include "support/sample_module.hpp"

namespace ptxgen::test {
namespace {

TEST_CASE("a module's kernels compute what the host does, and share its variables") {
  const Device device = Device::cuda();
  const std::vector<KernelSource> kernels = generate_sample_module();
  const Buffer out = device.allocate(kSampleThreads * sizeof(float));
  for (const std::uint32_t first : {0U, 500U}) {
    const SampleJob job{first, 0.25F, out.data()};
    device.load(kernels[0])({.block = kSampleThreads}, job);
    std::vector<float> result(kSampleThreads);
    device.download(result.data(), out, out.size());
    for (int thread = 0; thread < kSampleThreads; ++thread)
      CHECK(result[thread] == expected_sample(job, thread));
  }
  device.load(kernels[1])({}, out.data());
  std::uint32_t total = 0;
  device.download(&total, out, sizeof total);
  CHECK(total == 1020);
}

TEST_CASE("printf prints, and an assertion or a trap fails the launch") {
  const Outcome printed = run_built("failing_kernel", "0");
  CHECK(printed.status == 0);
  CHECK(printed.out == "mode 0: -5% of \"1.50\" is 1099511627776\n");

  const Outcome asserted = run_built("failing_kernel", "1");
  CHECK(asserted.status == 1);
  CHECK_CONTAINS(asserted.err, "sample_module.cpp:");
  CHECK_CONTAINS(asserted.err, "mode is not 1");

  const Outcome trapped = run_built("failing_kernel", "2");
  CHECK(trapped.status == 1);
  CHECK_CONTAINS(trapped.err, "cannot finish the stream's work");
}

}  // namespace
}  // namespace ptxgen::test
