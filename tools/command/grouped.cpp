// `emit`, `plan`, `run` and `bench` for grouped products.

#include <deque>
#include <map>
#include <mutex>

#include <ptxgen/detail/decode/defaults.hpp>
#include <ptxgen/detail/files.hpp>
#include <ptxgen/detail/grouped_data.hpp>
#include <ptxgen/detail/parallel.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>
#include <ptxgen/support/statistics.hpp>
#include <ptxgen/support/text.hpp>

#include "bench/timing.hpp"
#include "command/devices.hpp"
#include "command/signals.hpp"
#include "formats/csv.hpp"

namespace ptxgen::tools {
namespace {

std::int64_t given(std::string_view flag, const std::optional<std::int64_t>& size) {
  constexpr std::int64_t kLargest = 1 << 24;
  require(size.has_value(), "{} is missing", flag);
  require(size >= 1 && size <= kLargest, "{} is {}, but must be 1 to {}", flag, size.value_or(0),
          kLargest);
  return size.value_or(0);
}

GroupedProblem problem_of(const GroupedFlags& flags) {
  GroupedProblem problem{
      given("--tokens", flags.tokens) * given("--top-k", flags.top_k.value_or(1)),
      given("-n", flags.n), given("-k", flags.k), given("--experts", flags.experts)};
  const bool is_packed = trim(flags.weights).ends_with('4');
  problem.dtype = parse_dtype(!flags.activations.empty() ? flags.activations
                              : is_packed                ? "bf16"
                                                         : flags.weights);
  if (is_packed) {
    WeightFormat& format =
        problem.packed.emplace(decode_detail::default_format(parse_weight_type(flags.weights)));
    while (format.group > kMxfp4Format.group && problem.k % format.group != 0) format.group /= 2;
    format.group = static_cast<int>(given("--group", flags.group.value_or(format.group)));
  } else {
    require(parse_dtype(flags.weights) == problem.dtype,
            "--act is {}, but must be that of the weights unless they have 4 bits",
            to_string(problem.dtype));
    require(!flags.group, "--group is given, but the weights are not int4");
    if (size_of(problem.dtype) == 1)
      problem.scales = is_fp8(problem.dtype) ? GemmScales::block : GemmScales::row;
  }
  if (!flags.scales.empty()) problem.scales = parse_gemm_scales(flags.scales);
  return problem;
}

GroupedOptions options_of(const std::string& config, const GpuFlags& gpu) {
  return {.config = config,
          .sm_count = gpu.target.given_sms(),
          .arch = gpu.target.given_arch(),
          .pdl = !gpu.no_pdl};
}

GroupedPlan plan_of(const GroupedFlags& flags, const TargetFlags& target) {
  GpuFlags gpu;
  gpu.target = target;
  return plan_grouped(problem_of(flags), target.described_device(), options_of(flags.config, gpu));
}

/// A problem's random operands and routing.
struct Data {
  Data(const Device& device, const GroupedFlags& flags, std::int64_t different, std::uint64_t seed)
      : weights{device, problem_of(flags), different, seed},
        tokens{device, weights.problem(), seed + 1},
        offsets{
            detail::offsets_of(detail::random_routing(flags.tokens.value(), flags.top_k.value_or(1),
                                                      flags.experts.value(), seed),
                               flags.experts.value())} {}

  [[nodiscard]] oracle::Verdict check(const Device& device, const Grouped& product,
                                      double most_products) {
    const Workspace workspace{device, product.workspace_bytes()};
    GroupedArgs args = tokens.args(weights);
    args.workspace = workspace;
    tokens.route(offsets);
    product.launch(args);
    return tokens.judge(weights, nullptr, most_products);
  }

  [[nodiscard]] std::size_t bytes_of_busy_groups() const {
    std::size_t busy = 0;
    for (std::size_t i = 0; i < offsets.size(); ++i)
      busy += offsets[i] != (i == 0 ? 0 : offsets[i - 1]) ? 1 : 0;
    const DeviceWeights* packed = weights.on_device().packed;
    return (packed != nullptr ? packed->blocks() : weights.memory()).size().value() /
           offsets.size() * busy;
  }

  detail::GroupedTestWeights weights;
  detail::GroupedTestTokens tokens;
  std::vector<std::int32_t> offsets;
};

/// The weights in enough copies that each launch finds L2 cold.
class ColdWeights {
 public:
  ColdWeights(const Device& device, const Data& data)
      : device_{device}, data_{data}, stream_{device.create_stream()} {
    const DeviceSpan first = data.weights.memory();
    const std::size_t bytes = first.size().value();
    const std::size_t count = std::clamp<std::size_t>(
        device.info().memory_bytes / 4 / bytes, 1, Replay::cold_sets(data.bytes_of_busy_groups()));
    const DeviceWeights* packed = data.weights.on_device().packed;
    for (std::size_t i = 0; i < count; ++i) {
      device.copy(copies_.emplace_back(device.allocate(bytes)), first, bytes, stream_);
      if (packed != nullptr)
        packed_.emplace_back(device, packed->problem(0, data.weights.problem().dtype, DType::bf16),
                             copies_.back());
    }
  }

  [[nodiscard]] double time_us(const Grouped& product) const {
    const Workspace workspace{device_, product.workspace_bytes()};
    GroupedArgs args = data_.tokens.args(data_.weights);
    args.workspace = workspace;
    args.stream = stream_;
    return time_us([&](std::size_t copy) {
      args.w = packed_.empty() ? GroupedWeights{copies_[copy], args.w.scale} : packed_[copy];
      product.launch(args);
    });
  }

  /// Of a kernel that only reads as many bytes as the experts with tokens have.
  [[nodiscard]] double floor_us() const {
    const Function floor =
        device_.load("read floor", [&] { return generate_read_floor(device_.info().arch); });
    const std::uint64_t bytes = data_.bytes_of_busy_groups() / 16 * 16;
    const int blocks = device_.info().sm_count;
    const auto share = static_cast<std::uint32_t>(round_up(ceil_div(bytes, blocks), 128));
    return time_us([&](std::size_t copy) {
      floor({blocks, 1, stream_}, copies_[copy].data(), bytes, share);
    });
  }

 private:
  [[nodiscard]] double time_us(const std::function<void(std::size_t)>& launch) const {
    const Replay replay{device_, stream_, [&](int i) { launch(i % copies_.size()); }};
    return median_times({&replay, 1}).front();
  }

  const Device& device_;
  const Data& data_;
  OwnedStream stream_;
  std::vector<Buffer> copies_;
  std::deque<DeviceWeights> packed_;
};

double tflops(const GroupedProblem& problem, double us) {
  return 2e-6 * static_cast<double>(problem.m * problem.n) * static_cast<double>(problem.k) / us;
}

class Bench {
 public:
  explicit Bench(const BenchGroupedFlags& flags)
      : flags_{flags}, suite_{suite_of(flags)}, configs_{flags.other_configs} {
    configs_.insert(configs_.begin(), flags.grouped.config);
    for (const SuiteRow& row : suite_.rows)
      static_cast<void>(plan_of(flags_of(row), flags.gpu.target));
  }

  /// Making data and kernels takes far longer than timing them, so all cores do it, for a few rows.
  void measure() {
    constexpr std::size_t kRowsAtOnce = 10;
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
    std::optional<Data> data;
    std::vector<std::pair<Grouped, oracle::Verdict>> products;
  };

  static Suite suite_of(const BenchGroupedFlags& flags) {
    if (!flags.suite.empty()) return read_suite(flags.suite, /*needs_m=*/false);
    const GroupedFlags& one = flags.grouped;
    const GroupedProblem problem = problem_of(one);
    return parse_suite(formatted("experts,top_k,tokens,n,k\n{},{},{},{},{}", problem.groups,
                                 one.top_k.value_or(1), one.tokens.value(), problem.n, problem.k),
                       "the flags", false);
  }

  [[nodiscard]] GroupedFlags flags_of(const SuiteRow& row) const {
    GroupedFlags flags = flags_.grouped;
    flags.experts = suite_.size_in(row, "experts");
    flags.top_k = suite_.size_in(row, "top_k");
    flags.tokens = suite_.size_in(row, "tokens");
    flags.n = row.problem.n;
    flags.k = row.problem.k;
    return flags;
  }

  void prepare(const Device& device, const SuiteRow& row, Prepared& prepared) const {
    constexpr double kCheckedProducts = 1 << 24;
    Data& data = prepared.data.emplace(device, flags_of(row), 2, kUsualSeed);
    for (const std::string& config : configs_) try {
        const Grouped product{device, data.weights.problem(), options_of(config, flags_.gpu)};
        prepared.products.emplace_back(product, data.check(device, product, kCheckedProducts));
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
  Data data{device, flags, kDifferentGroups, run.simulator.seed};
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
