// How kernels reach a stand-in driver, in processes of their own.

#include <filesystem>
#include <future>

#include <ptxgen/jit.hpp>
#include <ptxgen/kernels/burn.hpp>
#include <ptxgen/kernels/gemm.hpp>
#include <ptxgen/kernels/lcg.hpp>
#include <ptxgen/support/format.hpp>

#include "support/checks.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr const char* kNoPtxas = "PTXGEN_PTXAS=/nowhere";
constexpr const char* kNoNvrtc = "PTXGEN_NVRTC=/nowhere";

struct Machine {
  ScratchFolder folder;
  std::string cache = folder / "a café with spaces";
  std::string lcg = folder.write("lcg.ptx", generate_lcg(Arch::sm_80).ptx);

  [[nodiscard]] Outcome run(Words variables, std::string_view program,
                            const Words& arguments) const {
    variables.insert(variables.begin(),
                     {"LD_LIBRARY_PATH=" PTXGEN_STAND_IN, "PTXGEN_PTXAS=" PTXGEN_PTXAS,
                      "PTXGEN_ROUTE=", "PTXGEN_CACHE_DIR=" + cache});
    return run_built_with(variables, program, arguments);
  }
  [[nodiscard]] std::string load(const Words& variables, const Words& what = {}) const {
    return run(variables, "load_kernels", what.empty() ? Words{lcg} : what).out;
  }

  [[nodiscard]] std::vector<jit::CacheEntry> entries() const { return jit::Cache{cache}.list(); }
  [[nodiscard]] std::ptrdiff_t count_files() const {
    return std::distance(fs::directory_iterator{cache}, {});
  }

  /// A ptxas of this version, which runs `command` for anything else.
  [[nodiscard]] std::string own_ptxas(std::string_view version,
                                      std::string_view command = "exec " PTXGEN_PTXAS
                                                                 R"( "$@")") const {
    const std::string path = folder.write(
        formatted("ptxas-{}", version),
        formatted("#!/bin/sh\n[ \"$1\" = --version ] && echo 'release, V{}' && exit\n{}\n", version,
                  command));
    fs::permissions(path, fs::perms::owner_all);
    return "PTXGEN_PTXAS=" + path;
  }
};

TEST_CASE("a second process compiles nothing and writes no file") {
  const Machine machine;
  const std::string ptxas = machine.own_ptxas("13.0.1");
  const std::string first = machine.load({ptxas}, {"gemm"});
  CHECK_CONTAINS(first, "\ncompiled ptxas: it is as new as the driver");
  const auto files = machine.count_files();
  const std::string second = machine.load({ptxas}, {"gemm"});
  CHECK_CONTAINS(second, first.substr(0, first.find('\n')) + "\ncached ptxas");
  CHECK(!contains(second, "compiled "));
  CHECK(machine.count_files() == files);
  CHECK(fs::status(machine.cache).permissions() == fs::perms::owner_all);
}

TEST_CASE("eight processes with one empty cache all load, and leave one whole entry") {
  const Machine machine;
  std::vector<std::future<std::string>> runs(8);
  for (auto& run : runs)
    run = std::async(std::launch::async, [&] { return machine.load({"PTXGEN_ROUTE=ptxas"}); });
  for (auto& run : runs) CHECK_CONTAINS(run.get(), " ptxas: it was chosen");
  REQUIRE(machine.entries().size() == 1);
  CHECK(machine.entries()[0].name == "lcg_burn");
  CHECK(machine.count_files() == 2);  // The other is the memo of ptxas's version.
}

TEST_CASE("after a process is killed while compiling, the next one compiles") {
  const Machine machine;
  CHECK(machine.run({machine.own_ptxas("13.0.1", "kill -9 $PPID")}, "load_kernels", {machine.lcg})
            .status == -1);
  CHECK_CONTAINS(machine.load({machine.own_ptxas("13.0.1")}), "compiled ptxas");
}

TEST_CASE("each compiler version has its own entries, and an older one yields to the driver") {
  const Machine machine;
  for (const char* version : {"13.0.1", "13.1.2"})
    CHECK_CONTAINS(machine.load({machine.own_ptxas(version)}), "compiled ptxas");
  CHECK(machine.entries().size() == 2);
  CHECK(machine.load({machine.own_ptxas("12.9.3")}) ==
        "compiled driver: ptxas 12.9.3 does not match the driver or the GPU\n");
  CHECK(machine.load({machine.own_ptxas("13.0.4", "kill -SEGV $$")}) ==
        "compiled driver: ptxas failed\n");
  CHECK_CONTAINS(machine.load({kNoPtxas}), "compiled driver: PTXGEN_PTXAS is '/nowhere'");
}

TEST_CASE("ptxas gets huge pages, unless the user has tunables of their own") {
  const Machine machine;
  const std::string ptxas = machine.own_ptxas(
      "13.0.1", formatted("echo \"$GLIBC_TUNABLES\" > {}; exit 1", machine.folder / "tunables"));
  CHECK_CONTAINS(machine.load({ptxas, "GLIBC_TUNABLES="}), "ptxas failed");
  CHECK_CONTAINS(machine.folder.read("tunables"), "hugetlb=1");
  CHECK_CONTAINS(machine.load({ptxas, "GLIBC_TUNABLES=glibc.malloc.hugetlb=0"}), "ptxas failed");
  CHECK(machine.folder.read("tunables") == "glibc.malloc.hugetlb=0\n");
}

TEST_CASE("it works with no home, and with a cache that cannot be written") {
  const Machine machine;
  for (const std::string& cache : {std::string{}, std::string{"off"}, machine.lcg + "/cache"}) {
    for (int run = 0; run < 2; ++run)
      CHECK_CONTAINS(machine.load({"PTXGEN_ROUTE=ptxas",
                                   "HOME=", "XDG_CACHE_HOME=", "PTXGEN_CACHE_DIR=" + cache}),
                     "compiled ptxas");
  }
  CHECK_CONTAINS(machine.load({"PTXGEN_ROUTE=ptxas", "HOME=" + machine.folder / "home",
                               "XDG_CACHE_HOME=", "PTXGEN_CACHE_DIR="}),
                 "compiled");
  CHECK(jit::Cache{machine.folder / "home/.cache/ptxgen"}.list().size() == 1);
}

TEST_CASE("a driver that cannot take the PTX gets a cubin, or the error names the driver needed") {
  const Machine machine;
  for (const char* fault : {"STAND_IN=no_jit", "STAND_IN=behind"}) {
    CHECK_CONTAINS(machine.load({fault}), " ptxas: ");
    CHECK_CONTAINS(machine.load({fault, kNoPtxas}), " nvrtc: the driver and ptxas failed");
    CHECK_CONTAINS(machine.load({fault, kNoPtxas, kNoNvrtc}),
                   "PTX 7.0 needs driver 525 or later with its JIT on");
  }
  CHECK_CONTAINS(machine.load({"STAND_IN=old"}), "compiled driver");
  std::string newer = generate_lcg(Arch::sm_80).ptx;
  newer.replace(newer.find(".version 7.0"), 12, ".version 8.1");
  const std::string outcome =
      machine.load({"STAND_IN=old", machine.own_ptxas("13.0.1", "exit 1"), kNoNvrtc},
                   {machine.folder.write("newer.ptx", newer)});
  CHECK_CONTAINS(outcome, "PTX 8.1 needs driver 530 or later");
}

TEST_CASE("a kernel with clusters has their scope, but still loads on older drivers and toolkits") {
  const Machine machine;
  const std::string ptx = generate_gemm({}, parse_gemm_config("cluster=2x1"), Arch::sm_90a).ptx;
  CHECK_CONTAINS(ptx, "mbarrier.arrive.relaxed.cluster.shared::cluster");
  CHECK_CONTAINS(ptx, "mbarrier.arrive.expect_tx.relaxed.cluster");
  CHECK(!contains(ptx, "try_wait.parity.shared.b64 %has_passed,"));
  const Words file{machine.folder.write("clusters.ptx", ptx)};
  CHECK_CONTAINS(machine.load({"STAND_IN=old", "PTXGEN_ROUTE=driver"}, file), "compiled driver");
  const std::string keeps_input =
      formatted(R"(for last; do :; done; cat "$last" > {}; exec {} "$@")",
                machine.folder / "input.ptx", PTXGEN_PTXAS);
  for (const auto& [release, version] :
       {std::pair{"12.1.1", "8.1"}, {"12.6.1", "8.5"}, {"12.8.1", "8.6"}}) {
    CHECK_CONTAINS(
        machine.load({"PTXGEN_ROUTE=ptxas", machine.own_ptxas(release, keeps_input)}, file),
        "compiled ptxas");
    CHECK_CONTAINS(machine.folder.read("input.ptx"), formatted(".version {}\n", version));
  }
}

TEST_CASE("a missing symbol and a lack of memory are errors that say so") {
  const Machine machine;
  CHECK(machine.load({"STAND_IN=missing_symbol"}) ==
        "unavailable: the CUDA driver lacks cuLaunchKernelEx\n");
  CHECK_CONTAINS(machine.load({"STAND_IN=out_of_memory"}), "out_of_memory: cannot load the module");
  CHECK_CONTAINS(machine.load({"PTXGEN_ROUTE=gcc"}), "invalid_argument: route is 'gcc'");
}

TEST_CASE("a cubin for another SM is refused by name, and a launch is checked against its kernel") {
  const Machine machine;
  const std::string cubin = machine.folder / "lcg.cubin";
  const auto load_for = [&](const Words& target) {
    Words line{"compile", machine.lcg, "-o", cubin};
    line.insert(line.end(), target.begin(), target.end());
    CHECK(machine.run({}, "ptxgen", line).status == 0);
    return machine.load({}, {cubin});
  };
  CHECK_CONTAINS(load_for({"--arch", "sm_80"}),
                 "unsupported: the cubin is for sm_80, but  is sm_90");
  CHECK_CONTAINS(load_for({}), "lcg_burn takes 3 arguments, but got 1");
  CHECK(jit::Cubin::read(cubin).target() == "sm_90a");
}

TEST_CASE("a warmed folder serves a machine that has no compiler and no JIT, and stays as it is") {
  const Machine machine;
  const Words warm{
      "cache",  "warm",       "--suite", machine.folder.write("suite.csv", "m,n,k\n24,512,8192\n"),
      "--arch", "sm_90a",     "--sms",   "132",
      "--dir",  machine.cache};
  const Outcome warmed = run_built_with({}, "ptxgen", warm);
  REQUIRE_MESSAGE(warmed.status == 0, warmed.err);
  CHECK_CONTAINS(run_built_with({}, "ptxgen", warm).out, "compiled  0\n");
  // Python's kernels for the scales of a bf16 model.
  CHECK_CONTAINS(run_built_with({}, "ptxgen", {"cache", "list", "--dir", machine.cache}).out,
                 "decode_int4_g128_bf16_x_bf16");

  const std::size_t cubins = machine.entries().size();
  const std::string loaded =
      machine.load({"STAND_IN=no_jit", kNoPtxas, kNoNvrtc, "PTXGEN_CACHE_MB=1"},
                   {"gemm", "ranges", "decode", "burn"});
  CHECK_CONTAINS(loaded, "cached ptxas: it was compiled ahead of time");
  CHECK(!contains(loaded, "cannot"));
  CHECK_CONTAINS(machine.load({machine.own_ptxas("13.7.7")}, {"burn"}),
                 "cached ptxas: it was compiled ahead of time");
  CHECK(machine.entries().size() == cubins);
}

TEST_CASE("a toolkit that does not know a target compiles for an earlier one that the GPU runs") {
  const Machine machine;
  const std::string cubin = machine.folder / "lcg.cubin";
  for (const auto& [version, arch, target] : {std::array{"12.8.1", "sm_103a", "sm_100"},
                                              {"12.8.1", "sm_121a", "sm_120"},
                                              {"12.8.1", "sm_120a", "sm_120a"},
                                              {"12.9.1", "sm_88", "sm_87"},
                                              {"12.9.1", "sm_103a", "sm_103a"}}) {
    const Words line{"compile", machine.lcg, "--arch", arch, "-o", cubin};
    REQUIRE(machine.run({machine.own_ptxas(version)}, "ptxgen", line).status == 0);
    CHECK(jit::Cubin::read(cubin).target() == target);
  }
}

TEST_CASE("a kernel that was pinned for a plain target serves that GPU's own target") {
  const Machine machine;
  jit::pin(generate_lcg(Arch::sm_80), Arch::sm_90, {.cache = jit::Cache{machine.cache}});
  CHECK(machine.load({"STAND_IN=no_jit", kNoPtxas, kNoNvrtc}) ==
        "cached ptxas: it was compiled ahead of time\n");
}

TEST_CASE("a folder is warmed with the kernels that the GPU will ask for") {
  for (const auto& [given, own] :
       {std::pair{"sm_120", Arch::sm_120a}, {"sm_100f", Arch::sm_100a}}) {
    const Machine machine;
    const Outcome warmed = run_built_with(
        {}, "ptxgen",
        {"cache", "warm", "--kernels", "burn", "--arch", given, "--dir", machine.cache});
    REQUIRE_MESSAGE(warmed.status == 0, warmed.err);
    for (const KernelSource& kernel : generate_burn(BurnProfile::lcg, describe_device(own)))
      CHECK(jit::pin(kernel, own, {.cache = jit::Cache{machine.cache}}).provenance.was_cached);
  }
}

TEST_CASE("a folder of format 1 is read whole, and serves its kernel") {
  const Machine machine;
  fs::copy("tests/data/cache_v1", machine.cache);
  const std::vector<jit::CacheEntry> entries = machine.entries();
  REQUIRE(entries.size() == 2);
  for (const jit::CacheEntry& entry : entries) CHECK(entry.target == "sm_90a");
  CHECK(machine.load({"STAND_IN=no_jit", kNoPtxas, kNoNvrtc}, {"tests/data/cache_v1/kernel.ptx"}) ==
        "cached ptxas: it was compiled ahead of time\n");
}

}  // namespace
}  // namespace ptxgen::test
