// The video instructions, which compute on the bytes and halves of words. ptxas makes those on one
// part out of other instructions. Where its code departs from the manual, this follows the code.

#include <algorithm>

#include "instructions/comparison.hpp"
#include "instructions/numbers.hpp"
#include "step.hpp"

namespace ptxgen::sim {
namespace {

using ptx::Type;
using Operation = std::function<Wide(Wide, Wide)>;

/// As `b0` or `h32`; empty if the operand has none.
std::string_view selector_of(const Step& step, std::size_t operand) {
  const auto* scalar =
      std::get_if<ptx::ir::Scalar>(&step.instruction.as_written->operands[operand]);
  const auto* reg = std::get_if<ptx::ir::Reg>(scalar);
  return reg == nullptr ? std::string_view{} : reg->selector.data();
}

/// The bits of a word that a selector of one part, or none, stands for.
struct Part {
  Part(std::string_view selector, bool is_signed)
      : format{selector.empty()     ? 32
               : selector[0] == 'h' ? 16
                                    : 8,
               is_signed},
        shift{selector.empty() ? 0 : (selector[1] - '0') * format.bits} {}

  IntegerFormat format;
  int shift;
};

/// Whether the result and the two sources are signed. vset names only its sources' types.
struct Signs {
  explicit Signs(const Opcode& opcode) {
    const std::size_t first = opcode.mnemonic().starts_with("vset") ? 0 : 1;
    result = opcode.type(0) == Type::s32;
    sources = {opcode.type(first) == Type::s32, opcode.type(first + 1) == Type::s32};
  }

  [[nodiscard]] Wide part_of(const Step& step, std::size_t source, int lane) const {
    const Part part{selector_of(step, 1 + source), sources[source]};
    return part.format(step.word(source, lane) >> part.shift);
  }

  bool result;
  std::array<bool, 2> sources{};
};

Operation operation_named(std::string_view name, const Opcode& opcode) {
  const auto count = [clamps = opcode.has("clamp")](Wide b) {
    return static_cast<int>(clamps ? std::min<Wide>(b, 32) : b % 32);
  };
  if (name.starts_with("add")) return std::plus{};
  if (name.starts_with("sub")) return std::minus{};
  if (name.starts_with("absdiff")) return [](Wide a, Wide b) { return a < b ? b - a : a - b; };
  if (name.starts_with("avrg")) return [](Wide a, Wide b) { return (a + b + (a + b >= 0)) >> 1; };
  if (name.starts_with("min")) return [](Wide a, Wide b) { return std::min(a, b); };
  if (name.starts_with("max")) return [](Wide a, Wide b) { return std::max(a, b); };
  if (name == "shl") return [count](Wide a, Wide b) { return a << count(b); };
  if (name == "shr") return [count](Wide a, Wide b) { return a >> count(b); };
  return [test = Comparison{opcode}](Wide a, Wide b) { return test(a, b) ? 1 : 0; };
}

std::int64_t as_word(Wide value) { return sign_extended(static_cast<Bits>(value), 32); }

Bits merged(Bits into, Wide value, int bits, int shift) {
  const Bits mask = low_bits(~Bits{0}, bits) << shift;
  return (into & ~mask) | (static_cast<Bits>(value) << shift & mask);
}

Semantics on_one_part(const Opcode& opcode) {
  const std::string_view second = opcode.which({"add", "min", "max"});
  return for_each_lane(
      [signs = Signs{opcode}, saturates = opcode.has("sat"), shifts = opcode.is({"vshl", "vshr"}),
       wraps = opcode.is({"vadd", "vsub"}),
       operation = operation_named(opcode.mnemonic().substr(1), opcode),
       then = second.empty() ? Operation{} : operation_named(second, opcode)](const Step& step,
                                                                              int lane) {
        const Part to{selector_of(step, 0), signs.result};
        const Bits c = step.instruction.sources.size() == 3 ? step.word(2, lane) : 0;
        Wide value = operation(signs.part_of(step, 0, lane), signs.part_of(step, 1, lane));
        if (saturates && shifts)
          value =
              IntegerFormat{32, signs.result}.clamp(sign_extended(static_cast<Bits>(value), 34));
        else if (saturates)
          value = to.format.bits < 32 && value < 0 ? to.format.highest() : to.format.clamp(value);
        if (wraps || saturates) value = as_word(value);
        if (then)
          value = then(IntegerFormat{64, signs.result}(static_cast<Bits>(value)), to.format(c));
        if (to.format.bits == 16) value >>= to.shift;
        step.result(0)[lane] = merged(c, value, to.format.bits, to.shift);
      },
      Undefined::passed_on);
}

Semantics on_all_parts(const Opcode& opcode, int parts) {
  return for_each_lane(
      [parts, signs = Signs{opcode}, saturates = opcode.has("sat"), adds = opcode.has("add"),
       operation = operation_named(opcode.mnemonic().substr(1), opcode)](const Step& step,
                                                                         int lane) {
        const int bits = 32 / parts;
        const Bits both = step.word(0, lane) | Bits{step.word(1, lane)} << 32;
        const auto read = [&](int source, int i) {
          const std::string_view selector = selector_of(step, 1 + source);
          const int part = selector.empty() ? source * parts + i : selector[parts - i] - '0';
          return IntegerFormat{bits, signs.sources[source]}(both >> part * bits);
        };
        const std::string_view written = selector_of(step, 0);
        Bits result = step.word(2, lane);
        for (int i = 0; i < parts; ++i) {
          if (!written.empty() && written.find(static_cast<char>('0' + i)) == written.npos)
            continue;
          Wide value = operation(read(0, i), read(1, i));
          if (saturates) value = IntegerFormat{bits, signs.result}.clamp(value);
          result = adds ? result + static_cast<Bits>(value) : merged(result, value, bits, i * bits);
        }
        step.result(0)[lane] = result;
      },
      Undefined::passed_on);
}

Semantics multiply_parts(const Opcode& opcode) {
  return for_each_lane(
      [signs = Signs{opcode}, saturates = opcode.has("sat"), extra = opcode.has("po") ? 1 : 0,
       shift = opcode.has("shr7")    ? 7
               : opcode.has("shr15") ? 15
                                     : 0](const Step& step, int lane) {
        const std::vector<Operand>& sources = step.instruction.sources;
        const bool negates = sources[0].negated != sources[1].negated;
        const IntegerFormat format{
            32, signs.sources[0] || signs.sources[1] || negates || sources[2].negated};
        const Wide product =
            as_word(signs.part_of(step, 0, lane)) * as_word(signs.part_of(step, 1, lane));
        const Wide c = as_word(step.word(2, lane));
        const Wide exact = (negates ? -product : product) + (sources[2].negated ? -c : c) + extra;
        const Wide sum =
            IntegerFormat{64, format.is_signed || shift == 0}(static_cast<Bits>(exact)) >> shift;
        step.result(0)[lane] = static_cast<Bits>(saturates ? format.clamp(sum) : sum);
      },
      Undefined::passed_on);
}

}  // namespace

Bound bind_video(const Opcode& opcode) {
  const std::string_view name = opcode.mnemonic();
  if (!name.starts_with('v') || name == "vote") return std::nullopt;
  if (name == "vmad") return multiply_parts(opcode);
  if (name.ends_with('2') || name.ends_with('4')) return on_all_parts(opcode, name.back() - '0');
  return on_one_part(opcode);
}

}  // namespace ptxgen::sim
