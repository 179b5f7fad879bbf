// What came with Blackwell, other than tcgen05. No GPU at hand has it, so it is held to the manual.

#include <algorithm>

#include <ptxgen/ptx/blackwell.hpp>
#include <ptxgen/tile/ring.hpp>

#include "sim/rig.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

using namespace ptx;

/// The words that the first thread of a warp computes.
std::vector<std::uint32_t> results_of(const std::function<std::vector<Value>(Kernel&)>& compute) {
  Kernel k{"compute", Arch::sm_120a};
  const auto out = k.param<Global<u32>>("out");
  const std::vector<Value> values = compute(k);
  k.if_(k.thread_index() == 0, [&] {
    for (std::size_t i = 0; i < values.size(); ++i)
      store(out[i],
            values[i].type() == Type::u16 ? convert<u32>(values[i]) : reinterpret<u32>(values[i]));
  });
  const KernelSource source = k.finish();
  CHECK(assembler_complaints(source.ptx, source.arch) == "");
  const Device device = sim::make_device({.device = describe_device(source.arch)});
  std::vector<std::uint32_t> words(values.size());
  const Buffer buffer = device.allocate(4 * words.size());
  device.load(source)({.block = 32}, buffer.data());
  device.download(words.data(), buffer, buffer.size());
  return words;
}

TEST_CASE("narrow floats round to even, stop at their largest, and widen exactly") {
  const auto results = results_of([](Kernel& k) {
    const auto pair = [&](MmaType type, double low, double high) {
      return pack_narrow(type, k.constant<f32>(low), k.constant<f32>(high));
    };
    return std::vector<Value>{pair(MmaType::e2m1, 2.5, -3.5),
                              pair(MmaType::e2m1, 0.25, 100),
                              pair(MmaType::e2m3, 0.125, -8),
                              pair(MmaType::e3m2, 28, 0.0625),
                              widen_narrow(MmaType::e2m1, pair(MmaType::e2m1, 1.5, -6)),
                              widen_narrow(MmaType::e3m2, pair(MmaType::e3m2, 28, -0.25)),
                              pack_scales(k.constant<f32>(4), k.constant<f32>(4.5))};
  });
  CHECK(results ==
        std::vector<std::uint32_t>{0xe4, 0x70, 0x3f01, 0x011f, 0xc6003e00, 0xb4004f00, 0x8281});
}

TEST_CASE("arithmetic takes three operands, two floats at once, and halves") {
  const auto results = results_of([](Kernel& k) {
    const Val<u64> two = k.constant<u64>(0x40400000'3fc00000);  // 3 and 1.5
    std::vector<Value> all =
        k.instruction("mov.b64", {k.instruction("fma.rn.f32x2", {two, two, two})[0]});
    const Val<u64> both = all[0].as<u64>();
    return std::vector<Value>{convert<u32>(both), convert<u32>(both >> 32),
                              k.instruction("max.abs.f32", {1.0, -5.0, 2.0})[0],
                              k.instruction("sub.f32.bf16", {k.constant(Type::bf16, 3.0), 1.0})[0]};
  });
  CHECK(std::bit_cast<float>(results[0]) == 3.75F);
  CHECK(std::bit_cast<float>(results[1]) == 12);
  CHECK(std::bit_cast<float>(results[2]) == 5);
  CHECK(std::bit_cast<float>(results[3]) == 2);
}

TEST_CASE("mma scales bytes by 32, and NVFP4 by 16") {
  const auto results = results_of([](Kernel& k) {
    const auto product = [&](MmaType a, MmaType b, BlockScale scale, std::uint32_t of_a,
                             std::uint32_t of_b, std::uint32_t scales) -> Value {
      const auto sums = registers(k, "sum", Type::f32, 4);
      for (const auto& sum : sums) sum.set(0.0);
      const Value left = k.constant<u32>(of_a);
      const Value right = k.constant<u32>(of_b);
      mma_scaled(a, b, scale, std::span{sums}.first<4>(), std::array{left, left, left, left},
                 std::array{right, right}, scales, scales);
      return sums[0];
    };
    // 3 times 1.5, with scales of 2, and then of 1, 2, 4 and 8.
    return std::vector{product(MmaType::e2m1, MmaType::e3m2, BlockScale::ue8m0_per_32, 0x14141414,
                               0x0e0e0e0e, 0x80),
                       product(MmaType::e2m1, MmaType::e2m1, BlockScale::ue4m3_per_16, 0x55555555,
                               0x33333333, 0x50484038)};
  });
  CHECK(std::bit_cast<float>(results[0]) == 4.5 * 32 * 4);
  CHECK(std::bit_cast<float>(results[1]) == 4.5 * 16 * (1 + 4 + 16 + 64));
}

TEST_CASE("with cluster launch control, each block's work is done once") {
  Kernel k{"steal", Arch::sm_100a};
  const auto counts = k.param<Global<u32>>("counts");
  const Shared<u8> answer = k.shared_array<u8>("answer", 16);
  const auto arrived = k.shared_array<u64>("arrived", 1);
  mbarrier_init(arrived, 1);
  const Var<u32> block = k.var("block", k.block_index());
  const Var<u32> parity = k.var<u32>("parity", 0);
  k.do_while("work", [&] {
    atomic_add_relaxed(counts[block], select(block == k.block_index(), k.constant<u32>(1), 101));
    fence_proxy_async(k);
    mbarrier_arrive_expect_tx(arrived, 16);
    try_cancel(answer, arrived);
    tile::wait_for_phase(k, "answer", arrived, parity);
    parity.set(parity ^ 1);
    const Cancellation next = query_cancel(answer);
    block.set(next.first_block[0]);
    return next.succeeded;
  });
  const KernelSource source = k.finish();
  CHECK(assembler_complaints(source.ptx, source.arch) == "");
  for (const int resident : {1, 3}) {
    const Device device =
        sim::make_device({.device = describe_device(source.arch), .resident = resident});
    std::array<std::uint32_t, 20> done{};
    const Buffer buffer = device.allocate(sizeof done);
    device.fill(buffer, 0, sizeof done);
    device.load(source)({.grid = 20, .block = 1}, buffer.data());
    device.download(done.data(), buffer, sizeof done);
    CHECK(std::ranges::count(done, 1) <= resident);
    CHECK(std::ranges::count(done, 1) + std::ranges::count(done, 101) == 20);
  }
}

}  // namespace
}  // namespace ptxgen::test
