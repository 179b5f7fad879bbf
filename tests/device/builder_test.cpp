// What the builder's own constructs compute.

#include <cmath>
#include <numeric>

#include <ptxgen/ptx/atomic.hpp>
#include <ptxgen/ptx/math.hpp>
#include <ptxgen/ptx/warp.hpp>

#include "device/fixture.hpp"
#include "support/sample_module.hpp"

namespace ptxgen::test {
namespace {

using namespace ptx;

/// What each of a warp's lanes computes from its number.
std::vector<double> in_each_lane(const Device& device,
                                 const std::function<Value(Kernel&, const Val<u32>&)>& compute) {
  Kernel k{"lanes", Arch::sm_80};
  const auto out = k.param<Global<f64>>("out");
  const Val<u32> lane = lane_index(k);
  store(out[lane], convert<f64>(compute(k, lane)));
  std::vector<double> results(32);
  const Buffer buffer = device.allocate(results.size() * sizeof(double));
  device.load(k.finish())({.block = 32}, buffer.data());
  device.download(results.data(), buffer, buffer.size());
  return results;
}

TEST_CASE_FIXTURE(Rig, "a module's kernels compute what the host does, and share its variables") {
  const std::vector<KernelSource> kernels = generate_sample_module();
  const Buffer out = device.allocate(kSampleThreads * sizeof(float));
  for (const std::uint32_t first : {0U, 500U}) {
    const SampleJob job{first, 0.25F, out.data()};
    device.load(kernels[0])({.block = kSampleThreads}, job);
    std::vector<float> result(kSampleThreads);
    device.download(result.data(), out, out.size());
    for (int thread = 0; thread < kSampleThreads; ++thread)
      CHECK(result[thread] == expected_sample(job, thread));
  }
  device.load(kernels[1])({}, out.data());
  std::uint32_t total = 0;
  device.download(&total, out, sizeof total);
  CHECK(total == 1020);
}

TEST_CASE_FIXTURE(Rig, "shuffles move values of every width") {
  for (const Type type : {Type::f16, Type::s16, Type::f32, Type::u64, Type::f64}) {
    const auto moved = [&](Value (*move)(const Value&, In<u32>)) {
      return in_each_lane(device, [&](Kernel&, const Val<u32>& lane) {
        return move(convert(type, lane + 100), 3);
      });
    };
    CHECK(moved(shuffle)[20] == 103);
    CHECK(moved(shuffle_xor)[5] == 106);
    CHECK(moved(shuffle_up)[2] == 102);
    CHECK(moved(shuffle_up)[31] == 128);
    CHECK(moved(shuffle_down)[28] == 131);
    CHECK(moved(shuffle_down)[29] == 129);
  }
  CHECK(in_each_lane(device, [](Kernel&, auto lane) { return ballot(lane % 8 == 1); })[7] ==
        0x02020202);
  CHECK(in_each_lane(device,
                     [](Kernel&, auto lane) { return reduce_warp(lane, std::plus{}); })[9] == 496);
}

TEST_CASE_FIXTURE(Rig, "the mathematical functions are close to the host's") {
  const auto at_five = [&](Val<f32> (*function)(const Val<f32>&, Where)) {
    return in_each_lane(device, [&](Kernel&, auto lane) {
      return function(convert<f32>(lane) / 2, Where::here());
    })[5];
  };
  CHECK(at_five(abs) == 2.5);
  CHECK(at_five(sqrt) == std::sqrt(2.5F));
  CHECK(at_five(fast_exp2) == doctest::Approx{std::exp2(2.5)}.epsilon(1e-6));
  CHECK(at_five(fast_exp) == doctest::Approx{std::exp(2.5)}.epsilon(1e-6));
  CHECK(at_five(fast_log2) == doctest::Approx{std::log2(2.5)}.epsilon(1e-6));
  CHECK(at_five(fast_reciprocal) == doctest::Approx{0.4}.epsilon(1e-6));
  CHECK(at_five(fast_rsqrt) == doctest::Approx{std::sqrt(0.4)}.epsilon(1e-6));
  CHECK(at_five(fast_tanh) == doctest::Approx{std::tanh(2.5)}.epsilon(1e-3));
}

TEST_CASE_FIXTURE(Rig, "a lock made of atomics and fences serves the lanes of one warp in turn") {
  std::vector<double> tickets = in_each_lane(device, [](Kernel& k, const Val<u32>& lane) {
    const Shared<s32> words = k.shared_array<s32>("words", 4);
    k.if_(lane < 4, [&] { store(words[lane], 0); });
    sync_warp(k);
    k.do_while("lock", [&] { return atomic_compare_exchange(words[0], 0, 1) != 0; });
    fence(k);
    const Val<s32> ticket = load(words[1]);
    store(words[1], ticket + 1);
    fence(k);
    atomic_exchange(words[0], 0);

    atomic_min(words[2], -ticket);
    atomic_max(words[3], ticket);
    sync_warp(k);
    return ticket + atomic_add(words[2], 0) + atomic_add(words[3], 0);
  });
  std::ranges::sort(tickets);
  std::vector<double> expected(tickets.size());
  std::iota(expected.begin(), expected.end(), 0);
  CHECK(tickets == expected);
}

}  // namespace
}  // namespace ptxgen::test
