// `bench sweep`: times many configs of many problems, for fitting the cost model.

#include <mutex>
#include <thread>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/support/fail.hpp>

#include "bench/ahead.hpp"
#include "bench/decode_sweep.hpp"
#include "bench/gemm_bench.hpp"
#include "bench/sweep.hpp"
#include "command/commands.hpp"
#include "command/devices.hpp"
#include "command/report.hpp"
#include "command/signals.hpp"
#include "formats/csv.hpp"

namespace ptxgen::tools {
namespace {

constexpr int kUsualCandidates = 40;
constexpr int kMostCandidates = 1000;
constexpr int kWeighed = 3000;
constexpr std::uint64_t kCacheBytes = std::uint64_t{16} << 30;
constexpr std::string_view kColumns =
    "dtype,output,transa,transb,layout,m,n,k,batch,fast_accumulation,arch,sms,gb_per_s,config,us,"
    "scales\n";

std::vector<GemmConfig> choose(const GemmProblem& problem, const DeviceInfo& device,
                               const GemmOptions& options, std::size_t count) {
  return configs_to_time(
      gemm_candidates(problem, device, options, kWeighed), count, [](const GemmConfig& config) {
        return formatted("{} {} {} {} {}", config.swapped, config.takes_turns,
                         to_string(config.schedule), static_cast<int>(config.reduction),
                         std::min(config.cluster.m * config.cluster.n, 3));
      });
}

/// Leaves their kernels in the disk cache.
void compile(const GemmProblem& problem, std::span<const GemmConfig> configs, Arch target,
             Arch device, const jit::Options& compiling) {
  for (const GemmConfig& config : configs) {
    const KernelSource kernel = generate_gemm(problem, gemm_detail::kernel_config(config), target);
    static_cast<void>(
        jit::compile({jit::Language::ptx, kernel.ptx, kernel.name}, device, compiling));
  }
}

std::string line_of(const GemmPlan& plan, const DeviceInfo& device, double microseconds) {
  const GemmProblem& problem = plan.problem;
  const auto number = [](std::int64_t value) { return std::to_string(value); };
  const auto text = [](auto value) { return std::string{to_string(value)}; };
  return csv_line({text(problem.dtype), text(dtype_of(problem, GemmOperand::d)),
                   text(problem.transa), text(problem.transb), text(problem.layout),
                   number(problem.m), number(problem.n), number(problem.k), number(problem.batch),
                   number(problem.fast_accumulation ? 1 : 0), text(plan.arch),
                   number(plan.sm_count), number(std::llround(device.memory_bandwidth / 1e9)),
                   text(plan.config), formatted("{:.2f}", microseconds), text(problem.scales)});
}

}  // namespace

ExitStatus bench_sweep_command(const BenchSweepFlags& flags) {
  const int count = flags.candidates.value_or(kUsualCandidates);
  require(count >= 1 && count <= kMostCandidates, "--candidates is {}, but must be 1 to {}", count,
          kMostCandidates);
  require(!flags.is_decode || !flags.problems.suite.empty(), "--decode needs --suite");
  const Suite suite = flags.is_decode ? read_suite(flags.problems.suite) : flags.problems.read();
  const GemmOptions given = gemm_options_of(flags.config, flags.gpu);
  const Device device = open_gpu(flags.gpu, flags.gpu.target.lowest_arch());
  // Products share many kernels, so the cache should keep more than it usually does.
  jit::Options compiling = jit_options_of("ptxas");
  if (compiling.cache) compiling.cache = jit::Cache{compiling.cache->folder(), kCacheBytes};
  jit::configure(device, compiling);
  std::mutex mutex;
  std::string csv{flags.is_decode ? kDecodeSweepColumns : kColumns};
  int timings = 0;
  const auto add_line = [&](const std::string& line) {
    const std::lock_guard lock{mutex};
    csv += line;
    ++timings;
  };
  const auto time_row = [&](const GemmProblem& problem, const detail::HostGemm& data,
                            const std::vector<GemmConfig>& configs) {
    const GemmBench bench{device, problem, {}, data};
    for (const GemmConfig& config : configs) {
      GemmOptions chosen = given;
      chosen.config = exactly(config);
      chosen.few_kernels = false;
      const Gemm gemm{device, problem, chosen};
      const Workspace workspace{device, gemm.workspace_bytes()};
      const Replay replay = bench.replay(gemm, workspace, kSweepReplayUs);
      add_line(line_of(gemm.plan(), device.info(), std::min(replay.sample(), replay.sample())));
    }
  };
  const auto time_all = [&] {
    if (flags.is_decode) return sweep_decode(device, suite, count, compiling, add_line);
    const DeviceInfo& info = device.info();
    Ahead<std::vector<GemmConfig>> choices{
        suite.rows.size(), std::max(std::thread::hardware_concurrency(), 1U), [&](std::size_t i) {
          std::vector<GemmConfig> configs = choose(suite.rows[i].problem, info, given, count);
          compile(suite.rows[i].problem, configs, given.arch.value_or(info.arch), info.arch,
                  compiling);
          return configs;
        }};
    Ahead<detail::HostGemm> operands{suite.rows.size(), 1, [&](std::size_t i) {
                                       return bench_data(info, suite.rows[i].problem, {});
                                     }};
    Progress progress{suite.rows.size()};
    for (const SuiteRow& row : suite.rows) {
      progress.begin(to_string(row.problem));
      auto configs = choices.next();
      auto data = operands.next();
      try {
        time_row(row.problem, data.get(), configs.get());
      } catch (const Error& error) {
        if (error.code() != ErrorCode::unsupported && error.code() != ErrorCode::out_of_memory)
          throw;
        remark(formatted("skipped {}: {}", to_string(row.problem), error.what()));
      }
    }
  };
  deliver_even_if_interrupted(time_all, [&] {
    const std::lock_guard lock{mutex};
    write_and_print([&] { detail::write_file(flags.csv, csv); },
                    {{"device", device.info().name}, {"timings", timings}, {"file", flags.csv}},
                    flags.json);
  });
  return ExitStatus::done;
}

}  // namespace ptxgen::tools
