// The burn test and the benchmark with stand-ins for NVIDIA's libraries, in processes of their own.

#include "support/checks.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

Outcome burn_with(const std::string& nvml, const std::string& bus_id) {
  return run_built_with({"LD_LIBRARY_PATH=" PTXGEN_STAND_INS + nvml}, "burn_with_nvml", {bus_id});
}

/// With a driver that runs nothing, and a cuBLASLt that cannot start.
Outcome run_on_stand_in(const std::vector<std::string>& arguments, const std::string& fault = {}) {
  return run_built_with({"LD_LIBRARY_PATH=" PTXGEN_STAND_IN ":" PTXGEN_STAND_INS "cublaslt",
                         "PTXGEN_ROUTE=driver", "STAND_IN=" + fault},
                        "ptxgen", arguments);
}

TEST_CASE("NVML is read with and without the calls that it will remove, and names the GPU") {
  for (const char* nvml : {"nvml", "old_nvml"}) {
    const Outcome outcome = burn_with(nvml, "0000:1B:00.0");
    CHECK(outcome.status == 0);
    CHECK_CONTAINS(outcome.out, "\nuuid=GPU-1234\n");
    CHECK_CONTAINS(outcome.out,
                   "\npower_median_w=400.0\npower_limit_w=700.0\ntemperature_max_c=71.0\n"
                   "sm_clock_median_mhz=1500.0\nmemory_clock_median_mhz=2600.0\n"
                   "throttle_reasons=power_cap\n");
    CHECK_CONTAINS(outcome.out, R"(uuid="GPU-1234",pci_bus_id="0000:1B:00.0",status="OK"} 1)");
  }
}

TEST_CASE("a GPU that NVML loses is a fault, and one that it never knew is not") {
  for (const auto& [bus_id, cause] : {std::pair{"gone", "NVML has lost the GPU: GPU is lost"},
                                      {"lost", "NVML has lost the GPU: GPU is lost"},
                                      {"silent", "they have stopped answering"}}) {
    const Outcome outcome = burn_with("nvml", bus_id);
    CHECK(outcome.status == 3);
    CHECK_CONTAINS(outcome.out, cause);
    CHECK_CONTAINS(outcome.out, "\nfault=lost gpu=0 ");
  }
  const Outcome unknown = burn_with("nvml", "unknown");
  CHECK(unknown.status == 0);
  CHECK_CONTAINS(unknown.out, "warning=the sensors cannot be read: NVML has no GPU at unknown");
}

TEST_CASE("a burn reports a cuBLASLt that cannot start, and runs its own kernels") {
  const Outcome outcome = run_on_stand_in(
      {"burn", "-t", "0.1", "--strict", "--backend", "cublaslt", "--profile", "lcg"});
  CHECK_CONTAINS(outcome.out, "\nbackend=driver-ptx\n");
  CHECK_CONTAINS(outcome.out, "\ncublasLt=unavailable\n");
  CHECK_CONTAINS(outcome.out, "cuBLASLt cannot start: the library was not initialized");
  CHECK(!contains(outcome.err, "cuBLASLt"));
}

TEST_CASE("the benchmark reports a cuBLASLt that cannot start, and goes on") {
  CHECK_CONTAINS(run_on_stand_in({"bench", "gemm", "-m", "8", "-n", "8", "-k", "8"}).err,
                 "cuBLASLt cannot start: the library was not initialized; timing ptxgen alone");
}

TEST_CASE("a driver that fails to start is an error of every command, and not a missing GPU") {
  const auto out_of = [](const std::vector<std::string>& line) {
    const Outcome outcome = run_on_stand_in(line, "mismatch");
    CHECK(outcome.status == 1);
    CHECK_CONTAINS(outcome.out + outcome.err, "cannot start the CUDA driver");
    return outcome.out;
  };
  for (const char* device : {"cuda:0", "all"})
    CHECK(out_of({"burn", "--device", device}).ends_with("\nstatus=ERROR\n"));
  CHECK(out_of({"run", "gemm", "-m", "8", "-n", "8", "-k", "8"}) == "");
  CHECK_CONTAINS(out_of({"info"}), "failed (cannot start");
}

}  // namespace
}  // namespace ptxgen::test
