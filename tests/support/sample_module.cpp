#include "support/sample_module.hpp"

#include <cstddef>

#include <ptxgen/ptx/module.hpp>

namespace ptxgen::test {
namespace {

using namespace ptx;

/// Collatz steps from `n`, leaving out those that reach a multiple of 8, and at most 30.
void define_steps(Kernel& f) {
  const Var<u32> n = f.var("n", f.param<u32>("start"));
  const Var<u32> steps = f.var<u32>("steps", 0);
  f.if_(n == 0, [&] { f.return_(99); });
  f.while_(
      "collatz", [&] { return n != 1; },
      [&] {
        n.set(select(n % 2 == 0, n / 2, n * 3 + 1));
        f.if_(n % 8 == 0, [&] { f.continue_(); });
        steps.set(steps + 1);
        f.if_(steps == 30, [&] { f.break_(); });
      });
  f.return_(steps);
}

std::uint32_t host_steps(std::uint32_t n) {
  if (n == 0) return 99;
  std::uint32_t steps = 0;
  while (n != 1 && steps != 30) {
    n = n % 2 == 0 ? n / 2 : n * 3 + 1;
    if (n % 8 != 0) ++steps;
  }
  return steps;
}

void define_complain(Kernel& k) {
  const auto mode = k.param<u32>("mode");
  k.printf("mode %u: %d%% of \"%.2f\" is %lld\n",
           {mode, k.constant<s16>(-5), k.constant<bf16>(1.5), k.constant<u64>(1LL << 40)});
  k.assert_(mode != 1, "mode is not 1");
  const Label end = k.label("end");
  k.if_(mode != 2, [&] { k.goto_(end); });
  k.trap();
  k.place(end);
}

}  // namespace

std::vector<KernelSource> generate_sample_module() {
  Module module{Arch::sm_80};
  module.add_instruction({"bmsk .clamp|wrap .b32", "=T, u32, u32", Arch::sm_70, 76});
  const auto weights = module.constant<f16>("weights", {1, -2, 0.5, 4});
  const auto total = module.global<u32>("total", 2, {1000});
  const Func steps = module.function("steps_from", Type::u32, define_steps);
  const Func put = module.function("put", std::nullopt, [](Kernel& f) {
    const auto to = f.param<Global<f32>>("to");
    store(to, f.param<f32>("value"));
  });

  module.kernel("fill", [&](Kernel& k) {
    k.set_launch_bounds(256, 2);
    const StructParam job = k.struct_param<SampleJob>("job");
    const Val<u32> t = k.thread_index();
    const Shared<u32> counts = k.shared_array<u32>("counts", kSampleThreads);
    store(counts[t], k.call(steps, {job.field<u32>(offsetof(SampleJob, first)) + t})->as<u32>());
    k.sync_threads();

    const Local<u32> masks = k.local_array<u32>("masks", 8);
    k.for_("i", 0, 8, 1, [&](const Val<u32>& i) {
      store(masks[i], 0);
      k.if_(i == 3, [&] { k.continue_(); });
      store(masks[i], k.instruction("bmsk.clamp.b32", {1, i})[0].as<u32>());
    });
    const Val<u32> sum = load(counts[kSampleThreads - 1 - t]) + load(masks[t % 8]);
    const Val<u32> partner = k.instruction("shfl.sync.bfly.b32", {sum, 1, 31, -1})[0].as<u32>();
    const Val<f32> weight = convert<f32>(load(k.address_of(weights)[t % 4]));
    k.call(put, {job.field<Global<f32>>(offsetof(SampleJob, out))[t],
                 convert<f32>(partner) * weight * job.field<f32>(offsetof(SampleJob, scale))});
    k.if_(t >= 10, [&] { k.return_(); });
    k.instruction("red.global.add.u32", {k.address_of(total), 1});
  });
  module.kernel("read_total", [&](Kernel& k) {
    const auto out = k.param<Global<u32>>("out");
    store(out, load(k.address_of(total)) + load(k.address_of(total)[1]));
  });
  module.kernel("complain", define_complain);
  return module.finish();
}

float expected_sample(const SampleJob& job, std::uint32_t thread) {
  constexpr float kWeights[] = {1, -2, 0.5, 4};
  const std::uint32_t partner = thread ^ 1;
  const std::uint32_t mask = partner % 8 == 3 ? 0 : ((1U << partner % 8) - 1) << 1;
  const std::uint32_t sum = host_steps(job.first + kSampleThreads - 1 - partner) + mask;
  return static_cast<float>(sum) * kWeights[thread % 4] * job.scale;
}

}  // namespace ptxgen::test
