#pragma once

#include <atomic>
#include <deque>

#include "machine.hpp"

namespace ptxgen::sim {

/// The machines of one GPU. Tracking races takes one order of all accesses, and so one machine.
/// Without it there is one for each core, and each runs its share of every launch's clusters.
class Crew {
 public:
  Crew(const Options& options, DeviceMemory& memory);

  /// It also makes the host's choices, and reports the host's findings.
  [[nodiscard]] Machine& first() { return machines_.front(); }
  [[nodiscard]] bool is_one() const { return machines_.size() == 1; }

  void start(std::unique_ptr<Launch> launch);

  /// Returns false if nothing can happen any more.
  bool take_turn() { return is_one() ? first().take_turn() : run_round(); }

  void abandon();
  [[noreturn]] void report_deadlock();

  /// The host has written to memory.
  void note_change();
  /// Something other than a launch lets a stream move on.
  void note_milestone() { ++first().milestones; }

  [[nodiscard]] std::uint64_t milestones() const { return machines_.front().milestones; }
  [[nodiscard]] std::int64_t instructions() const;

 private:
  struct SharedLaunch {
    std::shared_ptr<Progress> whole;
    std::vector<std::shared_ptr<const Progress>> shares{};
  };

  bool run_round();
  bool run_for_a_while(Machine& machine);

  std::deque<Machine> machines_;
  std::vector<SharedLaunch> launches_;
  std::mutex strong_accesses_;
  std::atomic<std::uint64_t> news_ = 0;  ///< Grows with any machine's changes.
};

}  // namespace ptxgen::sim
