// The `ptxgen` command, as far as it goes without a GPU.

#include <unistd.h>

#include <nlohmann/json.hpp>

#include <ptxgen/device.hpp>

#include "command/child.hpp"
#include "formats/npy.hpp"
#include "support/checks.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

nlohmann::json report_of(const std::string& line) {
  const Outcome outcome = run_ptxgen(line + " --json");
  REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  return nlohmann::json::parse(outcome.out);
}

void check_bad_input(const std::string& line, std::string_view message) {
  CAPTURE(line);
  const Outcome outcome = run_ptxgen(line);
  CHECK(outcome.status == 2);
  CHECK(outcome.out == "");
  CHECK_CONTAINS(outcome.err, message);
}

TEST_CASE("selftest runs a simulated GPU's paths, and reports one that takes too long") {
  const nlohmann::json report =
      report_of("selftest --device sim --arch sm_100a --only Cluster=2x1,");
  CHECK(report["arch"] == "sm_100a");
  CHECK(report["paths"] == 3);
  CHECK(report["passed"] == 3);
  check_bad_input("selftest --device sim --only nothing", "is in no path's name");
  check_bad_input("selftest --device sim --limit 0", "--limit is 0");
  check_bad_input("selftest --arch sm_100a", "--arch needs --device sim");

  const tools::ChildAnswer late = tools::call_in_child(1, [] { return std::to_string(pause()); });
  CHECK(late.has_timed_out);
  CHECK(late.text == "");
}

TEST_CASE("emit gives the same PTX on standard output, in a file and as JSON") {
  const ScratchFolder folder;
  const std::string line =
      "emit gemm -m 384 -n 512 -k 512 --dtype F16 --transa c --arch sm_90a --config "
      "tile=128x128x32";
  const Outcome printed = run_ptxgen(line);
  CHECK_CONTAINS(printed.out, ".entry stream_k_gemm_f16_t_t(");
  CHECK(run_ptxgen(line + " -o " + folder / "gemm.ptx").out == "");
  CHECK(folder.read("gemm.ptx") == printed.out);
  CHECK(report_of(line)["ptx"] == printed.out);
  CHECK_CONTAINS(run_ptxgen("emit lcg --arch sm_50").out, ".target sm_50");
}

TEST_CASE("plan shows each block's share, as text, as JSON and as a picture") {
  const ScratchFolder folder;
  const std::string line =
      "plan gemm -m 384 -n 512 -k 512 --arch sm_90a --sms 010 --config "
      "tile=128x128x32,schedule=stream_k";
  CHECK_CONTAINS(run_ptxgen(line).out,
                 "blocks  k_steps_each\n     2            20\n     8            19\n");
  const nlohmann::json report = report_of(line + " --svg " + folder / "plan.svg");
  CHECK(report["k_steps"] == 192);
  CHECK(report["blocks"].size() == 10);
  CHECK_CONTAINS(folder.read("plan.svg"), "<title>block 0: tile (0, 0), K steps 0 to 15</title>");
}

TEST_CASE("plan takes a suite") {
  const nlohmann::json rows =
      report_of("plan gemm --arch sm_90a --suite tools/suites/gemm.csv --class Tail,fp8")["rows"];
  REQUIRE(rows.size() == 12);
  CHECK(rows.front()["config"].is_string());
  CHECK(rows.back()["problem"] == "64x5120x8704 e4m3 n t row");
}

TEST_CASE("grouped products are planned, emitted and checked") {
  const std::string sizes = " grouped --experts 3 --top-k 2 --tokens 5 -n 64 -k 128 --weights ";
  for (const std::string& problem : {sizes + "e4m3", sizes + "int4"}) {
    CHECK(report_of("plan" + problem + " --arch sm_90a")["config"].is_string());
    CHECK_CONTAINS(run_ptxgen("emit" + problem + " --arch sm_90a").out, ".entry grouped");
    CHECK(run_ptxgen("run" + problem + " --device sim").status == 0);
  }
  check_bad_input("plan" + sizes + "bf16 --arch sm_90a --config schedule=stream_k", "hybrid");
  check_bad_input("plan" + sizes + "bf16 --arch sm_100a --config native=yes", "no such path");
}

TEST_CASE("the columns and rows of a suite that are passed over are named") {
  const ScratchFolder folder;
  const std::string suite =
      folder.write("s.csv", "m,n,k,batch_size,data_type,dtype\n8,8,32,4,f32\nTotal,8,32\n");
  const Outcome gemm = run_ptxgen("plan gemm --arch sm_90a --suite " + suite);
  CHECK(gemm.status == 0);
  CHECK_CONTAINS(gemm.err, "s.csv: these columns are not used: batch_size, data_type\n");
  CHECK_CONTAINS(gemm.err, "s.csv:3: the row labelled Total is left out");
  CHECK_CONTAINS(run_ptxgen("plan decode --suite " + suite).err, "batch_size, data_type, dtype\n");
  CHECK(run_ptxgen("plan decode -m 1 --suite tools/suites/decode.csv").err == "");
}

TEST_CASE("one long cell does not pad every row of a table") {
  const ScratchFolder folder;
  const std::string text =
      "class,m,n,k\n" + std::string(10'000, 'x') + ",8,8,8\na,8,8,8\nb,8,8,8\n";
  const Outcome outcome =
      run_ptxgen("plan gemm --arch sm_90a --suite " + folder.write("s.csv", text));
  CHECK(outcome.status == 0);
  CHECK(outcome.out.size() < 2 * text.size());
}

TEST_CASE("-o /dev/stdout adds to a log") {
  const ScratchFolder folder;
  const std::string command =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("ptxgen");
  const std::string log = folder.write("log", "earlier\n");
  CHECK(run_program({"/bin/sh", "-c", R"("$0" emit lcg -o /dev/stdout >> "$1")", command, log})
            .status == 0);
  CHECK(folder.read("log") == "earlier\n" + run_ptxgen("emit lcg").out);
}

TEST_CASE(
    "emit prints the GEMM's helpers and epilogues, and what has no kernel is refused by name") {
  CHECK_CONTAINS(run_ptxgen("emit copy --dtype e5m2 --arch sm_86").out, ".entry gemm_copy_8_bits(");
  CHECK_CONTAINS(run_ptxgen("emit reduction -m 64 -n 64 --epilogue SiLU").out,
                 "// The epilogue: silu");
  CHECK_CONTAINS(
      run_ptxgen("emit gemm --dtype e4m3 --dtype-b e5m2 --scales row --fast-accum --batch 2").out,
      ".entry stream_k_gemm_e4m3_n_t_b_e5m2_scales_row_sums_fast_batched(");
  check_bad_input("emit gemm --dtype int32", "only s8 is multiplied");
  check_bad_input("emit gemm --dtype e4m3 --scales block --fast-accum", "applied in f32");
  check_bad_input("tune gemm -m 8 -n 8 -k 8 --candidates 0", "--candidates is 0");
}

TEST_CASE("check lists each kernel with its parameters and needs") {
  const nlohmann::json report = report_of("check tests/data/everyday.ptx");
  CHECK(report["findings"].empty());
  CHECK(report["kernels"][0]["kernel"] == "softmax");
  CHECK(report["kernels"][0]["static_shared"] == 32);
  CHECK(report["kernels"][0]["max_threads"] == 256);
  CHECK(report["kernels"][1]["lowest_target"] == "sm_80");
  CHECK(report["parameters"][1]["type"] == "u32");
}

TEST_CASE("check exits with 3 for a fault, and with 1 for what it cannot judge") {
  const ScratchFolder folder;
  const auto check = [&](const std::string& line) {
    return run_ptxgen(
        "check " +
        folder.write("k.ptx",
                     ".version 7.0\n.target sm_80\n.address_size 64\n.entry k() {\n" + line + "}"));
  };
  const auto times = [](int count, const std::string& line) {
    std::string text;
    while (count-- > 0) text += line;
    return text;
  };
  const Outcome wrong = check("  bra nowhere; } .entry a() { add %r; } .entry b() { exit 1;");
  CHECK(wrong.status == 3);
  CHECK_CONTAINS(wrong.err, "k.ptx:5:3: error: there is no label nowhere\n");
  CHECK_CONTAINS(wrong.err, "error: %r is not declared\n");
  CHECK_CONTAINS(wrong.err, "error: exit takes 0 operands, but has 1\n");
  CHECK(check(".reg .b32 r; not.b32 r, r+1;").status == 1);
  const std::string warnings = times(150, "{ .reg .pred p; @p ret; }\n");
  CHECK(check(warnings).status == 0);
  CHECK_CONTAINS(check(warnings).err, "warning: %p is read but never written");
  CHECK_CONTAINS(check(warnings + "bra nowhere;").err, "error: there is no label nowhere");
  CHECK(check("ret").status == 3);
  check_bad_input("check " + folder / "absent.ptx", "No such file");
}

TEST_CASE("bad usage or input exits with 2 and names the cause") {
  const ScratchFolder folder;
  const std::string sizes = " gemm -m 8 -n 8 -k 128 ";
  check_bad_input("", "subcommand is required");
  check_bad_input("plan gemm -m 8 -n 8", "-k is missing");
  check_bad_input("plan gemm -m 8 -n 8 -k 1e3", "'1e3' is not a whole number");
  check_bad_input("plan gemm -m -8 -n 8 -k 8", "m is -8");
  check_bad_input("plan" + sizes + "--sms 0", "--sms is 0");
  check_bad_input("plan" + sizes + "--suite x.csv", "excludes");
  check_bad_input("plan" + sizes + "--svg " + folder / "no/plan.svg", "there is no folder");
  check_bad_input("emit" + sizes + "--config tile=0x0x0 -o " + folder / "out.ptx", "tile.m is 0");
  check_bad_input("emit" + sizes + "--arch sm_75", "needs sm_80");
  check_bad_input("run" + sizes + "--lda 96", "lda is 96, but a row of A has 128 elements");
  check_bad_input("run" + sizes + "--oracle numpy", "oracle is 'numpy'");
  check_bad_input("run" + sizes + "--device tpu", "device is 'tpu'");
  check_bad_input("bench gemm --suite " + folder / "absent.csv", "absent.csv: No such file");
  check_bad_input("bench gemm --suite tools/suites/gemm.csv --class huge",
                  "no row of class 'huge'");
  CHECK(folder.count_files() == 0);

  const auto ones = [](std::int64_t, std::int64_t) { return 1.0; };
  check_bad_input("run gemm --a " + folder.write("a.npy", tools::to_npy(2, 3, ones)) + " --b " +
                      folder.write("b.npy", tools::to_npy(3, 4, ones)),
                  "b.npy gives k = 4, but");
}

TEST_CASE("without a GPU, run says that it simulates, and bench exits with 1" *
          doctest::skip(Device::count() != 0)) {
  const Outcome simulated = run_ptxgen("run gemm -m 8 -n 8 -k 8");
  CHECK(simulated.status == 0);
  CHECK_CONTAINS(simulated.err, "there is no GPU, so this runs on the simulator");
  for (const char* line :
       {"run gemm -m 8 -n 8 -k 8 --device cuda:0", "bench gemm -m 8 -n 8 -k 8"}) {
    const Outcome outcome = run_ptxgen(line);
    CHECK(outcome.status == 1);
    CHECK_CONTAINS(outcome.err, "the CUDA driver");
  }
}

TEST_CASE("info, --help and --version work anywhere") {
  CHECK(report_of("info")["gpus"] == Device::count());
  CHECK_CONTAINS(run_ptxgen("--help").out, "Examples:");
  CHECK_CONTAINS(run_ptxgen("cache warm --help").out, "Examples:\n  ptxgen cache warm --suite");
  CHECK(run_ptxgen("--version").out == "ptxgen " PTXGEN_VERSION "\n");
}

}  // namespace
}  // namespace ptxgen::test
