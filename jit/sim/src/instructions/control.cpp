// Branches, calls, the end of a thread, and what else steers a warp.

#include <algorithm>
#include <cstring>

#include "access.hpp"
#include "instructions/barrier.hpp"
#include "instructions/driver_functions.hpp"
#include "interpreter.hpp"

namespace ptxgen::sim {
namespace {

void branch(Step& step) {
  Warp& warp = step.warp;
  for (const int lane : Each{step.lanes}) warp.next[lane] = step.instruction.target;
  if (step.instruction.target > step.position()) return;

  warp.yielded |= warp.polled & step.lanes;
  // A loop round an mbarrier is judged where it waits.
  const bool is_judged_here = (warp.timed_out & step.lanes) == 0;
  warp.polled &= ~step.lanes;
  warp.timed_out &= ~step.lanes;
  if (is_judged_here && goes_nowhere(warp, step.lanes, step.position()))
    step.machine.put_to_sleep(warp, step.lanes);
}

void end_threads(Step& step) {
  Block& block = step.block;
  block.exited.join(step.warp.order.release(step.lanes, step.launch.now));
  step.warp.live &= ~step.lanes;
  if (step.warp.live == 0 && --block.live_warps == 0) check_visitors(step);
  ++step.machine.changes;
  open_abandoned_barriers(block);
}

/// A callee's parameter or result, and the caller's variable or register for it.
class Passing {
 public:
  Passing(const Step& step, int lane, const Operand& callers, const Extent& callees)
      : step_{step},
        lane_{lane},
        operand_{callers},
        bytes_{callees.bytes},
        inner_{local(callees.offset)} {}

  void pass_in() const {
    if (operand_.is_variable) {
      std::memmove(inner_, local(step_.read(operand_)[lane_]), bytes_);
    } else {
      std::memcpy(inner_, &step_.read(operand_)[lane_], std::min(bytes_, sizeof(Bits)));
    }
  }

  void pass_out() const {
    if (operand_.is_variable) {
      std::memmove(local(step_.read(operand_)[lane_]), inner_, bytes_);
    } else if (!operand_.is_constant) {
      std::memcpy(&step_.warp.registers[operand_.slot][lane_], inner_,
                  std::min(bytes_, sizeof(Bits)));
      step_.warp.register_states[operand_.slot].defined |= only(lane_);
    }
  }

  void set(Bits value) const { std::memcpy(inner_, &value, std::min(bytes_, sizeof value)); }

 private:
  /// What is passed counts as written, padding and all.
  [[nodiscard]] std::byte* local(std::uint64_t address) const {
    const Target target = locate(step_, lane_, Space::local, address, bytes_, 1);
    Accessor accessor = thread_access(step_, lane_);
    accessor.access.writes = true;
    record(step_, lane_, target, accessor);
    return target.data;
  }

  const Step& step_;
  int lane_;
  const Operand& operand_;
  std::size_t bytes_;
  std::byte* inner_;
};

void call(Step& step) {
  const Instruction& instruction = step.instruction;
  const Callee& callee = *instruction.callee;
  for (const int lane : Each{step.lanes}) {
    for (std::size_t i = 0; i < callee.parameters.size(); ++i)
      Passing{step, lane, instruction.sources[i], callee.parameters[i]}.pass_in();
    if (callee.entry) {
      step.warp.registers[callee.return_slot][lane] =
          std::exchange(step.warp.next[lane], *callee.entry);
      continue;
    }
    const Bits result = call_driver_function(step, lane, callee);
    if (callee.results.empty()) continue;
    const Passing passing{step, lane, instruction.results[0], callee.results[0]};
    passing.set(result);
    passing.pass_out();
  }
}

void leave(Step& step) {
  const Callee* callee = step.instruction.callee;
  if (callee == nullptr) return end_threads(step);
  for (const int lane : Each{step.lanes}) {
    step.warp.next[lane] =
        static_cast<std::uint32_t>(step.warp.registers[callee->return_slot][lane]);
    const Instruction& caller = step.warp.holding(lane);
    for (std::size_t i = 0; i < callee->results.size(); ++i)
      Passing{step, lane, caller.results[i], callee->results[i]}.pass_out();
  }
}

void trap(Step& step) { step.report(FindingKind::trap, first_lane(step.lanes), "traps"); }

/// Registers are only counted, and only where the kernel says how many it starts with.
Semantics set_register_budget(bool grows) {
  const auto run = [grows](Step& step) {
    Warp& warp = step.warp;
    if (warp.register_budget == 0) return;
    const int lane = first_lane(step.lanes);
    const int wanted = static_cast<int>(step.word(0, lane));
    if (grows ? wanted < warp.register_budget : wanted > warp.register_budget)
      step.report(FindingKind::misuse, lane, "asks for {} registers while it has {}", wanted,
                  warp.register_budget);
    if (wanted - warp.register_budget > step.block.spare_registers) return step.retry(step.lanes);
    step.block.spare_registers -= wanted - std::exchange(warp.register_budget, wanted);
    step.machine.let_retry(step.block);
  };
  return {.run = run, .gathering = Gathering::warp, .describe_wait = [](const Step&, int) {
            return "waits for registers that no warp has given up";
          }};
}

void wait_for_prerequisite(Step& step) {
  if (const std::shared_ptr<const Progress>& prerequisite = step.launch.prerequisite) {
    if (!prerequisite->finished) return step.retry(step.lanes);
    step.warp.order.acquire(step.lanes, *prerequisite->finished);
  }
  step.block.has_waited = step.launch.has_waited = true;
}

Semantics steering(void (*run)(Step&)) {
  return {.run = run, .undefined = Undefined::own_rule, .is_straight = false};
}

}  // namespace

Bound bind_control(const Opcode& opcode) {
  const std::string_view name = opcode.mnemonic();
  if (name == "bra") return steering(branch);
  if (name == "call") return steering(call);
  if (name == "ret") return steering(leave);
  if (name == "exit") return steering(end_threads);
  if (name == "trap") return steering(trap);
  if (name == "nanosleep") return Semantics{[](Step&) {}};
  if (name == "setmaxnreg") return set_register_budget(opcode.has("inc"));
  if (name != "griddepcontrol") return std::nullopt;
  if (!opcode.has("wait"))
    return Semantics{[](Step& step) { step.machine.signal_dependents(step.block); }};
  return Semantics{
      .run = wait_for_prerequisite, .is_straight = false, .describe_wait = [](const Step&, int) {
        return "waits for the launch before it to finish";
      }};
}

}  // namespace ptxgen::sim
