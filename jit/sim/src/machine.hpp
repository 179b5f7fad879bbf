#pragma once

#include <functional>
#include <mutex>
#include <random>
#include <set>
#include <tuple>
#include <vector>

#include <ptxgen/sim.hpp>

#include "sms.hpp"
#include "state.hpp"

namespace ptxgen::sim {

/// The launches that have started. The seed decides, turn by turn, which cluster is placed, which
/// warp runs and which copy completes.
class Machine {
 public:
  /// Machines that share the memory share that mutex too.
  Machine(const Options& chosen, DeviceMemory& device_memory, std::mutex* strong_accesses);

  void start(std::unique_ptr<Launch> launch);

  /// Returns false if nothing can happen any more.
  bool take_turn();

  [[nodiscard]] bool is_idle() const { return launches_.empty(); }

  /// Drops all that is running.
  void abandon();

  // For instructions

  /// From 0 to `count` - 1.
  [[nodiscard]] std::uint64_t choose(std::uint64_t count) { return random_() % count; }

  void let_go(Warp& warp, Mask lanes);
  void let_retry(Block& block);
  void let_all_retry();
  void put_to_sleep(Warp& warp, Mask lanes);
  /// Holds the lanes back for long, often until nobody else can run.
  void stall(Warp& warp, Mask lanes);
  void complete_later(std::function<void()> completion);

  /// Makes the rest of this instruction atomic.
  void exclude_other_machines() {
    if (exclusion_.mutex() != nullptr && !exclusion_) exclusion_.lock();
  }
  void end_instruction() {
    if (exclusion_) exclusion_.unlock();
  }

  /// Counts a block among those of its launch that let the next launch start.
  void signal_dependents(Block& block);

  /// Takes away the next cluster that would start, if there is one, and returns its number.
  [[nodiscard]] std::optional<std::int64_t> cancel_cluster(Launch& launch);

  [[noreturn]] void report(FindingKind kind, std::vector<Remark> remarks) const;
  [[noreturn]] void report_waits(FindingKind kind);

  /// These two report a finding that the run could survive, and return if it is waived. `at` is the
  /// instruction that ran into it, or null for the host.
  void object(FindingKind kind, const Instruction* at, const Instruction* other,
              const std::function<std::vector<Remark>()>& describe);
  void object(const Instruction* at, const Conflict& conflict,
              const std::function<Remark()>& describe_deed);

  const Options& options;
  DeviceMemory& memory;
  std::int64_t instructions = 0;
  std::uint64_t changes = 1;     ///< Grows with all that could end some thread's spinning.
  std::uint64_t milestones = 0;  ///< Grows with all that could let a stream move on.
  std::uint64_t news_heard = 0;  ///< Of the other machines' changes.
  /// For each SM, a bit for every 32 columns of tensor memory that are taken.
  std::map<int, std::uint32_t> tensor_units;

 private:
  [[nodiscard]] std::vector<Warp*> resident_warps();
  void choose_order(Launch& launch);
  bool place_cluster();
  bool admit_more(Launch& launch);
  void run_some_warp();
  void complete_some_copy();
  void wake_sleepers();
  bool time_out_waits();
  void let_retry(Warp& warp);
  void count_signalled(Launch& launch, std::int64_t blocks);
  void retire(Block& block);
  void finish(Launch& launch);

  std::mt19937_64 random_;
  std::unique_lock<std::mutex> exclusion_;
  Sms sms_;
  std::vector<std::unique_ptr<Launch>> launches_;
  std::map<Agent, LaunchShape> history_;
  bool may_have_room_ = false;
  std::vector<Warp*> runnable_;
  std::vector<Warp*> sleepers_;
  std::vector<std::pair<Warp*, Mask>> stalled_;
  std::uint64_t changes_at_sleep_ = 0;
  std::vector<std::function<void()>> completions_;
  std::set<std::tuple<FindingKind, const Instruction*, const Instruction*>> waived_;
};

}  // namespace ptxgen::sim
