// A softmax over each row of a matrix, a warp to a row, with shuffles.

#include <cmath>
#include <iostream>
#include <vector>

#include <ptxgen/ptx/math.hpp>
#include <ptxgen/ptx/warp.hpp>
#include <ptxgen/sim.hpp>

namespace {

using namespace ptxgen;
using namespace ptxgen::ptx;

constexpr int kWarpSize = 32;

KernelSource generate_softmax() {
  Kernel k{"softmax", Arch::sm_80};
  k.set_block_size(kWarpSize);
  const auto matrix = k.param<Global<f32>>("matrix");
  const auto length = k.param<u32>("length");
  const Global<f32> row = matrix[convert<u64>(k.block_index()) * convert<u64>(length)];
  const auto for_own_elements = [&](const auto& body) {
    k.for_("column", lane_index(k), length, kWarpSize, [&](const Val<u32>& i) { body(row[i]); });
  };

  k.comment("The largest element");
  const Var<f32> own_top = k.var<f32>("own_top", -INFINITY);
  for_own_elements([&](const Global<f32>& x) { own_top.set(max(own_top, load(x))); });
  const Val<f32> top = reduce_warp(own_top, [](auto a, auto b) { return max(a, b); });

  k.comment("The sum of the exponentials");
  const Var<f32> own_sum = k.var<f32>("own_sum", 0);
  for_own_elements([&](const Global<f32>& x) { own_sum.set(own_sum + fast_exp(load(x) - top)); });
  const Val<f32> sum = reduce_warp(own_sum, [](auto a, auto b) { return a + b; });

  for_own_elements([&](const Global<f32>& x) { store(x, fast_exp(load(x) - top) / sum); });
  return k.finish();
}

}  // namespace

int main() try {
  constexpr unsigned kRows = 20;
  constexpr unsigned kLength = 100;
  std::vector<float> x(kRows * kLength);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(100 + 5 * std::sin(i));

  const Device device = sim::make_device();  // Or Device::cuda(0).
  const Buffer matrix = device.allocate(x.size() * sizeof(float));
  device.upload(matrix, x.data(), matrix.size());
  device.load(generate_softmax())({.grid = kRows, .block = kWarpSize}, matrix.data(), kLength);
  std::vector<float> y(x.size());
  device.download(y.data(), matrix, matrix.size());

  int wrong = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    double sum = 0;
    for (unsigned j = 0; j < kLength; ++j)
      sum += std::exp(double{x[i / kLength * kLength + j]} - x[i]);
    wrong += std::abs(y[i] * sum - 1) < 1e-5 ? 0 : 1;
  }
  std::cout << wrong << " of " << y.size() << " elements are wrong\n";
  return wrong == 0 ? 0 : 1;
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
