// Moves, selections, and the arithmetic of addresses.

#include <algorithm>

#include "special_registers.hpp"
#include "step.hpp"

namespace ptxgen::sim {
namespace {

void move(Step& step) {
  const Operand& from = step.instruction.sources[0];
  if (!from.is_constant && from.declared == nullptr) {
    const auto special = std::ranges::find(step.program.specials, from.slot, &SpecialSlot::slot);
    if (is_clock(special->name))
      step.warp.registers[from.slot] = read_special_register(special->name, step.warp);
  }
  for (const int lane : Each{step.lanes}) step.result(0)[lane] = step.source(0)[lane] + from.offset;
}

void select(Step& step) {
  const std::vector<Operand>& sources = step.instruction.sources;
  const Mask firsts = lanes_where(step.lanes, [&](int lane) { return step.predicate(2, lane); });
  const Mask chosen = (step.defined(sources[0]) & firsts) | (step.defined(sources[1]) & ~firsts);
  for (const int lane : Each{step.lanes})
    step.result(0)[lane] = step.source(has_lane(firsts, lane) ? 0 : 1)[lane];
  step.define(step.instruction.results[0], chosen & step.defined(sources[2]));
}

Semantics pack(int bits) {
  return {[bits](Step& step) {
            for (const int lane : Each{step.lanes}) {
              Bits whole = 0;
              for (std::size_t i = 0; i < step.instruction.sources.size(); ++i)
                whole |= low_bits(step.source(i)[lane], bits) << (i * bits);
              step.result(0)[lane] = whole;
            }
          },
          Undefined::passed_on_if_all};
}

Semantics unpack(int bits) {
  return {[bits](Step& step) {
            for (const int lane : Each{step.lanes}) {
              const Bits whole = step.source(0)[lane];
              for (std::size_t i = 0; i < step.instruction.results.size(); ++i)
                step.result(i)[lane] = whole >> (i * bits);
            }
          },
          Undefined::passed_on};
}

Semantics convert_address(const Opcode& opcode) {
  const Space space = opcode.space();
  const Bits window = space == Space::shared || space == Space::local ? window_of(space) : 0;
  const Bits shift = opcode.has("to") ? -window : window;
  return {[shift](Step& step) {
            for (const int lane : Each{step.lanes})
              step.result(0)[lane] = step.address(0, lane) + shift;
          },
          Undefined::passed_on};
}

}  // namespace

Bound bind_move(const Opcode& opcode) {
  if (opcode.is({"mov"})) {
    const auto& operands = opcode.operands();
    if (operands[0].count > 1) return unpack(bit_width(operands[0].type));
    if (operands[1].count > 1) return pack(bit_width(operands[1].type));
    return Semantics{move, Undefined::passed_on};
  }
  if (opcode.is({"selp"})) return Semantics{select, Undefined::own_rule};
  if (opcode.is({"cvta"})) return convert_address(opcode);
  if (opcode.is({"mapa"}))
    return pure([](Bits address, Bits rank) { return in_block(address, low_bits(rank, 32)); });
  if (opcode.is({"isspacep"}))
    return pure([space = opcode.space()](Bits address) { return space_at(address) == space; });
  return std::nullopt;
}

}  // namespace ptxgen::sim
