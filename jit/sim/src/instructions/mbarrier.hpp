#pragma once

#include "access.hpp"

namespace ptxgen::sim {

/// A TMA load's place in the queue of the mbarrier that it signals.
struct Ticket {
  Agent agent = 0;
  Time time = 0;
};

/// Has the bytes of `destination` arrive at the mbarrier, at some later time.
[[nodiscard]] Ticket promise_bytes(const Step& step, int lane, Space space,
                                   std::uint64_t barrier_address, const Target& destination);

/// Has an arrival, which releases `clock`, come to the mbarrier at some later time. An extra one is
/// added to those that the phase expects.
void promise_arrival(const Step& step, int lane, Space space, std::uint64_t barrier_address,
                     bool is_extra, const Clock& clock);

}  // namespace ptxgen::sim
