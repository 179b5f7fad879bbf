#pragma once

#include <ptxgen/ptx/warp.hpp>
#include <ptxgen/tile/layout.hpp>

namespace ptxgen::tile {

/// The values of the lanes before this one, combined. Combining with 0 must change nothing.
template <class Combine>
ptx::Val<ptx::u32> of_earlier_lanes(const ptx::Val<ptx::u32>& lane, ptx::Val<ptx::u32> value,
                                    const Combine& combine) {
  const auto from = [&](int distance) {
    const ptx::Val<ptx::u32> other = shuffle_up(value, distance);
    return select(lane >= distance, other, 0);
  };
  for (int distance = 1; distance < kWarpSize; distance *= 2)
    value = combine(value, from(distance));
  return from(1);
}

}  // namespace ptxgen::tile
