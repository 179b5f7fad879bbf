// Adds two vectors on the simulator, then shows what it says when the bounds check is left out.

#include <iostream>
#include <numeric>
#include <vector>

#include <ptxgen/ptx/kernel.hpp>
#include <ptxgen/sim.hpp>

namespace {

using namespace ptxgen;
using namespace ptxgen::ptx;

KernelSource generate_add(bool checks_bounds) {
  Kernel k{"add", Arch::sm_80};
  const auto x = k.param<Global<f32>>("x");
  const auto y = k.param<Global<f32>>("y");
  const auto n = k.param<u32>("n");

  const Val<u32> i = k.global_thread_index();
  if (checks_bounds) k.if_(i >= n, [&] { k.return_(); });
  store(y[i], load(x[i]) + load(y[i]));
  return k.finish();
}

std::vector<float> add_to_itself(const Device& device, const KernelSource& add,
                                 std::vector<float> values) {
  const Buffer x = device.allocate(values.size() * sizeof(float));
  const Buffer y = device.allocate(x.size());
  device.upload(x, values.data(), x.size());
  device.copy(y, x, x.size());

  const auto n = static_cast<unsigned>(values.size());
  device.load(add)({.grid = (n + 255) / 256, .block = 256}, x.data(), y.data(), n);
  device.download(values.data(), y, y.size());
  return values;
}

}  // namespace

int main() try {
  const Device device = sim::make_device();  // Or Device::cuda(0).
  std::vector<float> values(1000);
  std::iota(values.begin(), values.end(), 0.0F);

  const std::vector<float> sums = add_to_itself(device, generate_add(true), values);
  for (std::size_t i = 0; i < sums.size(); ++i) {
    if (sums[i] != 2 * values[i]) return 1;
  }
  std::cout << "the last sum is " << sums.back() << '\n';

  try {
    add_to_itself(device, generate_add(false), values);
  } catch (const sim::Fault& fault) {
    std::cout << "without the check: " << fault.what() << '\n';
    return fault.finding().kind == sim::FindingKind::out_of_bounds ? 0 : 1;
  }
  return 1;
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
