#include "machine.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <ptxgen/support/format.hpp>
#include <ptxgen/support/math.hpp>

#include "findings.hpp"
#include "interpreter.hpp"

namespace ptxgen::sim {
namespace {

// One turn in so many does this though a warp could run.
constexpr int kPlacingOdds = 4;
constexpr int kCompletionOdds = 32;
constexpr int kResumingOdds = 1 << 12;
constexpr int kTimeOutOdds = 1 << 16;

constexpr int kLongestTurnShift = 10;

/// A launch in order starts with at most so many resident clusters, and is given more if it runs so
/// many instructions without a new one.
constexpr std::int64_t kManyResident = 16;
constexpr Time kPatience = 1 << 19;

template <class T>
T take_out(std::vector<T>& all, std::size_t index) {
  std::swap(all[index], all.back());
  T taken = std::move(all.back());
  all.pop_back();
  return taken;
}

/// What has finished once every block has passed its griddepcontrol.wait.
Clock awaited(const Launch& launch) {
  return launch.prerequisite ? launch.prerequisite->finished.value_or(Clock{}) : Clock{};
}

std::int64_t take_next_cluster(Launch& launch) {
  return (launch.first_cluster + launch.started_clusters++ * launch.cluster_step) %
         launch.shape.clusters();
}

const char* what_is_missing(const Conflict& conflict) {
  if (conflict.kind == Conflict::unfenced) return "and no fence.proxy.async lies between the two";
  if (conflict.kind == Conflict::no_fence_before)
    return "and no tcgen05.fence::before_thread_sync lies between the two";
  if (conflict.kind == Conflict::no_fence_after)
    return "and no tcgen05.fence::after_thread_sync lies between the two";
  if (conflict.kind == Conflict::stale)
    return "but .nc is for memory that the launch does not write";
  return conflict.earlier.is_async ? "and has not been waited for" : "and nothing orders the two";
}

}  // namespace

Machine::Machine(const Options& chosen, DeviceMemory& device_memory, std::mutex* strong_accesses)
    : options{chosen}, memory{device_memory}, random_{options.seed}, sms_{options.device} {
  if (strong_accesses != nullptr) exclusion_ = {*strong_accesses, std::defer_lock};
}

void Machine::start(std::unique_ptr<Launch> launch) {
  choose_order(*launch);
  history_[launch->shape.first_agent] = launch->shape;
  launches_.push_back(std::move(launch));
  may_have_room_ = true;
}

void Machine::choose_order(Launch& launch) {
  const std::int64_t clusters = launch.own_clusters =
      ceil_div(launch.shape.clusters() - launch.first_cluster, launch.cluster_step);
  const std::int64_t many = launch.placement == Placement::any ? clusters : kManyResident;
  const std::int64_t residents[] = {1, 2, 1 + static_cast<std::int64_t>(choose(8)), many, many};
  launch.most_resident = residents[choose(std::size(residents))];
  if (options.resident) launch.most_resident = *options.resident;
  if (launch.placement == Placement::together) launch.most_resident = clusters;
  if (launch.placement == Placement::in_order || clusters != launch.shape.clusters()) return;

  // Upwards, downwards, or scattered.
  if (const std::uint64_t order = choose(3); order != 0) {
    launch.first_cluster = order == 1 ? clusters - 1 : static_cast<std::int64_t>(choose(clusters));
    launch.cluster_step = order == 1 ? clusters - 1 : static_cast<std::int64_t>(choose(clusters));
    while (std::gcd(launch.cluster_step, clusters) != 1) ++launch.cluster_step;
  }
}

/// Few resident clusters are cheaper to run, but they may be waiting for one that has not started.
bool Machine::admit_more(Launch& launch) {
  launch.last_placed = launch.now;
  if (launch.placement != Placement::in_order || options.resident ||
      launch.most_resident >= launch.own_clusters)
    return false;
  launch.most_resident *= 2;
  return may_have_room_ = true;
}

bool Machine::take_turn() {
  if (changes != changes_at_sleep_) wake_sleepers();
  const auto is_due = [&](int odds) { return runnable_.empty() || choose(odds) == 0; };
  if (may_have_room_ && is_due(kPlacingOdds) && place_cluster()) return true;
  if (!completions_.empty() && is_due(kCompletionOdds)) {
    complete_some_copy();
    return true;
  }
  if (!stalled_.empty() && is_due(kResumingOdds)) {
    const auto [warp, lanes] = take_out(stalled_, choose(stalled_.size()));
    let_go(*warp, lanes);
  }
  if (is_due(kTimeOutOdds) && !time_out_waits())
    return std::ranges::any_of(launches_, [&](const auto& launch) { return admit_more(*launch); });
  run_some_warp();
  return true;
}

bool Machine::place_cluster() {
  const std::size_t first = launches_.empty() ? 0 : choose(launches_.size());
  for (std::size_t i = 0; i < launches_.size(); ++i) {
    Launch& launch = *launches_[(first + i) % launches_.size()];
    if (launch.started_clusters == launch.own_clusters ||
        std::ssize(launch.clusters) >= launch.most_resident)
      continue;
    const std::vector<int> sms = sms_.take(launch.shape);
    if (sms.empty()) continue;
    launch.last_placed = launch.now;
    const std::int64_t number = take_next_cluster(launch);
    Cluster& cluster = launch.clusters.try_emplace(number, launch).first->second;
    for (const int sm : sms) {
      Block& block = cluster.blocks.emplace_back(
          cluster, number * std::ssize(sms) + cluster.live_blocks++, sm);
      for (Warp& warp : block.warps) let_go(warp, 0);
    }
    return true;
  }
  return may_have_room_ = false;
}

void Machine::run_some_warp() {
  Warp& warp = *take_out(runnable_, choose(runnable_.size()));
  Block& block = warp.block;
  run_warp(warp, 1 << choose(kLongestTurnShift + 1));
  warp.is_scheduled = false;
  let_go(warp, 0);
  if (block.launch.now > options.max_instructions) report_waits(FindingKind::runaway);
  if (block.launch.now - block.launch.last_placed > kPatience) admit_more(block.launch);
  if (block.live_warps == 0) retire(block);
}

void Machine::complete_some_copy() { take_out(completions_, choose(completions_.size()))(); }

void Machine::wake_sleepers() {
  for (Warp* warp : sleepers_) let_go(*warp, std::exchange(warp->sleeping, 0));
  sleepers_.clear();
  changes_at_sleep_ = changes;
}

/// mbarrier.try_wait gives up in the end, and the thread may have something else to do.
bool Machine::time_out_waits() {
  for (Warp* warp : resident_warps()) {
    for_each_group(
        warp->retrying, [&](int lane) { return warp->next[lane]; },
        [&](Mask lanes) {
          const int lane = first_lane(lanes);
          if (warp->holding(lane).results.empty() ||
              goes_nowhere(*warp, lanes, warp->next[lane] - 1))
            return;
          warp->retrying &= ~lanes;
          warp->timed_out |= lanes;
          let_go(*warp, lanes);
        });
  }
  return !runnable_.empty();
}

void Machine::let_go(Warp& warp, Mask lanes) {
  warp.blocked &= ~lanes;
  if ((warp.live & ~warp.blocked) != 0 && !std::exchange(warp.is_scheduled, true))
    runnable_.push_back(&warp);
}

void Machine::let_retry(Warp& warp) {
  for (const int lane : Each{warp.retrying}) --warp.next[lane];
  let_go(warp, std::exchange(warp.retrying, 0));
}

void Machine::let_retry(Block& block) {
  ++changes;
  for (Warp& warp : block.warps) let_retry(warp);
}

void Machine::let_all_retry() {
  ++changes;
  for (Warp* warp : resident_warps()) let_retry(*warp);
}

void Machine::put_to_sleep(Warp& warp, Mask lanes) {
  if (changes != changes_at_sleep_) wake_sleepers();
  if (warp.sleeping == 0) sleepers_.push_back(&warp);
  warp.sleeping |= lanes;
  warp.blocked |= lanes;
}

void Machine::stall(Warp& warp, Mask lanes) {
  warp.blocked |= lanes;
  stalled_.emplace_back(&warp, lanes);
}

void Machine::complete_later(std::function<void()> completion) {
  completions_.push_back(std::move(completion));
}

void Machine::signal_dependents(Block& block) {
  if (std::exchange(block.has_signalled, true)) return;
  Launch& launch = block.launch;
  launch.signalled_before_waiting |= !block.has_waited;
  count_signalled(launch, 1);
}

std::optional<std::int64_t> Machine::cancel_cluster(Launch& launch) {
  if (launch.started_clusters == launch.own_clusters) return std::nullopt;
  count_signalled(launch, launch.shape.cluster_size);
  return take_next_cluster(launch);
}

void Machine::count_signalled(Launch& launch, std::int64_t blocks) {
  launch.signalled_blocks += blocks;
  if (launch.signalled_blocks != launch.shape.blocks()) return;
  Clock known = launch.before;
  if (!launch.signalled_before_waiting) known.join(awaited(launch));
  launch.progress->signalled = known;
  ++milestones;
}

void Machine::retire(Block& block) {
  signal_dependents(block);
  Launch& launch = block.launch;
  sms_.give_back(launch.shape, block.sm);
  may_have_room_ = true;
  block.shared.reset();
  block.tensor_memory.reset();
  block.lifetime.reset();
  block.warps.clear();
  if (--block.cluster.live_blocks != 0) return;
  const Agent number = (block.first_agent - launch.shape.first_agent) / agents::kPerBlock;
  launch.clusters.erase(static_cast<std::int64_t>(number) / launch.shape.cluster_size);
  if (launch.clusters.empty() && launch.started_clusters == launch.own_clusters) finish(launch);
}

void Machine::finish(Launch& launch) {
  Clock known{launch.shape.first_agent, launch.shape.end_agent(), in_all_views(kForever)};
  known.join(launch.before);
  if (launch.has_waited) known.join(awaited(launch));
  launch.progress->finished = known;
  ++milestones;
  for (const std::unique_ptr<Launch>& other : launches_) {
    if (other->prerequisite != launch.progress) continue;
    for (auto& [number, cluster] : other->clusters) {
      for (Block& block : cluster.blocks) let_retry(block);
    }
  }
  std::erase_if(launches_, [&](const auto& each) { return each.get() == &launch; });
}

void Machine::abandon() {
  runnable_.clear();
  sleepers_.clear();
  stalled_.clear();
  completions_.clear();
  launches_.clear();
  tensor_units.clear();
  sms_ = Sms{options.device};
}

std::vector<Warp*> Machine::resident_warps() {
  std::vector<Warp*> warps;
  for (const std::unique_ptr<Launch>& launch : launches_) {
    for (auto& [number, cluster] : launch->clusters) {
      for (Block& block : cluster.blocks) {
        for (Warp& warp : block.warps) warps.push_back(&warp);
      }
    }
  }
  return warps;
}

void Machine::report(FindingKind kind, std::vector<Remark> remarks) const {
  throw Fault{{kind, std::move(remarks), options.seed}};
}

void Machine::object(FindingKind kind, const Instruction* at, const Instruction* other,
                     const std::function<std::vector<Remark>()>& describe) {
  if (waived_.contains({kind, at, other})) return;
  Finding finding{kind, describe(), options.seed};
  if (!options.waives || !options.waives(finding)) throw Fault{std::move(finding)};
  waived_.emplace(kind, at, other);
}

void Machine::object(const Instruction* at, const Conflict& conflict,
                     const std::function<Remark()>& describe_deed) {
  const Access& earlier = conflict.earlier;
  const LaunchShape* shape = earlier.instruction == Access::kByTheHost
                                 ? nullptr
                                 : &std::prev(history_.upper_bound(earlier.agent))->second;
  const auto describe = [&] {
    Remark other{.text = verb_of(earlier) + " it, " + what_is_missing(conflict)};
    if (shape != nullptr) other.site = site_of(*shape, earlier.agent, earlier.instruction);
    return std::vector{describe_deed(), other};
  };
  object(earlier.is_async ? FindingKind::still_owned : FindingKind::race, at,
         shape != nullptr ? &shape->program->code[earlier.instruction] : nullptr, describe);
}

void Machine::report_waits(FindingKind kind) {
  std::vector<Remark> remarks = describe_waits(resident_warps());
  for (const std::unique_ptr<Launch>& launch : launches_) {
    const std::int64_t waiting = launch->own_clusters - launch->started_clusters;
    if (waiting == 0) continue;
    remarks.push_back(
        {.text =
             formatted("has {} blocks of {} waiting to start, while {} are resident",
                       waiting * launch->shape.cluster_size, launch->shape.program->kernel->name,
                       std::ssize(launch->clusters) * launch->shape.cluster_size)});
  }
  report(kind, std::move(remarks));
}

}  // namespace ptxgen::sim
