// `plan decode`, `run decode` and `pack`.

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/detail/files.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "bench/timing.hpp"
#include "command/decode_flags.hpp"
#include "command/devices.hpp"
#include "formats/npy.hpp"

namespace ptxgen::tools {
namespace {

/// For e4m3, each token gets the scale that makes it fit.
void copy_in(const NpyMatrix& x, const std::string& file, const DecodeProblem& problem,
             detail::Tokens& tokens) {
  const std::int64_t k = problem.k;
  require(x.columns() == k && x.rows() == problem.m, "{} is {} x {}, but the problem needs {} x {}",
          file, x.rows(), x.columns(), problem.m, k);
  for (std::int64_t token = 0; token < x.rows(); ++token) {
    double largest = 0;
    for (std::int64_t i = 0; i < k; ++i) largest = std::max(largest, std::abs(x.at(token, i)));
    const float scale =
        tokens.scales.empty() || largest == 0 ? 1 : static_cast<float>(largest / 448);
    if (!tokens.scales.empty()) tokens.scales[token] = scale;
    for (std::int64_t i = 0; i < k; ++i) tokens.x.set(token, i, x.at(token, i) / scale);
  }
}

/// Bad input is reported as that, with or without a GPU.
void check_runnable(const DecodeProblem& problem, const TargetFlags& target,
                    const DecodeOptions& options, const GemmEpilogue& epilogue) {
  constexpr std::int64_t kMostElements = std::int64_t{1} << 32;
  static_cast<void>(plan_decode(problem, target.described_device(), options));
  decode_detail::check_epilogue(problem, epilogue);
  const std::int64_t elements = problem.m * (problem.n + problem.k);
  require(elements <= kMostElements, "X and Y have {} elements, but run takes at most {}", elements,
          kMostElements);
}

}  // namespace

ExitStatus plan_decode_command(const PlanDecodeFlags& flags) {
  const auto describe_plan = [&](const DecodeFlags& sized) {
    const DecodePlan plan = plan_decode(decode_problem_of(sized), flags.target.described_device(),
                                        decode_options_of(sized, flags.target));
    decode_detail::check_epilogue(plan.problem, parse_gemm_epilogue(sized.epilogue));
    Json report = describe(plan);
    report["estimated_us"] = rounded(plan.estimated_us, 2);
    return report;
  };
  if (flags.suite.empty()) {
    print_report(describe_plan(flags.decode), flags.json);
    return ExitStatus::done;
  }
  Json plans = Json::array();
  for (const SuiteRow& row : decode_suite_of(flags.decode, flags.suite).rows) {
    DecodeFlags sized = for_row(flags.decode, row);
    for (const std::int64_t m : token_counts(row, flags.decode)) {
      sized.m = m;
      plans.push_back(describe_plan(sized));
    }
  }
  print_report({{"plans", plans}}, flags.json);
  return ExitStatus::done;
}

ExitStatus run_decode_command(const RunFlags& run, const RunDecodeFlags& flags) {
  require(lower_case(flags.oracle) == "cpu", "oracle is '{}', but decode is checked on the cpu",
          printable(flags.oracle));
  const std::uint64_t seed = run.simulator.seed;
  DecodeFlags sized = flags.decode;
  const bool is_random = sized.layer.checkpoint.empty();
  std::optional<NpyMatrix> x;
  if (!flags.x_file.empty()) {
    x = NpyMatrix::read(flags.x_file);
    sized.m = sized.m.value_or(x->rows());
    if (is_random) sized.layer.k = sized.layer.k.value_or(x->columns());
  }
  const DecodeOptions options = decode_options_of(sized, run.gpu);
  const GemmEpilogue epilogue = parse_gemm_epilogue(sized.epilogue);
  // A random layer's sizes are known before its memory is spent.
  if (is_random) check_runnable(decode_problem_of(sized, seed), run.gpu.target, options, epilogue);
  const QuantizedLayer layer = layer_of(sized.layer, seed);
  const PackedWeights packed = pack_weights(layer, parse_dtype(sized.activations));
  const DecodeProblem problem = decode_problem_of(sized, packed);
  check_runnable(problem, run.gpu.target, options, epilogue);
  detail::Tokens tokens{problem.activations, problem.m, problem.k, seed};
  if (x) copy_in(*x, flags.x_file, problem, tokens);

  const Arch lowest = run.gpu.target.lowest_arch();
  const bool simulates = chooses_simulator(run);
  const Device device = simulates ? open_simulator(run, lowest) : open_gpu(run, lowest);
  const Decode decode{device, problem, options, epilogue};
  const DeviceWeights weights{device, packed};
  const detail::DecodeExtras extras{problem, epilogue, seed};
  const detail::DeviceTokens data{device, tokens, problem.output, layer.n, 0, extras};
  const Workspace workspace{device, decode.workspace_bytes()};
  const OwnedStream stream = device.create_stream();
  DecodeArgs args = data.args();
  args.workspace = workspace;
  args.stream = stream;

  Json report{{"device", device.info().name}};
  report.update(describe(decode.plan()));
  try {
    decode.launch(weights, args);
    device.synchronize(stream);
  } catch (const sim::Fault& fault) {
    return report_fault(fault, report, run.json);
  }
  const detail::HostMatrix y = data.download_y(stream);
  if (!flags.output.empty())
    detail::write_file(flags.output, to_npy(problem.m, y.shape().length,
                                            [&](auto i, auto j) { return y.get(i, j); }));
  const oracle::Verdict verdict =
      detail::judge_decode(layer, tokens, y, detail::kMostJudgedProducts, extras);
  report.update(describe(verdict, "Y"));
  if (!simulates && verdict.passed() && problem.m != 0) {
    const Replay replay{device, stream, [&](int) { decode.launch(weights, args); }};
    report["time_us"] = rounded(median_times({&replay, 1}).front(), 2);
  }
  report["result"] = verdict.passed() ? "passed" : "FAILED";
  print_report(report, run.json);
  return verdict.passed() ? ExitStatus::done : ExitStatus::wrong_result;
}

ExitStatus pack_command(const PackFlags& flags) {
  const DType activations = parse_dtype(flags.activations);
  const Checkpoint checkpoint = open_checkpoint(flags.checkpoint);
  const std::vector<std::string>& layers =
      flags.layers.empty() ? checkpoint.layers() : flags.layers;
  // A checkpoint's own files have more in them than the layers that are packed.
  std::error_code ignored;
  if (std::filesystem::is_regular_file(flags.output, ignored))
    require(is_packed_file(flags.output), "{} exists, and is not a file of packed weights",
            flags.output);
  std::vector<std::string> left_out;
  std::vector<Error> reasons;
  {
    Progress progress{layers.size()};
    write_packed(flags.output, layers,
                 [&](const std::string& layer) -> std::optional<PackedWeights> {
                   progress.begin(printable(layer));
                   try {
                     return checkpoint.pack(layer, activations);
                   } catch (const Error& error) {
                     // A damaged layer stops it, and so does one that was asked for by name.
                     if (error.code() != ErrorCode::unsupported || !flags.layers.empty()) throw;
                     left_out.push_back(layer);
                     reasons.push_back(error);
                   }
                   if (left_out.size() == layers.size()) throw Error{reasons.front()};
                   return std::nullopt;
                 });
  }
  for (const Error& reason : reasons) warn(formatted("left out: {}", reason.what()));
  Json report{{"file", flags.output},
              {"version", kPackedFormatVersion},
              {"layers", layers.size() - left_out.size()},
              {"activations", activations == DType::e4m3 ? "e4m3" : "bf16 or f16"},
              {"bytes", std::filesystem::file_size(flags.output, ignored)}};
  if (flags.json) {
    report["layers_left_out"] = left_out;
    report["tensors_left_out"] = checkpoint.left_out();
  }
  print_report(report, flags.json);
  return ExitStatus::done;
}

}  // namespace ptxgen::tools
