// The barriers of a block and of a cluster, and fences.

#include "instructions/barrier.hpp"

#include <algorithm>

#include "step.hpp"

namespace ptxgen::sim {
namespace {

enum class Vote { none, count, all, any };

/// A lane that waits at a bar.red has the kind of vote in its result, until the barrier opens.
void announce_votes(Warp& warp, const NamedBarrier& barrier) {
  for (const int lane : Each{warp.live}) {
    const Instruction& instruction = warp.holding(lane);
    if (instruction.results.empty()) continue;
    Bits& result = warp.registers[instruction.results[0].slot][lane];
    const auto vote = static_cast<Vote>(result);
    result = vote == Vote::count ? barrier.votes
             : vote == Vote::all ? barrier.votes == barrier.voters
                                 : barrier.votes != 0;
  }
}

void open_if_complete(Block& block, NamedBarrier& barrier) {
  if (barrier.arrived_warps == 0 ||
      barrier.arrived_warps < barrier.expected_warps.value_or(block.live_warps))
    return;
  barrier.released.join(block.exited);
  std::vector<WarpOrder::Waiting> waiting;
  waiting.reserve(barrier.waiting.size());
  for (Warp* warp : barrier.waiting) {
    announce_votes(*warp, barrier);
    waiting.push_back({&warp->order, warp->live});
    block.launch.machine.let_go(*warp, warp->live);
  }
  WarpOrder::meet(waiting, barrier.released, block.launch.now);
  barrier = {};
  ++block.launch.machine.changes;
}

NamedBarrier& barrier_of(const Step& step, int lane) {
  const std::uint32_t number = step.of(lane).word(0, lane);
  if (number >= step.block.barriers.size())
    step.report(FindingKind::misuse, lane, "uses barrier {}, but a block has 16", number);
  return step.block.barriers[number];
}

/// A warp arrives as a whole, so its lanes must name one barrier. At an aligned barrier they must
/// also be at one instruction.
void check_lanes_agree(const Step& step, bool is_aligned) {
  const int first = first_lane(step.lanes);
  const Step leader = step.of(first);
  for (const int lane : Each{step.lanes}) {
    const Step own = step.of(lane);
    if (is_aligned && &own.instruction != &leader.instruction) {
      step.machine.report(
          FindingKind::misuse,
          {leader.remark(first, "is at an aligned barrier, which its whole warp must execute"),
           own.remark(lane, "is at another one")});
    }
    if (own.word(0, lane) != leader.word(0, first)) {
      step.machine.report(
          FindingKind::misuse,
          {leader.remark(first, formatted("uses barrier {}", leader.word(0, first))),
           own.remark(lane, formatted("of the same warp uses barrier {}", own.word(0, lane)))});
    }
  }
}

void arrive_at_named(Step& step, bool waits, bool has_count, Vote vote) {
  const int first = first_lane(step.lanes);
  NamedBarrier& barrier = barrier_of(step, first);
  std::optional<int> expected;
  if (has_count) {
    const std::uint32_t threads = step.word(1, first);
    if (threads == 0 || threads % kWarpSize != 0)
      step.report(FindingKind::misuse, first, "waits for {} threads, which is no number of warps",
                  threads);
    expected = threads / kWarpSize;
  }
  const auto warps = static_cast<int>(step.block.warps.size());
  if (barrier.arrived_warps++ != 0 &&
      expected.value_or(warps) != barrier.expected_warps.value_or(warps))
    step.report(FindingKind::misuse, first,
                "expects another number of threads than those before it");
  barrier.expected_warps = expected;
  for (const int lane : Each{vote == Vote::none ? 0 : step.lanes}) {
    const Step own = step.of(lane);
    ++barrier.voters;
    barrier.votes += own.predicate(has_count ? 2 : 1, lane) ? 1 : 0;
    own.result(0)[lane] = static_cast<Bits>(vote);
  }
  if (waits) {
    step.warp.blocked |= step.lanes;
    barrier.waiting.push_back(&step.warp);
  } else {
    step.warp.order.end_loads(step.lanes, step.launch.now);
    barrier.released.join(step.warp.order.release(step.lanes, step.launch.now));
  }
  open_if_complete(step.block, barrier);
}

Semantics named_barrier(const Opcode& opcode) {
  const Vote vote = opcode.has("popc")  ? Vote::count
                    : opcode.has("and") ? Vote::all
                    : opcode.has("or")  ? Vote::any
                                        : Vote::none;
  const bool has_count = opcode.operands().size() == (vote == Vote::none ? 2 : 4);
  const bool waits = !opcode.has("arrive");
  const bool is_aligned = opcode.mnemonic() == "bar" || opcode.has("aligned");
  const auto run = [=](Step& step) {
    check_lanes_agree(step, is_aligned);
    arrive_at_named(step, waits, has_count, vote);
  };
  return {.run = run,
          .gathering = Gathering::warp_anywhere,
          .describe_wait = [](const Step& step, int lane) {
            const NamedBarrier& barrier = barrier_of(step, lane);
            return formatted("waits at barrier {}, where {} of {} warps have arrived",
                             step.word(0, lane), barrier.arrived_warps,
                             barrier.expected_warps.value_or(step.block.live_warps));
          }};
}

int count_missing(const Cluster& cluster) {
  int missing = 0;
  for (const Block& block : cluster.blocks) {
    for (const Warp& warp : block.warps)
      missing += std::popcount(warp.live & ~warp.in_cluster_barrier);
  }
  return missing;
}

void open_if_complete(Cluster& cluster) {
  if (!cluster.has_arrivals || count_missing(cluster) != 0) return;
  cluster.has_arrivals = false;
  for (Block& block : cluster.blocks) {
    cluster.arrived.join(block.exited);
    for (Warp& warp : block.warps) warp.in_cluster_barrier = 0;
    cluster.launch.machine.let_retry(block);
  }
  cluster.completed = cluster.arrived;
}

void arrive_in_cluster(Step& step, bool releases) {
  Warp& warp = step.warp;
  if (const Mask again = step.lanes & warp.owes_cluster_wait; again != 0)
    step.report(FindingKind::misuse, first_lane(again), "arrives again without having waited");
  if (releases) warp.order.end_loads(step.lanes, step.launch.now);
  Cluster& cluster = step.block.cluster;
  cluster.arrived.join(releases ? warp.order.release(step.lanes, step.launch.now)
                                : warp.order.release_fenced(step.lanes, kDeviceScope));
  cluster.has_arrivals = true;
  warp.in_cluster_barrier |= step.lanes;
  warp.owes_cluster_wait |= step.lanes;
  open_if_complete(cluster);
}

void wait_in_cluster(Step& step) {
  Warp& warp = step.warp;
  if (const Mask early = step.lanes & ~warp.owes_cluster_wait; early != 0)
    step.report(FindingKind::deadlock, first_lane(early),
                "waits at the cluster's barrier without having arrived");
  if ((step.lanes & warp.in_cluster_barrier) != 0) return step.retry(step.lanes);
  warp.owes_cluster_wait &= ~step.lanes;
  warp.order.acquire(step.lanes, step.block.cluster.completed);
}

Semantics cluster_barrier(const Opcode& opcode) {
  Semantics semantics{.run = wait_in_cluster,
                      .gathering = opcode.has("aligned") ? Gathering::warp : Gathering::nobody,
                      .is_straight = false,
                      .describe_wait = [](const Step& step, int /*lane*/) {
                        return formatted("waits at the cluster's barrier for {} more threads",
                                         count_missing(step.block.cluster));
                      }};
  if (opcode.has("arrive"))
    semantics.run = [releases = !opcode.has("relaxed")](Step& step) {
      arrive_in_cluster(step, releases);
    };
  return semantics;
}

Semantics fence(const Opcode& opcode) {
  if (opcode.has("mbarrier_init"))
    return {[](Step& step) { step.warp.order.fence_barrier_inits(step.lanes, step.launch.now); }};
  // The simulator has no caches of tensor maps or of aliases.
  if (opcode.has_any({"alias", "tensormap::generic"})) return {[](Step&) {}};
  if (opcode.has("proxy")) {
    return {[space = opcode.has("async") ? opcode.space() : Space::shared](Step& step) {
      WarpOrder& order = step.warp.order;
      if (space != Space::global) order.fence_proxy(step.lanes, kForAsyncShared, step.launch.now);
      if (space == Space::global || space == Space::generic)
        order.fence_proxy(step.lanes, kForAsyncGlobal, step.launch.now);
    }};
  }
  return {[scope = opcode.has("cta") ? kBlockScope : kDeviceScope](Step& step) {
    step.warp.order.fence(step.lanes, scope, step.launch.now);
  }};
}

}  // namespace

void open_abandoned_barriers(Block& block) {
  for (NamedBarrier& barrier : block.barriers) open_if_complete(block, barrier);
  open_if_complete(block.cluster);
}

Bound bind_barrier(const Opcode& opcode) {
  if (opcode.is({"fence", "membar"})) return fence(opcode);
  if (!opcode.is({"bar", "barrier"})) return std::nullopt;
  return opcode.has("cluster") ? cluster_barrier(opcode) : named_barrier(opcode);
}

}  // namespace ptxgen::sim
