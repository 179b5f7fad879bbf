// `plan decode`, `run decode` and `pack`.

#include <ptxgen/detail/files.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "bench/timing.hpp"
#include "command/decode_options.hpp"
#include "command/devices.hpp"
#include "formats/npy.hpp"

namespace ptxgen::tools {
namespace {

/// The user's array or random tokens. For e4m3, each token gets the scale that makes it fit.
detail::Tokens tokens_of(const Options& options, const std::optional<NpyMatrix>& given,
                         std::int64_t k) {
  const DType dtype = parse_dtype(options.activations);
  if (!given) return {dtype, options.m.value_or(0), k, options.seed};
  const NpyMatrix& x = *given;
  require(x.columns() == k && x.rows() == options.m.value_or(x.rows()),
          "{} is {} x {}, but the problem needs {} x {}", options.a_file, x.rows(), x.columns(),
          options.m.value_or(x.rows()), k);
  detail::Tokens tokens{dtype, x.rows(), k, options.seed};
  for (std::int64_t token = 0; token < x.rows(); ++token) {
    double largest = 0;
    for (std::int64_t i = 0; i < k; ++i) largest = std::max(largest, std::abs(x.at(token, i)));
    const float scale =
        tokens.scales.empty() || largest == 0 ? 1 : static_cast<float>(largest / 448);
    if (!tokens.scales.empty()) tokens.scales[token] = scale;
    for (std::int64_t i = 0; i < k; ++i) tokens.x.set(token, i, x.at(token, i) / scale);
  }
  return tokens;
}

/// Bad input is reported as that, with or without a GPU.
void check_runnable(const DecodeProblem& problem, const Options& options) {
  constexpr std::int64_t kMostElements = std::int64_t{1} << 32;
  static_cast<void>(plan_decode(problem, options.described_device(), decode_options_of(options)));
  const std::int64_t elements = problem.m * (problem.n + problem.k);
  require(elements <= kMostElements, "X and Y have {} elements, but run takes at most {}", elements,
          kMostElements);
}

}  // namespace

ExitStatus plan_decode_command(const Options& options) {
  const auto describe_plan = [&](const Options& sized) {
    const DecodePlan plan = plan_decode(decode_problem_of(sized), options.described_device(),
                                        decode_options_of(options));
    Json report = describe(plan);
    report["estimated_us"] = rounded(plan.estimated_us, 2);
    return report;
  };
  if (options.suite.empty()) {
    print_report(describe_plan(options), options.json);
    return ExitStatus::done;
  }
  Json plans = Json::array();
  Options sized = options;
  for (const SuiteRow& row : decode_suite_of(options).rows) {
    for (const std::int64_t m : token_counts(row, options)) {
      std::tie(sized.m, sized.n, sized.k) = std::tuple{m, row.problem.n, row.problem.k};
      plans.push_back(describe_plan(sized));
    }
  }
  print_report({{"plans", plans}}, options.json);
  return ExitStatus::done;
}

ExitStatus run_decode_command(const Options& options) {
  require(lower_case(options.oracle) == "cpu", "oracle is '{}', but decode is checked on the cpu",
          printable(options.oracle));
  Options sized = options;
  std::optional<NpyMatrix> x;
  if (!options.a_file.empty()) {
    x = NpyMatrix::read(options.a_file);
    sized.m = options.m.value_or(x->rows());
    if (options.checkpoint.empty()) sized.k = options.k.value_or(x->columns());
  }
  // A random layer's sizes are known before its memory is spent.
  if (options.checkpoint.empty()) check_runnable(decode_problem_of(sized), options);
  const QuantizedLayer layer = layer_of(sized);
  const PackedWeights packed = pack_weights(layer, parse_dtype(options.activations));
  const DecodeProblem problem = decode_problem_of(sized, packed);
  check_runnable(problem, options);
  const detail::Tokens tokens = tokens_of(sized, x, layer.k);

  const Arch lowest = options.lowest_target();
  const bool simulates = chooses_simulator(options);
  const Device device = simulates ? open_simulator(options, lowest) : open_gpu(options, lowest);
  const Decode decode{device, problem, decode_options_of(options)};
  const DeviceWeights weights{device, packed};
  const detail::DeviceTokens data{device, tokens, problem.output, layer.n};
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
    return report_fault(fault, report, options);
  }
  const detail::HostMatrix y = data.download_y(stream);
  if (!options.output.empty())
    detail::write_file(options.output,
                       to_npy(problem.m, layer.n, [&](auto i, auto j) { return y.get(i, j); }));
  const oracle::Verdict verdict = detail::judge_decode(layer, tokens, y);
  report.update(describe(verdict, "Y"));
  if (!simulates && verdict.passed() && problem.m != 0) {
    const Replay replay{device, stream, [&](int) { decode.launch(weights, args); }};
    report["time_us"] = rounded(median_times({&replay, 1}).front(), 2);
  }
  report["result"] = verdict.passed() ? "passed" : "FAILED";
  print_report(report, options.json);
  return verdict.passed() ? ExitStatus::done : ExitStatus::wrong_result;
}

ExitStatus pack_command(const Options& options) {
  const DType activations = parse_dtype(options.activations);
  const Checkpoint checkpoint = open_checkpoint(options.checkpoint);
  const std::vector<std::string>& layers =
      options.layers.empty() ? checkpoint.layers() : options.layers;
  // A checkpoint's own files have more in them than the layers that are packed.
  std::error_code ignored;
  if (std::filesystem::is_regular_file(options.output, ignored))
    require(is_packed_file(options.output), "{} exists, and is not a file of packed weights",
            options.output);
  {
    Progress progress{layers.size()};
    write_packed(options.output, layers, [&](const std::string& layer) {
      progress.begin(printable(layer));
      return checkpoint.pack(layer, activations);
    });
  }
  print_report({{"file", options.output},
                {"version", kPackedFormatVersion},
                {"layers", layers.size()},
                {"activations", activations == DType::e4m3 ? "e4m3" : "bf16 or f16"},
                {"bytes", std::filesystem::file_size(options.output, ignored)}},
               options.json);
  return ExitStatus::done;
}

}  // namespace ptxgen::tools
