// `bench decode`

#include <cmath>
#include <map>
#include <mutex>
#include <utility>

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/detail/files.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/statistics.hpp>
#include <ptxgen/support/text.hpp>

#include "bench/ahead.hpp"
#include "bench/decode_bench.hpp"
#include "bench/gemm_bench.hpp"
#include "command/decode_flags.hpp"
#include "command/devices.hpp"
#include "command/signals.hpp"
#include "formats/csv.hpp"

namespace ptxgen::tools {
namespace {

// Above this, the yardstick is cuBLASLt in bf16.
using decode_detail::kMostDecodeTokens;

Json time_or_null(const std::optional<double>& us) { return us ? Json(rounded(*us, 2)) : Json{}; }

class Run {
 public:
  Run(const BenchDecodeFlags& flags, const Suite& suite)
      : flags_{flags},
        suite_{suite},
        chosen_{decode_options_of(flags.decode, flags.gpu)},
        epilogue_{parse_gemm_epilogue(flags.decode.epilogue)},
        device_{open_gpu(flags.gpu, Arch::sm_90a)} {}

  void add_layer(const SuiteRow& row, const DecodeFlags& kind, const HostLayer& host) {
    const QuantizedLayer& layer = host.plain;
    const DecodeBench bench{device_, host, epilogue_};
    const std::vector<double> floors = bench.floors_us();
    for (const std::int64_t m : token_counts(row, kind)) {
      require(m >= 1, "m is {}, so there is nothing to time", m);
      const DecodeProblem problem = bench.problem(m, output_type_of(kind), kind.round_weights);
      const Json about{{"m", m},
                       {"n", layer.n},
                       {"k", layer.k},
                       {"weights", to_string(layer.type)},
                       {"act", to_string(problem.activations)}};
      const std::optional<double> peer =
          m > kMostDecodeTokens ? time_cublaslt(problem) : std::nullopt;
      std::vector<DecodePlan> plans = decode_candidates(problem, device_.info(), chosen_);
      if (!flags_.sweep) plans = {Decode{device_, problem, chosen_, epilogue_}.plan()};
      std::vector<double> times;
      for (const DecodePlan& plan : plans) {
        const DecodeBench::Timing timing = bench.time(plan, chosen_, !flags_.sweep);
        const std::lock_guard lock{mutex_};
        add_row(row, about, timing, floors, peer, to_string(plan.config));
        if (timing.us && &plan == &plans.front()) note_choice(about, timing, floors.front(), peer);
        times.push_back(timing.us.value_or(HUGE_VAL));
      }
      const std::lock_guard lock{mutex_};
      if (flags_.sweep)
        ratios_[group_of(about)]["over_best"].push_back(times.front() / std::ranges::min(times));
    }
  }

  /// The rows so far. Another thread may be adding to them.
  void deliver() {
    const std::lock_guard lock{mutex_};
    if (rows_.empty()) return;
    std::vector<std::string> columns = suite_.columns;
    columns.insert(columns.end(), {"m", "weights", "act", "ptxgen_us", "floor_us",
                                   "overlapped_floor_us", "config", "with_quantizer_us"});
    const auto write_csv = [&] {
      if (!flags_.csv.empty()) detail::write_file(flags_.csv, csv_line(columns) + csv_);
    };
    Json means = Json::array();
    for (auto& [group, ratios] : ratios_) {
      Json& mean = means.emplace_back(Json{{"geometric_mean_of", group}});
      for (const char* name : {"over_floor", "with_quantizer", "over_cublaslt", "over_best"})
        mean[name] = number_or_null(geometric_mean_of(ratios[name]), 3);
    }
    write_and_print(write_csv, {{"device", device_.info().name}, {"rows", rows_}, {"means", means}},
                    flags_.json);
  }

  [[nodiscard]] ExitStatus status() const {
    return has_wrong_result_ ? ExitStatus::wrong_result : ExitStatus::done;
  }

 private:
  static std::string group_of(const Json& about) {
    const std::int64_t m = about["m"];
    return formatted("{} {} at M {}", about["weights"].get<std::string>(),
                     about["act"].get<std::string>(),
                     m <= 16                  ? "up to 16"
                     : m <= kMostDecodeTokens ? "17 to 64"
                                              : "above 64");
  }

  std::optional<double> time_cublaslt(const DecodeProblem& problem) {
    if (!std::exchange(has_tried_library_, true)) {
      library_ = detail::CublasLt::try_open(device_, [](std::string_view reason) {
        remark(formatted("{}; timing ptxgen alone", reason));
      });
    }
    if (!library_) return std::nullopt;
    const GemmBench bench{device_, {problem.m, problem.n, problem.k}};
    const std::optional<Replay> replay = bench.replay(*library_);
    return replay ? std::optional{median_times({&*replay, 1}).front()} : std::nullopt;
  }

  void add_row(const SuiteRow& source, Json row, const DecodeBench::Timing& timing,
               const std::vector<double>& floors, const std::optional<double>& peer,
               const std::string& config) {
    has_wrong_result_ |= !timing.us;
    row.update({{"ptxgen_us", time_or_null(timing.us)},
                {"with_quantizer_us", time_or_null(timing.with_quantizer_us)},
                {"floor_us", rounded(floors[0], 2)},
                {"overlapped_floor_us", rounded(floors[1], 2)},
                {"cublaslt_bf16_us", time_or_null(peer)},
                {"config", config},
                {"note", text_or_null(timing.us ? "" : to_string(timing.verdict))}});
    std::vector<std::string> cells;
    for (const char* key : {"m", "weights", "act", "ptxgen_us", "floor_us", "overlapped_floor_us",
                            "config", "with_quantizer_us"})
      cells.push_back(row[key].is_string() ? row[key].get<std::string>()
                      : row[key].is_null() ? ""
                                           : row[key].dump());
    csv_ += suite_.line_with(source, cells);
    rows_.push_back(std::move(row));
  }

  void note_choice(const Json& about, const DecodeBench::Timing& timing, double floor,
                   const std::optional<double>& peer) {
    auto& ratios = ratios_[group_of(about)];
    if (peer) ratios["over_cublaslt"].push_back(*timing.us / *peer);
    if (about["m"] > kMostDecodeTokens) return;
    ratios["over_floor"].push_back(*timing.us / floor);
    if (timing.with_quantizer_us)
      ratios["with_quantizer"].push_back(*timing.with_quantizer_us / floor);
  }

  const BenchDecodeFlags& flags_;
  const Suite& suite_;
  DecodeOptions chosen_;
  GemmEpilogue epilogue_;
  Device device_;
  std::optional<detail::CublasLt> library_;
  bool has_tried_library_ = false;
  std::mutex mutex_;  ///< For the results below.
  Json rows_ = Json::array();
  std::string csv_;
  std::map<std::string, std::map<std::string, std::vector<double>>> ratios_;
  bool has_wrong_result_ = false;
};

}  // namespace

ExitStatus bench_decode_command(const BenchDecodeFlags& flags) {
  std::vector<DecodeFlags> kinds;
  for (const std::string_view weights : split(flags.decode.layer.weights, ",")) {
    for (const std::string_view activations : split(flags.decode.activations, ",")) {
      DecodeFlags& kind = kinds.emplace_back(flags.decode);
      kind.layer.weights = to_string(parse_weight_type(weights));
      kind.activations = to_string(parse_dtype(activations));
    }
  }
  require(!kinds.empty(), "--weights or --act is empty");
  const auto has_no_kernel = [](const DecodeFlags& kind) {
    return kind.layer.weights == "nvfp4" && kind.activations == "e4m3";
  };
  if (!std::ranges::all_of(kinds, has_no_kernel) && std::erase_if(kinds, has_no_kernel) != 0)
    remark("leaving out nvfp4 with e4m3, for which there is no kernel");
  const Suite suite = decode_suite_of(kinds.front(), flags.suite);
  Run run{flags, suite};
  const auto measure_all = [&] {
    constexpr std::size_t kLayersAhead = 6;
    const std::size_t rows = suite.rows.size();
    Ahead<HostLayer> layers{kinds.size() * rows, kLayersAhead, [&](std::size_t i) {
                              const DecodeFlags kind =
                                  for_row(kinds[i / rows], suite.rows[i % rows]);
                              return HostLayer{layer_of(kind.layer), parse_dtype(kind.activations)};
                            }};
    Progress progress{kinds.size() * rows};
    for (const DecodeFlags& kind : kinds) {
      for (const SuiteRow& row : suite.rows) {
        progress.begin(formatted("{} x {}, {} and {}", row.problem.n, row.problem.k,
                                 kind.layer.weights, kind.activations));
        run.add_layer(row, for_row(kind, row), layers.next().get());
      }
    }
  };
  deliver_even_if_interrupted(measure_all, [&] { run.deliver(); });
  return run.status();
}

}  // namespace ptxgen::tools
