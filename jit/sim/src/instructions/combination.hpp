#pragma once

#include <cstring>
#include <functional>

#include "instructions/numbers.hpp"

namespace ptxgen::sim {

/// How an atomic or a reduction takes a value into the old one, which is in that space.
using Combination = std::function<Bits(Bits old, Bits value, ptx::Space space)>;

class Opcode;

/// `add`, `min` and so on. An exchange has none.
[[nodiscard]] std::string_view operation_of(const Opcode& opcode);

/// With no operation, the new value replaces the old. In global memory, atomics flush subnormal
/// f32, and bulk reductions do not.
[[nodiscard]] Combination combination(std::string_view operation, ptx::Type type,
                                      bool is_bulk = false);

/// Takes `value` into the `bytes` at `data`, and returns what was there.
inline Bits combine_at(std::byte* data, std::size_t bytes, const Combination& combine, Bits value,
                       ptx::Space space) {
  Bits old = 0;
  std::memcpy(&old, data, bytes);
  value = combine(old, value, space);
  std::memcpy(data, &value, bytes);
  return old;
}

}  // namespace ptxgen::sim
