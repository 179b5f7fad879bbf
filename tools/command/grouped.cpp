// `emit`, `plan`, `run` and `bench` for grouped products.

#include <map>
#include <mutex>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/detail/parallel.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/statistics.hpp>

#include "command/devices.hpp"
#include "command/grouped_flags.hpp"
#include "command/signals.hpp"
#include "formats/csv.hpp"

namespace ptxgen::tools {
namespace {

double tflops(const GroupedProblem& problem, double us) {
  return 2e-6 * static_cast<double>(problem.m * problem.n) * static_cast<double>(problem.k) / us;
}

class Bench {
 public:
  explicit Bench(const BenchGroupedFlags& flags)
      : flags_{flags},
        suite_{grouped_suite_of(flags.grouped, flags.suite)},
        configs_{flags.other_configs} {
    configs_.insert(configs_.begin(), flags.grouped.config);
    for (const SuiteRow& row : suite_.rows)
      static_cast<void>(plan_of(flags_of(row), flags.gpu.target));
  }

  /// Making data and kernels takes far longer than timing them, so all cores do it, for a few rows.
  void measure() {
    constexpr std::size_t kRowsAtOnce = 12;
    const Device device = open_gpu(flags_.gpu, Arch::sm_90a);
    device_name_ = device.info().name;
    for (std::size_t first = 0; first < suite_.rows.size(); first += kRowsAtOnce) {
      std::vector<Prepared> all(std::min(kRowsAtOnce, suite_.rows.size() - first));
      detail::for_each_on_all_cores(
          all.size(), [&](std::size_t i) { prepare(device, suite_.rows[first + i], all[i]); });
      for (std::size_t i = 0; i < all.size(); ++i) time(device, suite_.rows[first + i], all[i]);
    }
  }

  /// The rows so far. Another thread may be adding to them.
  void deliver() {
    const std::lock_guard lock{mutex_};
    if (rows_.empty()) return;
    std::vector<std::string> columns = suite_.columns;
    columns.insert(columns.end(), {"ptxgen_us", "floor_us", "config"});
    Json means = Json::array();
    for (const auto& [group, figures] : figures_) {
      means.push_back({{"class", text_or_null(group)},
                       {"tflops", number_or_null(geometric_mean_of(figures[0]), 0)},
                       {"over_floor", number_or_null(geometric_mean_of(figures[1]), 3)}});
    }
    write_and_print(
        [&] {
          if (!flags_.csv.empty()) detail::write_file(flags_.csv, csv_line(columns) + csv_);
        },
        {{"device", device_name_}, {"rows", rows_}, {"geometric_means", means}}, flags_.json);
  }

  ExitStatus status = ExitStatus::done;

 private:
  struct Prepared {
    std::optional<GroupedData> data;
    std::vector<std::pair<Grouped, oracle::Verdict>> products;
  };

  [[nodiscard]] GroupedFlags flags_of(const SuiteRow& row) const {
    return for_row(flags_.grouped, suite_, row);
  }

  void prepare(const Device& device, const SuiteRow& row, Prepared& prepared) const {
    const GroupedFlags flags = flags_of(row);
    GroupedData& data =
        prepared.data.emplace(device, problem_of(flags), flags.top_k.value(), kUsualSeed);
    for (const std::string& config : configs_) try {
        const Grouped product{device, data.weights.problem(), options_of(config, flags_.gpu)};
        prepared.products.emplace_back(product, data.check(device, product));
      } catch (const Error& error) {
        if (prepared.products.empty() || error.code() != ErrorCode::invalid_argument) throw;
        warn(error.what());
      }
  }

  void time(const Device& device, const SuiteRow& row, const Prepared& prepared) {
    const ColdWeights weights{device, prepared.data.value()};
    const double floor = weights.floor_us();
    for (const auto& [product, verdict] : prepared.products) {
      const GroupedPlan& plan = product.plan();
      const std::optional<double> us =
          verdict.passed() ? std::optional{weights.time_us(product)} : std::nullopt;
      const std::lock_guard lock{mutex_};
      rows_.push_back({{"problem", to_string(plan.problem)},
                       {"ptxgen_us", number_or_null(us, 2)},
                       {"floor_us", rounded(floor, 2)},
                       {"config", to_string(plan.config)},
                       {"note", text_or_null(us ? "" : to_string(verdict))}});
      csv_ += suite_.line_with(row, {us ? formatted("{:.2f}", *us) : "", formatted("{:.2f}", floor),
                                     to_string(plan.config)});
      if (!us) status = ExitStatus::wrong_result;
      if (!us || &product != &prepared.products.front().first) continue;
      figures_[row.group][0].push_back(tflops(plan.problem, *us));
      figures_[row.group][1].push_back(*us / floor);
    }
  }

  const BenchGroupedFlags& flags_;
  Suite suite_;
  std::vector<std::string> configs_;
  std::string device_name_;
  std::mutex mutex_;  ///< For the results below.
  Json rows_ = Json::array();
  std::string csv_;
  std::map<std::string, std::array<std::vector<double>, 2>>
      figures_;  ///< TFLOP/s, and over the floor.
};

}  // namespace

ExitStatus emit_grouped_command(const PlanGroupedFlags& flags) {
  constexpr std::int64_t kTypicalExperts = 8;
  GroupedFlags sized = flags.grouped;
  for (auto* size : {&sized.tokens, &sized.n, &sized.k}) *size = size->value_or(kTypicalSize);
  sized.experts = sized.experts.value_or(kTypicalExperts);
  const GroupedPlan plan = plan_of(sized, flags.target);
  const GemmEpilogue epilogue = parse_gemm_epilogue(flags.epilogue);
  return deliver([&] { return generate_grouped(plan.problem, plan.config, plan.arch, epilogue); },
                 flags);
}

ExitStatus plan_grouped_command(const PlanGroupedFlags& flags) {
  print_report(describe(plan_of(flags.grouped, flags.target)), flags.json);
  return ExitStatus::done;
}

ExitStatus run_grouped_command(const RunFlags& run, const GroupedFlags& flags) {
  constexpr std::int64_t kDifferentGroups = 7;
  const TargetFlags& target = run.gpu.target;
  static_cast<void>(plan_of(flags, target));
  const bool simulates = chooses_simulator(run);
  const Device device =
      simulates ? open_simulator(run, target.usual_arch()) : open_gpu(run, target.lowest_arch());
  GroupedData data{device, problem_of(flags), flags.top_k.value_or(1), run.simulator.seed,
                   kDifferentGroups};
  const Grouped product{device, data.weights.problem(), options_of(flags.config, run.gpu)};
  Json report{{"device", device.info().name}};
  report.update(describe(product.plan()));
  oracle::Verdict verdict;
  try {
    verdict = data.check(device, product, 0x1p30);
  } catch (const sim::Fault& fault) {
    return report_fault(fault, report, run.json);
  }
  report.update(describe(verdict, "Y"));
  if (!simulates && verdict.passed()) {
    const double time = ColdWeights{device, data}.time_us(product);
    report["time_us"] = rounded(time, 2);
    report["tflops"] = rounded(tflops(product.plan().problem, time), 1);
  }
  report["result"] = verdict.passed() ? "passed" : "FAILED";
  print_report(report, run.json);
  return verdict.passed() ? ExitStatus::done : ExitStatus::wrong_result;
}

ExitStatus bench_grouped_command(const BenchGroupedFlags& flags) {
  Bench bench{flags};
  deliver_even_if_interrupted([&] { bench.measure(); }, [&] { bench.deliver(); });
  return bench.status;
}

}  // namespace ptxgen::tools
