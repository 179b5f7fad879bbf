#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/detail/parallel.hpp>
#include <ptxgen/oracle.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/statistics.hpp>

#include "bench/ahead.hpp"
#include "bench/gemm_bench.hpp"
#include "command/charts.hpp"
#include "command/commands.hpp"
#include "command/devices.hpp"
#include "command/report.hpp"
#include "command/signals.hpp"
#include "formats/csv.hpp"

namespace ptxgen::tools {
namespace {

constexpr std::size_t kMostPreparedAtOnce = 32;

struct Result {
  const SuiteRow* row = nullptr;
  std::optional<double> ours_us{};
  std::optional<double> peer_us{};
  std::string config{};
  std::string note{};
  ExitStatus status = ExitStatus::done;

  [[nodiscard]] std::optional<double> ratio() const {
    return ours_us && peer_us ? std::optional{*peer_us / *ours_us} : std::nullopt;
  }
};

std::optional<detail::CublasLt> open_peer(const Device& device) {
  return detail::CublasLt::try_open(device, [](std::string_view reason) {
    remark(formatted("{}; timing ptxgen alone", reason));
  });
}

class Contest {
 public:
  explicit Contest(const BenchGemmFlags& flags)
      : options_{gemm_options_of(flags.config, flags.gpu)},
        epilogue_{parse_gemm_epilogue(flags.epilogue)},
        device_{open_gpu(flags.gpu, flags.gpu.target.lowest_arch())},
        peer_{open_peer(device_)},
        judge_{device_, peer_ ? oracle::Reference::cublaslt : oracle::Reference::cpu} {}

  [[nodiscard]] const std::string& device_name() const { return device_.info().name; }

  /// On all cores. Loading a kernel would disturb a timing, so this does not run beside one.
  [[nodiscard]] std::deque<std::future<Gemm>> prepare(std::span<const SuiteRow> rows) const {
    std::deque<std::future<Gemm>> prepared(rows.size());
    detail::for_each_on_all_cores(rows.size(), [&](std::size_t i) {
      prepared[i] = std::async(std::launch::deferred, [&] {
        return Gemm{device_, rows[i].problem, options_, epilogue_};
      });
      prepared[i].wait();
    });
    return prepared;
  }

  [[nodiscard]] detail::HostGemm data_for(const SuiteRow& row) const {
    return bench_data(device_.info(), row.problem, epilogue_);
  }

  Result measure(const SuiteRow& row, std::future<Gemm> prepared,
                 std::future<detail::HostGemm> data) {
    const Gemm gemm = prepared.get();
    const GemmBench bench{device_, row.problem, epilogue_, data.get()};
    const Workspace workspace{device_, gemm.workspace_bytes()};
    Result result{.row = &row, .config = to_string(gemm.plan().config)};
    if (const oracle::Verdict verdict = judge_.check(gemm, bench.args(0, workspace));
        !verdict.passed()) {
      result.note = to_string(verdict);
      result.status = ExitStatus::wrong_result;
      return result;
    }
    std::vector<Replay> replays;
    replays.push_back(bench.replay(gemm, workspace));
    if (auto peer = peer_ ? bench.replay(*peer_) : std::nullopt)
      replays.push_back(std::move(*peer));
    const std::vector<double> times = median_times(replays);
    result.ours_us = times.front();
    if (times.size() > 1) result.peer_us = times.back();
    return result;
  }

 private:
  GemmOptions options_;
  GemmEpilogue epilogue_;
  Device device_;
  std::optional<detail::CublasLt> peer_;
  oracle::GemmOracle judge_;
};

/// In a suite, a row that cannot run does not cost the others their results.
Result result_or_note(const SuiteRow& row, const std::function<Result()>& measure) try {
  return measure();
} catch (const Error& error) {
  const bool skipped = error.code() == ErrorCode::unsupported;
  return {.row = &row,
          .note = formatted("{}: {}", skipped ? "skipped" : "error", error.what()),
          .status = skipped ? ExitStatus::done : exit_status_of(error)};
}

Json row_table(const std::vector<Result>& results) {
  Json table = Json::array();
  for (const Result& result : results) {
    table.push_back({{"class", text_or_null(result.row->group)},
                     {"problem", to_string(result.row->problem)},
                     {"ptxgen_us", number_or_null(result.ours_us, 2)},
                     {"peer_us", number_or_null(result.peer_us, 2)},
                     {"ratio", number_or_null(result.ratio(), 3)},
                     {"config", text_or_null(result.config)},
                     {"note", text_or_null(result.note)}});
  }
  return table;
}

Json class_table(const std::vector<Result>& results) {
  struct Tally {
    std::string group;
    int rows = 0;
    std::vector<double> ratios{};
  };
  std::vector<Tally> tallies;
  std::map<std::string_view, std::size_t> places;
  for (const Result& result : results) {
    const auto [place, is_new] = places.emplace(result.row->group, tallies.size());
    Tally& tally = is_new ? tallies.emplace_back(Tally{result.row->group}) : tallies[place->second];
    ++tally.rows;
    if (const std::optional<double> ratio = result.ratio()) tally.ratios.push_back(*ratio);
  }
  Json table = Json::array();
  for (const auto& [group, rows, ratios] : tallies) {
    table.push_back({{"class", text_or_null(group)},
                     {"rows", rows},
                     {"compared", ratios.size()},
                     {"geometric_mean_ratio", number_or_null(geometric_mean_of(ratios), 3)}});
  }
  return table;
}

std::string to_csv(const Suite& suite, const std::vector<Result>& results) {
  const auto cell = [](std::optional<double> value, int decimals) {
    return value ? formatted("{:.{}f}", *value, decimals) : "";
  };
  std::vector<std::string> cells = suite.columns;
  cells.insert(cells.end(), {"ptxgen_us", "peer_us", "ratio", "config"});
  std::string text = csv_line(cells);
  for (const Result& result : results) {
    text += suite.line_with(*result.row, {cell(result.ours_us, 2), cell(result.peer_us, 2),
                                          cell(result.ratio(), 3), result.config});
  }
  return text;
}

std::vector<RatioBar> to_bars(const std::vector<Result>& results) {
  std::vector<RatioBar> bars;
  for (const Result& result : results) {
    if (const auto ratio = result.ratio()) {
      bars.push_back({result.row->group, to_string(result.row->problem), *ratio});
    }
  }
  return bars;
}

void deliver(const std::vector<Result>& results, const Suite& suite, const std::string& device,
             const BenchGemmFlags& flags) {
  const auto write_files = [&] {
    if (!flags.csv.empty()) detail::write_file(flags.csv, to_csv(suite, results));
    if (!flags.svg.empty())
      detail::write_file(flags.svg, bench_chart("GEMM on " + device, to_bars(results)));
  };
  write_and_print(
      write_files,
      {{"device", device},
       {"rows", row_table(results)},
       {"classes", flags.problems.suite.empty() ? Json::array() : class_table(results)}},
      flags.json);
}

}  // namespace

ExitStatus bench_gemm_command(const BenchGemmFlags& flags) {
  const Suite suite = flags.problems.read();
  Contest contest{flags};
  std::mutex mutex;
  std::vector<Result> results;
  const auto measure_all = [&] {
    Progress progress{suite.rows.size()};
    const std::span rows{suite.rows};
    Ahead<detail::HostGemm> data{rows.size(), 3,
                                 [&](std::size_t i) { return contest.data_for(rows[i]); }};
    std::deque<std::future<Gemm>> prepared;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      progress.begin(to_string(rows[i].problem));
      // The batches grow, so that the first results do not wait for many compilers.
      if (prepared.empty()) {
        const std::size_t batch = std::clamp<std::size_t>(i, 1, kMostPreparedAtOnce);
        prepared = contest.prepare(rows.subspan(i, std::min(batch, rows.size() - i)));
      }
      std::future<Gemm> gemm = std::move(prepared.front());
      prepared.pop_front();
      const auto measure = [&] { return contest.measure(rows[i], std::move(gemm), data.next()); };
      Result result = flags.problems.suite.empty() ? measure() : result_or_note(rows[i], measure);
      const std::lock_guard lock{mutex};
      results.push_back(std::move(result));
    }
  };
  deliver_even_if_interrupted(measure_all, [&] {
    const std::lock_guard lock{mutex};
    if (!results.empty()) deliver(results, suite, contest.device_name(), flags);
  });
  ExitStatus worst = ExitStatus::done;
  for (const Result& result : results) worst = std::max(worst, result.status);
  return worst;
}

}  // namespace ptxgen::tools
