#pragma once

#include <ptxgen/ptx/kernel.hpp>

/// What the lanes of a warp do together. All 32 must take part, unless they have returned.
namespace ptxgen::ptx {

Val<u32> lane_index(Kernel& k, Where where = Where::here());

/// Waits for the other lanes, which then see what this one has written.
void sync_warp(Kernel& k, Where where = Where::here());

/// True in one lane, and always the same one. It needs sm_90.
Val<pred> elect(Kernel& k, Where where = Where::here());

/// A bit for each lane in which the condition holds.
Val<u32> ballot(const Val<pred>& condition, Where where = Where::here());

// Another lane's value, of any type of 16 bits or more. A lane with none to read keeps its own.

template <class T>
Val<T> shuffle(const Val<T>& value, In<u32> lane) {
  return Val<T>{detail::shuffle("idx", value.handle(), lane)};
}

template <class T>
Val<T> shuffle_xor(const Val<T>& value, In<u32> mask) {
  return Val<T>{detail::shuffle("bfly", value.handle(), mask)};
}

template <class T>
Val<T> shuffle_up(const Val<T>& value, In<u32> distance) {
  return Val<T>{detail::shuffle("up", value.handle(), distance)};
}

template <class T>
Val<T> shuffle_down(const Val<T>& value, In<u32> distance) {
  return Val<T>{detail::shuffle("down", value.handle(), distance)};
}

/// All 32 lanes' values, combined in a fixed order. If `combine` commutes, each gets the same.
template <class T, class Combine>
Val<T> reduce_warp(const Val<T>& value, const Combine& combine, Where where = Where::here()) {
  Val<T> total = value;
  for (int mask = 16; mask != 0; mask /= 2)
    total = combine(total, shuffle_xor(total, {mask, where}));
  return total;
}

}  // namespace ptxgen::ptx
