// Instructions that the lanes of a warp execute together.

#include <algorithm>

#include "instructions/combination.hpp"
#include "step.hpp"

namespace ptxgen::sim {
namespace {

/// One operand of all the lanes, each from its own instruction.
Lanes gather(const Step& step, std::size_t source) {
  Lanes values{};
  for (const int lane : Each{step.lanes}) values[lane] = step.of(lane).source(source)[lane];
  return values;
}

/// An instruction that gives all its members the same results.
template <class Compute>
Semantics among_members(const Compute& compute) {
  return {.run =
              [compute](Step& step) {
                const std::array<Bits, 2> results = compute(step);
                for (const int lane : Each{step.lanes}) {
                  const Step own = step.of(lane);
                  for (std::size_t i = 0; i < own.instruction.results.size(); ++i)
                    own.result(i)[lane] = results[i];
                }
              },
          .gathering = Gathering::members};
}

enum class Shuffle { index, up, down, butterfly };

/// The lane that `lane` reads from, if that is within its segment.
std::optional<int> shuffle_source(Shuffle mode, int lane, std::uint32_t operand,
                                  std::uint32_t control) {
  const auto amount = static_cast<int>(operand % kWarpSize);
  const auto segment = static_cast<int>((control >> 8) % kWarpSize);
  const int bound = (lane & segment) | (static_cast<int>(control % kWarpSize) & ~segment);
  if (mode == Shuffle::up)
    return lane - amount >= bound ? std::optional{lane - amount} : std::nullopt;
  const int source = mode == Shuffle::down        ? lane + amount
                     : mode == Shuffle::butterfly ? lane ^ amount
                                                  : (lane & segment) | (amount & ~segment);
  return source <= bound ? std::optional{source} : std::nullopt;
}

void shuffle(Step& step, Shuffle mode) {
  const Lanes values = gather(step, 0);
  const Mask offered = lanes_where(step.lanes, [&](int lane) {
    return has_lane(step.defined(step.warp.holding(lane).sources[0]), lane);
  });
  for (const int lane : Each{step.lanes}) {
    const Step own = step.of(lane);
    for (const Operand& operand : std::span{own.instruction.sources}.subspan(1))
      own.require_defined(operand, own.lanes);
    const std::optional<int> source =
        shuffle_source(mode, lane, own.word(1, lane), own.word(2, lane));
    own.result(0)[lane] = values[source.value_or(lane)];
    own.define(own.instruction.results[0],
               has_lane(offered, source.value_or(lane)) ? kAllLanes : 0);
    if (own.instruction.results.size() == 1) continue;
    own.result(1)[lane] = source ? 1 : 0;
    own.define(own.instruction.results[1], kAllLanes);
  }
}

Semantics vote(const Opcode& opcode) {
  return among_members([mode = std::string{opcode.which({"all", "any", "uni", "ballot"})}](
                           const Step& step) {
    const Mask ayes =
        lanes_where(step.lanes, [&](int lane) { return step.of(lane).predicate(0, lane); });
    if (mode == "ballot") return std::array<Bits, 2>{ayes};
    const bool all = ayes == step.lanes;
    return std::array<Bits, 2>{mode == "all" ? all : mode == "any" ? ayes != 0 : all || ayes == 0};
  });
}

Semantics match(const Opcode& opcode) {
  const auto equal_to = [read = IntegerFormat{opcode.type()}](const Lanes& values, Mask among,
                                                              int lane) {
    return lanes_where(among, [&](int other) { return read(values[other]) == read(values[lane]); });
  };
  if (opcode.has("all")) {
    return among_members([equal_to](const Step& step) {
      const bool agree =
          equal_to(gather(step, 0), step.lanes, first_lane(step.lanes)) == step.lanes;
      return std::array<Bits, 2>{agree ? step.lanes : 0, agree};
    });
  }
  return {.run =
              [equal_to](Step& step) {
                const Lanes values = gather(step, 0);
                for (const int lane : Each{step.lanes})
                  step.of(lane).result(0)[lane] = equal_to(values, step.lanes, lane);
              },
          .gathering = Gathering::members};
}

Semantics reduce(const Opcode& opcode) {
  if (opcode.has("f32")) {
    return among_members([pick = extreme_of_singles(opcode)](const Step& step) {
      const Lanes values = gather(step, 0);
      Bits extreme = values[first_lane(step.lanes)];
      for (const int lane : Each{step.lanes}) extreme = pick(extreme, values[lane]);
      return std::array<Bits, 2>{extreme};
    });
  }
  return among_members(
      [combine = combination(operation_of(opcode), opcode.type())](const Step& step) {
        const Lanes values = gather(step, 0);
        Bits total = values[first_lane(step.lanes)];
        for (const int lane : Each{step.lanes & (step.lanes - 1)})
          total = combine(total, values[lane], {});
        return std::array<Bits, 2>{total};
      });
}

void elect(Step& step) {
  for (const int lane : Each{step.lanes}) {
    const Step own = step.of(lane);
    own.result(0)[lane] = first_lane(step.lanes);
    own.result(1)[lane] = lane == first_lane(step.lanes) ? 1 : 0;
  }
}

void synchronise(Step& step) {
  WarpOrder& order = step.warp.order;
  order.acquire(step.lanes, order.release(step.lanes, step.launch.now));
}

/// Without `.sync`, an instruction is for whichever lanes are at it.
Semantics among_those_there(const Opcode& opcode, Semantics semantics) {
  if (opcode.has("sync")) return semantics;
  semantics.gathering = Gathering::nobody;
  semantics.is_straight = false;
  return semantics;
}

}  // namespace

Bound bind_collective(const Opcode& opcode) {
  if (opcode.is({"shfl"})) {
    const Shuffle mode = opcode.has("idx")    ? Shuffle::index
                         : opcode.has("up")   ? Shuffle::up
                         : opcode.has("down") ? Shuffle::down
                                              : Shuffle::butterfly;
    return among_those_there(opcode, {[mode](Step& step) { shuffle(step, mode); },
                                      Undefined::own_rule, Gathering::members});
  }
  if (opcode.is({"vote"})) return among_those_there(opcode, vote(opcode));
  if (opcode.is({"match"})) return match(opcode);
  if (opcode.is({"redux"})) return reduce(opcode);
  if (opcode.is({"elect"})) return Semantics{.run = elect, .gathering = Gathering::members};
  if (opcode.is({"bar"}) && opcode.has("warp"))
    return Semantics{.run = synchronise, .gathering = Gathering::members};
  if (!opcode.is({"activemask"})) return std::nullopt;
  return Semantics{[](Step& step) {
    for (const int lane : Each{step.lanes}) step.result(0)[lane] = step.lanes;
  }};
}

}  // namespace ptxgen::sim
