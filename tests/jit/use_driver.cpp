// Does what its argument names with a driver, real or not, and prints what came of it.

#include <iostream>

#include <cuda.h>

#include <ptxgen/decode.hpp>
#include <ptxgen/detail/backend.hpp>
#include <ptxgen/detail/shared_library.hpp>
#include <ptxgen/gemm.hpp>

namespace {

using namespace ptxgen;

void attempt(std::string_view what, const std::function<void()>& action) try {
  action();
  std::cout << what << " works\n";
} catch (const Error& error) {
  std::cout << what << ": " << to_string(error.code()) << ": " << error.what() << '\n';
}

/// It copies A to the workspace.
void multiply(const Device& device, std::int64_t m, Stream stream = nullptr) {
  const GemmProblem problem{m, 8, 4097};
  const Buffer in = device.allocate(2 * m * problem.k);
  const Buffer out = device.allocate(2 * m * problem.n);
  gemm(device, problem, {.a = in, .b = in, .d = out, .stream = stream});
  device.synchronize(stream);
}

void outlive_reset() {
  CUresult (*reset)(CUdevice) = nullptr;
  detail::SharedLibrary{"the driver", {"libcuda.so.1"}}.bind(reset, "cuDevicePrimaryCtxReset_v2");
  const Device old = Device::cuda();
  const std::size_t free_at_first = old.backend().free_bytes();
  std::optional<Buffer> old_buffer = old.allocate(1 << 20);
  std::optional<OwnedStream> old_stream = old.create_stream();
  multiply(old, 1 << 17);
  const Gemm old_product{old, {8, 8, 8}};
  reset(0);

  const Device fresh = Device::cuda();
  const Buffer buffer = fresh.allocate(1 << 20);
  const OwnedStream stream = fresh.create_stream();
  std::cout << "the address is " << (buffer.data() == old_buffer->data() ? "the same" : "new")
            << '\n';
  const bool leaks = fresh.backend().free_bytes() + (256 << 20) < free_at_first;
  std::cout << "the old workspace is " << (leaks ? "lost" : "freed") << '\n';
  old_buffer.reset();
  old_stream.reset();
  release_workspaces(old);
  attempt("the new buffer", [&] { fresh.fill(buffer, 0, buffer.size(), stream); });
  attempt("a new product", [&] { multiply(fresh, 8, stream); });
  const DeviceSpan memory = buffer;
  attempt("the old product",
          [&] { old_product.launch({.a = memory, .b = memory, .d = memory.subspan(1024)}); });
  attempt("the old device", [&] { static_cast<void>(old.allocate(1)); });
}

void make_first_calls() {
  const Device device = Device::cuda();
  const OwnedStream stream = device.create_stream();
  const Workspace workspace{device, 1 << 20};
  const DeviceWeights weights{
      device, pack_weights(QuantizedLayer::make(WeightType::int4, 8, 128, 128), DType::bf16)};
  for (const std::int64_t m : {8, 16}) multiply(device, m, stream);
  release_workspaces(device);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string_view what = argv[1];
  attempt(what, [&] {
    if (what == "count") std::cout << Device::count() << " GPUs\n";
    if (what == "reset") outlive_reset();
    if (what == "calls") make_first_calls();
    if (what != "plan") return;
    const Device device = Device::cuda();
    std::cout << Gemm{device, {4096, 4096, 64}}.plan().sm_count << " SMs, "
              << device.info().memory_bandwidth / 1e9 << " GB/s\n";
  });
}
