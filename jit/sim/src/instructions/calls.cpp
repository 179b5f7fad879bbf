// Calls, returns and the stack. A function has one fixed place in registers and in local memory, so
// a thread that enters it a second time puts aside what is there.

#include "instructions/calls.hpp"

#include <algorithm>
#include <cstring>

#include <ptxgen/support/math.hpp>

#include "access.hpp"
#include "instructions/driver_functions.hpp"

namespace ptxgen::sim {
namespace {

constexpr std::size_t kMostFrames = 1024;

using Bytes = std::vector<std::byte>;

/// One lane's part in a call.
class Thread {
 public:
  Thread(const Step& step, int lane) : step_{step}, warp_{step.warp}, lane_{lane} {}

  void call() const {
    const Instruction& instruction = step_.instruction;
    const Callee& callee = instruction.callee != nullptr ? *instruction.callee : find_callee();
    const auto given = std::span{instruction.sources}.last(callee.parameters.size());
    std::vector<Bytes> arguments;
    arguments.reserve(given.size());
    for (std::size_t i = 0; i < given.size(); ++i)
      arguments.push_back(read(given[i], callee.parameters[i].bytes));
    const bool is_again = return_address(callee) != 0;
    if (is_again) put_aside(callee);
    slot(callee.stack_slot) = stack_used();
    for (const LocalVariable& variable : callee.locals)
      slot(variable.slot) =
          is_again ? push(variable.home.bytes, variable.alignment) : variable.home.offset;
    for (std::size_t i = 0; i < given.size(); ++i)
      write_local(callee.parameters[i].offset, arguments[i]);

    if (callee.entry) {
      return_address(callee) = std::exchange(warp_.next[lane_], *callee.entry);
      return;
    }
    const Bits result = call_driver_function(step_, lane_, callee);
    if (!callee.results.empty())
      write(instruction.results[0], bytes_of(result, callee.results[0].bytes));
  }

  void leave(const Callee& callee) const {
    std::vector<Bytes> results;
    results.reserve(callee.results.size());
    for (const Extent& result : callee.results)
      results.push_back(read_local(result.offset, result.bytes));
    warp_.next[lane_] = static_cast<std::uint32_t>(std::exchange(return_address(callee), 0));
    stack_used() = slot(callee.stack_slot);
    const std::vector<Frame>& frames = warp_.frames[lane_];
    if (!frames.empty() && frames.back().callee == &callee) take_back(callee);
    for (std::size_t i = 0; i < results.size(); ++i)
      write(warp_.holding(lane_).results[i], results[i]);
  }

  [[nodiscard]] Bits& stack_used() const { return slot(step_.program.stack_slot); }

  /// Returns the local address of that many bytes of the stack.
  [[nodiscard]] Bits push(Bits bytes, Bits alignment) const {
    const Extent& stack = step_.program.stack;
    const Bits start = round_up(std::min(stack_used(), stack.bytes), alignment);
    if (bytes > stack.bytes || start + bytes > stack.bytes) {
      step_.report(FindingKind::out_of_bounds, lane_, "needs {} more bytes of a stack of {}", bytes,
                   stack.bytes);
    }
    stack_used() = start + bytes;
    return stack.offset + start;
  }

 private:
  [[nodiscard]] Bits& slot(std::uint32_t number) const { return warp_.registers[number][lane_]; }

  /// 0 while the thread is not in the function.
  [[nodiscard]] Bits& return_address(const Callee& callee) const {
    return slot(callee.return_slot);
  }

  static void for_each_slot(const Callee& callee, const std::function<void(std::uint32_t)>& visit) {
    visit(callee.return_slot);
    visit(callee.stack_slot);
    for (const LocalVariable& variable : callee.locals) visit(variable.slot);
    for (std::uint32_t number = callee.first_slot; number < callee.end_slot; ++number)
      visit(number);
  }

  [[nodiscard]] const Callee& find_callee() const {
    const Instruction& call = step_.instruction;
    step_.require_defined(call.sources[0], only(lane_));
    const Bits address = step_.source(0)[lane_];
    const auto found = std::ranges::find(step_.program.callees, address, &Callee::address);
    if (found == step_.program.callees.end() || found->results.size() != call.results.size() ||
        found->parameters.size() + 1 != call.sources.size()) {
      step_.report(FindingKind::misuse, lane_,
                   "calls {:#x}, which is not the address of a function with such parameters",
                   address);
    }
    return *found;
  }

  /// Calls `visit` with the index in the warp's local memory of each byte that the function passes.
  void for_each_byte(const Callee& callee, const std::function<void(std::size_t)>& visit) const {
    for (const Extent& extent : callee.passed) {
      for (std::size_t i = 0; i < extent.bytes; ++i)
        visit(lane_ * step_.program.local.end() + extent.offset + i);
    }
  }

  void put_aside(const Callee& callee) const {
    std::vector<Frame>& frames = warp_.frames[lane_];
    if (frames.size() == kMostFrames)
      step_.report(FindingKind::runaway, lane_, "recurses more than {} deep", kMostFrames);
    Frame& frame = frames.emplace_back(Frame{&callee});
    for_each_slot(callee, [&](std::uint32_t number) {
      frame.registers.emplace_back(slot(number),
                                   has_lane(warp_.register_states[number].defined, lane_));
    });
    for_each_byte(callee, [&](std::size_t i) { frame.memory.push_back(warp_.local[i]); });
  }

  void take_back(const Callee& callee) const {
    const Frame& frame = warp_.frames[lane_].back();
    auto saved = frame.registers.begin();
    for_each_slot(callee, [&](std::uint32_t number) {
      const auto [value, is_defined] = *saved++;
      slot(number) = value;
      Mask& defined = warp_.register_states[number].defined;
      defined = is_defined ? defined | only(lane_) : defined & ~only(lane_);
    });
    auto byte = frame.memory.begin();
    for_each_byte(callee, [&](std::size_t i) { warp_.local[i] = *byte++; });
    warp_.frames[lane_].pop_back();
  }

  static Bytes bytes_of(Bits value, std::size_t count) {
    Bytes bytes(count);
    std::memcpy(bytes.data(), &value, std::min(count, sizeof value));
    return bytes;
  }

  /// What is passed counts as written, padding and all.
  [[nodiscard]] std::byte* local(std::uint64_t address, std::size_t count) const {
    const Target target = locate(step_, lane_, Space::local, address, count, 1);
    Accessor accessor = thread_access(step_, lane_);
    accessor.access.writes = true;
    record(step_, lane_, target, accessor);
    return target.data;
  }

  [[nodiscard]] Bytes read_local(std::uint64_t address, std::size_t count) const {
    const std::byte* data = local(address, count);
    return {data, data + count};
  }

  void write_local(std::uint64_t address, const Bytes& bytes) const {
    std::ranges::copy(bytes, local(address, bytes.size()));
  }

  [[nodiscard]] Bytes read(const Operand& operand, std::size_t count) const {
    const Bits value = step_.read(operand)[lane_];
    return operand.is_variable ? read_local(value, count) : bytes_of(value, count);
  }

  void write(const Operand& operand, const Bytes& bytes) const {
    if (operand.is_variable) return write_local(step_.read(operand)[lane_], bytes);
    std::memcpy(&warp_.registers[operand.slot][lane_], bytes.data(),
                std::min(bytes.size(), sizeof(Bits)));
    warp_.register_states[operand.slot].defined |= only(lane_);
  }

  const Step& step_;
  Warp& warp_;
  int lane_;
};

}  // namespace

Bound bind_stack(const Opcode& opcode) {
  if (opcode.is({"stacksave"}))
    return for_each_lane([](const Step& step, int lane) {
      step.result(0)[lane] = Thread{step, lane}.stack_used();
    });
  if (opcode.is({"stackrestore"}))
    return for_each_lane([](const Step& step, int lane) {
      Thread{step, lane}.stack_used() = step.word(0, lane);
    });
  if (!opcode.is({"alloca"})) return std::nullopt;
  return for_each_lane([is_aligned = opcode.operands().size() == 3](const Step& step, int lane) {
    step.result(0)[lane] =
        Thread{step, lane}.push(step.address(0, lane), is_aligned ? step.word(1, lane) : 8);
  });
}

void call(Step& step) {
  for (const int lane : Each{step.lanes}) Thread{step, lane}.call();
}

void return_to_caller(Step& step) {
  for (const int lane : Each{step.lanes}) Thread{step, lane}.leave(*step.instruction.callee);
}

}  // namespace ptxgen::sim
