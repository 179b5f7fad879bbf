// Prepares a matrix product, launches it, and checks it against cuBLASLt.

#include <cstdint>
#include <iostream>
#include <random>
#include <vector>

#include <ptxgen/gemm.hpp>
#include <ptxgen/oracle.hpp>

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
  const ptxgen::Device device = ptxgen::Device::cuda(0);
  const ptxgen::GemmProblem problem{.m = 1000, .n = 2000, .k = 3000};  // D = A · Bᵀ in bf16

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
  const ptxgen::oracle::Verdict verdict = ptxgen::oracle::GemmOracle{device}.check(gemm, args);
  std::cout << to_string(verdict) << '\n';
  return verdict.passed() ? 0 : 1;
} catch (const ptxgen::Error& error) {
  std::cerr << error.what() << '\n';
  const bool has_no_h100 = error.code() == ptxgen::ErrorCode::unavailable ||
                           error.code() == ptxgen::ErrorCode::unsupported;
  return has_no_h100 ? 77 : 1;
}
