#pragma once

#include <type_traits>
#include <utility>

#include <ptxgen/support/format.hpp>

#include "machine.hpp"
#include "state.hpp"

namespace ptxgen::sim {

/// One instruction, as some lanes of a warp execute it.
class Step {
 public:
  Step(Warp& of, const Instruction& executed, Mask active)
      : warp{of},
        block{of.block},
        launch{block.launch},
        machine{launch.machine},
        program{*launch.shape.program},
        instruction{executed},
        lanes{active} {}

  /// Lanes that have gathered may each be at an instruction of their own.
  [[nodiscard]] Step of(int lane) const { return {warp, warp.holding(lane), only(lane)}; }

  [[nodiscard]] std::uint32_t position() const {
    return static_cast<std::uint32_t>(&instruction - program.code.data());
  }

  [[nodiscard]] const Lanes& read(const Operand& operand) const {
    return (operand.is_constant ? program.constants : warp.registers)[operand.slot];
  }
  [[nodiscard]] bool holds(const Operand& predicate, int lane) const {
    return ((read(predicate)[lane] & 1) != 0) != predicate.negated;
  }

  [[nodiscard]] const Lanes& source(std::size_t i) const { return read(instruction.sources[i]); }
  [[nodiscard]] Lanes& result(std::size_t i) const {
    return warp.registers[instruction.results[i].slot];
  }
  [[nodiscard]] bool predicate(std::size_t i, int lane) const {
    return holds(instruction.sources[i], lane);
  }
  [[nodiscard]] std::uint32_t word(std::size_t i, int lane) const {
    return static_cast<std::uint32_t>(source(i)[lane]);
  }
  [[nodiscard]] std::uint64_t address(std::size_t i, int lane) const {
    const Operand& operand = instruction.sources[i];
    return low_bits(read(operand)[lane] + operand.offset, operand.bits);
  }

  /// The lanes that have written the operand.
  [[nodiscard]] Mask defined(const Operand& operand) const {
    return operand.declared == nullptr ? kAllLanes : warp.register_states[operand.slot].defined;
  }
  /// Says which of this step's lanes have given the result a defined value.
  void define(const Operand& result, Mask given) const {
    Mask& all = warp.register_states[result.slot].defined;
    all = (all & ~lanes) | (given & lanes);
  }

  /// Reports a finding unless `among` have all written the operand.
  void require_defined(const Operand& operand, Mask among) const;

  void require_whole_warp() const;

  /// These lanes will execute the instruction again when something happens in their block.
  void retry(Mask waiting) const {
    warp.blocked |= waiting;
    warp.retrying |= waiting;
  }

  template <class... Args>
  [[noreturn]] void report(FindingKind kind, int lane, fmt::format_string<Args...> text,
                           Args&&... args) const {
    machine.report(kind, {remark(lane, formatted(text, std::forward<Args>(args)...))});
  }
  /// The same for a use of what was never written, but it returns if that is waived.
  void object_to_unwritten(int lane, const std::function<std::string()>& describe) const;
  [[nodiscard]] Remark remark(int lane, std::string text) const;

  Warp& warp;
  Block& block;
  Launch& launch;
  Machine& machine;
  const Program& program;
  const Instruction& instruction;
  const Mask lanes;
};

/// The action that sets each lane's result to `compute` of its one to four sources.
template <class Compute>
auto lanewise(Compute compute) {
  return [compute = std::move(compute)](Step& step) {
    const auto apply = [&](const auto&... sources) {
      Lanes& result = step.result(0);
      for (const int lane : Each{step.lanes})
        result[lane] = static_cast<Bits>(compute(sources[lane]...));
    };
    if constexpr (std::is_invocable_v<Compute, Bits>) {
      apply(step.source(0));
    } else if constexpr (std::is_invocable_v<Compute, Bits, Bits>) {
      apply(step.source(0), step.source(1));
    } else if constexpr (std::is_invocable_v<Compute, Bits, Bits, Bits>) {
      apply(step.source(0), step.source(1), step.source(2));
    } else {
      apply(step.source(0), step.source(1), step.source(2), step.source(3));
    }
  };
}

/// An instruction that each lane executes by itself.
template <class Act>
Semantics for_each_lane(Act act, Undefined undefined = Undefined::refused) {
  return {[act = std::move(act)](Step& step) {
            for (const int lane : Each{step.lanes}) act(step, lane);
          },
          undefined};
}

/// An instruction whose result depends on its sources alone.
template <class Compute>
Semantics pure(Compute compute, Undefined undefined = Undefined::passed_on) {
  return {lanewise(std::move(compute)), undefined};
}

}  // namespace ptxgen::sim
