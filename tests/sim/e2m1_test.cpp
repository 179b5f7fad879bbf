// No GPU at hand has this instruction, so it is held to the PTX manual's layouts alone.

#include <cmath>

#include <ptxgen/ptx/instructions.hpp>
#include <ptxgen/sim.hpp>

#include "support/checks.hpp"

namespace ptxgen::test {
namespace {

using namespace ptx;

TEST_CASE("block-scaled mma takes each scale from its own lane and byte") {
  Kernel k{"scaled", Arch::sm_120a};
  const auto out = k.param<Global<f32>>("out");
  const Val<u32> lane = lane_index(k);
  const auto word = [&](std::uint32_t bits) -> Value { return k.constant<u32>(bits); };
  // In the first 32 of K the upper rows of A are 1.5 and the lower 6; then they are -0.5 and 2.
  const std::array a{word(0x33333333), word(0x77777777), word(0x99999999), word(0x44444444)};
  const std::array b{word(0x22222222), word(0x55555555)};  // 1, and then 3.
  const std::vector<Var<Dynamic>> sums = registers(k, "sum", Type::f32, 4);
  for (const auto& sum : sums) sum.set(100.0);
  // A lane's scales are 2^lane and 2^(lane - 1) for A, and 2^-lane and 2^(2 - lane) for B.
  mma_e2m1(std::span{sums}.first<4>(), a, b, mad(lane, 0x0101, 0x7e7f), 0x817f - lane * 0x0101);
  store_vector(out[lane * 4].as(Type::f32), sums);

  const Device device = sim::make_device({.device = describe_device(Arch::sm_120a)});
  std::array<float, 128> results{};
  const Buffer buffer = device.allocate(sizeof results);
  device.load(k.finish())({.block = 32}, buffer.data());
  device.download(results.data(), buffer, sizeof results);
  for (int i = 0; i < 128; ++i) {
    const int is_lower = i / 2 % 2;
    const int lane_of_a = i / 16 * 4 + is_lower;
    const int lane_of_b = (i / 4 % 4 * 2 + i % 2) * 4;
    const double terms = is_lower != 0 ? 6 * 1 + 2 * (2 * 3) : 1.5 * 1 + 2 * (-0.5 * 3);
    CHECK(results[i] == static_cast<float>(100 + std::ldexp(32 * terms, lane_of_a - lane_of_b)));
  }
}

}  // namespace
}  // namespace ptxgen::test
