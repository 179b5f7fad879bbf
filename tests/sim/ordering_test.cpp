// Races between threads, launches and the host, and the programs that must not be taken for them.

#include <set>

#include <ptxgen/gemm.hpp>

#include "sim/rig.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

using namespace ptx;

TEST_CASE("shared memory needs a barrier that covers both threads") {
  const auto swap_with = [](unsigned distance, void (*synchronise)(Probe&)) {
    return verdict_on({.block = 64}, [&](Probe& p) {
      store(p.shared[p.thread], 1);
      p.k.sync_threads();
      store(p.shared[p.thread], 2);
      synchronise(p);
      store(p.fresh[p.thread], load(p.shared[p.thread ^ distance]));
    });
  };
  CHECK_CONTAINS(swap_with(1, [](Probe&) {}), "race");
  CHECK_CONTAINS(swap_with(1, [](Probe& p) { shuffle(p.thread, 0); }),
                 "and nothing orders the two");
  CHECK(swap_with(1, [](Probe& p) { sync_warp(p.k); }) == kClean);
  CHECK_CONTAINS(swap_with(32, [](Probe& p) { sync_warp(p.k); }), "race");
  CHECK(swap_with(32, [](Probe& p) { p.k.sync_threads(); }) == kClean);
}

TEST_CASE("a word that a whole warp reads races with a write by any of its lanes") {
  for (const unsigned writer : {0, 1, 13, 31}) {
    for (const bool writes_first : {true, false}) {
      CHECK_CONTAINS(verdict_on({.block = 32},
                                [&](Probe& p) {
                                  if (!writes_first) store(p.fresh[p.thread], load(p.zeros));
                                  p.k.if_(p.thread == writer, [&] { store(p.zeros, 1); });
                                  if (writes_first) store(p.fresh[p.thread], load(p.zeros));
                                }),
                     "race");
    }
  }
}

TEST_CASE("neighbouring bytes, one flag raised by many, and atomics do not race") {
  CHECK(verdict_on({.grid = 4, .block = 64}, [](Probe& p) {
          store(p.fresh.as<u8>()[p.k.global_thread_index()], convert<u8>(p.thread));
          store(p.zeros[1], 7);
          atomic_add(p.zeros[2], 1);
        }) == kClean);
  CHECK_CONTAINS(verdict_on({.grid = 2}, [](Probe& p) { store(p.zeros, p.block); }), "race");
  CHECK_CONTAINS(verdict_on({.grid = 2},
                            [](Probe& p) {
                              p.k.instruction("atom.global.cta.add.u32", {p.zeros, 1});
                            }),
                 "race");
}

TEST_CASE("a flag carries data only from a release to an acquire, of a scope that covers both") {
  const auto hand_over = [](const char* before, const char* write, const char* read,
                            const char* after) {
    return verdict_on({.grid = 2},
                      [&](Probe& p) {
                        const auto perhaps = [&](std::string_view fence) {
                          if (!fence.empty()) p.k.instruction(fence);
                        };
                        p.k.if_else(
                            p.block == 0,
                            [&] {
                              store(p.zeros[1], 5);
                              perhaps(before);
                              p.k.instruction(write, {p.zeros, 1});
                            },
                            [&] {
                              p.k.do_while("wait", [&] {
                                return p.k.instruction(read, {p.zeros})[0].as<u32>() == 0;
                              });
                              perhaps(after);
                              store(p.fresh, load(p.zeros[1]));
                            });
                      },
                      {.resident = 2});
  };
  const char* relaxed_store = "st.relaxed.gpu.global.u32";
  const char* relaxed_load = "ld.relaxed.gpu.global.u32";
  CHECK(hand_over("", "st.release.gpu.global.u32", "ld.acquire.gpu.global.u32", "") == kClean);
  CHECK(hand_over("membar.gl", "st.volatile.global.u32", "ld.volatile.global.u32", "membar.gl") ==
        kClean);
  CHECK(hand_over("fence.acq_rel.gpu", "red.global.add.u32", "ld.acquire.sys.global.u32", "") ==
        kClean);
  CHECK_CONTAINS(hand_over("", relaxed_store, "ld.acquire.gpu.global.u32", ""), "race");
  CHECK_CONTAINS(hand_over("membar.gl", relaxed_store, relaxed_load, ""), "race");
  CHECK_CONTAINS(hand_over("membar.cta", relaxed_store, relaxed_load, "membar.gl"), "race");
  CHECK_CONTAINS(hand_over("membar.gl", relaxed_store, relaxed_load, "membar.cta"), "race");
  CHECK_CONTAINS(hand_over("membar.gl", "st.global.u32", relaxed_load, "membar.gl"), "race");
}

TEST_CASE("ld.global.nc must not read what its launch has written") {
  CHECK_CONTAINS(verdict_on({},
                            [](Probe& p) {
                              store(p.zeros, 1);
                              p.k.instruction("ld.global.nc.u32", {p.zeros});
                            }),
                 ".nc is for memory that the launch does not write");
}

TEST_CASE("a block must outlast what others do to its shared memory") {
  for (std::uint64_t seed = 1; seed <= 6; ++seed) {
    const auto signal_neighbour = [&](bool waits) {
      return verdict_on({.grid = 2},
                        [&](Probe& p) {
                          const Shared<u64> barrier = p.shared.as<u64>();
                          set_cluster_size(p.k, 2);
                          mbarrier_init(barrier, 1);
                          sync_cluster_after_mbarrier_init(p.k);
                          mbarrier_arrive(mapa(barrier, p.block ^ 1));
                          if (waits)
                            p.k.do_while("wait", [&] { return !mbarrier_try_wait(barrier, 0); });
                        },
                        {.seed = seed});
    };
    CHECK(signal_neighbour(true) == kClean);
    CHECK_CONTAINS(signal_neighbour(false), "race");
  }
}

TEST_CASE("a relaxed arrival hands no ordinary store over") {
  const auto hand_over = [](void (*arrive)(const ClusterShared<u64>&, Where)) {
    return verdict_on({.grid = 2}, [&](Probe& p) {
      const Shared<u64> barrier = p.shared.as<u64>();
      set_cluster_size(p.k, 2);
      mbarrier_init(barrier, 1);
      sync_cluster_after_mbarrier_init(p.k);
      store(p.fresh[p.block], 1);
      arrive(mapa(barrier, p.block ^ 1), Where::here());
      p.k.do_while("wait", [&] { return !mbarrier_try_wait_in_cluster(barrier, 0); });
      store(p.zeros[p.block], load(p.fresh[p.block ^ 1]));
    });
  };
  CHECK(hand_over(mbarrier_arrive) == kClean);
  CHECK_CONTAINS(hand_over(mbarrier_arrive_in_cluster), "race");
}

TEST_CASE("TMA must not refill a buffer on the word of an arrival alone") {
  const auto refill = [](bool fences) {
    return verdict_on({.block = 33}, [&](Probe& p) {
      const Shared<u64> empty = p.shared.as<u64>()[16];
      const Shared<u64> full = empty[1];
      const auto wait = [&](const Shared<u64>& barrier) {
        p.k.do_while("wait", [&] { return !mbarrier_try_wait(barrier, 0); });
      };
      p.k.if_(p.thread == 0, [&] {
        store(p.shared, 1);
        for (const Shared<u64>& barrier : {empty, full}) mbarrier_init(barrier, 1);
        fence_proxy_async(p.k);
      });
      p.k.sync_threads();
      p.k.if_(p.thread == 32, [&] {
        load(p.shared);
        if (fences) fence_proxy_async(p.k);
        mbarrier_arrive(empty);
      });
      p.k.if_(p.thread == 0, [&] {
        wait(empty);
        mbarrier_arrive_expect_tx(full, 16);
        bulk_load(p.shared.as<u8>(), p.zeros.as<u8>(), 16, full);
        wait(full);
      });
    });
  };
  CHECK(refill(true) == kClean);
  CHECK_CONTAINS(refill(false), "no fence.proxy.async lies between the two");
}

struct TwoLaunches : ProbeMemory {
  TwoLaunches() : ProbeMemory{{}} {}

  void write(Stream stream) const {
    launch(build([](Probe& p) {
             griddepcontrol_launch_dependents(p.k);
             store(p.zeros, 1);
           }),
           {.stream = stream});
  }

  void read(Stream stream, bool pdl = false, bool waits = false) const {
    launch(build([&](Probe& p) {
             if (waits) griddepcontrol_wait(p.k);
             store(p.fresh, load(p.zeros));
           }),
           {.stream = stream, .pdl = pdl});
  }

  OwnedStream other = device.create_stream();
};

TEST_CASE_FIXTURE(TwoLaunches,
                  "launches are ordered by their stream, or by a host that has waited") {
  write(nullptr);
  read(nullptr);
  CHECK(finish() == kClean);
  write(other);
  CHECK(finish(other) == kClean);
  read(nullptr);
  CHECK(finish() == kClean);
  write(other);
  read(nullptr);
  CHECK_CONTAINS(finish() + finish(other), "race");

  write(other);
  int value = 0;
  const auto download_early = [&] {
    device.download(&value, zeros, sizeof value);
    device.synchronize(other);
  };
  CHECK_REFUSED("the host reads", download_early());
}

TEST_CASE_FIXTURE(TwoLaunches, "a dependent launch must wait for the one before") {
  write(nullptr);
  read(nullptr, true, true);
  CHECK(finish() == kClean);
  write(nullptr);
  read(nullptr, true, false);
  CHECK_CONTAINS(finish(), "race");
}

TEST_CASE("a finding that comes up while memory is freed is thrown by the next wait") {
  ProbeMemory memory{{}};
  memory.launch(build([](Probe& p) { p.k.trap(); }), {});
  memory.fresh = {};
  CHECK_CONTAINS(memory.finish(), "traps");
  CHECK(memory.finish() == kClean);
}

TEST_CASE("the seed chooses the order, and the same seed gives the same one") {
  const auto order_with = [](std::uint64_t seed) {
    const ProbeMemory memory{{.seed = seed}};
    memory.launch(
        build([](Probe& p) { store(p.fresh[atomic_add(p.zeros, 1)], p.k.global_thread_index()); }),
        {.grid = 4, .block = 64});
    std::vector<std::uint32_t> order(Probe::kWords);
    memory.device.download(order.data(), memory.fresh, memory.fresh.size());
    return order;
  };
  std::set<std::vector<std::uint32_t>> orders;
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    CHECK(order_with(seed) == order_with(seed));
    orders.insert(order_with(seed));
  }
  CHECK(orders.size() >= 8);
}

TEST_CASE(
    "random programs race exactly when a pair of conflicting accesses has no barrier between") {
  Random random{7};
  for (std::uint64_t seed = 1; seed <= 300; ++seed) {
    struct Touch {
      unsigned thread, byte, bytes;
      bool writes;
      int block_epoch, warp_epoch;
    };
    std::vector<Touch> touches;
    const std::string verdict = verdict_on(
        {.block = 64},
        [&](Probe& p) {
          Touch next{};
          for (int i = 0; i < 4; ++i) {
            const int barrier = random.between(0, 3);
            if (barrier == 0) p.k.sync_threads();
            if (barrier == 1) sync_warp(p.k);
            const Type type = random.pick({Type::u8, Type::u16, Type::u32, Type::u64});
            const unsigned bytes = bit_width(type) / 8;
            next = {random.pick({0U, 1U, 40U}),
                    random.between(0U, 8 / bytes - 1) * bytes,
                    bytes,
                    random.pick({true, false}),
                    next.block_epoch + (barrier == 0),
                    next.warp_epoch + (barrier <= 1)};
            touches.push_back(next);
            const Global<Dynamic> place = p.zeros.plus_bytes(next.byte).as(type);
            p.k.if_(p.thread == next.thread, [&] {
              next.writes ? store(place, convert(type, p.thread + i)) : void(load(place));
            });
          }
        },
        {.seed = seed});
    bool races = false;
    for (const Touch& a : touches) {
      for (const Touch& b : touches) {
        const bool is_ordered = a.thread == b.thread || a.block_epoch != b.block_epoch ||
                                (a.thread / 32 == b.thread / 32 && a.warp_epoch != b.warp_epoch);
        races |= a.writes && !is_ordered && a.byte < b.byte + b.bytes && b.byte < a.byte + a.bytes;
      }
    }
    CHECK_MESSAGE((verdict != kClean) == races, seed, verdict);
  }
}

TEST_CASE("a simulated device ends with its last user, even after the one-call form") {
  const auto witness = std::make_shared<int>();
  {
    const Device device = sim::make_device({.print = [witness](std::string_view) {}});
    const Buffer memory = device.allocate(1 << 20);
    device.fill(memory, 0, memory.size());
    gemm(device, {8, 8, 16384}, {.a = memory, .b = memory, .d = memory.span().subspan(1 << 19)});
  }
  CHECK(witness.use_count() == 1);
}

}  // namespace
}  // namespace ptxgen::test
