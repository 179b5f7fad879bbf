// Gives each profile its turns on one GPU, and reads the ledger between bursts.

#include <algorithm>
#include <cmath>
#include <numeric>

#include <ptxgen/detail/backend.hpp>
#include <ptxgen/detail/burn/parameters.hpp>
#include <ptxgen/support/fail.hpp>

#include "load.hpp"
#include "station.hpp"

namespace ptxgen::burn_detail {
namespace {

using State = BurnProfileReport::State;

/// Long enough to hide the gap before the next, and short enough for a display's watchdog.
constexpr double kBurstSeconds = 0.025;
constexpr double kTurnSeconds = 10;
constexpr double kMostRounds = 200;
constexpr double kMostPasses = 1 << 20;
constexpr int kChecksumWords = 256;

struct Job {
  Assignment assignment;
  std::unique_ptr<Load> load{};  ///< Null once it has failed.
  std::uint32_t passes = 1;
  bool awaits_injection = false;
};

BurnProfileReport& entry_of(BurnGpuReport& report, const Job& job) {
  return *std::ranges::find(report.profiles, job.assignment.profile, &BurnProfileReport::profile);
}

void add_fault(std::vector<BurnFault>& faults, const BurnFault& fault) {
  const auto known = std::ranges::find_if(faults, [&](const BurnFault& each) {
    return each.kind == fault.kind && each.profile == fault.profile && each.sm == fault.sm;
  });
  if (known == faults.end()) return faults.push_back(fault);
  known->count += fault.count;
}

void take_in(BurnGpuReport& report, const Job& job, const Ledger& ledger, double seconds) {
  bool has_named_sm = false;
  for (int sm = 0; sm <= kUnknownSm; ++sm) {
    const SmRecord& record = ledger[sm];
    if (record.results != 0) {
      BurnSmWork& work = entry_of(report, job).sms[sm];
      work.results += record.results;
      work.nanoseconds += record.nanoseconds;
    }
    // What an SM got wrong is found a second time in memory.
    if (record.wrong_threads == 0 || (sm == kUnknownSm && has_named_sm)) continue;
    has_named_sm = true;
    add_fault(report.faults, {.profile = job.assignment.profile,
                              .sm = sm == kUnknownSm ? std::nullopt : std::optional{sm},
                              .address = record.address,
                              .bits = record.bits,
                              .seconds = seconds,
                              .count = static_cast<std::int64_t>(record.wrong_threads)});
  }
}

/// Launches that do nothing also get nothing wrong, so the results are counted too.
bool lacks_work(const Load& load, const Effort& effort, const Ledger& ledger) {
  std::uint64_t results = 0;
  for (const SmRecord& record : ledger) {
    if (record.wrong_threads != 0) return false;  // That says more.
    results += record.results;
  }
  return results != effort.results || !load.has_left_result();
}

class Runner {
 public:
  explicit Runner(Station& station)
      : station_{station}, device_{station.device}, options_{station.options} {}

  void run() {
    allot();
    for (Job& job : jobs_) guarded(job, [&] { prepare(job); });
    std::erase_if(jobs_, [](const Job& job) { return !job.load; });
    if (jobs_.empty() && !station_.must_stop)
      fail(ErrorCode::unsupported, "none of the profiles can run on this GPU");

    const auto count = static_cast<double>(jobs_.size());
    const double rounds = count == 1 ? 1 : std::ceil(options_.seconds / (count * kTurnSeconds));
    const double turns = count * std::min(rounds, kMostRounds);
    const Clock::time_point start = Clock::now();
    for (std::size_t turn = 0; static_cast<double>(turn) < turns && has_work(); ++turn) {
      Job& job = jobs_[turn % jobs_.size()];
      const double end = options_.seconds * static_cast<double>(turn + 1) / turns;
      if (job.load)
        guarded(job, [&] { take_turn(job, [&] { return seconds_since(start) >= end; }); });
    }
    if (station_.must_stop) return;
    station_.has_used_its_time = true;
    for (const Job& job : jobs_) {
      require(!job.load || !job.awaits_injection,
              "no fault was injected in {}, since SM {} did no work",
              to_string(job.assignment.profile), injected_sm(job));
    }
  }

 private:
  [[nodiscard]] bool has_work() const {
    return !station_.must_stop &&
           std::ranges::any_of(jobs_, [](const Job& job) { return !!job.load; });
  }

  void allot() {
    const DeviceInfo& info = device_.info();
    if (wants_cublaslt(info, options_)) {
      cublaslt_ = detail::CublasLt::try_open(device_, [&](std::string_view reason) {
        station_.warn(formatted("cuBLASLt is not used: {}", reason));
      });
    }
    const bool has_cublaslt = cublaslt_.has_value();
    // What is said to be free cannot always be had in one piece, or is taken in the meantime.
    for (std::size_t free_bytes = device_.backend().free_bytes();; free_bytes -= free_bytes / 8) {
      Allotment allotment{info, free_bytes, options_, has_cublaslt};
      try {
        buffer_ = device_.allocate(allotment.buffer_bytes);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::out_of_memory || allotment.buffer_bytes <= kMegabyte) throw;
        continue;
      }
      for (const Assignment& assignment : allotment.assignments)
        jobs_.push_back(
            {.assignment = assignment, .awaits_injection = options_.injection.has_value()});
      const std::string bus_id = device_.backend().bus_id();
      return station_.with_report([&](BurnGpuReport& report) {
        report.bus_id = bus_id;
        report.backend = has_cublaslt || options_.backend != BurnBackend::cublaslt
                             ? options_.backend
                             : BurnBackend::generated;
        report.buffer_bytes = buffer_.size();
        report.profiles = std::move(allotment.profiles);
        std::ranges::copy(allotment.warnings, std::back_inserter(report.warnings));
      });
    }
  }

  /// An error ends the job, and leaves the others to try.
  template <class Action>
  void guarded(Job& job, const Action& action) {
    if (station_.must_stop) return;
    try {
      action();
    } catch (const Error& error) {
      const bool is_refused =
          !job.load && job.assignment.uses_cublaslt && error.code() == ErrorCode::unsupported;
      station_.with_report([&](BurnGpuReport& report) {
        BurnProfileReport& entry = entry_of(report, job);
        entry.state = is_refused ? State::skipped : State::failed;
        entry.reason = is_refused ? "unsupported" : error.what();
        if (!is_refused)
          report.errors.push_back(formatted("{}: {}", to_string(entry.profile), error.what()));
      });
      job.load = nullptr;
    }
    station_.last_progress = Clock::now();
    station_.with_report([](BurnGpuReport& report) { report.running.reset(); });
  }

  void prepare(Job& job) {
    const Assignment& given = job.assignment;
    const Workplace place{device_, stream_, ledger_,
                          buffer_.span().subspan(given.offset, given.bytes)};
    const detail::CublasLt* cublaslt = given.uses_cublaslt ? &cublaslt_.value() : nullptr;
    job.load = given.product                       ? product_load(place, *given.product, cublaslt)
               : given.profile == BurnProfile::lcg ? lcg_load(place, given.bytes)
                                                   : memory_load(place, given.bytes);
  }

  template <class IsOver>
  void take_turn(Job& job, const IsOver& is_over) {
    station_.with_report([&](BurnGpuReport& report) {
      const double now = seconds_since(station_.start);
      report.turns.push_back({job.assignment.profile, now, now});
      report.running = job.assignment.profile;
    });
    job.load->begin_turn();
    device_.synchronize(stream_);
    do {
      run_burst(job);
      if (!std::exchange(has_checksum_, true)) take_checksum(*job.load);
    } while (!is_over() && !station_.must_stop);
  }

  void run_burst(Job& job) {
    const Clock::time_point start = Clock::now();
    device_.fill(ledger_, 0, ledger_.size(), stream_);
    if (job.awaits_injection) order_injection(job);
    const Effort effort = job.load->enqueue(job.passes);
    Ledger ledger;
    device_.download(ledger.data(), ledger_, ledger_.size(), stream_);
    const double took = seconds_since(start);
    const bool is_idle = lacks_work(*job.load, effort, ledger);

    station_.last_progress = Clock::now();
    if (job.awaits_injection) job.awaits_injection = ledger[injected_sm(job)].flip != 0;
    if (!is_idle) {
      job.passes = static_cast<std::uint32_t>(
          std::clamp(job.passes * std::min(kBurstSeconds / took, 16.0), 1.0, kMostPasses));
    }
    station_.with_report([&](BurnGpuReport& report) {
      BurnProfileReport& entry = entry_of(report, job);
      entry.launches += effort.launches;
      entry.work += is_idle ? 0 : effort.work;
      entry.seconds += took;
      const double now = report.turns.back().end_seconds = seconds_since(station_.start);
      take_in(report, job, ledger, now);
      if (is_idle) {
        add_fault(report.faults,
                  {.kind = BurnFault::Kind::no_work, .profile = entry.profile, .seconds = now});
      }
    });
  }

  [[nodiscard]] int injected_sm(const Job& job) const {
    return job.assignment.uses_cublaslt ? kUnknownSm
                                        : injection_.sm.value_or(device_.info().sm_count / 2);
  }

  void order_injection(const Job& job) const {
    const SmRecord order{.flip = injection_.is_nan ? kSetAllBits : 1};
    device_.upload(ledger_.span().subspan(injected_sm(job) * sizeof order), &order, sizeof order,
                   stream_);
  }

  void take_checksum(const Load& load) {
    std::array<std::uint32_t, kChecksumWords> words{};
    device_.download(words.data(), load.output(), sizeof words, stream_);
    station_.with_report([&](BurnGpuReport& report) {
      report.checksum = std::accumulate(words.begin(), words.end(), std::uint64_t{0});
    });
  }

  Station& station_;
  const Device& device_;
  const BurnOptions& options_;
  BurnInjection injection_ = options_.injection.value_or(BurnInjection{});
  OwnedStream stream_ = device_.create_stream();
  Buffer ledger_ = device_.allocate(sizeof(Ledger));
  std::optional<detail::CublasLt> cublaslt_;
  Buffer buffer_;
  std::vector<Job> jobs_;
  bool has_checksum_ = false;
};

}  // namespace

void run_load(Station& station) noexcept {
  try {
    Runner{station}.run();
  } catch (const std::exception& error) {
    station.with_report([&](BurnGpuReport& report) { report.errors.emplace_back(error.what()); });
  }
  station.load_has_ended = true;
}

}  // namespace ptxgen::burn_detail
