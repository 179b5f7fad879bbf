// The simulator without race tracking, where each core runs a share of a launch's blocks.

#include "sim/rig.hpp"

namespace ptxgen::test {
namespace {

using namespace ptx;

constexpr std::uint32_t kBlocks = 7;

/// The first word of `zeros` after the launch.
std::uint32_t result_of(const LaunchOptions& shape, std::uint64_t seed,
                        const std::function<void(Probe&)>& define) {
  const ProbeMemory memory{{.seed = seed, .tracks_races = false}};
  memory.launch(build(define), shape);
  std::uint32_t word = 0;
  memory.device.download(&word, memory.zeros, sizeof word);
  return word;
}

void wait_for(Probe& p, Val<u32> value) {
  p.k.do_while("wait", [&] {
    return p.k.instruction("ld.acquire.gpu.global.u32", {p.zeros})[0].as<u32>() != value;
  });
}

TEST_CASE("on many threads, every block runs once and no atomic is lost") {
  for (const std::uint64_t seed : {1, 2, 3}) {
    CHECK(result_of({.grid = 1001, .block = 128}, seed,
                    [](Probe& p) { atomic_add(p.zeros, p.block); }) == 128 * 1001 * 500);
  }
}

TEST_CASE("on many threads, a block can wait for one that another thread runs") {
  // Two blocks get a core each, and on one core this seed keeps both resident.
  CHECK(result_of({.grid = 2}, 2, [](Probe& p) {
          for (std::uint32_t turn = 0; turn < 10; turn += 2) {
            wait_for(p, p.block + turn);
            atomic_add(p.zeros, 1);
          }
        }) == 10);
}

TEST_CASE("on many threads, hangs and stray accesses are still found, but races are not") {
  const auto verdict = [](const std::function<void(Probe&)>& define) {
    return verdict_on({.grid = kBlocks}, define, {.tracks_races = false});
  };
  CHECK_CONTAINS(verdict([](Probe& p) { wait_for(p, p.block); }), "deadlock");
  CHECK_CONTAINS(verdict([](Probe& p) { atomic_add(p.zeros[p.block * 50], 1); }), "out_of_bounds");
  CHECK(verdict([](Probe& p) { store(p.shared, load(p.fresh)); }) == kClean);
}

}  // namespace
}  // namespace ptxgen::test
