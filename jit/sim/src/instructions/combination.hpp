#pragma once

#include <functional>

#include "instructions/numbers.hpp"
#include "instructions/semantics.hpp"

namespace ptxgen::sim {

/// How an atom, a red or a redux takes a value into an integer. An exchange replaces it.
inline std::function<Bits(Bits, Bits)> integer_combination(const Opcode& opcode) {
  const IntegerFormat read{opcode.type()};
  if (opcode.has("add")) return std::plus{};
  if (opcode.has("and")) return std::bit_and{};
  if (opcode.has("or")) return std::bit_or{};
  if (opcode.has("xor")) return std::bit_xor{};
  if (opcode.has("min")) return [read](Bits old, Bits b) { return read(old) < read(b) ? old : b; };
  if (opcode.has("max")) return [read](Bits old, Bits b) { return read(old) > read(b) ? old : b; };
  if (opcode.has("inc"))
    return [read](Bits old, Bits b) { return read(old) >= read(b) ? 0 : old + 1; };
  if (opcode.has("dec"))
    return [read](Bits old, Bits b) { return read(old) == 0 || read(old) > read(b) ? b : old - 1; };
  return [](Bits /*old*/, Bits b) { return b; };
}

}  // namespace ptxgen::sim
