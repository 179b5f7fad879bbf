// Arithmetic on integers, bits and predicates.

#include <algorithm>

#include "instructions/comparison.hpp"
#include "instructions/numbers.hpp"

namespace ptxgen::sim {
namespace {

/// The part of a product that `.lo`, `.hi` or `.wide` keeps.
auto product(const Opcode& opcode, const IntegerFormat& read) {
  __extension__ using Unsigned = unsigned __int128;
  return [read, shift = opcode.has("hi") ? read.bits : 0](Bits a, Bits b) {
    return static_cast<Bits>(static_cast<Unsigned>(read(a)) * static_cast<Unsigned>(read(b)) >>
                             shift);
  };
}

/// The 32-bit instructions that read or write the carry flag. A subtraction is `a + ~b + 1`, and
/// its flag is the carry of that sum: 1 if nothing was borrowed. The manual speaks of a borrow,
/// which differs where additions and subtractions mix, as in nvcc's 128-bit division.
Semantics with_carry(const Opcode& opcode) {
  const bool multiplies = opcode.is({"mad", "madc"});
  return {[multiplies, multiply = product(opcode, IntegerFormat{opcode.type()}),
           subtracts = opcode.is({"sub", "subc"}), reads = opcode.mnemonic().ends_with('c'),
           writes = opcode.has("cc")](Step& step) {
            Mask& carry = step.warp.carry;
            for (const int lane : Each{step.lanes}) {
              const Bits first = multiplies ? multiply(step.source(0)[lane], step.source(1)[lane])
                                            : step.source(0)[lane];
              const std::uint32_t second = step.word(multiplies ? 2 : 1, lane);
              const bool carries_in = reads ? has_lane(carry, lane) : subtracts;
              const Bits sum =
                  low_bits(first, 32) + (subtracts ? ~second : second) + (carries_in ? 1 : 0);
              step.result(0)[lane] = sum;
              if (writes) carry = sum >> 32 != 0 ? carry | only(lane) : carry & ~only(lane);
            }
          },
          Undefined::passed_on};
}

Semantics multiply_24(const Opcode& opcode, bool is_signed) {
  const auto read = [is_signed](Bits x) {
    return is_signed ? sign_extended(x, 24) : static_cast<std::int64_t>(low_bits(x, 24));
  };
  return pure([read, shift = opcode.has("hi") ? 16 : 0](Bits a, Bits b) {
    return read(a) * read(b) >> shift;
  });
}

Semantics dot_product(const Opcode& opcode) {
  const auto bytes_of = [](ptx::Type word) {
    return IntegerFormat{is_signed_integer(word) ? ptx::Type::s8 : ptx::Type::u8};
  };
  return pure([left = bytes_of(opcode.type(0)), right = bytes_of(opcode.type(1))](Bits a, Bits b,
                                                                                  Bits sum) {
    for (int shift = 0; shift < 32; shift += 8)
      sum += static_cast<Bits>(left(a >> shift) * right(b >> shift));
    return sum;
  });
}

Bound arithmetic(const Opcode& opcode, const IntegerFormat& read) {
  const std::string_view name = opcode.mnemonic();
  if (opcode.has("cc") || opcode.is({"addc", "subc", "madc"})) return with_carry(opcode);
  if (name == "add") return pure([](Bits a, Bits b) { return a + b; });
  if (name == "sub") return pure([](Bits a, Bits b) { return a - b; });
  if (name == "neg") return pure([](Bits a) { return -a; });
  if (name == "abs") return pure([read](Bits a) { return read(a) < 0 ? -a : a; });
  if (name == "min") return pure([read](Bits a, Bits b) { return read(a) < read(b) ? a : b; });
  if (name == "max") return pure([read](Bits a, Bits b) { return read(a) > read(b) ? a : b; });
  if (name == "mul") return pure(product(opcode, read));
  if (name == "mad")
    return pure(
        [multiply = product(opcode, read)](Bits a, Bits b, Bits c) { return multiply(a, b) + c; });
  // PTX leaves a division by zero open; an H100 gives all ones.
  if (name == "div")
    return pure([read](Bits a, Bits b) { return read(b) == 0 ? -1 : read(a) / read(b); });
  if (name == "rem")
    return pure([read](Bits a, Bits b) { return read(b) == 0 ? -1 : read(a) % read(b); });
  if (name == "sad")
    return pure([read](Bits a, Bits b, Bits c) { return c + (read(a) < read(b) ? b - a : a - b); });
  if (name == "mul24") return multiply_24(opcode, read.is_signed);
  if (name == "dp4a") return dot_product(opcode);
  if (name == "setp") return set_predicate(opcode, read);
  return std::nullopt;
}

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

Semantics funnel_shift(const Opcode& opcode) {
  return pure(
      [left = opcode.has("l"), clamps = opcode.has("clamp")](Bits low, Bits high, Bits amount) {
        const Bits both = low_bits(low, 32) | high << 32;
        const Bits count = clamps ? std::min<Bits>(low_bits(amount, 32), 32) : amount % 32;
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

Bound bitwise(const Opcode& opcode, const IntegerFormat& read) {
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
  if (name == "lop3") return pure(look_up);
  if (name == "prmt") return pure(permute_bytes, Undefined::passed_on_if_all);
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

}  // namespace

Bound bind_integer(const Opcode& opcode) {
  if (is_float(opcode.type())) return std::nullopt;
  const IntegerFormat read{opcode.type()};
  if (Bound found = arithmetic(opcode, read)) return found;
  return bitwise(opcode, read);
}

}  // namespace ptxgen::sim
