#include "order/warp_order.hpp"

#include <algorithm>
#include <utility>

namespace ptxgen::sim {
namespace {

Times up_to(Times times, Time now) {
  for (const View view : {kOrdinary, kForBarriers}) times[view] = std::max(times[view], now);
  return times;
}

}  // namespace

WarpOrder::WarpOrder(Agent first_thread, const Clock& at_start, bool is_tracked)
    : first_thread_{first_thread}, is_tracked_{is_tracked} {
  if (is_tracked) present_.fill({at_start});
}

Clock WarpOrder::gather(const Pasts& pasts, Mask lanes, Time now) const {
  Clock all;
  if (!is_tracked_) return all;
  const void* last = nullptr;
  for (const int lane : Each{lanes}) {
    const Clock& clock = pasts[lane].others;
    if (std::exchange(last, clock.identity()) != clock.identity()) all.join(clock);
  }
  while (lanes != 0) {
    const int first = first_lane(lanes);
    int end = first;
    while (end < kWarpSize && has_lane(lanes, end) && pasts[end].own == pasts[first].own)
      lanes &= ~only(end++);
    all.join({first_thread_ + first, first_thread_ + end, up_to(pasts[first].own, now)});
  }
  return all;
}

Clock WarpOrder::release(Mask lanes, Time now) const { return gather(present_, lanes, now); }

Clock WarpOrder::release_fenced(Mask lanes, Scope scope) const {
  return gather(fenced_[scope], lanes, 0);
}

void WarpOrder::change_clocks(Mask lanes, const std::function<void(Clock&)>& change) {
  if (!is_tracked_) return;
  for_each_group(
      lanes, [&](int lane) { return known(lane).identity(); },
      [&](Mask group) {
        Clock clock = known(first_lane(group));
        change(clock);
        if (clock.identity() == known(first_lane(group)).identity()) return;
        for (const int lane : Each{group}) present_[lane].others = clock;
      });
}

void WarpOrder::acquire(Mask lanes, const Clock& clock) {
  if (!clock.is_empty()) change_clocks(lanes, [&](Clock& own) { own.join(clock); });
}

void WarpOrder::fence(Mask lanes, Scope scope, Time now) {
  if (!is_tracked_) return;
  end_loads(lanes, now);
  for (int reach = kBlockScope; reach <= scope; ++reach) {
    for (const int lane : Each{lanes})
      present_[lane].others.join(std::exchange(observed_[reach][lane], {}));
  }
  for (int reach = kBlockScope; reach <= scope; ++reach) {
    for (const int lane : Each{lanes})
      fenced_[reach][lane] = {known(lane), up_to(present_[lane].own, now)};
  }
}

void WarpOrder::fence_barrier_inits(Mask lanes, Time now) {
  for (Pasts& pasts : fenced_) {
    for (const int lane : Each{lanes}) pasts[lane].own[kForBarriers] = now;
  }
}

void WarpOrder::end_loads(Mask lanes, Time now) {
  for (const int lane : Each{lanes}) present_[lane].own[kLoadsEnded] = now;
}

void WarpOrder::fence_proxy(Mask lanes, View view, Time now) {
  for (const int lane : Each{lanes}) present_[lane].own[view] = now;
  change_clocks(lanes, [&](Clock& clock) {
    clock.transform([&](Times times) {
      times[view] = times[kOrdinary];
      return times;
    });
  });
}

}  // namespace ptxgen::sim
