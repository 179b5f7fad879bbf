// `tune`: times the planner's best candidates, and keeps the fastest whose result is right.

#include <ptxgen/detail/files.hpp>
#include <ptxgen/detail/grouped/blueprint.hpp>
#include <ptxgen/detail/parallel.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/tuning.hpp>

#include "bench/decode_bench.hpp"
#include "bench/gemm_bench.hpp"
#include "command/decode_flags.hpp"
#include "command/devices.hpp"
#include "command/grouped_flags.hpp"

namespace ptxgen::tools {
namespace {

constexpr int kUsualCandidates = 16;
constexpr int kMostCandidates = 1000;

int candidate_count(const TuneFlags& flags) {
  const int count = flags.candidates.value_or(kUsualCandidates);
  require(count >= 1 && count <= kMostCandidates, "--candidates is {}, but must be 1 to {}", count,
          kMostCandidates);
  return count;
}

class Tuner {
 public:
  /// An existing file is added to.
  Tuner(const TuneFlags& flags, std::size_t problems)
      : count{candidate_count(flags)},
        device{open_gpu(flags.gpu, Arch::sm_80)},
        path_{flags.output.empty() ? "ptxgen-tuning.json" : flags.output},
        is_stream_{detail::is_stream(path_)},
        found_{device.info().name, device.info().sm_count},
        progress_{std::in_place, problems * count} {
    if (is_stream_ || !std::filesystem::exists(path_)) return;
    if (const auto reason = Tuning::read(path_).mismatch(device.info()))
      fail(ErrorCode::invalid_argument, "{}: {}; name another file with -o", path_, *reason);
  }

  /// `measure` gives a plan's time, or nothing if its result is wrong. The file is written after
  /// each problem, so an interrupted run keeps what it has found.
  template <class Plan, class Measure>
  void tune(const std::string& kind, const std::vector<Plan>& plans, const Measure& measure) {
    Tuning::Entry best{kind, to_string(plans.front().problem), "", HUGE_VAL};
    Json planned_us;
    int wrong = 0;
    for (std::size_t i = 0; i < static_cast<std::size_t>(count); ++i) {
      if (progress_) progress_->begin(best.problem);
      if (i >= plans.size()) continue;
      const std::optional<double> us = measure(plans[i]);
      wrong += us ? 0 : 1;
      if (us && i == 0) planned_us = rounded(*us, 2);
      if (us && *us < best.microseconds)
        best = {kind, best.problem, to_string(plans[i].config), rounded(*us, 2)};
    }
    has_wrong_result_ |= wrong != 0;
    rows_.push_back({{"problem", best.problem},
                     {"planned_us", planned_us},
                     {"tuned_us", best.config.empty() ? Json{} : Json(best.microseconds)},
                     {"wrong_results", wrong},
                     {"config", text_or_null(best.config)}});
    if (best.config.empty()) return;
    found_.add(best);
    if (!is_stream_) save();
  }

  ExitStatus finish(bool as_json) {
    progress_.reset();
    if (!found_.entries.empty()) save();
    print_report({{"device", device.info().name}, {"file", path_}, {"rows", rows_}}, as_json);
    return has_wrong_result_ ? ExitStatus::wrong_result : ExitStatus::done;
  }

  const int count;
  const Device device;

 private:
  void save() {
    found_.add_to(path_);
    found_.entries.clear();
  }

  std::string path_;
  bool is_stream_;  ///< It cannot be rewritten, so it gets all the entries at the end.
  Tuning found_;    ///< What is not yet saved.
  std::optional<Progress> progress_;
  Json rows_ = Json::array();
  bool has_wrong_result_ = false;
};

oracle::GemmOracle best_oracle(const Device& device) {
  try {
    return oracle::GemmOracle{device};
  } catch (const Error& error) {
    remark(formatted("{}; checking on the CPU", error.what()));
    return oracle::GemmOracle{device, oracle::Reference::cpu};
  }
}

/// Where the GPU has a native path, that gets half of the places, unless the config decides.
std::vector<GemmPlan> candidates_of_both_paths(const GemmProblem& problem, const DeviceInfo& device,
                                               GemmOptions options, int count) {
  std::vector<GemmPlan> plans = gemm_candidates(problem, device, options, count);
  if (options.config != GemmChoices{} || count < 2 ||
      !gemm_detail::has_native_path(problem, device.arch))
    return plans;
  options.config.native = true;
  const std::vector<GemmPlan> native = gemm_candidates(problem, device, options, count / 2);
  plans.resize(std::min(plans.size(), count - native.size()));
  plans.insert(plans.end(), native.begin(), native.end());
  return plans;
}

}  // namespace

ExitStatus tune_gemm_command(const TuneGemmFlags& flags) {
  const Suite suite = flags.problems.read();
  const GemmOptions given = gemm_options_of(flags.config, flags.gpu);
  Tuner tuner{flags, suite.rows.size()};
  const Device& device = tuner.device;
  oracle::GemmOracle judge = best_oracle(device);
  for (const SuiteRow& row : suite.rows) {
    const auto plans = candidates_of_both_paths(row.problem, device.info(), given, tuner.count);
    const GemmBench bench{device, row.problem};
    tuner.tune("gemm", plans, [&](const GemmPlan& plan) -> std::optional<double> {
      GemmOptions chosen = given;
      chosen.config = exactly(plan.config);
      const Gemm gemm{device, row.problem, chosen};
      const Workspace workspace{device, gemm.workspace_bytes()};
      const GemmArgs args = bench.args(0, workspace);
      device.fill(args.d, 0xff, args.d.size().value_or(0), args.stream);
      if (!judge.check(gemm, args).passed()) return std::nullopt;
      return median_times(std::array{bench.replay(gemm, workspace)}).front();
    });
  }
  return tuner.finish(flags.json);
}

ExitStatus tune_grouped_command(const TuneGroupedFlags& flags) {
  const Suite suite = grouped_suite_of(flags.grouped, flags.suite);
  for (const SuiteRow& row : suite.rows)
    static_cast<void>(plan_of(for_row(flags.grouped, suite, row), flags.gpu.target));
  Tuner tuner{flags, suite.rows.size()};
  const Device& device = tuner.device;
  for (const SuiteRow& row : suite.rows) {
    const GroupedFlags own = for_row(flags.grouped, suite, row);
    GroupedData data{device, problem_of(own), own.top_k.value(), kUsualSeed};
    const ColdWeights weights{device, data};
    const std::vector<GroupedPlan> plans = grouped_detail::candidates(
        data.weights.problem(), device.info(), options_of(own.config, flags.gpu));
    const auto prepare = [&](const GroupedPlan& plan) {
      return Grouped{device, plan.problem, options_of(to_string(plan.config), flags.gpu)};
    };
    detail::for_each_on_all_cores(std::min<std::size_t>(plans.size(), tuner.count),
                                  [&](std::size_t i) { prepare(plans[i]); });
    tuner.tune("grouped", plans, [&](const GroupedPlan& plan) -> std::optional<double> {
      const Grouped product = prepare(plan);
      if (!data.check(device, product).passed()) return std::nullopt;
      return weights.time_us(product);
    });
  }
  return tuner.finish(flags.json);
}

ExitStatus tune_decode_command(const TuneDecodeFlags& flags) {
  require(!flags.decode.batch_invariant,
          "--batch-invariant fixes the order of the sums, so it takes no tuning");
  const Suite suite = decode_suite_of(flags.decode, flags.suite);
  const DecodeOptions given = decode_options_of(flags.decode, flags.gpu);
  const GemmEpilogue epilogue = parse_gemm_epilogue(flags.decode.epilogue);
  std::size_t problems = 0;
  for (const SuiteRow& row : suite.rows) problems += token_counts(row, flags.decode).size();
  Tuner tuner{flags, problems};
  for (const SuiteRow& row : suite.rows) {
    const HostLayer layer{layer_of(for_row(flags.decode, row).layer),
                          parse_dtype(flags.decode.activations)};
    const DecodeBench bench{tuner.device, layer, epilogue};
    for (const std::int64_t m : token_counts(row, flags.decode)) {
      require(m >= 1, "m is {}, so there is nothing to time", m);
      const DecodeProblem problem =
          bench.problem(m, output_type_of(flags.decode), flags.decode.round_weights);
      const auto plans = decode_candidates(problem, tuner.device.info(), given);
      tuner.tune("decode", plans,
                 [&](const DecodePlan& plan) { return bench.time(plan, given, false).us; });
    }
  }
  return tuner.finish(flags.json);
}

}  // namespace ptxgen::tools
