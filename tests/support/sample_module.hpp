#pragma once

#include <cstdint>
#include <vector>

#include <ptxgen/kernel_source.hpp>

namespace ptxgen::test {

struct SampleJob {
  std::uint32_t first;
  float scale;
  void* out;
};

inline constexpr int kSampleThreads = 64;

/// A module that uses all that the builder has for users' kernels:
/// - `fill(SampleJob)` computes a number for each thread, and adds to a module variable;
/// - `read_total(u32*)` reads that variable;
/// - `complain(u32 mode)` prints, then fails an assertion if `mode` is 1, or traps if it is 2.
[[nodiscard]] std::vector<KernelSource> generate_sample_module();

/// What `fill` writes for a thread, worked out on the host.
[[nodiscard]] float expected_sample(const SampleJob& job, std::uint32_t thread);

}  // namespace ptxgen::test
