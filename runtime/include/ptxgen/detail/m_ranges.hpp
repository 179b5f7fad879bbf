#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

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

/// The tokens that decode's one-call form plans for: the next step of 8, or above 1024 of 16. With
/// longer steps, tokens that are not there would often decide the plan. That matters less above
/// 4096, where each doubling has 16 steps. The plans share a few kernels.
inline std::int64_t tokens_to_prepare(std::int64_t m) {
  constexpr std::int64_t kStepsPerDoubling = 16;
  if (m <= 4096) return round_up(m, m <= 1024 ? 8 : 16);
  const auto below = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(m)));
  return round_up(m, below / kStepsPerDoubling);
}

/// Each size that `top_of` rounds an M of 1 to `most` up to.
inline std::vector<std::int64_t> tops_up_to(std::int64_t most,
                                            std::int64_t (*top_of)(std::int64_t)) {
  std::vector<std::int64_t> all;
  for (std::int64_t least = 1; least <= most; least = all.back() + 1) all.push_back(top_of(least));
  return all;
}

inline std::vector<std::int64_t> all_tokens_to_prepare(std::int64_t most) {
  return tops_up_to(most, tokens_to_prepare);
}

}  // namespace ptxgen::detail
