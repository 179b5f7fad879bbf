#include "crew.hpp"

#include <algorithm>
#include <utility>

#include <ptxgen/detail/parallel.hpp>

namespace ptxgen::sim {
namespace {

/// Long enough to be worth starting threads for, and short enough for a machine that waits.
constexpr std::int64_t kInstructionsInRound = 1 << 16;

}  // namespace

Crew::Crew(const Options& options, DeviceMemory& memory) {
  const std::size_t count = options.tracks_races || options.resident ? 1 : detail::count_cores();
  for (std::size_t i = 0; i < count; ++i)
    machines_.emplace_back(options, memory, count == 1 ? nullptr : &strong_accesses_);
}

void Crew::start(std::unique_ptr<Launch> launch) {
  if (is_one()) return first().start(std::move(launch));
  const std::int64_t shares = std::min(std::ssize(machines_), launch->shape.clusters());
  SharedLaunch& shared = launches_.emplace_back(SharedLaunch{launch->progress});
  for (std::int64_t i = 0; i < shares; ++i) {
    auto share = std::make_unique<Launch>(Launch{machines_[i], launch->shape, launch->parameters,
                                                 launch->placement, launch->grid_barrier,
                                                 launch->may_stage_undefined});
    share->first_cluster = i;
    share->cluster_step = shares;
    shared.shares.push_back(share->progress);
    machines_[i].start(std::move(share));
  }
}

bool Crew::run_for_a_while(Machine& machine) {
  const std::int64_t end = machine.instructions + kInstructionsInRound;
  bool has_moved = false;
  try {
    while (machine.instructions < end) {
      // Another machine's write may be what a spinning thread waits for.
      if (const std::uint64_t news = news_; std::exchange(machine.news_heard, news) != news)
        ++machine.changes;
      const std::uint64_t changes = machine.changes;
      if (!machine.take_turn()) break;
      has_moved = true;
      if (machine.changes != changes) ++news_;
    }
  } catch (...) {
    machine.end_instruction();
    throw;
  }
  return has_moved;
}

bool Crew::run_round() {
  std::vector<Machine*> busy;
  for (Machine& machine : machines_) {
    if (!machine.is_idle()) busy.push_back(&machine);
  }
  std::atomic<bool> has_moved = false;
  const auto run = [&](std::size_t i) {
    if (run_for_a_while(*busy[i])) has_moved = true;
  };
  if (busy.size() == 1) {
    run(0);
  } else {
    detail::for_each_on_all_cores(busy.size(), run);
  }
  for (const SharedLaunch& launch : launches_) {
    if (std::ranges::all_of(launch.shares, [](auto& share) { return share->finished.has_value(); }))
      launch.whole->finished.emplace();
  }
  if (std::erase_if(launches_, [](auto& launch) { return launch.whole->finished.has_value(); }))
    note_milestone();
  return has_moved;
}

void Crew::abandon() {
  for (Machine& machine : machines_) machine.abandon();
  launches_.clear();
}

void Crew::report_deadlock() {
  const auto busy = std::ranges::find(machines_, false, &Machine::is_idle);
  (busy == machines_.end() ? first() : *busy).report_waits(FindingKind::deadlock);
}

void Crew::note_change() {
  for (Machine& machine : machines_) ++machine.changes;
}

std::int64_t Crew::instructions() const {
  std::int64_t sum = 0;
  for (const Machine& machine : machines_) sum += machine.instructions;
  return sum;
}

}  // namespace ptxgen::sim
