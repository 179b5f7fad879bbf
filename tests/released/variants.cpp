// Compiles a template for each pair of values, and reads a constant back from each cubin.

#include <iostream>

#include <ptxgen/jit.hpp>

namespace {

using namespace ptxgen;

const jit::Source kSource{
    .text = R"(
      #include "candidates.h"
      __device__ int candidates = kCandidates<BEAM, TOPK>;
      template <int kBeam, int kTopK>
      __global__ void clear(float* scores) {
        if (threadIdx.x < kCandidates<kBeam, kTopK>) scores[threadIdx.x] = 0;
      })",
    .name = "beam.cu",
    .headers = {{"candidates.h",
                 "template <int kBeam, int kTopK> constexpr int kCandidates = kBeam * kTopK;"}},
    .name_expressions = {"clear<BEAM, TOPK>"}};

}  // namespace

int main() try {
  // Compiling needs no GPU.
  const bool has_gpu = Device::count() != 0;
  const std::vector archs{has_gpu ? Device::cuda().info().arch : Arch::sm_90a};
  const std::vector<jit::Axis> axes{{"BEAM", {"1", "2", "4"}}, {"TOPK", {"8", "16"}}};

  for (const jit::Variant& variant : jit::compile_variants(kSource, axes, archs)) {
    if (variant.error) throw Error{*variant.error};
    const jit::Cubin& cubin = variant.result->cubin;
    const int beam = std::stoi(variant.defines.at("BEAM"));
    const int top_k = std::stoi(variant.defines.at("TOPK"));
    std::cout << beam << " x " << top_k << ": " << cubin.kernel("clear<BEAM, TOPK>").registers
              << " registers\n";
    if (has_gpu && jit::Module{Device::cuda(), cubin}.read<int>("candidates") != beam * top_k)
      return 1;
  }
  return has_gpu ? 0 : 77;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
