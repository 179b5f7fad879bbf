// `ptxgen burn`, on simulated GPUs.

#include "command/burn_options.hpp"
#include "support/checks.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

TEST_CASE("times and sizes take units, and zero or less means the default") {
  const auto seconds = [](const char* text) {
    return tools::burn_options_of({.time = text}).seconds;
  };
  CHECK(seconds("90") == 90);
  CHECK(seconds("10m") == 600);
  CHECK(seconds("1h") == 3600);
  CHECK(seconds(" 1.5 H") == 5400);
  CHECK(seconds("0") == 5);
  CHECK(seconds("-3") == 5);
  const auto size = [](const char* text) { return tools::burn_options_of({.size = text}); };
  CHECK(size("4096").buffer_bytes == std::size_t{4} << 30);
  CHECK(size("90%").memory_share == 0.9);
  CHECK(size("-1").buffer_bytes == 64 << 20);
  CHECK(!size("0%").memory_share);
}

TEST_CASE("bad usage is refused before any GPU is opened") {
  for (const auto& [flags, message] : {std::pair{"-t abc", "--seconds is 'abc'"},
                                       {"-t nan", "--seconds is 'nan'"},
                                       {"-t 5x", "--seconds is '5x'"},
                                       {"-t 400d", "the limit is 366d"},
                                       {"-m 101%", "the limit is 100%"},
                                       {"-m lots", "--size-mb is 'lots'"},
                                       {"--profile fp16", "fp16_tensor"},
                                       {"--backend cuda", "cublaslt"},
                                       {"--device tpu", "cuda:N, all or sim"},
                                       {"--gpus 2", "need --device sim"},
                                       {"--device sim --gpus 0", "--gpus is 0"},
                                       {"--device sim --sms 0", "sm_count is 0"},
                                       {"--inject-fault=byte", "nan"},
                                       {"--prometheus no/such/file", "there is no folder"}}) {
    const Outcome outcome = run_ptxgen(std::string{"burn "} + flags);
    CAPTURE(flags);
    CHECK(outcome.status == 2);
    CHECK(outcome.out == "");
    CHECK_CONTAINS(outcome.err, message);
  }
}

TEST_CASE("without a GPU it says why, and does not fall back on the simulator") {
  for (const char* device : {"cuda:0", "all"}) {
    const Outcome outcome =
        run_built_with({"CUDA_VISIBLE_DEVICES="}, "ptxgen", {"burn", "--device", device});
    CHECK(outcome.status == 1);
    CHECK_CONTAINS(outcome.err, "CUDA driver");
    CHECK(outcome.out.ends_with("\nstatus=ERROR\n"));
  }
}

TEST_CASE("ptxgen-burn runs several GPUs in the memory that they have, and writes its files") {
  const ScratchFolder folder;
  const Outcome outcome = run_built(
      "ptxgen-burn",
      "-t 0.2 -m 999999 --device SIM --gpus 2 --profile LCG,fp16_tensor --backend cublaslt --svg " +
          folder / "burn.svg" + " --prometheus " + folder / "burn.prom");
  CHECK(outcome.status == 0);
  CHECK(outcome.err == "");
  CHECK_CONTAINS(outcome.out, "backend=driver-ptx\nduration_s=0.2\nbuffer_mb=1\n");
  CHECK_CONTAINS(outcome.out, "block=fp16\nlcg=READY\nfp16_tensor_iterations=");
  CHECK_CONTAINS(outcome.out, "cublasLt=unavailable\ngpu=1\n");
  CHECK(outcome.out.ends_with("gpu_status=OK\n\nstatus=OK\n"));
  CHECK_CONTAINS(folder.read("burn.svg"), "GPU 1, simulated sm_90a: OK");
  CHECK_CONTAINS(folder.read("burn.prom"), "\nptxgen_burn_running 0\n");
  CHECK(folder.count_files() == 2);
}

TEST_CASE("a flipped bit or a NaN exits with 3, naming the SM and the profile") {
  for (const char* flag : {"--inject-fault", "--inject-fault=nan"}) {
    const Outcome outcome = run_ptxgen(
        std::string{"burn -t 0.1 --device sim --profile fp8_e5m2 --inject-sm 3 "} + flag);
    CHECK(outcome.status == 3);
    CHECK_CONTAINS(outcome.out, "\nfault=wrong_result gpu=0 profile=fp8_e5m2 sm=3 address=0x");
    CHECK(outcome.out.ends_with("\nstatus=FAULT\n"));
  }
}

TEST_CASE("a signal ends it with the report so far") {
  for (const char* signal : {"INT", "TERM"}) {
    const Outcome outcome = interrupt_ptxgen(signal, "burn -t 1h --device sim");
    CHECK(outcome.status == 1);
    CHECK_CONTAINS(outcome.out, "\nduration_s=3600\n");
    CHECK(outcome.out.ends_with("\nstatus=INTERRUPTED\n"));
  }
}

TEST_CASE("emit prints each profile's kernels") {
  CHECK_CONTAINS(run_ptxgen("emit burn").out, ".entry burn_fp16_tensor(");
  CHECK_CONTAINS(run_ptxgen("emit burn --profile fp4_e2m1 --arch sm_120a").out,
                 ".kind::mxf4.block_scale");
  CHECK_CONTAINS(run_ptxgen("emit burn --profile memory --check").out, ".entry burn_read(");
  CHECK(run_ptxgen("emit burn --profile lcg --check").status == 2);
}

}  // namespace
}  // namespace ptxgen::test
