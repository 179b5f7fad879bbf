#pragma once

#include <bit>
#include <cstdint>

#include <ptxgen/support/math.hpp>

namespace ptxgen::detail {

/// Values of M that share a kernel. There are 14 such ranges up to 4096, and one more for each
/// doubling after that. Between 128 and 4096 a config suits fewer sizes, so ranges are half as
/// wide.
struct MRange {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
};

inline MRange range_around(std::int64_t m) {
  constexpr std::int64_t kFirstTop = 16;
  if (m <= kFirstTop) return {0, kFirstTop};
  const auto top = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(m)));
  if (top <= 128 || top > 4096) return {top / 2 + 1, top};
  const std::int64_t middle = top / 4 * 3;
  return m <= middle ? MRange{top / 2 + 1, middle} : MRange{middle + 1, top};
}

/// The tokens that decode's one-call form prepares for: the next tile of 8, or beyond the widest of
/// those a power of two.
inline std::int64_t tokens_to_prepare(std::int64_t m) {
  constexpr std::int64_t kStep = 8;
  constexpr std::int64_t kWidestTile = 64;
  return m <= kWidestTile ? round_up(m, kStep)
                          : static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(m)));
}

}  // namespace ptxgen::detail
