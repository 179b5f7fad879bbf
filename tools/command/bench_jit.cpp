// `bench jit`: from a problem to its first launch, in a new process.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/gemm.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/statistics.hpp>

#include "command/devices.hpp"

namespace ptxgen::tools {
namespace {

namespace fs = std::filesystem;

constexpr int kRounds = 5;

Json time_first_launch(const BenchHostFlags& flags, const GemmProblem& problem) {
  const Device device = open_gpu(flags.gpu, flags.gpu.target.lowest_arch());
  const auto matrix = [&](GemmOperand operand) {
    const auto [lines, length] = stored_shape(problem, operand);
    Buffer buffer =
        device.allocate(problem.batch * lines * length * size_of(dtype_of(problem, operand)));
    device.fill(buffer, 0, buffer.size());
    return buffer;
  };
  const std::array buffers{matrix(GemmOperand::a), matrix(GemmOperand::b), matrix(GemmOperand::d)};
  device.synchronize();

  const auto start = std::chrono::steady_clock::now();
  const Gemm gemm{device, problem, gemm_options_of(flags.config, flags.gpu)};
  const Workspace workspace{device, gemm.workspace_bytes()};
  gemm.launch({.a = buffers[0], .b = buffers[1], .d = buffers[2], .workspace = workspace});
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
  device.synchronize();
  const jit::Provenance how = jit::history(device).at(0).provenance;
  return {{"ms", took.count()},
          {"device", device.info().name},
          {"config", to_string(gemm.plan().config)},
          {"compiler", how.compiler},
          {"was_cached", how.was_cached}};
}

/// This process never starts the driver, so a fork of it can.
Json in_new_process(const fs::path& folder, const std::function<Json()>& measure) {
  const fs::path result = folder / "result.json";
  const pid_t child = fork();
  if (child == 0) {
    Json report;
    try {
      report = measure();
    } catch (const Error& error) {
      report = {{"code", error.code()}, {"error", error.what()}};
    }
    detail::write_file(result, report.dump(-1, ' ', false, Json::error_handler_t::replace));
    std::_Exit(0);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
    fail(ErrorCode::unavailable, "a measuring process failed");
  Json report = Json::parse(detail::read_file(result, std::size_t{1} << 24));
  if (report.contains("error")) throw Error{report["code"].get<ErrorCode>(), report["error"]};
  return report;
}

class ScratchFolder {
 public:
  ScratchFolder() {
    if (mkdtemp(path_.data()) == nullptr)
      fail(ErrorCode::io, "cannot make a folder in {}", fs::temp_directory_path().string());
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_ = fs::temp_directory_path() / "ptxgen-XXXXXX";
};

double median_ms(const std::vector<Json>& runs) {
  std::vector<double> times(runs.size());
  std::ranges::transform(runs, times.begin(), [](const Json& run) { return run["ms"]; });
  return rounded(median_of(times), 2);
}

}  // namespace

ExitStatus bench_jit_command(const BenchHostFlags& flags) {
  const GemmProblem problem = flags.problem.typical();
  setenv("CUDA_CACHE_DISABLE", "1", 1);

  std::vector<Json> cold;
  std::vector<Json> warm;
  {
    Progress progress{kRounds};
    for (int round = 0; round < kRounds; ++round) {
      progress.begin(to_string(problem));
      const ScratchFolder folder;
      setenv("PTXGEN_CACHE_DIR", folder.path().c_str(), 1);
      for (auto* runs : {&cold, &warm})
        runs->push_back(
            in_new_process(folder.path(), [&] { return time_first_launch(flags, problem); }));
    }
  }
  print_report({{"device", cold[0]["device"]},
                {"problem", to_string(problem)},
                {"config", cold[0]["config"]},
                {"compiler", cold[0]["compiler"]},
                {"cold_ms", median_ms(cold)},
                {"cached_ms", warm[0]["was_cached"] ? Json(median_ms(warm)) : Json{}}},
               flags.json);
  return ExitStatus::done;
}

}  // namespace ptxgen::tools
