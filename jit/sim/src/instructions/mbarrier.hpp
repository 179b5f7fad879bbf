#pragma once

#include "access.hpp"

namespace ptxgen::sim {

/// A TMA load's place in the queue of the mbarrier that it signals.
struct Ticket {
  Block* owner = nullptr;
  Agent agent = 0;
  Time time = 0;
};

/// Has `bytes` arrive at the mbarrier, at some later time.
[[nodiscard]] Ticket promise_bytes(const Step& step, int lane, std::uint64_t barrier_address,
                                   std::int64_t bytes);

/// Has an arrival, which releases `clock`, come to the mbarrier at some later time.
void promise_arrival(const Step& step, int lane, std::uint64_t barrier_address, const Clock& clock);

}  // namespace ptxgen::sim
