#include <array>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/detail/gemm_data.hpp>
#include <ptxgen/oracle.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "bench/timing.hpp"
#include "command/commands.hpp"
#include "command/devices.hpp"
#include "command/report.hpp"
#include "formats/npy.hpp"

namespace ptxgen::tools {
namespace {

/// One of the problem's sizes, from a flag or an array, and the one that gave it.
struct Size {
  std::string_view name;
  std::optional<std::int64_t>& value;
  std::string source = formatted("-{}", name);

  void learn(std::int64_t size, const std::string& path) {
    require(value.value_or(size) == size, "{} gives {} = {}, but {} gives {}", path, name, size,
            source, value.value_or(0));
    if (!value) source = path;
    value = size;
  }
};

std::optional<NpyMatrix> read_operand(const std::string& path, Transpose transpose, Size& rows,
                                      Size& columns) {
  if (path.empty()) return std::nullopt;
  NpyMatrix matrix = NpyMatrix::read(path);
  const bool plain = transpose == Transpose::n;
  (plain ? rows : columns).learn(matrix.rows(), path);
  (plain ? columns : rows).learn(matrix.columns(), path);
  return matrix;
}

/// The problem, and whichever of A, B and C the user gave.
struct Inputs {
  GemmProblem problem;
  std::array<std::optional<NpyMatrix>, 3> arrays;
};

Inputs read_inputs(const RunGemmFlags& flags) {
  ProblemFlags problem = flags.problem;
  const GemmProblem kind = problem.kind();
  Size m{"m", problem.m};
  Size n{"n", problem.n};
  Size k{"k", problem.k};
  std::array arrays{read_operand(flags.a_file, kind.transa, m, k),
                    read_operand(flags.b_file, kind.transb, k, n),
                    read_operand(flags.c_file, Transpose::n, m, n)};
  flags.launch.check(problem.sized());
  return {problem.sized(), std::move(arrays)};
}

/// Each member of a batch gets the array.
void copy_in(const std::optional<NpyMatrix>& array, Layout layout, detail::HostMatrix& matrix) {
  if (!array) return;
  for (std::int64_t line = 0; line < matrix.shape().lines; ++line) {
    for (std::int64_t i = 0; i < matrix.shape().length; ++i) {
      matrix.set(line, i,
                 layout == Layout::row_major ? array->at(line % array->rows(), i)
                                             : array->at(i, line % array->columns()));
    }
  }
}

detail::DeviceGemm upload(const Gemm& gemm, const Inputs& inputs, const LaunchFlags& launch,
                          std::uint64_t seed) {
  const detail::HostGemm::LeadingDimensions lds{launch.lda, launch.ldb, launch.ldc};
  detail::check_fits(inputs.problem, lds, gemm.device().info());
  detail::HostGemm host{inputs.problem, lds, seed, gemm.epilogue()};
  // Beyond this, the bound for fast sums of normal values is too wide to fail.
  constexpr std::int64_t kLongestFastSum = 1024;
  if (inputs.problem.fast_accumulation && inputs.problem.k > kLongestFastSum)
    host.make_sums_exact(inputs.problem.k, seed);
  copy_in(inputs.arrays[0], inputs.problem.layout, host.a);
  copy_in(inputs.arrays[1], inputs.problem.layout, host.b);
  copy_in(inputs.arrays[2], inputs.problem.layout, host.c);
  return {gemm.device(), host};
}

/// A batch's members follow one another as further rows.
void write_result(const std::string& path, const GemmProblem& problem,
                  const detail::HostMatrix& d) {
  const auto at = [&](std::int64_t row, std::int64_t column) {
    return problem.layout == Layout::row_major
               ? d.get(row, column)
               : d.get(row / problem.m * problem.n + column, row % problem.m);
  };
  detail::write_file(
      path, to_npy(problem.batch * problem.m, problem.n, at,
                   d.dtype() == DType::f64 || is_integer(d.dtype()) ? DType::f64 : DType::f32));
}

/// Leading dimensions that are left out are padded, so only given ones can be unaligned.
GemmOptions options_for(const GemmProblem& problem, const RunGemmFlags& flags,
                        const GpuFlags& gpu) {
  GemmOptions chosen = gemm_options_of(flags.config, gpu);
  const auto is_aligned = [&](std::optional<std::int64_t> ld) {
    return !ld || detail::aligned_ld(problem.dtype, *ld) == *ld;
  };
  chosen.alignment = is_aligned(flags.launch.lda) && is_aligned(flags.launch.ldb)
                         ? GemmAlignment::aligned
                         : GemmAlignment::any;
  return chosen;
}

}  // namespace

ExitStatus run_gemm_command(const RunFlags& run, const RunGemmFlags& flags) {
  constexpr std::array<std::string_view, 2> kOracles{"cublaslt", "cpu"};
  const auto reference =
      static_cast<oracle::Reference>(index_of_name("oracle", flags.oracle, kOracles));
  const Inputs inputs = read_inputs(flags);
  const GemmProblem& problem = inputs.problem;
  // Bad input is reported as that, with or without a GPU.
  const GemmOptions chosen = options_for(problem, flags, run.gpu);
  const GemmEpilogue epilogue = parse_gemm_epilogue(flags.epilogue);
  const TargetFlags& target = run.gpu.target;
  static_cast<void>(plan_gemm(problem, target.described_device(), chosen));

  const bool simulates = chooses_simulator(run);
  require(!simulates || reference == oracle::Reference::cpu,
          "oracle is cublaslt, but the simulator needs cpu");
  const Device device =
      simulates ? open_simulator(run, target.usual_arch()) : open_gpu(run, target.lowest_arch());
  oracle::GemmOracle judge{device, reference};
  const Gemm gemm{device, problem, chosen, epilogue};
  const detail::DeviceGemm data = upload(gemm, inputs, flags.launch, run.simulator.seed);
  const Workspace workspace{device, gemm.workspace_bytes()};
  const OwnedStream stream = device.create_stream();
  GemmArgs args = data.args(flags.launch.alpha, flags.launch.beta);
  args.workspace = workspace;
  args.stream = stream;

  Json report{{"device", device.info().name}};
  report.update(tools::describe(gemm.plan()));
  oracle::Verdict verdict;
  try {
    verdict = judge.check(gemm, args);
  } catch (const sim::Fault& fault) {
    return report_fault(fault, report, run.json);
  }
  if (!flags.output.empty()) write_result(flags.output, problem, data.download_c(stream));

  report.update(describe(verdict, "D"));
  report["cublaslt_refusals"] = judge.refusals();
  if (!simulates && verdict.passed() && verdict.checked != 0) {
    const Replay replay{device, stream, [&](int) { gemm.launch(args); }};
    const double time = median_times({&replay, 1}).front();
    const double products =
        static_cast<double>(problem.m * problem.n) * static_cast<double>(problem.k * problem.batch);
    report["time_us"] = rounded(time, 2);
    report["tflops"] = flags.launch.alpha == 0 ? 0 : rounded(2 * products / time / 1e6, 1);
  }
  report["result"] = verdict.passed() ? "passed" : "FAILED";
  print_report(report, run.json);
  return verdict.passed() ? ExitStatus::done : ExitStatus::wrong_result;
}

}  // namespace ptxgen::tools
