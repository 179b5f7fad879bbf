// Each lane has its own place in the code. Those furthest back run first, which brings a warp
// together again after a branch, but a lane that waits holds up no other.

#include "interpreter.hpp"

#include <algorithm>

#include "findings.hpp"
#include "step.hpp"

namespace ptxgen::sim {
namespace {

void check_not_owned(const Step& step, const Operand& operand) {
  if (operand.declared == nullptr) return;
  RegisterState& state = step.warp.register_states[operand.slot];
  state.fences_at_last_use = step.warp.multiply_fences;
  if (state.owning_group <= step.warp.multiply_groups.finished) return;
  const int lane = first_lane(step.lanes);
  const Step multiply{step.warp, step.program.code[state.owning_instruction], step.lanes};
  step.machine.object(FindingKind::still_owned, &step.instruction, &multiply.instruction, [&] {
    return std::vector{step.remark(lane, formatted("uses %{}", operand.declared->name)),
                       multiply.remark(lane, "has it until wgmma.wait_group")};
  });
}

/// Works out which lanes' results will be defined, and reports a use of what is not.
void track_definitions(const Step& step) {
  const Undefined rule = step.instruction.semantics->undefined;
  std::vector<RegisterState>& states = step.warp.register_states;
  Mask all = kAllLanes;
  Mask any = 0;
  const ptx::ir::Register* cause = nullptr;
  for (const Operand& source : step.instruction.sources) {
    const Mask defined = step.defined(source);
    all &= defined;
    any |= defined;
    if ((step.lanes & ~defined) == 0) continue;
    if (rule == Undefined::refused) step.require_defined(source, step.lanes);
    cause = states[source.slot].undefined_because;
    if (cause == nullptr) cause = source.declared;
  }
  for (const Operand& result : step.instruction.results) {
    if (cause != nullptr) states[result.slot].undefined_because = cause;
    if (rule != Undefined::own_rule)
      step.define(result, rule == Undefined::passed_on_if_all ? any : all);
  }
}

void check_registers(const Step& step) {
  if (step.instruction.semantics->keeps_registers) return;
  // No wgmma can start before the first fence.
  if (step.warp.multiply_fences != 0) {
    for (const Operand& source : step.instruction.sources) check_not_owned(step, source);
    for (const Operand& result : step.instruction.results) check_not_owned(step, result);
  }
  track_definitions(step);
}

void trace(const Step& step, const Trace& wanted) {
  const Dim3& size = step.launch.shape.block;
  if (step.block.index != wanted.block) return;
  for (const int lane : Each{step.lanes & ~step.warp.retrying}) {
    if (index_in(size, step.warp.index * kWarpSize + lane) != wanted.thread) continue;
    const Instruction& instruction = step.instruction.semantics->gathering == Gathering::nobody
                                         ? step.instruction
                                         : step.warp.holding(lane);
    std::string line = formatted("{:6}  {}", instruction.line, text_of(step.program, instruction));
    for (const Operand& result : instruction.results) {
      const bool is_waiting =
          has_lane(step.warp.blocked, lane) && instruction.semantics->describe_wait;
      if (result.declared == nullptr || is_waiting) continue;
      const Bits value = low_bits(step.read(result)[lane], result.bits);
      line += formatted("  %{}={:#x}", result.declared->name, value);
      if (result.declared->type == ptx::Type::f32)
        line += formatted(" ({})", std::bit_cast<float>(static_cast<std::uint32_t>(value)));
      if (result.declared->type == ptx::Type::f64)
        line += formatted(" ({})", std::bit_cast<double>(value));
    }
    wanted.print(line + '\n');
  }
}

void execute(Step step) {
  ++step.launch.now;
  step.instruction.semantics->run(step);
  step.machine.end_instruction();
  if (step.machine.options.trace) trace(step, *step.machine.options.trace);
}

/// The lanes that a gathering lane needs, if they are all there.
Mask complete_party(Warp& warp, int lane) {
  const Step step{warp, warp.holding(lane), only(lane)};
  const Semantics& semantics = *step.instruction.semantics;
  Mask party = warp.live;
  if (semantics.gathering == Gathering::members) {
    const Mask members = step.word(step.instruction.sources.size() - 1, lane);
    if (!has_lane(members, lane))
      step.report(FindingKind::misuse, lane, "is not among the members, {:#010x}", members);
    party &= members;
  }
  if ((party & ~warp.gathering) != 0) return 0;
  const Mask agreeing = lanes_where(party, [&](int other) {
    return semantics.gathering == Gathering::warp ? warp.next[other] == warp.next[lane]
                                                  : warp.holding(other).semantics == &semantics;
  });
  return agreeing == party ? party : 0;
}

void run_complete_parties(Warp& warp) {
  for (const int lane : Each{warp.gathering}) {
    if (!has_lane(warp.gathering, lane)) continue;
    const Mask party = complete_party(warp, lane);
    if (party == 0) continue;
    warp.gathering &= ~party;
    warp.blocked &= ~party;
    // Lanes that go round different loops may be all that keeps each other going.
    if (warp.sleeping != 0 ||
        lanes_where(party, [&](int other) { return warp.next[other] != warp.next[lane]; }) != 0)
      ++warp.block.launch.machine.changes;
    execute({warp, warp.holding(lane), party});
  }
}

Mask guarded_lanes(const Step& step) {
  if (!step.instruction.guard) return step.lanes;
  const Operand& guard = *step.instruction.guard;
  step.require_defined(guard, step.lanes);
  return lanes_where(step.lanes, [&](int lane) { return step.holds(guard, lane); });
}

/// Runs lanes that are at one instruction, up to a label or to one that may part them. Returns how
/// many instructions that was.
int run_together(Warp& warp, Mask lanes, std::uint32_t at) {
  const std::vector<Instruction>& code = warp.block.launch.shape.program->code;
  for (int count = 1;; ++count) {
    const Instruction& instruction = code[at++];
    const Semantics& semantics = *instruction.semantics;
    const bool is_last =
        !semantics.is_straight || semantics.gathering != Gathering::nobody || code[at].has_label;
    if (is_last && lanes == kAllLanes) {
      warp.next.fill(at);
    } else if (is_last) {
      for (const int lane : Each{lanes}) warp.next[lane] = at;
    }
    const Step step{warp, instruction, guarded_lanes({warp, instruction, lanes})};
    if (step.lanes != 0) {
      check_registers(step);
      if (semantics.gathering == Gathering::nobody) {
        execute(step);
      } else {
        warp.gathering |= step.lanes;
        warp.blocked |= step.lanes;
      }
    }
    if (is_last) return count;
  }
}

/// The lanes that are not blocked, and are where the first of those that are `ready` is.
Mask furthest_back(const Warp& warp, Mask ready) {
  const Mask free = warp.live & ~warp.blocked;
  std::uint32_t differences = 0;
  for (const std::uint32_t next : warp.next) differences |= next ^ warp.next[0];
  if (differences == 0) return free;
  std::uint32_t first = ~std::uint32_t{0};
  for (const int lane : Each{ready}) first = std::min(first, warp.next[lane]);
  return lanes_where(free, [&](int lane) { return warp.next[lane] == first; });
}

}  // namespace

void run_warp(Warp& warp, int budget) {
  while (budget > 0) {
    Mask ready = warp.live & ~warp.blocked;
    if (ready == 0) return;
    if ((ready & ~warp.yielded) != 0) ready &= ~warp.yielded;
    const Mask lanes = furthest_back(warp, ready);
    // Once all have yielded, each gets a turn again.
    if ((ready & ~warp.yielded) == 0) warp.yielded &= ~ready;

    const int count = run_together(warp, lanes, warp.next[first_lane(lanes)]);
    warp.block.launch.machine.instructions += count;
    budget -= count;
    run_complete_parties(warp);
    if ((warp.live & ~warp.blocked & ~warp.yielded) == 0) return;
  }
}

bool goes_nowhere(Warp& warp, Mask lanes, std::uint32_t instruction) {
  Lap& lap = warp.laps[instruction];
  const std::uint64_t changes = warp.block.launch.machine.changes;
  if (lap.changes != changes) lap = {changes};
  // Hashing the registers is slow, so only laps 2ⁿ and 2ⁿ + 1 are compared.
  const bool is_second = std::has_single_bit(lap.count++);
  if (lap.count == 1 || !(is_second || std::has_single_bit(lap.count))) return false;
  const std::string_view bytes{reinterpret_cast<const char*>(warp.registers.data()),
                               warp.registers.size() * sizeof(Lanes)};
  const std::size_t state = std::hash<std::string_view>{}(bytes) ^ (Bits{lanes} << 32 | warp.carry);
  return std::exchange(lap.state, state) == state;
}

}  // namespace ptxgen::sim
