#pragma once

#include <bit>

#include <ptxgen/ptx/ir.hpp>

#include "lanes.hpp"

namespace ptxgen::sim {

/// A floating-point constant is converted to the width of whatever takes it.
inline Bits constant_bits(const ptx::ir::Float& number, ptx::Type type) {
  if (bit_width(number.type) == bit_width(type)) return number.bits;
  if (number.type == ptx::Type::f64)
    return std::bit_cast<std::uint32_t>(static_cast<float>(std::bit_cast<double>(number.bits)));
  return std::bit_cast<Bits>(double{std::bit_cast<float>(static_cast<std::uint32_t>(number.bits))});
}

}  // namespace ptxgen::sim
