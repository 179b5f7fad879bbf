#include "instructions/mbarrier.hpp"

#include <cstring>

namespace ptxgen::sim {
namespace {

constexpr int kBytes = 8;
constexpr int kCountLimit = 1 << 20;
constexpr int kEarlyTimeOutOdds = 16;

/// What an arrival returns has the phase above this bit, and the arrivals it lacked below.
constexpr int kPhaseShift = 32;

/// What an mbarrier's memory holds. Its state is kept elsewhere.
constexpr Bits kMark = 0x726569727261626d;

struct Found {
  Block& owner;
  std::uint64_t offset;
  Mbarrier& state;

  [[nodiscard]] Agent agent() const {
    return owner.first_agent + agents::kBarriers + offset / kBytes;
  }

  void complete_phase_if_due() const {
    if (state.pending != 0 || state.pending_bytes != 0) return;
    // Loads complete in any order, so only those before the first in flight are known to have.
    const Time landed =
        state.copies_in_flight.empty() ? state.copies : *state.copies_in_flight.begin() - 1;
    state.arrived.join({agent(), landed});
    state.completed = state.arrived;
    state.pending = state.expected;
    ++state.phase;
    owner.launch.machine.let_retry(owner);
  }
};

Target locate_barrier(const Step& step, int lane, Space space, std::uint64_t address) {
  const Target target = locate(step, lane, space, address, kBytes, kBytes);
  if (target.owner == nullptr)
    step.report(FindingKind::misuse, lane, "uses an mbarrier that is not in shared memory");
  return target;
}

Found find(const Step& step, int lane, Space space, std::uint64_t address,
           bool is_for_load = false) {
  Target target = locate_barrier(step, lane, space, address);
  Block& owner = *target.owner;
  // A block must outlast the load, but need not hear from the thread that issued it.
  target.is_visit = !is_for_load;
  Accessor accessor = thread_access(step, lane);
  accessor.view = kForBarriers;
  accessor.needs_value = accessor.access.is_strong = true;
  record(step, lane, target, accessor);
  const auto state = owner.mbarriers.find(target.offset);
  if (state == owner.mbarriers.end() || std::memcmp(target.data, &kMark, kBytes) != 0)
    step.report(FindingKind::misuse, lane, "uses an mbarrier that mbarrier.init has not made");
  return {owner, target.offset, state->second};
}

/// mbarrier.init, or with no count mbarrier.inval.
void reset(const Step& step, int lane, Space space) {
  const Target target = locate_barrier(step, lane, space, step.address(0, lane));
  Accessor accessor = thread_access(step, lane);
  accessor.access.writes = true;
  // A cuda::pipeline ends its barriers with no order but a `match`. A later use is still found.
  accessor.access.is_strong = step.instruction.sources.size() == 1;
  record(step, lane, target, accessor);
  Mbarrier& state = target.owner->mbarriers[target.offset];
  if (!state.copies_in_flight.empty())
    step.report(FindingKind::still_owned, lane,
                "sets up an mbarrier that a TMA load or a commit will still signal");
  if (step.instruction.sources.size() == 1)
    return static_cast<void>(std::memset(target.data, 0, kBytes));
  std::memcpy(target.data, &kMark, kBytes);
  const std::uint32_t count = step.word(1, lane);
  if (count == 0 || count >= kCountLimit)
    step.report(FindingKind::misuse, lane, "expects {} arrivals, but must expect 1 to {}", count,
                kCountLimit - 1);
  state = {.expected = static_cast<int>(count),
           .pending = static_cast<int>(count),
           .copies = state.copies};
}

/// Calls `visit` with each mbarrier that the lanes name, and the lanes that name it.
template <class Visit>
void for_each_barrier(const Step& step, Space space, const Visit& visit) {
  for_each_group(
      step.lanes, [&](int lane) { return step.address(0, lane); },
      [&](Mask lanes) {
        // One lane stands for all, and the first is too often the one that set the barrier up.
        const int lane = kWarpSize - 1 - std::countl_zero(lanes);
        visit(find(step, lane, space, step.address(0, lane)), lanes);
      });
}

/// A relaxed arrival vouches for no ordinary access, unless a proxy fence has seen it to its end.
Times without_ordinary_accesses(Times times) {
  times[kOrdinary] = times[kLoadsEnded] = times[kForAsyncShared];
  return times;
}

void expect_bytes(const Step& step, int lane, Mbarrier& state, std::int64_t bytes) {
  state.pending_bytes += bytes;
  if (state.pending_bytes >= kCountLimit)
    step.report(FindingKind::misuse, lane, "expects {} bytes, but the limit is {}",
                state.pending_bytes, kCountLimit - 1);
}

struct Arrival {
  explicit Arrival(const Opcode& opcode)
      : space{opcode.space()},
        expects_bytes{opcode.has("expect_tx")},
        has_count{!expects_bytes && opcode.operands().size() == 3},
        drops{opcode.has("arrive_drop")},
        may_complete{!opcode.has("noComplete")},
        is_relaxed{opcode.has("relaxed")} {}

  void operator()(Step& step) const {
    ++step.machine.changes;
    for_each_barrier(step, space, [&](const Found& barrier, Mask lanes) {
      Clock past = step.warp.order.release(lanes, step.launch.now);
      if (is_relaxed) {
        past.transform(without_ordinary_accesses);
        past.join(step.warp.order.release_fenced(lanes, kDeviceScope));
      }
      barrier.state.arrived.join(past);
      for (const int lane : Each{lanes}) count(step, lane, barrier);
    });
  }

  void count(const Step& step, int lane, const Found& barrier) const {
    Mbarrier& state = barrier.state;
    if (expects_bytes) expect_bytes(step, lane, state, step.word(1, lane));
    const std::int64_t arrivals = has_count ? step.word(1, lane) : 1;
    if (arrivals > state.pending)
      step.report(FindingKind::misuse, lane, "arrives in a phase that has had all its {} arrivals",
                  state.expected);
    if (arrivals == state.pending && state.pending_bytes == 0 && !may_complete)
      step.report(FindingKind::misuse, lane, "completes a phase, but is .noComplete");
    if (!step.instruction.results.empty())
      step.result(0)[lane] = state.phase << kPhaseShift | static_cast<Bits>(state.pending);
    state.pending -= static_cast<int>(arrivals);
    if (drops) state.expected -= static_cast<int>(arrivals);
    barrier.complete_phase_if_due();
  }

  Space space;
  bool expects_bytes;
  bool has_count;
  bool drops;
  bool may_complete;
  bool is_relaxed;
};

Semantics count_bytes(const Opcode& opcode) {
  return for_each_lane([space = opcode.space(), sign = opcode.has("expect_tx") ? 1 : -1](
                           const Step& step, int lane) {
    const Found barrier = find(step, lane, space, step.address(0, lane));
    expect_bytes(step, lane, barrier.state, sign * std::int64_t{step.word(1, lane)});
    barrier.complete_phase_if_due();
  });
}

/// The parity that it waits for is `shift` bits up in its second source.
void try_wait(Step& step, Space space, int shift, bool acquires) {
  WarpOrder& order = step.warp.order;
  for_each_barrier(step, space, [&](const Found& barrier, Mask lanes) {
    const Mask passing = lanes_where(lanes, [&](int lane) {
      return ((step.source(1)[lane] >> shift ^ barrier.state.phase) & 1) != 0;
    });
    for (const int lane : Each{lanes}) step.result(0)[lane] = has_lane(passing, lane) ? 1 : 0;
    order.end_loads(passing, step.launch.now);
    if (acquires) order.acquire(passing, barrier.state.completed);
    for (const int lane : Each{acquires ? 0 : passing})
      order.observe(lane, kBlockScope, barrier.state.completed);
    if (passing == lanes) return;
    if (step.machine.choose(kEarlyTimeOutOdds) == 0) {
      step.warp.timed_out |= lanes & ~passing;
    } else {
      step.retry(lanes & ~passing);
    }
  });
}

std::string describe_wait(const Step& step, int lane) {
  const std::uint64_t offset = low_bits(step.address(0, lane), kRankShift);
  const Mbarrier& state = step.block.mbarriers.at(offset);
  return formatted(
      "waits for phase {} of the mbarrier at {}, which lacks {} of {} arrivals and {} bytes",
      state.phase, step.program.shared.describe(offset), state.pending, state.expected,
      state.pending_bytes);
}

}  // namespace

Ticket promise_bytes(const Step& step, int lane, Space space, std::uint64_t barrier_address,
                     const Target& destination, bool is_for_pair) {
  const Found barrier = find(step, lane, space, barrier_address, true);
  if (destination.owner == nullptr ||
      (barrier.owner.rank ^ destination.owner->rank) > (is_for_pair ? 1 : 0))
    step.report(FindingKind::misuse, lane,
                "signals an mbarrier in another block than it writes to");
  const auto bytes = static_cast<std::int64_t>(destination.bytes);
  const Time time = ++barrier.state.copies;
  barrier.state.copies_in_flight.insert(time);
  step.machine.complete_later([barrier, time, bytes] {
    barrier.state.copies_in_flight.erase(time);
    barrier.state.pending_bytes -= bytes;
    barrier.complete_phase_if_due();
  });
  return {barrier.agent(), time};
}

std::function<void()> prepare_arrival(const Step& step, int lane, Space space,
                                      std::uint64_t barrier_address, const Clock& clock,
                                      bool is_extra) {
  const Found barrier = find(step, lane, space, barrier_address);
  if (is_extra) ++barrier.state.pending;
  return [barrier, clock, lifetime = std::weak_ptr{barrier.owner.lifetime}] {
    if (lifetime.expired()) return;
    barrier.state.arrived.join(clock);
    --barrier.state.pending;
    barrier.complete_phase_if_due();
  };
}

std::function<void()> prepare_commit(const Step& step, int lane, std::uint64_t barrier_address,
                                     const Clock& clock) {
  const Found barrier = find(step, lane, Space::shared_cluster, barrier_address);
  const Time time = ++barrier.state.copies;
  barrier.state.copies_in_flight.insert(time);
  if (step.machine.options.tracks_races) {
    Access& access = barrier.owner.visitors[barrier.agent()];
    access = async_access(step, lane, barrier.agent(), time, clock).access;
    access.writes = true;
  }
  return [barrier, time, lifetime = std::weak_ptr{barrier.owner.lifetime},
          arrive = prepare_arrival(step, lane, Space::shared_cluster, barrier_address, clock)] {
    if (!lifetime.expired()) barrier.state.copies_in_flight.erase(time);
    arrive();
  };
}

Bound bind_mbarrier(const Opcode& opcode) {
  if (!opcode.is({"mbarrier"})) return std::nullopt;
  const Space space = opcode.space();
  if (opcode.has_any({"init", "inval"}))
    return for_each_lane([space](const Step& step, int lane) { reset(step, lane, space); });
  if (opcode.has_any({"arrive", "arrive_drop"})) return Semantics{Arrival{opcode}};
  if (opcode.has_any({"expect_tx", "complete_tx"})) return count_bytes(opcode);
  if (opcode.has("pending_count"))
    return pure([](Bits state) { return low_bits(state, kPhaseShift); });
  // A test that fails would come round again, so it may as well wait.
  return Semantics{.run = [space, shift = opcode.has("parity") ? 0 : kPhaseShift,
                           acquires = !opcode.has("relaxed")](
                              Step& step) { try_wait(step, space, shift, acquires); },
                   .is_straight = false,
                   .describe_wait = describe_wait};
}

}  // namespace ptxgen::sim
