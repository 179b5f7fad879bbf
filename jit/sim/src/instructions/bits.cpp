// Logic, shifts and fields of bits.

#include <algorithm>

#include "instructions/numbers.hpp"
#include "step.hpp"

namespace ptxgen::sim {
namespace {

Bits reversed(Bits a, int bits) {
  Bits result = 0;
  for (int i = 0; i < bits; ++i) result = result << 1 | (a >> i & 1);
  return result;
}

/// A position or a length, which PTX wants below 256. An H100 wraps it only for 32-bit fields.
int field_number(Bits operand, int bits) {
  return static_cast<int>(std::min<Bits>(low_bits(operand, bits == 64 ? 32 : 8), 255));
}

Bits extract_field(const IntegerFormat& read, Bits a, int position, int length) {
  if (length == 0) return 0;
  const auto field = static_cast<Bits>(read(a) >> std::min(position, read.bits));
  return read.is_signed ? sign_extended(field, std::min(length, 64)) : low_bits(field, length);
}

Bits insert_field(Bits field, Bits into, int position, int length) {
  if (position >= 64) return into;
  const Bits mask = low_bits(~Bits{0}, length) << position;
  return (into & ~mask) | (field << position & mask);
}

Bits permute_bytes(Bits a, Bits b, Bits selectors) {
  const Bits all = low_bits(a, 32) | b << 32;
  Bits result = 0;
  for (int i = 0; i < 4; ++i) {
    const Bits selector = selectors >> (4 * i);
    const std::int64_t byte = sign_extended(all >> (selector % 8 * 8), 8);
    result |= low_bits((selector & 8) != 0 ? byte >> 7 : byte, 8) << (8 * i);
  }
  return result;
}

Bits look_up(Bits a, Bits b, Bits c, Bits table) {
  Bits result = 0;
  for (int row = 0; row < 8; ++row) {
    if ((table >> row & 1) == 0) continue;
    result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
  }
  return result;
}

/// What `.clamp` or `.wrap` makes of a number of bits.
int bit_count(Bits operand, bool clamps) {
  return static_cast<int>(clamps ? std::min<Bits>(low_bits(operand, 32), 32) : operand % 32);
}

Semantics funnel_shift(const Opcode& opcode) {
  return pure(
      [left = opcode.has("l"), clamps = opcode.has("clamp")](Bits low, Bits high, Bits amount) {
        const Bits both = low_bits(low, 32) | high << 32;
        const int count = bit_count(amount, clamps);
        return left ? both << count >> 32 : both >> count;
      });
}

Semantics find_bit(const Opcode& opcode, const IntegerFormat& read) {
  return pure([read, from_top = opcode.has("shiftamt")](Bits a) {
    const int place =
        static_cast<int>(std::bit_width(static_cast<Bits>(read(a) < 0 ? ~read(a) : read(a)))) - 1;
    return from_top && place >= 0 ? read.bits - 1 - place : place;
  });
}

/// A mode stands for four sets of selectors, of which the last source picks one.
Semantics permute(const Opcode& opcode) {
  constexpr std::pair<std::string_view, Bits> kModes[] = {
      {"f4e", 0x6543'5432'4321'3210}, {"b4e", 0x0123'7012'6701'5670},
      {"rc8", 0x3333'2222'1111'0000}, {"ecl", 0x3333'3222'3211'3210},
      {"ecr", 0x3210'2210'1110'0000}, {"rc16", 0x3232'1010'3232'1010}};
  for (const auto& [mode, all] : kModes) {
    if (!opcode.has(mode)) continue;
    return pure(
        [sets = all](Bits a, Bits b, Bits c) { return permute_bytes(a, b, sets >> c % 4 * 16); },
        Undefined::passed_on_if_all);
  }
  return pure(permute_bytes, Undefined::passed_on_if_all);
}

Semantics look_up_and_test(bool is_and) {
  return for_each_lane(
      [is_and](const Step& step, int lane) {
        const Bits bits = low_bits(
            look_up(step.word(0, lane), step.word(1, lane), step.word(2, lane), step.word(3, lane)),
            32);
        const bool other = step.predicate(4, lane);
        step.result(0)[lane] = bits;
        step.result(1)[lane] = (is_and ? bits != 0 && other : bits != 0 || other) ? 1 : 0;
      },
      Undefined::passed_on);
}

/// The place of the `offset`th set bit from `base` on, up or down. An offset of 0 tests `base`.
std::int64_t find_nth_set(Bits mask, Bits base, Bits offset) {
  const std::int64_t wanted = sign_extended(offset, 32);
  if (wanted == INT32_MIN) return 0;  // ptxas's code overflows.
  std::int64_t left = std::abs(wanted);
  for (std::int64_t place = sign_extended(base, 32);
       place >= 0 && place<32; place += wanted> 0 ? 1 : -1) {
    if ((mask >> place & 1) != 0 && --left <= 0) return place;
    if (wanted == 0) break;
  }
  return -1;
}

}  // namespace

Bound bind_bits(const Opcode& opcode) {
  const IntegerFormat read{opcode.type()};
  const std::string_view name = opcode.mnemonic();
  const int bits = read.bits;
  const auto shift = [bits](Bits count) { return std::min<Bits>(low_bits(count, 32), bits); };
  if (name == "and") return pure([](Bits a, Bits b) { return a & b; });
  if (name == "or") return pure([](Bits a, Bits b) { return a | b; });
  if (name == "xor") return pure([](Bits a, Bits b) { return a ^ b; });
  if (name == "not") return pure([](Bits a) { return ~a; });
  if (name == "shl")
    return pure([=](Bits a, Bits count) { return shift(count) == 64 ? 0 : a << shift(count); });
  if (name == "shr") return pure([=](Bits a, Bits count) { return read(a) >> shift(count); });
  if (name == "shf") return funnel_shift(opcode);
  if (name == "popc") return pure([=](Bits a) { return std::popcount(low_bits(a, bits)); });
  if (name == "clz") return pure([=](Bits a) { return bits - std::bit_width(low_bits(a, bits)); });
  if (name == "brev") return pure([=](Bits a) { return reversed(a, bits); });
  if (name == "bfind") return find_bit(opcode, read);
  if (name == "cnot") return pure([=](Bits a) { return low_bits(a, bits) == 0; });
  if (name == "fns") return pure(find_nth_set);
  if (name == "lop3")
    return opcode.has_any({"and", "or"}) ? look_up_and_test(opcode.has("and")) : pure(look_up);
  if (name == "prmt") return permute(opcode);
  const auto count = [clamps = opcode.has("clamp")](Bits n) { return bit_count(n, clamps); };
  if (name == "bmsk")
    return pure([=](Bits first, Bits n) { return low_bits(~Bits{0}, count(n)) << count(first); });
  if (name == "szext")
    return pure([=](Bits a, Bits n) { return extract_field(read, a, 0, count(n)); });
  if (name == "bfe") {
    return pure([=](Bits a, Bits position, Bits length) {
      return extract_field(read, a, field_number(position, bits), field_number(length, bits));
    });
  }
  if (name == "bfi") {
    return pure(
        [=](Bits field, Bits into, Bits position, Bits length) {
          return insert_field(field, into, field_number(position, bits),
                              field_number(length, bits));
        },
        Undefined::passed_on_if_all);
  }
  return std::nullopt;
}

}  // namespace ptxgen::sim
