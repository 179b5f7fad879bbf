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

/// Joins threads' pasts, with one join for each run of threads that have the same.
class WarpOrder::Gatherer {
 public:
  explicit Gatherer(Clock start = {}) : all_{std::move(start)} {}

  void add(Agent first_thread, const Pasts& pasts, Mask lanes, Time now) {
    for (const int lane : Each{lanes}) {
      const Past& past = pasts[lane];
      if (std::exchange(last_, past.others.identity()) != past.others.identity())
        all_.join(past.others);
      const Agent agent = first_thread + lane;
      const Times times = up_to(past.own, now);
      if (agent != run_.end || !are_equal(times, run_.times)) {
        end_run();
        run_ = {agent, agent, times};
      }
      ++run_.end;
    }
  }

  [[nodiscard]] Clock finish() {
    end_run();
    return std::move(all_);
  }

 private:
  void end_run() { all_.join({run_.first, run_.end, run_.times}); }

  Clock all_;
  const void* last_ = nullptr;
  Clock::Span run_;
};

WarpOrder::Fences& WarpOrder::fences() {
  if (fences_ == nullptr) fences_ = std::make_unique<Fences>();
  return *fences_;
}

Clock WarpOrder::release(Mask lanes, Time now) const {
  Gatherer gatherer;
  if (is_tracked_) gatherer.add(first_thread_, present_, lanes, now);
  return gatherer.finish();
}

Clock WarpOrder::release_fenced(Mask lanes, Scope scope) const {
  Gatherer gatherer;
  if (is_tracked_ && fences_) gatherer.add(first_thread_, fences_->fenced[scope], lanes, 0);
  return gatherer.finish();
}

void WarpOrder::meet(std::span<Waiting> all, Clock released, Time now) {
  if (all.empty() || !all.front().order->is_tracked_) return;
  std::ranges::sort(all, {}, [](const Waiting& each) { return each.order->first_thread_; });
  Gatherer gatherer{std::move(released)};
  for (const auto& [order, lanes] : all) {
    order->end_loads(lanes, now);
    gatherer.add(order->first_thread_, order->present_, lanes, now);
  }
  const Clock shared = gatherer.finish();
  for (const auto& [order, lanes] : all) {
    for (const int lane : Each{lanes}) order->present_[lane].others = shared;
  }
}

void WarpOrder::observe(int lane, Scope scope, const Clock& clock) {
  if (!clock.is_empty()) fences().observed[scope][lane].join(clock);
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
      present_[lane].others.join(std::exchange(fences().observed[reach][lane], {}));
  }
  for (int reach = kBlockScope; reach <= scope; ++reach) {
    for (const int lane : Each{lanes})
      fences().fenced[reach][lane] = {known(lane), up_to(present_[lane].own, now)};
  }
}

void WarpOrder::fence_barrier_inits(Mask lanes, Time now) {
  for (Pasts& pasts : fences().fenced) {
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
