#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

#include <ptxgen/kernels/gemm.hpp>

namespace ptxgen::test {

/// Seeded choices that are the same with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_{seed} {}

  std::uint64_t bits() { return engine_(); }

  template <class Integer>
  Integer between(Integer lowest, Integer highest) {
    return static_cast<Integer>(lowest + bits() % static_cast<std::uint64_t>(highest - lowest + 1));
  }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[bits() % choices.size()];
  }

  /// From 1 to `most`, with small sizes as likely as large ones.
  std::int64_t size(std::int64_t most);

  /// Any types, transposes, layout, scales and batch, with sizes of 0.
  GemmProblem problem_kind();

  /// Any config that the generator accepts for the problem.
  GemmConfig config_for(const GemmProblem& problem, Arch arch = Arch::sm_90a);
  /// The same with GemmConfig::native, which the problem must have a path for.
  GemmConfig native_config_for(const GemmProblem& problem, Arch arch);

  /// None, more often than not.
  GemmEpilogue epilogue();

 private:
  std::mt19937_64 engine_;
};

}  // namespace ptxgen::test
