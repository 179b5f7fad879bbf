// Branches, the end of a thread, and what else steers a warp.

#include "access.hpp"
#include "instructions/barrier.hpp"
#include "instructions/calls.hpp"
#include "interpreter.hpp"
#include "tensor_memory.hpp"

namespace ptxgen::sim {
namespace {

void jump(const Step& step, std::uint32_t target) {
  Warp& warp = step.warp;
  for (const int lane : Each{step.lanes}) warp.next[lane] = target;
  if (target > step.position()) return;

  warp.yielded |= warp.polled & step.lanes;
  // A loop round an mbarrier is judged where it waits.
  const bool is_judged_here = (warp.timed_out & step.lanes) == 0;
  warp.polled &= ~step.lanes;
  warp.timed_out &= ~step.lanes;
  if (is_judged_here && goes_nowhere(warp, step.lanes, step.position()))
    step.machine.put_to_sleep(warp, step.lanes);
}

void branch(Step& step) { jump(step, step.instruction.targets.front()); }

void branch_by_index(Step& step) {
  const std::vector<std::uint32_t>& targets = step.instruction.targets;
  step.require_defined(step.instruction.sources[0], step.lanes);
  const auto index_of = [&](int lane) { return step.word(0, lane); };
  for_each_group(step.lanes, index_of, [&](Mask lanes) {
    const std::uint32_t index = index_of(first_lane(lanes));
    if (index >= targets.size())
      step.report(FindingKind::misuse, first_lane(lanes), "takes label {} of a list of {}", index,
                  targets.size());
    jump({step.warp, step.instruction, lanes}, targets[index]);
  });
}

void end_threads(Step& step) {
  Block& block = step.block;
  block.exited.join(step.warp.order.release(step.lanes, step.launch.now));
  step.warp.live &= ~step.lanes;
  if (step.warp.live == 0 && --block.live_warps == 0) {
    check_tensor_memory_is_freed(step);
    check_visitors(step);
  }
  ++step.machine.changes;
  open_abandoned_barriers(block);
}

void leave(Step& step) {
  if (step.instruction.callee == nullptr) return end_threads(step);
  return_to_caller(step);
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
  if (name == "brx") return steering(branch_by_index);
  if (name == "call") return steering(call);
  if (name == "ret") return steering(leave);
  if (name == "exit") return steering(end_threads);
  if (name == "trap" || name == "brkpt") return steering(trap);
  if (name == "nanosleep" || name == "pmevent") return Semantics{[](Step&) {}};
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
