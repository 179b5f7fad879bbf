#pragma once

#include <span>

#include "lanes.hpp"
#include "order/clock.hpp"

namespace ptxgen::sim {

/// How far a fence or an atomic reaches.
enum Scope : std::uint8_t { kBlockScope, kDeviceScope };

/// What has happened before each thread of a warp, by the rules of PTX's memory model.
class WarpOrder {
 public:
  /// Unless it is tracked, nothing is ever released, acquired or fenced.
  WarpOrder(Agent first_thread, const Clock& at_start, bool is_tracked);

  /// It leaves out the thread's own accesses.
  [[nodiscard]] const Clock& known(int lane) const { return present_[lane].others; }

  /// All that the lanes have done by `now` or know of.
  [[nodiscard]] Clock release(Mask lanes, Time now) const;
  void acquire(Mask lanes, const Clock& clock);

  /// Lanes that have stood at a barrier since they arrived.
  struct Waiting {
    WarpOrder* order;
    Mask lanes;
  };
  /// Lets each know what all have done, and `released` too. They count as having arrived only
  /// `now`, so a block takes one step in their clock, and not one for each warp.
  static void meet(std::span<Waiting> all, Clock released, Time now);

  /// What a relaxed write releases: the thread's past at its last fence.
  [[nodiscard]] Clock release_fenced(Mask lanes, Scope scope) const;
  /// What a relaxed read has seen, which the thread's next fence acquires.
  void observe(int lane, Scope scope, const Clock& clock);

  void fence(Mask lanes, Scope scope, Time now);
  void fence_barrier_inits(Mask lanes, Time now);
  void end_loads(Mask lanes, Time now);
  void fence_proxy(Mask lanes, View view, Time now);

 private:
  /// The thread's own times are kept apart, so that its clock can be shared with other lanes.
  struct Past {
    Clock others;
    Times own{};
  };
  using Pasts = std::array<Past, kWarpSize>;

  /// Few kernels need this, and it would be most of what a warp costs to start.
  struct Fences {
    std::array<Pasts, 2> fenced;
    std::array<std::array<Clock, kWarpSize>, 2> observed;
  };
  class Gatherer;

  [[nodiscard]] Fences& fences();
  void change_clocks(Mask lanes, const std::function<void(Clock&)>& change);

  Agent first_thread_;
  bool is_tracked_;
  Pasts present_;
  std::unique_ptr<Fences> fences_;
};

}  // namespace ptxgen::sim
