// `bench launch`: what a prepared launch costs the host.

#include <algorithm>
#include <chrono>

#include <ptxgen/detail/cuda.hpp>
#include <ptxgen/ptx/kernel.hpp>
#include <ptxgen/support/statistics.hpp>

#include "bench/gemm_bench.hpp"
#include "command/devices.hpp"

namespace ptxgen::tools {
namespace {

/// Few enough for the driver's queue, so that no launch waits for the GPU.
constexpr int kLaunches = 200;
constexpr int kRounds = 51;

double round_us(const Device& device, Stream stream, const std::function<void()>& launch) {
  device.synchronize(stream);
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kLaunches; ++i) launch();
  return std::chrono::duration<double, std::micro>{std::chrono::steady_clock::now() - start}
             .count() /
         kLaunches;
}

}  // namespace

ExitStatus bench_launch_command(const BenchHostFlags& flags) {
  constexpr std::int64_t kSmallSize = 512;
  const GemmProblem problem = flags.problem.typical(kSmallSize);
  const Device device = open_gpu(flags.gpu, flags.gpu.target.lowest_arch());
  const Gemm gemm{device, problem, gemm_options_of(flags.config, flags.gpu)};
  const GemmBench bench{device, problem};
  const Workspace workspace{device, gemm.workspace_bytes()};
  const GemmArgs args = bench.args(0, workspace);

  const detail::ContextScope scope{device};
  const auto bare =
      detail::bare_launcher(device, ptx::Kernel{"empty", Arch::sm_80}.finish(), args.stream);
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int round = 0; round < kRounds; ++round) {
    ours.push_back(round_us(device, args.stream, [&] { gemm.launch(args); }));
    theirs.push_back(round_us(device, args.stream, bare));
  }
  device.synchronize(args.stream);
  print_report({{"device", device.info().name},
                {"problem", to_string(problem)},
                {"config", to_string(gemm.plan().config)},
                {"prepared_launch_us", rounded(median_of(ours), 2)},
                {"cuLaunchKernel_us", rounded(median_of(theirs), 2)},
                {"difference_us", rounded(median_of(ours) - median_of(theirs), 2)}},
               flags.json);
  return ExitStatus::done;
}

}  // namespace ptxgen::tools
