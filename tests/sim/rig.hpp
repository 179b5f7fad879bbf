#pragma once

#include <ptxgen/ptx/atomic.hpp>
#include <ptxgen/ptx/instructions.hpp>
#include <ptxgen/sim.hpp>

#include "support/checks.hpp"

namespace ptxgen::test {

/// A kernel whose `zeros` and `fresh` each point to `kWords` words, the latter never written.
struct Probe {
  static constexpr int kWords = 256;

  ptx::Kernel k{"probe", Arch::sm_90a};
  ptx::Global<ptx::u32> zeros = k.param<ptx::Global<ptx::u32>>("zeros");
  ptx::Global<ptx::u32> fresh = k.param<ptx::Global<ptx::u32>>("fresh");
  ptx::Shared<ptx::u32> shared = k.shared_array<ptx::u32>("tile", kWords);
  ptx::Val<ptx::u32> thread = k.thread_index();
  ptx::Val<ptx::u32> block = k.block_index();
};

struct ProbeMemory {
  explicit ProbeMemory(const sim::Options& options) : device{sim::make_device(options)} {
    device.fill(zeros, 0, zeros.size());
    device.synchronize();
  }

  void launch(const KernelSource& source, const LaunchOptions& options) const {
    device.load(source)(options, zeros.data(), fresh.data());
  }

  /// The finding's text, or `no error`.
  [[nodiscard]] std::string finish(Stream stream = nullptr) const {
    return error_of([&] { device.synchronize(stream); });
  }

  Device device;
  Buffer zeros = device.allocate(Probe::kWords * sizeof(std::uint32_t));
  Buffer fresh = device.allocate(zeros.size());
};

inline KernelSource build(const std::function<void(Probe&)>& define) {
  Probe probe;
  define(probe);
  return probe.k.finish();
}

/// What the simulator says about one launch.
inline std::string verdict_on(const LaunchOptions& shape, const std::function<void(Probe&)>& define,
                              const sim::Options& options = {}) {
  const ProbeMemory memory{options};
  memory.launch(build(define), shape);
  return memory.finish();
}

inline constexpr std::string_view kClean = "no error";

}  // namespace ptxgen::test
