// Moves, selections, and the arithmetic of addresses.

#include <algorithm>
#include <utility>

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

/// Moves between registers of two widths, which all lie side by side.
Semantics regroup(int from_bits, int to_bits) {
  const int bits = std::min(from_bits, to_bits);
  return for_each_lane(
      [=](const Step& step, int lane) {
        std::array<Bits, 8> words{};
        const std::size_t count = step.instruction.results.size();
        for (std::size_t bit = 0; bit < count * to_bits; bit += bits) {
          words.at(bit / to_bits) |=
              low_bits(step.source(bit / from_bits)[lane] >> bit % from_bits, bits)
              << bit % to_bits;
        }
        for (std::size_t i = 0; i < count; ++i) step.result(i)[lane] = words[i];
      },
      from_bits > to_bits ? Undefined::passed_on : Undefined::passed_on_if_all);
}

/// Where the addresses of a space start among generic ones.
Bits start_of(Space space) {
  if (space == Space::shared_cluster) space = Space::shared;
  return space == Space::shared || space == Space::local ? window_of(space) : 0;
}

/// An instruction whose result depends on the address that is its first source.
template <class Compute>
Semantics of_address(Compute compute) {
  return for_each_lane(
      [compute](const Step& step, int lane) {
        step.result(0)[lane] = static_cast<Bits>(compute(step, lane, step.address(0, lane)));
      },
      Undefined::passed_on);
}

/// Of the block that a shared address lies in, or the generic form of one.
Bits rank_at(const Step& step, int /*lane*/, Bits address) {
  const Bits field = low_bits(address, 32) >> kRankShift;
  return field == 0 ? step.block.rank : field - kFirstRank;
}

Bound on_addresses(const Opcode& opcode) {
  const Space space = opcode.space();
  if (opcode.is({"cvta"})) {
    return of_address([shift = opcode.has("to") ? -start_of(space) : start_of(space)](
                          const Step&, int, Bits address) { return address + shift; });
  }
  if (opcode.is({"mapa"})) {
    return of_address([start = space == Space::generic ? start_of(Space::shared) : 0](
                          const Step& step, int lane, Bits address) {
      return start + in_block(address, step.word(1, lane));
    });
  }
  if (opcode.is({"getctarank"})) return of_address(rank_at);
  if (!opcode.is({"isspacep"})) return std::nullopt;
  return of_address([space](const Step& step, int lane, Bits address) {
    if (space_at(address) != Space::shared) return space_at(address) == space;
    const bool is_own = std::cmp_equal(rank_at(step, lane, address), step.block.rank);
    return space == Space::shared_cluster || (space == Space::shared && is_own);
  });
}

}  // namespace

Bound bind_move(const Opcode& opcode) {
  if (opcode.is({"selp"})) return Semantics{select, Undefined::own_rule};
  if (!opcode.is({"mov"})) return on_addresses(opcode);
  const auto& operands = opcode.operands();
  if (operands[1].kind == ptx::isa::OperandKind::source)
    return Semantics{move, Undefined::passed_on};
  // A register of 128 bits is held as two of 64.
  const auto bits_of = [&](std::size_t i) { return std::min(bit_width(operands[i].type), 64); };
  return regroup(bits_of(1), bits_of(0));
}

}  // namespace ptxgen::sim
