// Arithmetic on integers.

#include <algorithm>

#include "instructions/numbers.hpp"
#include "step.hpp"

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

/// The instructions that read or write the carry flag. A subtraction is `a + ~b + 1`, and
/// its flag is the carry of that sum: 1 if nothing was borrowed. The manual speaks of a borrow,
/// which differs where additions and subtractions mix, as in nvcc's 128-bit division.
Semantics with_carry(const Opcode& opcode) {
  const bool multiplies = opcode.is({"mad", "madc"});
  return {[multiplies, multiply = product(opcode, IntegerFormat{opcode.type()}),
           subtracts = opcode.is({"sub", "subc"}), reads = opcode.mnemonic().ends_with('c'),
           writes = opcode.has("cc"), bits = bit_width(opcode.type())](Step& step) {
            Mask& carry = step.warp.carry;
            for (const int lane : Each{step.lanes}) {
              const Bits first = multiplies ? multiply(step.source(0)[lane], step.source(1)[lane])
                                            : step.source(0)[lane];
              const Bits second = step.source(multiplies ? 2 : 1)[lane];
              const bool carries_in = reads ? has_lane(carry, lane) : subtracts;
              const Wide sum = Wide{low_bits(first, bits)} +
                               low_bits(subtracts ? ~second : second, bits) + (carries_in ? 1 : 0);
              step.result(0)[lane] = static_cast<Bits>(sum);
              if (writes) carry = sum >> bits != 0 ? carry | only(lane) : carry & ~only(lane);
            }
          },
          Undefined::passed_on};
}

/// An instruction that adds its third source to `term` of the first two, and perhaps saturates.
template <class Term>
Semantics plus_addend(const Opcode& opcode, Term term) {
  if (!opcode.has("sat")) return pure([term](Bits a, Bits b, Bits c) { return term(a, b) + c; });
  return pure([term, word = IntegerFormat{32, true}](Bits a, Bits b, Bits c) {
    return word.clamp(word(term(a, b)) + word(c));
  });
}

auto product_of_24_bits(const Opcode& opcode, bool is_signed) {
  return [read = IntegerFormat{24, is_signed}, shift = opcode.has("hi") ? 16 : 0](Bits a, Bits b) {
    return static_cast<Bits>(read(a) * read(b) >> shift);
  };
}

/// dp4a multiplies bytes by bytes, and dp2a halves by two of the bytes.
Semantics dot_product(const Opcode& opcode) {
  return plus_addend(opcode, [left = IntegerFormat{opcode.is({"dp2a"}) ? 16 : 8,
                                                   is_signed_integer(opcode.type(0))},
                              right = IntegerFormat{8, is_signed_integer(opcode.type(1))},
                              first = opcode.has("hi") ? 2 : 0](Bits a, Bits b) {
    Wide sum = 0;
    for (int i = 0; i < 32 / left.bits; ++i)
      sum += left(a >> i * left.bits) * right(b >> (first + i) * 8);
    return static_cast<Bits>(sum);
  });
}

/// add, sub, min and max where they saturate, rectify, or work on two halves.
Semantics clamped(const Opcode& opcode) {
  const IntegerFormat read{opcode.has("s32") ? 32 : 16, !opcode.has("u16x2")};
  return pure([read, name = std::string{opcode.mnemonic()}, saturates = opcode.has("sat"),
               rectifies = opcode.has("relu")](Bits first, Bits second) {
    Bits result = 0;
    for (int shift = 0; shift < 32; shift += read.bits) {
      const Wide a = read(first >> shift);
      const Wide b = read(second >> shift);
      Wide value = name == "add"                ? a + b
                   : name == "sub"              ? a - b
                   : (name == "min") == (a < b) ? a
                                                : b;
      if (saturates) value = read.clamp(value);
      if (rectifies) value = std::max<Wide>(value, 0);
      result |= low_bits(static_cast<Bits>(value), read.bits) << shift;
    }
    return result;
  });
}

Bound arithmetic(const Opcode& opcode, const IntegerFormat& read) {
  const std::string_view name = opcode.mnemonic();
  if (opcode.has("cc") || opcode.is({"addc", "subc", "madc"})) return with_carry(opcode);
  if (opcode.is({"add", "sub", "min", "max"}) && opcode.has_any({"sat", "relu", "u16x2", "s16x2"}))
    return clamped(opcode);
  if (name == "add") return pure([](Bits a, Bits b) { return a + b; });
  if (name == "sub") return pure([](Bits a, Bits b) { return a - b; });
  if (name == "neg") return pure([](Bits a) { return -a; });
  if (name == "abs") return pure([read](Bits a) { return read(a) < 0 ? -a : a; });
  if (name == "min") return pure([read](Bits a, Bits b) { return read(a) < read(b) ? a : b; });
  if (name == "max") return pure([read](Bits a, Bits b) { return read(a) > read(b) ? a : b; });
  if (name == "mul") return pure(product(opcode, read));
  if (name == "mad") return plus_addend(opcode, product(opcode, read));
  // PTX leaves a division by zero open; an H100 gives all ones.
  if (name == "div")
    return pure([read](Bits a, Bits b) { return read(b) == 0 ? -1 : read(a) / read(b); });
  if (name == "rem")
    return pure([read](Bits a, Bits b) { return read(b) == 0 ? -1 : read(a) % read(b); });
  if (name == "sad")
    return pure([read](Bits a, Bits b, Bits c) { return c + (read(a) < read(b) ? b - a : a - b); });
  if (name == "mul24") return pure(product_of_24_bits(opcode, read.is_signed));
  if (name == "mad24") return plus_addend(opcode, product_of_24_bits(opcode, read.is_signed));
  if (name == "dp4a" || name == "dp2a") return dot_product(opcode);
  return std::nullopt;
}

}  // namespace

Bound bind_integer(const Opcode& opcode) {
  if (is_float(opcode.type())) return std::nullopt;
  return arithmetic(opcode, IntegerFormat{opcode.type()});
}

}  // namespace ptxgen::sim
