// Loads what its arguments name on the first GPU, and prints how each module got there.

#include <iostream>

#include <ptxgen/decode.hpp>
#include <ptxgen/gemm.hpp>
#include <ptxgen/jit.hpp>
#include <ptxgen/kernels/burn.hpp>
#include <ptxgen/ptx/parser.hpp>

namespace {

using namespace ptxgen;

void load(const Device& device, const std::string& what) {
  if (what == "gemm") {
    std::cout << to_string(Gemm{device, {24, 512, 8192}}.plan().config) << '\n';
  } else if (what == "ranges") {
    const Gemm gemm{device, {32, 512, 8192}, {.min_m = 0}};
  } else if (what == "decode") {
    const Decode decode{device, {7, 512, 8192, {.scale_type = DType::f16}}};
  } else if (what == "burn") {
    for (const KernelSource& kernel : generate_burn(BurnProfile::fp8_e4m3, device.info()))
      static_cast<void>(device.load(kernel));
  } else if (what.ends_with(".cubin")) {
    const jit::Module module{device, jit::Cubin::read(what)};
    module.kernel(module.cubin().kernels().at(0).name)({}, 1.0F);
  } else {
    const std::string text = jit::Source::read(what).text;
    static_cast<void>(
        device.load(ptx::parse_kernel(text, what, ptx::parse(text, what).functions.back().name)));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const Device device = Device::cuda();
  for (int i = 1; i < argc; ++i) load(device, argv[i]);
  for (const auto& [kernel, how] : jit::history(device))
    std::cout << (how.was_cached ? "cached " : "compiled ") << to_string(how.route) << ": "
              << how.reason << '\n';
} catch (const Error& error) {
  std::cout << to_string(error.code()) << ": " << error.what() << '\n';
  return 1;
}
