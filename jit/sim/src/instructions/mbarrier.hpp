#pragma once

#include "access.hpp"

namespace ptxgen::sim {

/// A TMA load's place in the queue of the mbarrier that it signals.
struct Ticket {
  Agent agent = 0;
  Time time = 0;
};

/// Has the bytes of `destination` arrive at the mbarrier, at some later time. For a pair of
/// blocks, that may be in either.
[[nodiscard]] Ticket promise_bytes(const Step& step, int lane, Space space,
                                   std::uint64_t barrier_address, const Target& destination,
                                   bool is_for_pair = false);

/// An arrival, which releases `clock`, for the caller to make later. An extra one is added to those
/// that the phase expects.
[[nodiscard]] std::function<void()> prepare_arrival(const Step& step, int lane, Space space,
                                                    std::uint64_t barrier_address,
                                                    const Clock& clock, bool is_extra = false);

/// The same for tcgen05.commit. The mbarrier's block must not end before it has waited for it.
[[nodiscard]] std::function<void()> prepare_commit(const Step& step, int lane,
                                                   std::uint64_t barrier_address,
                                                   const Clock& clock);

}  // namespace ptxgen::sim
