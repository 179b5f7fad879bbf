// `ptxgen run` on the simulator.

#include <nlohmann/json.hpp>

#include <ptxgen/ptx/instructions.hpp>
#include <ptxgen/tensor_map.hpp>

#include "formats/npy.hpp"
#include "support/checks.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

using namespace ptx;
using tools::NpyArray;

std::string generate_axpy() {
  Kernel k{"axpy", Arch::sm_80};
  const StructParam job = k.struct_param("job", 16, 8);
  const auto y = k.param<Global<bf16>>("y");
  const auto n = k.param<s32>("n");
  const Val<u32> i = k.global_thread_index().named("i");
  k.if_(convert<s32>(i) < n, [&] {
    store(y[i], convert<bf16>(mad(job.field<f32>(0), load(job.field<Global<f32>>(8)[i]),
                                  convert<f32>(load(y[i])))));
  });
  return k.finish().ptx;
}

struct Files : ScratchFolder {
  /// `@` stands for the folder.
  [[nodiscard]] Outcome run(std::string line) const {
    for (std::size_t at = 0; (at = line.find('@')) != std::string::npos;)
      line.replace(at, 1, *this / "");
    return run_ptxgen("run --device sim " + line);
  }

  std::string axpy = write("axpy.ptx", generate_axpy());
  std::string x =
      write("x.npy", tools::to_npy(4, 8, [](auto row, auto column) { return 8 * row + column; }));
};

TEST_CASE("a GEMM runs on the simulator and is checked") {
  const Outcome outcome =
      run_ptxgen("run gemm -m 70 -n 50 -k 300 --device sim --sms 3 --resident 1 --json");
  CHECK(outcome.status == 0);
  const auto report = nlohmann::json::parse(outcome.out);
  CHECK(report["device"] == "simulated sm_90a");
  CHECK(report["checked_elements"] == 3500);
  CHECK(!report.contains("time_us"));
  CHECK(run_ptxgen("run gemm -m 8 -n 8 -k 8 --device sim --oracle cublaslt").status == 2);
  CHECK(run_ptxgen("bench gemm -m 8 -n 8 -k 8 --device sim").status == 2);
}

TEST_CASE("run's own flags may stand before or after gemm and decode") {
  const std::string own = " --device sim --arch sm_80 --sms 3 --seed 5 --json ";
  for (const char* problem : {"gemm -m 9 -n 9 -k 40", "decode -m 3 -n 16 -k 128"}) {
    const Outcome before = run_ptxgen("run" + own + problem);
    CHECK(nlohmann::json::parse(before.out)["device"] == "simulated sm_80");
    CHECK(before.out == run_ptxgen(std::string{"run "} + problem + own).out);
  }
}

TEST_CASE_FIXTURE(Files, "run decode checks epilogues and rounded weights") {
  const std::string layer = "decode -m 3 -n 16 -k 128 --sms 2 --out @y.npy ";
  const auto result_with = [&](const std::string& flags) {
    const Outcome outcome = run(layer + flags);
    CHECK_MESSAGE(outcome.status == 0, outcome.out, outcome.err);
    return NpyArray::read(*this / "y.npy");
  };
  CHECK(result_with("--epilogue bias,swiglu,residual").shape == std::vector<std::int64_t>{3, 8});
  const NpyArray exact = result_with("");
  CHECK(result_with("--round-weights").data != exact.data);
  CHECK(result_with("--epilogue residual,gelu").data != exact.data);
  CHECK_CONTAINS(run("decode -m 3 -n 15 -k 128 --epilogue swiglu").err, "must be even");
}

TEST_CASE_FIXTURE(Files, "run takes every kind of product, and a tuning file") {
  const Outcome outcome =
      run("gemm -m 20 -n 9 -k 33 --dtype f64 --batch 2 --layout col --lda 21 --epilogue bias,gelu "
          "--arch sm_86 --device sim --tuning tests/data/tuning_v1.json --out @d.npy");
  CHECK_MESSAGE(outcome.status == 0, outcome.err);
  CHECK_CONTAINS(outcome.err, "so it is ignored");
  const NpyArray d = NpyArray::read(*this / "d.npy");
  CHECK(d.shape == std::vector<std::int64_t>{40, 9});
  CHECK(d.element.bytes == 8);
}

TEST_CASE_FIXTURE(Files, "a PTX file takes numbers, structs and arrays") {
  const Outcome outcome =
      run("@axpy.ptx --grid 2 --block 16 --arg f32:2,in:@x.npy --arg inout:@x.npy:@y.npy:bf16 "
          "--arg 31");
  CHECK_MESSAGE(outcome.status == 0, outcome.err);
  const tools::NpyMatrix y = tools::NpyMatrix::read(*this / "y.npy");
  CHECK((y.rows() == 4 && y.at(1, 2) == 30 && y.at(3, 7) == 31));

  CHECK(run("@axpy.ptx --block 32 --arg f32:-1.5,in:@x.npy --arg out:@z.npy:bf16:32 --arg 0x20")
            .status == 0);
  const NpyArray z = NpyArray::read(*this / "z.npy");
  CHECK((z.shape == std::vector<std::int64_t>{32} && decode(DType::f32, z.bits_at(2)) == -3));
}

TEST_CASE_FIXTURE(Files, "a tensor map is made from an array") {
  Kernel k{"corner", Arch::sm_90a};
  const Val<u64> map = k.struct_param<TensorMap>("map").address();
  const Shared<u8> tile = k.dynamic_shared(32, 128);
  for (int i = 0; i < 8; ++i) store(tile.as<s32>()[i], -i);
  fence_proxy_async(k);
  tensor_store(map, {k.constant<u32>(1), k.constant<u32>(4)}, tile);
  bulk_commit_group(k);
  bulk_wait_group_read(k, 0);
  const std::string line =
      write("corner.ptx", k.finish().ptx) + " --block 1 --arg map:2x4:0:out:@d.npy:s32:3x8";
  CHECK_CONTAINS(run(line).err, "--shared is missing");
  CHECK(run(line + " --shared 32").status == 0);
  CHECK(NpyArray::read(*this / "d.npy").bits_at(23) == -7U);
}

TEST_CASE_FIXTURE(Files, "a finding exits with 3 and writes no file") {
  const std::string line =
      "@axpy.ptx --block 64 --arg f32:2,in:@x.npy --arg out:@y.npy:bf16:64 --arg 33";
  CHECK_CONTAINS(run(line).err, "thread 32");
  const Outcome outcome = run(line + " --json --seed 9");
  CHECK(outcome.status == 3);
  const auto report = nlohmann::json::parse(outcome.out);
  CHECK((report["result"] == "out_of_bounds" && report["seed"] == 9 &&
         report["finding"][0]["thread"][0] == 32));
  CHECK(count_files() == 2);
}

TEST_CASE_FIXTURE(Files, "--trace follows one thread") {
  const std::string line =
      "@axpy.ptx --grid 2 --block 16 --arg f32:2,in:@x.npy --arg zeros:64 --arg 32 --trace ";
  const std::string trace = run(line + "1:3").out;
  CHECK_CONTAINS(trace, "%i=0x13");
  CHECK_CONTAINS(trace, "=0x42180000 (38)");
  CHECK(trace.find("%i=") == trace.rfind("%i="));
  CHECK_CONTAINS(run(line + "2:3").err, "the launch has no such thread");
}

TEST_CASE_FIXTURE(Files, "bad arguments exit with 2 and name the cause") {
  const std::string good = "@axpy.ptx --block 1 --arg f32:2,in:@x.npy ";
  const std::pair<std::string, std::string_view> cases[] = {
      {"", "run needs gemm, decode or a PTX file"},
      {"@x.npy", "x.npy:1:1"},
      {"@axpy.ptx --kernel other", "has axpy"},
      {"@axpy.ptx", "--block is missing"},
      {"@axpy.ptx --block 4xy", "--block is '4xy'"},
      {good, "there are 1 --arg flags, but axpy takes 3"},
      {good + "--arg @x.npy --arg 1", "an array needs in:"},
      {good + "--arg in:@none.npy --arg 1", "none.npy"},
      {good + "--arg inout:@x.npy --arg 1", "the file to write is missing"},
      {good + "--arg out:@y.npy --arg 1", "must look like out:y.npy:f32:64x128"},
      {good + "--arg out:@no/y.npy:f32:4 --arg 1", "there is no folder"},
      {good + "--arg out:@y.npy:f32:99999999x99999999 --arg 1", "at most 64 axes and"},
      {good + "--arg zeros:4 --arg 1.5", "'1.5' is not a whole number of 32 bits"},
      {good + "--arg zeros:4 --arg 4294967296", "not a whole number of 32 bits"},
      {good + "--arg zeros:4 --arg zeros:4", "it has 8 bytes, but the parameter has 4"}};
  for (const auto& [line, message] : cases) {
    const Outcome outcome = run(line);
    CHECK(outcome.status == 2);
    CHECK_CONTAINS(outcome.err, message);
  }
}

}  // namespace
}  // namespace ptxgen::test
