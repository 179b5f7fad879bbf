#pragma once

#include <cstdint>

#include <ptxgen/kernel_source.hpp>

namespace ptxgen {

inline constexpr std::uint32_t kLcgMultiplier = 1664525;
inline constexpr std::uint32_t kLcgIncrement = 1013904223;

/// `lcg_burn(u32* data, u32 words, u32 rounds)`: thread `i` applies
/// `x = x * kLcgMultiplier + kLcgIncrement` to `data[i]`, `rounds` times.
[[nodiscard]] KernelSource generate_lcg(Arch arch);

}  // namespace ptxgen
