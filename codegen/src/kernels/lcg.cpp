#include <ptxgen/kernels/lcg.hpp>

#include <ptxgen/ptx/kernel.hpp>

namespace ptxgen {

KernelSource generate_lcg(Arch arch) {
  using namespace ptx;
  Kernel k{"lcg_burn", arch};
  k.add_header_line("lcg_burn: steps a linear congruential generator on each word of a buffer");
  const auto data = k.param<Global<u32>>("data");
  const auto words = k.param<u32>("words");
  const auto rounds = k.param<u32>("rounds");

  const Val<u32> i = k.global_thread_index().named("i");
  k.if_(i < words, [&] {
    const Global<u32> word = data[i];
    const Var<u32> x = k.var("x", load(word));
    k.repeat(rounds, [&] { x.set(mad(x, kLcgMultiplier, kLcgIncrement)); });
    store(word, x);
  });
  return k.finish();
}

}  // namespace ptxgen
