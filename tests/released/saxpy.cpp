// Writes y = a * x + y with the builder, for a type chosen at run time, and prints the PTX.

#include <iostream>

#include <ptxgen/ptx/kernel.hpp>

namespace {

using namespace ptxgen::ptx;

ptxgen::KernelSource generate_axpy(Type type) {
  Kernel k{"axpy", ptxgen::Arch::sm_80};
  const auto n = k.param<u32>("n");
  const Value a = k.param("a", type);
  const auto x = k.pointer_param("x", type);
  const auto y = k.pointer_param("y", type);

  const Val<u32> i = k.global_thread_index().named("i");
  k.if_(i < n, [&] { store(y[i], mad(a, load(x[i]), load(y[i]))); });
  return k.finish();
}

}  // namespace

int main() { std::cout << generate_axpy(Type::f32).ptx; }
