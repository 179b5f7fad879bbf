#include "instructions/mbarrier.hpp"

#include <cstring>

namespace ptxgen::sim {
namespace {

constexpr int kBytes = 8;
constexpr int kCountLimit = 1 << 20;
constexpr int kEarlyTimeOutOdds = 16;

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

Found find(const Step& step, int lane, Space space, std::uint64_t address,
           bool is_for_load = false) {
  Target target = locate(step, lane, space, address, kBytes, kBytes);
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

void initialise(Step& step) {
  for (const int lane : Each{step.lanes}) {
    const Target target = locate(step, lane, Space::shared, step.address(0, lane), kBytes, kBytes);
    Accessor accessor = thread_access(step, lane);
    accessor.access.writes = true;
    record(step, lane, target, accessor);
    std::memcpy(target.data, &kMark, kBytes);
    const std::uint32_t count = step.word(1, lane);
    if (count == 0 || count >= kCountLimit)
      step.report(FindingKind::misuse, lane, "expects {} arrivals, but must expect 1 to {}", count,
                  kCountLimit - 1);
    Mbarrier& state = step.block.mbarriers[target.offset];
    if (!state.copies_in_flight.empty())
      step.report(FindingKind::still_owned, lane,
                  "sets up an mbarrier that a TMA load will still signal");
    state = {.expected = static_cast<int>(count),
             .pending = static_cast<int>(count),
             .copies = state.copies};
  }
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

void arrive(Step& step, Space space, bool expects_bytes, bool is_relaxed) {
  ++step.machine.changes;
  for_each_barrier(step, space, [&](const Found& barrier, Mask lanes) {
    Mbarrier& state = barrier.state;
    Clock past = step.warp.order.release(lanes, step.launch.now);
    if (is_relaxed) past.transform(without_ordinary_accesses);
    state.arrived.join(past);
    for (const int lane : Each{lanes}) {
      if (expects_bytes) state.pending_bytes += step.word(1, lane);
      if (state.pending_bytes >= kCountLimit)
        step.report(FindingKind::misuse, lane, "expects {} bytes, but the limit is {}",
                    state.pending_bytes, kCountLimit - 1);
      if (state.pending-- == 0)
        step.report(FindingKind::misuse, lane,
                    "arrives in a phase that has had all its {} arrivals", state.expected);
      barrier.complete_phase_if_due();
    }
  });
}

void try_wait(Step& step) {
  for_each_barrier(step, Space::shared, [&](const Found& barrier, Mask lanes) {
    const Mask passing = lanes_where(
        lanes, [&](int lane) { return ((step.word(1, lane) ^ barrier.state.phase) & 1) != 0; });
    for (const int lane : Each{lanes}) step.result(0)[lane] = has_lane(passing, lane) ? 1 : 0;
    step.warp.order.end_loads(passing, step.launch.now);
    step.warp.order.acquire(passing, barrier.state.completed);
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

Ticket promise_bytes(const Step& step, int lane, std::uint64_t barrier_address,
                     std::int64_t bytes) {
  const Found barrier = find(step, lane, Space::shared_cluster, barrier_address, true);
  const Time time = ++barrier.state.copies;
  barrier.state.copies_in_flight.insert(time);
  step.machine.complete_later([barrier, time, bytes] {
    barrier.state.copies_in_flight.erase(time);
    barrier.state.pending_bytes -= bytes;
    barrier.complete_phase_if_due();
  });
  return {&barrier.owner, barrier.agent(), time};
}

void promise_arrival(const Step& step, int lane, std::uint64_t barrier_address,
                     const Clock& clock) {
  const Found barrier = find(step, lane, Space::shared, barrier_address);
  step.machine.complete_later([barrier, clock, lifetime = std::weak_ptr{step.block.lifetime}] {
    if (lifetime.expired()) return;
    barrier.state.arrived.join(clock);
    --barrier.state.pending;
    barrier.complete_phase_if_due();
  });
}

Bound bind_mbarrier(const Opcode& opcode) {
  if (!opcode.is({"mbarrier"})) return std::nullopt;
  if (opcode.has("init")) return Semantics{initialise};
  // A test that fails would come round again, so it may as well wait.
  if (opcode.has("parity"))
    return Semantics{.run = try_wait, .is_straight = false, .describe_wait = describe_wait};
  return Semantics{[space = opcode.space(), expects_bytes = opcode.has("expect_tx"),
                    is_relaxed = opcode.has("relaxed")](Step& step) {
    arrive(step, space, expects_bytes, is_relaxed);
  }};
}

}  // namespace ptxgen::sim
