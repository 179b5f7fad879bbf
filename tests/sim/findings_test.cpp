// What one thread can do wrong, and how it is reported.

#include <algorithm>
#include <utility>

#include <ptxgen/ptx/parser.hpp>

#include "sim/rig.hpp"
#include "support/sample_module.hpp"

namespace ptxgen::test {
namespace {

using namespace ptx;

TEST_CASE("a finding names the block, the thread, the PTX line and the C++ line") {
  Probe p;
  const int line = __LINE__ + 1;
  store(p.fresh[p.block * 60 + p.thread], 1);
  const KernelSource source = p.k.finish();
  const ProbeMemory memory{{}};
  memory.launch(source, {.grid = 5, .block = 17});
  try {
    memory.device.synchronize();
    FAIL("no finding");
  } catch (const sim::Fault& fault) {
    const sim::Site& site = fault.finding().remarks.at(0).site;
    CHECK(fault.finding().kind == sim::FindingKind::out_of_bounds);
    CHECK((site.block == sim::Index{4} && site.thread == sim::Index{16}));
    CHECK((site.source_file == __FILE__ && site.source_line == line));
    const std::string before = source.ptx.substr(0, source.ptx.find(site.instruction));
    CHECK(site.ptx_line == 1 + std::ranges::count(before, '\n'));
    CHECK_CONTAINS(fault.what(), "offset 1024 of allocation 2 (1024 bytes)");
  }
  memory.launch(source, {.block = 17});
  CHECK(memory.finish() == kClean);
}

TEST_CASE("an access out of bounds or misaligned is found in every state space") {
  CHECK_CONTAINS(verdict_on({}, [](Probe& p) { store(p.zeros[-1], 1); }),
                 "offset -4 of allocation 1");
  CHECK_CONTAINS(verdict_on({}, [](Probe& p) { store(p.shared[256], 1); }), "offset 1024 of tile");
  CHECK_CONTAINS(verdict_on({}, [](Probe& p) { store(p.k.local_array<u32>("own", 3)[3], 1); }),
                 "local memory at offset 12 of own");
  CHECK_CONTAINS(verdict_on({}, [](Probe& p) { store(p.k.dynamic_shared(6).as<u32>()[1], 1); }),
                 "out_of_bounds");
  CHECK_CONTAINS(verdict_on({}, [](Probe& p) { store(p.zeros.plus_bytes(2), 1); }), "misaligned");
  CHECK_CONTAINS(verdict_on({}, [](Probe& p) { store(p.shared[1].as<u64>(), 1); }),
                 "needs a multiple of 8");
}

TEST_CASE("freed memory is gone, for kernels and for copies") {
  ProbeMemory memory{{}};
  void* stale = std::exchange(memory.fresh, {}).data();
  memory.device.load(build([](Probe& p) { store(p.fresh, 1); }))({}, memory.zeros.data(), stale);
  CHECK_CONTAINS(memory.finish(), "which is in no allocation");
  CHECK_REFUSED("there are no 4 bytes", memory.device.fill(stale, 0, 4));
}

TEST_CASE("a read of what was never written is found") {
  const auto copy = [](const auto& from, Probe& p) { store(p.zeros, load(from)); };
  CHECK_CONTAINS(verdict_on({}, [&](Probe& p) { copy(p.fresh[3], p); }),
                 "offset 12 of allocation 2 (1024 bytes), which nothing has written");
  CHECK_CONTAINS(verdict_on({}, [&](Probe& p) { copy(p.k.local_array<u32>("own", 3), p); }),
                 "never_written");
  CHECK_CONTAINS(verdict_on({},
                            [&](Probe& p) {
                              store(p.shared.as<u16>(), 1);
                              copy(p.shared, p);
                            }),
                 "offset 2 of tile");
}

TEST_CASE("a register that was not written may be copied and discarded, but not used") {
  const auto with_gap = [](const std::function<Val<f32>(Probe&, const Val<f32>&)>& use) {
    return verdict_on({.block = 32}, [&](Probe& p) {
      const Var<f32> x = f32_registers(p.k, "gap", 1)[0];
      p.k.if_(p.thread != 5, [&] { x.set(1); });
      store(p.fresh[p.thread].as<f32>(), use(p, x + 1));
    });
  };
  CHECK_CONTAINS(with_gap([](Probe&, const Val<f32>& x) { return x; }), "thread 5: uses %f");
  CHECK_CONTAINS(with_gap([](Probe&, const Val<f32>& x) { return x; }), "comes from %gap0");
  CHECK(with_gap([](Probe& p, const Val<f32>& x) { return select(p.thread != 5, x, 0); }) ==
        kClean);
  CHECK(with_gap([](Probe&, const Val<f32>& x) { return shuffle(x, 4); }) == kClean);
  CHECK_CONTAINS(with_gap([](Probe&, const Val<f32>& x) { return shuffle_xor(x, 1); }), "thread 4");
}

TEST_CASE("a deadlock says who waits for what") {
  const std::string barriers =
      verdict_on({.block = 96}, [](Probe& p) { p.k.instruction("bar.sync", {p.thread / 64}); });
  CHECK_CONTAINS(barriers, "deadlock");
  CHECK_CONTAINS(barriers, "waits at barrier 0, where 2 of 3 warps have arrived");

  CHECK_CONTAINS(verdict_on({.block = 32},
                            [](Probe& p) {
                              p.k.if_else(
                                  p.thread < 8, [&] { p.k.sync_threads(); },
                                  [&] { sync_warp(p.k); });
                            }),
                 "waits for other lanes of its warp; those in 0xffffff00 are elsewhere");

  CHECK_CONTAINS(verdict_on({},
                            [](Probe& p) {
                              const Shared<u64> barrier = p.shared.as<u64>();
                              mbarrier_init(barrier, 3);
                              mbarrier_arrive_expect_tx(barrier, 64);
                              p.k.do_while("wait", [&] { return !mbarrier_try_wait(barrier, 0); });
                            }),
                 "lacks 2 of 3 arrivals and 64 bytes");

  CHECK_CONTAINS(
      verdict_on({}, [](Probe& p) { p.k.do_while("spin", [&] { return p.thread == 0; }); }),
      "is in a loop that changes nothing");
}

TEST_CASE("a barrier across the grid hangs unless all its blocks are resident") {
  const auto define = [](Probe& p) {
    atomic_add(p.zeros, 1);
    p.k.do_while("wait", [&] { return load_acquire(p.zeros) != 6; });
  };
  CHECK(verdict_on({.grid = 6}, define, {.resident = 6}) == kClean);
  const std::string hung = verdict_on({.grid = 6}, define, {.resident = 4});
  CHECK_CONTAINS(hung, "waits for this value to change (3 more threads are here)");
  CHECK_CONTAINS(hung, "2 blocks of probe waiting to start, while 4 are resident");
}

TEST_CASE("a long computation that polls is no deadlock, and one without end is cut off") {
  const auto count_to = [](unsigned end) {
    return verdict_on({}, [&](Probe& p) { p.k.repeat(end, [&] { load_acquire(p.zeros); }); },
                      {.max_instructions = 100'000});
  };
  CHECK(count_to(10'000) == kClean);
  CHECK_CONTAINS(count_to(1'000'000), "runaway");
}

TEST_CASE("a thread that gives up on an mbarrier goes on") {
  CHECK(verdict_on({}, [](Probe& p) {
          mbarrier_init(p.shared.as<u64>(), 1);
          p.k.repeat(100, [&] { mbarrier_try_wait(p.shared.as<u64>(), 0); });
        }) == kClean);
}

TEST_CASE("printf prints, and an assertion or a trap is a finding") {
  std::string printed;
  const Device device =
      sim::make_device({.print = [&](std::string_view text) { printed += text; }});
  const Function complain = device.load(generate_sample_module()[2]);
  const auto run = [&](unsigned mode) {
    complain({}, mode);
    return error_of([&] { device.synchronize(); });
  };
  CHECK(run(0) == kClean);
  CHECK(printed == "mode 0: -5% of \"1.50\" is 1099511627776\n");
  CHECK_CONTAINS(run(1), "fails the assertion 'mode is not 1'");
  CHECK_CONTAINS(run(2), "traps");
}

TEST_CASE("what the simulator cannot run is refused when it is loaded") {
  const Device device = sim::make_device();
  const auto load = [&](const std::string& line) {
    const std::string head = ".version 7.0\n.target sm_80\n.address_size 64\n";
    return device.load(parse_kernel(
        head + ".entry k() { .reg .b32 r; .reg .b64 image; " + line + " }", "file", "k"));
  };
  CHECK_REFUSED("k:4: the simulator cannot run txq.width.b32", load("txq.width.b32 r, [image];"));
  CHECK_REFUSED("cannot run mov.b32", load("mov.b32 r, {r};"));
  CHECK_REFUSED("cannot run fma.rz.bf16x2", load("fma.rz.bf16x2 r, r, r, r;"));
  CHECK_REFUSED("not.rz.b32, which is not in ptxgen's instruction table", load("not.rz.b32 r, 1;"));
  CHECK_REFUSED("k, whose PTX ptxgen cannot read", load("not.b32 r, r+1;"));
  CHECK_REFUSED("compile_failed: k:1:1", device.load({.name = "k", .ptx = "nonsense"}));
  CHECK_REFUSED("resident is 0", sim::make_device({.resident = 0}));
  CHECK_REFUSED("out_of_memory", device.allocate(std::size_t{1} << 40));
}

}  // namespace
}  // namespace ptxgen::test
