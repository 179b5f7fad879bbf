// Loads, stores and atomics.

#include <algorithm>
#include <cstring>

#include "access.hpp"
#include "instructions/combination.hpp"
#include "warp_access.hpp"

namespace ptxgen::sim {
namespace {

/// What an opcode says about an access, other than its operation.
struct Manner {
  explicit Manner(const Opcode& opcode)
      : space{opcode.space()},
        bytes{std::min(bit_width(opcode.type()), 64) / 8},
        count{static_cast<std::size_t>(opcode.has("b128") ? 2
                                       : opcode.has("v8") ? 8
                                       : opcode.has("v4") ? 4
                                       : opcode.has("v2") ? 2
                                                          : 1)},
        is_strong{opcode.is({"atom", "red"}) ||
                  opcode.has_any({"volatile", "relaxed", "acquire", "release"})},
        acquires{opcode.has_any({"acquire", "acq_rel"})},
        releases{opcode.has_any({"release", "acq_rel"})},
        is_cached{opcode.has("nc")},
        scope{opcode.has("cta") ? kBlockScope : kDeviceScope} {}

  [[nodiscard]] Accessor accessor(const Step& step, int lane, bool reads, bool writes) const {
    Accessor result = thread_access(step, lane);
    result.needs_value = reads && space != Space::param;
    result.access.writes = writes;
    result.access.is_strong = is_strong;
    result.access.is_block_wide = scope == kBlockScope;
    if (is_cached)
      result.unchanged_by = {step.launch.shape.first_agent, step.launch.shape.end_agent()};
    return result;
  }

  Space space;
  int bytes;
  std::size_t count;  ///< Of registers. One of 128 bits is held as two.
  bool is_strong;
  bool acquires;
  bool releases;
  bool is_cached;
  Scope scope;
};

void receive(const Step& step, int lane, const Target& target, const Manner& manner) {
  step.warp.polled |= only(lane);
  step.warp.last_poll[lane] = step.position();
  if (target.segment == nullptr) return;
  const auto found = target.segment->mailboxes.find(target.offset);
  if (found == target.segment->mailboxes.end()) return;
  const auto take = [&](Scope scope, const Clock& clock) {
    if (manner.acquires) {
      step.warp.order.acquire(only(lane), clock);
    } else {
      step.warp.order.observe(lane, scope, clock);
    }
  };
  const Mailbox& mailbox = found->second;
  if (const auto own = mailbox.for_block.find(step.block.first_agent);
      own != mailbox.for_block.end())
    take(kBlockScope, own->second);
  if (manner.scope == kDeviceScope) take(kDeviceScope, mailbox.for_all);
}

void send(const Step& step, int lane, const Target& target, const Manner& manner) {
  if (target.segment == nullptr) return;
  const WarpOrder& order = step.warp.order;
  const auto past = [&](Scope scope) {
    return manner.releases ? order.release(only(lane), step.launch.now)
                           : order.release_fenced(only(lane), scope);
  };
  const Clock nearby = past(kBlockScope);
  if (nearby.is_empty()) return;
  Mailbox& mailbox = target.segment->mailboxes[target.offset];
  mailbox.for_block[step.block.first_agent].join(nearby);
  if (manner.scope == kDeviceScope) mailbox.for_all.join(past(kDeviceScope));
}

/// The lanes of a warp need not poll a flag at the same time, so now and then the first goes ahead.
/// While nothing changes they stay together, which lets a hang show.
Mask lanes_that_poll(const Step& step) {
  constexpr int kPartingOdds = 4;
  Warp& warp = step.warp;
  const bool has_news =
      std::exchange(warp.changes_at_poll, step.machine.changes) != step.machine.changes;
  if (!has_news || step.machine.choose(kPartingOdds) != 0) return step.lanes;
  const Mask others = step.lanes & (step.lanes - 1);
  for (const int lane : Each{others}) warp.last_poll[lane] = --warp.next[lane];
  warp.yielded |= others;
  return step.lanes & ~others;
}

Semantics load_values(const Opcode& opcode) {
  const Manner manner{opcode};
  const auto run = [manner, extend = IntegerFormat{8 * manner.bytes,
                                                   is_signed_integer(opcode.type())}](Step& step) {
    const std::size_t count = manner.count;
    const std::size_t bytes = count * manner.bytes;
    if (!manner.is_strong &&
        load_together(step, {manner.space, manner.bytes, count, extend.is_signed},
                      manner.accessor(step, first_lane(step.lanes), true, false)))
      return;
    for (const int lane : Each{manner.is_strong ? lanes_that_poll(step) : step.lanes}) {
      const Target target = locate(step, lane, manner.space, step.address(0, lane), bytes, bytes);
      record(step, lane, target, manner.accessor(step, lane, true, false));
      for (std::size_t i = 0; i < count; ++i) {
        Bits value = 0;
        std::memcpy(&value, target.data + i * manner.bytes, manner.bytes);
        step.result(i)[lane] = static_cast<Bits>(extend(value));
      }
      if (manner.is_strong) receive(step, lane, target, manner);
    }
  };
  return {.run = run, .is_straight = !manner.is_strong};
}

Semantics store_values(const Opcode& opcode) {
  const Manner manner{opcode};
  return {[manner](Step& step) {
            const std::size_t count = manner.count;
            const std::size_t bytes = count * manner.bytes;
            step.require_defined(step.instruction.sources[0], step.lanes);
            if (!manner.is_strong &&
                store_together(step, {manner.space, manner.bytes, count},
                               manner.accessor(step, first_lane(step.lanes), false, true)))
              return;
            // Compilers pass a struct's padding as it is.
            if (manner.space != Space::param) require_defined_values(step);
            for (const int lane : Each{step.lanes}) {
              std::array<std::byte, 4 * sizeof(Bits)> data{};
              for (std::size_t i = 0; i < count; ++i)
                std::memcpy(&data[i * manner.bytes], &step.source(1 + i)[lane], manner.bytes);
              const Target target =
                  locate(step, lane, manner.space, step.address(0, lane), bytes, bytes);
              Accessor accessor = manner.accessor(step, lane, false, true);
              accessor.changes_nothing = std::memcmp(target.data, data.data(), bytes) == 0;
              record(step, lane, target, accessor);
              std::memcpy(target.data, data.data(), bytes);
              if (!accessor.changes_nothing) ++step.machine.changes;
              if (target.segment != nullptr) target.segment->empty_mailboxes(target.offset, bytes);
              if (manner.is_strong) send(step, lane, target, manner);
            }
          },
          Undefined::own_rule};
}

/// Whether memory has what a compare-and-swap expects.
bool is_expected(const Step& step, int lane, const Target& target, const Manner& manner) {
  for (std::size_t i = 0; i < manner.count; ++i) {
    if (std::memcmp(target.data + i * manner.bytes, &step.source(1 + i)[lane], manner.bytes) != 0)
      return false;
  }
  return true;
}

Semantics atomic(const Opcode& opcode) {
  const auto run = [manner = Manner{opcode},
                    combine = combination(operation_of(opcode), opcode.type()),
                    compares = opcode.has("cas"), exchanges = opcode.has("exch")](Step& step) {
    const bool has_result = !step.instruction.results.empty();
    const std::size_t bytes = manner.count * manner.bytes;
    for (const int lane : Each{step.lanes}) {
      const Target target = locate(step, lane, manner.space, step.address(0, lane), bytes, bytes);
      record(step, lane, target, manner.accessor(step, lane, !exchanges, true));
      std::array<std::byte, 2 * sizeof(Bits)> old{};
      std::memcpy(old.data(), target.data, bytes);
      if (!compares || is_expected(step, lane, target, manner)) {
        for (std::size_t i = 0; i < manner.count; ++i) {
          combine_at(target.data + i * manner.bytes, manner.bytes, combine,
                     step.source(1 + (compares ? manner.count : 0) + i)[lane], target.space);
        }
      }
      if (std::memcmp(old.data(), target.data, bytes) != 0) ++step.machine.changes;
      for (std::size_t i = 0; i < step.instruction.results.size(); ++i)
        std::memcpy(&(step.result(i)[lane] = 0), &old[i * manner.bytes], manner.bytes);
      if (has_result) receive(step, lane, target, manner);
      send(step, lane, target, manner);
    }
    // Protocols tend to break when the thread that has just drawn a ticket is slow.
    constexpr int kStallOdds = 4;
    if (has_result && step.machine.choose(kStallOdds) == 0)
      step.machine.stall(step.warp, step.lanes);
  };
  return {.run = run, .is_straight = false};
}

/// The line may hold anything afterwards, so this counts as a write of nonsense.
void discard_line(const Step& step, int lane) {
  constexpr std::uint64_t kLineBytes = 128;
  const Target line =
      locate(step, lane, Space::global, step.address(0, lane), kLineBytes, kLineBytes);
  Accessor writer = thread_access(step, lane);
  writer.access.writes = true;
  record(step, lane, line, writer);
  std::memset(line.data, 0xff, kLineBytes);
}

}  // namespace

Bound bind_load_store(const Opcode& opcode) {
  if (opcode.is({"discard"})) return for_each_lane(discard_line);
  // These touch no data, and may name any address.
  if (opcode.is({"prefetch", "prefetchu", "applypriority"}) && !opcode.has("tensormap"))
    return Semantics{[](Step&) {}};
  if (opcode.is({"createpolicy"}))
    return for_each_lane([](const Step& step, int lane) { step.result(0)[lane] = 0; });
  if (opcode.has("async")) return std::nullopt;
  if (opcode.is({"ld", "ldu"})) return load_values(opcode);
  if (opcode.is({"st"})) return store_values(opcode);
  if (opcode.is({"atom", "red"})) return atomic(opcode);
  return std::nullopt;
}

}  // namespace ptxgen::sim
