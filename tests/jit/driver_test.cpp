// Starting the driver, contexts and captures, on a stand-in and in processes of their own.

#include "jit/reset.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

std::string use_driver(const std::string& fault, const std::string& what) {
  const ScratchFolder cache;
  return run_built_with({"LD_LIBRARY_PATH=" PTXGEN_STAND_IN, "STAND_IN=" + fault,
                         "PTXGEN_ROUTE=driver", "PTXGEN_CACHE_DIR=" + cache / ""},
                        "use_driver", {what})
      .out;
}

TEST_CASE("a driver that is there but does not work is an error, and not a lack of GPUs") {
  CHECK_CONTAINS(use_driver("", "count"), "1 GPUs");
  for (const char* fault : {"no_device", "stub"}) {
    CHECK_CONTAINS(use_driver(fault, "count"), "0 GPUs");
    CHECK_CONTAINS(use_driver(fault, "plan"), "plan: unavailable: ");
  }
  CHECK_CONTAINS(use_driver("mismatch", "count"),
                 "count: device_failure: cannot start the CUDA driver");
  CHECK_CONTAINS(use_driver("missing_symbol", "count"),
                 "count: unavailable: the CUDA driver lacks");
}

TEST_CASE("what outlives a reset of its context harms nothing in the next") {
  check_outcome_of_reset(use_driver("", "reset"));
}

TEST_CASE("a plan is for the SMs of its context, and the bandwidth is the driver's") {
  CHECK_CONTAINS(use_driver("green", "plan"), "16 SMs, 3352.32 GB/s");
  CHECK_CONTAINS(use_driver("old", "plan"), "132 SMs");
}

TEST_CASE("allocating, freeing and waiting leave another thread's capture alone") {
  CHECK(use_driver("capturing", "calls") == "calls works\n");
}

}  // namespace
}  // namespace ptxgen::test
