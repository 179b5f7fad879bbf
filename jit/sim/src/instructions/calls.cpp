// Calls and returns. A function has one fixed place in registers and in local memory, so a thread
// that enters it a second time puts aside what is there.

#include "instructions/calls.hpp"

#include <algorithm>
#include <cstring>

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
    if (return_address(callee) != 0) put_aside(callee);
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
    const std::vector<Frame>& frames = warp_.frames[lane_];
    if (!frames.empty() && frames.back().callee == &callee) take_back(callee);
    for (std::size_t i = 0; i < results.size(); ++i)
      write(warp_.holding(lane_).results[i], results[i]);
  }

 private:
  /// 0 while the thread is not in the function.
  [[nodiscard]] Bits& return_address(const Callee& callee) const {
    return warp_.registers[callee.return_slot][lane_];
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

  /// Calls `visit` with the index in the warp's local memory of each byte that the function has.
  void for_each_byte(const Callee& callee, const std::function<void(std::size_t)>& visit) const {
    for (const Extent& extent : callee.variables) {
      for (std::size_t i = 0; i < extent.bytes; ++i)
        visit(lane_ * step_.program.local.end() + extent.offset + i);
    }
  }

  void put_aside(const Callee& callee) const {
    std::vector<Frame>& frames = warp_.frames[lane_];
    if (callee.has_local_memory) {
      step_.report(FindingKind::misuse, lane_,
                   "enters {} again, but the simulator cannot run recursion with .local variables",
                   callee.name);
    }
    if (frames.size() == kMostFrames)
      step_.report(FindingKind::runaway, lane_, "recurses more than {} deep", kMostFrames);
    Frame& frame = frames.emplace_back(Frame{&callee, return_address(callee)});
    for (std::uint32_t slot = callee.first_slot; slot < callee.end_slot; ++slot) {
      frame.registers.emplace_back(warp_.registers[slot][lane_],
                                   has_lane(warp_.register_states[slot].defined, lane_));
    }
    for_each_byte(callee, [&](std::size_t i) { frame.memory.push_back(warp_.local[i]); });
  }

  void take_back(const Callee& callee) const {
    const Frame& frame = warp_.frames[lane_].back();
    return_address(callee) = frame.return_address;
    for (std::uint32_t slot = callee.first_slot; slot < callee.end_slot; ++slot) {
      const auto [value, is_defined] = frame.registers[slot - callee.first_slot];
      warp_.registers[slot][lane_] = value;
      Mask& defined = warp_.register_states[slot].defined;
      defined = is_defined ? defined | only(lane_) : defined & ~only(lane_);
    }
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

void call(Step& step) {
  for (const int lane : Each{step.lanes}) Thread{step, lane}.call();
}

void return_to_caller(Step& step) {
  for (const int lane : Each{step.lanes}) Thread{step, lane}.leave(*step.instruction.callee);
}

}  // namespace ptxgen::sim
