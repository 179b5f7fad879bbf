#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace ptxgen::sim {

inline constexpr int kWarpSize = 32;

/// A value of any type. Whoever reads it ignores the bits above the type's width.
using Bits = std::uint64_t;

/// One register of one warp.
using Lanes = std::array<Bits, kWarpSize>;

/// A bit for each lane.
using Mask = std::uint32_t;
inline constexpr Mask kAllLanes = ~Mask{0};

constexpr Mask only(int lane) { return Mask{1} << lane; }
constexpr bool has_lane(Mask lanes, int lane) { return (lanes >> lane & 1) != 0; }
constexpr int first_lane(Mask lanes) { return std::countr_zero(lanes); }

/// As in `for (const int lane : Each{lanes})`.
struct Each {
  Mask left;

  [[nodiscard]] Each begin() const { return *this; }
  [[nodiscard]] static Each end() { return {0}; }
  int operator*() const { return first_lane(left); }
  void operator++() { left &= left - 1; }
  bool operator==(const Each&) const = default;
};

template <class Test>
Mask lanes_where(Mask lanes, const Test& test) {
  Mask found = 0;
  for (const int lane : Each{lanes}) found |= test(lane) ? only(lane) : 0;
  return found;
}

/// Calls `visit` with each set of lanes that have the same key.
template <class Key, class Visit>
void for_each_group(Mask lanes, const Key& key, const Visit& visit) {
  while (lanes != 0) {
    const auto first = key(first_lane(lanes));
    const Mask group = lanes_where(lanes, [&](int lane) { return key(lane) == first; });
    visit(group);
    lanes &= ~group;
  }
}

constexpr Bits low_bits(Bits value, int count) {
  return count >= 64 ? value : value & ((Bits{1} << count) - 1);
}

constexpr std::int64_t sign_extended(Bits value, int count) {
  return static_cast<std::int64_t>(value << (64 - count)) >> (64 - count);
}

}  // namespace ptxgen::sim
