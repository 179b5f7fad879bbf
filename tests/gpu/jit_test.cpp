#include <numeric>

#include <ptxgen/kernels/lcg.hpp>
#include <ptxgen/ptx/kernel.hpp>

#include "device/fixture.hpp"

namespace ptxgen::test {
namespace {

using namespace ptx;

TEST_CASE("the LCG kernel agrees with the CPU, and stops at the last word") {
  const Device device = Device::cuda();
  constexpr std::uint32_t kWords = 1000;
  for (const Arch arch : {Arch::sm_50, Arch::sm_90a}) {
    for (const std::uint32_t rounds : {0U, 1U, 777U}) {
      std::vector<std::uint32_t> words(kWords + 1);
      std::iota(words.begin(), words.end(), 12345U);
      const Buffer buffer = device.allocate(words.size() * sizeof(words[0]));
      device.upload(buffer, words.data(), buffer.size());
      device.load(generate_lcg(arch))({.grid = 4, .block = 256}, buffer.data(), kWords, rounds);

      for (std::uint32_t i = 0; i < kWords; ++i) {
        for (std::uint32_t round = 0; round < rounds; ++round) {
          words[i] = words[i] * 1664525U + 1013904223U;
        }
      }
      std::vector<std::uint32_t> result(words.size());
      device.download(result.data(), buffer, buffer.size());
      CHECK(result == words);
    }
  }
}

TEST_CASE("the builder's operators and control flow mean what they do in C++") {
  constexpr int kThreads = 64;
  Kernel k{"operators", Arch::sm_90};
  const auto out = k.param<Global<s32>>("out");
  const Shared<s32> mirror = k.dynamic_shared(kThreads * 4).as<s32>();
  const Val<u32> t = k.thread_index();
  const Val<s32> x = convert<s32>(t) - 20;
  const Var<s32> sum = k.var("sum", x / 4 + x % 4 + (x >> 1) + max(-x, 3));
  const Val<s32> before = sum;
  k.for_("i", 2, t / 4, 3, [&](const Val<u32>& i) { sum.set(sum + convert<s32>(i % 8)); });
  k.if_else((x < 0) | (t == 40), [&] { sum.set(sum * 3); },
            [&] {
              sum.set(convert<s32>(convert<f32>(convert<bf16>(convert<f32>(x)) * 2) + 0.75F) ^ sum);
            });
  store(mirror[t], select(x != 5, sum - before, 99));
  k.sync_threads();
  store(out[t], load(mirror[kThreads - 1 - t]));

  std::vector<int> expected(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    const int v = thread - 20;
    const int first = v / 4 + v % 4 + (v >> 1) + std::max(-v, 3);
    int total = first;
    for (int i = 2; i < thread / 4; i += 3) total += i % 8;
    total = v < 0 || thread == 40 ? total * 3 : (2 * v) ^ total;
    expected[kThreads - 1 - thread] = v != 5 ? total - first : 99;
  }
  const Device device = Device::cuda();
  const Buffer buffer = device.allocate(kThreads * sizeof(int));
  device.load(k.finish())({.block = kThreads}, buffer.data());
  std::vector<int> result(kThreads);
  device.download(result.data(), buffer, buffer.size());
  CHECK(result == expected);
}

TEST_CASE("PTX with an error is refused with the compiler's log and its line") {
  KernelSource source = generate_lcg(Arch::sm_80);
  source.ptx.replace(source.ptx.find("mad.lo"), 3, "mud");
  const std::string error = error_of([&] { static_cast<void>(Device::cuda().load(source)); });
  CHECK_CONTAINS(error, "compile_failed: cannot compile lcg_burn");
  CHECK_CONTAINS(error, "line ");
  CHECK_CONTAINS(error, "mud");
}

TEST_CASE("what the GPU does not have is an error") {
  CHECK_REFUSED("out_of_memory", Device::cuda().allocate(std::size_t{1} << 50));
  CHECK_REFUSED("ordinal is 99", Device::cuda(99));
}

}  // namespace
}  // namespace ptxgen::test
