// Prepares a matrix product, launches it, and checks it: on a GPU against cuBLASLt, or else on the
// simulator against the CPU.

#include <cstdint>
#include <iostream>
#include <random>
#include <vector>

#include <ptxgen/gemm.hpp>
#include <ptxgen/oracle.hpp>
#include <ptxgen/sim.hpp>

namespace {

ptxgen::Buffer random_bf16(const ptxgen::Device& device, std::int64_t count, unsigned seed) {
  std::mt19937 engine{seed};
  std::normal_distribution<double> normal;
  std::vector<std::uint16_t> values(count);
  for (std::uint16_t& value : values) {
    value = static_cast<std::uint16_t>(ptxgen::encode(ptxgen::DType::bf16, normal(engine)));
  }
  ptxgen::Buffer buffer = device.allocate(values.size() * sizeof(values[0]));
  device.upload(buffer, values.data(), buffer.size());
  return buffer;
}

}  // namespace

int main() try {
  const bool has_gpu = ptxgen::Device::count() != 0;
  const ptxgen::Device device = has_gpu ? ptxgen::Device::cuda(0) : ptxgen::sim::make_device();
  const ptxgen::GemmProblem problem{.m = 100, .n = 200, .k = 304};  // D = A · Bᵀ in bf16

  // Once: plan and compile.
  const ptxgen::Gemm gemm{device, problem};
  const ptxgen::Workspace workspace{device, gemm.workspace_bytes()};
  std::cout << to_string(gemm.plan().config) << '\n';

  // As often as you like: launch.
  const ptxgen::Buffer a = random_bf16(device, problem.m * problem.k, 1);
  const ptxgen::Buffer b = random_bf16(device, problem.n * problem.k, 2);
  const ptxgen::Buffer d = device.allocate(problem.m * problem.n * ptxgen::size_of(problem.dtype));
  const ptxgen::GemmArgs args{.a = a, .b = b, .d = d, .workspace = workspace};
  gemm.launch(args);

  // In a unit test: let the oracle launch it and judge the result.
  using ptxgen::oracle::Reference;
  ptxgen::oracle::GemmOracle oracle{device, has_gpu ? Reference::cublaslt : Reference::cpu};
  const ptxgen::oracle::Verdict verdict = oracle.check(gemm, args);
  std::cout << to_string(verdict) << '\n';
  return verdict.passed() ? 0 : 1;
} catch (const ptxgen::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
