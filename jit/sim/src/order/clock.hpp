#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace ptxgen::sim {

/// Whatever touches memory in an order of its own: a thread, or a queue of asynchronous work.
/// Agents are numbered so that a warp, a block, a launch and a stream's past are each one range.
using Agent = std::uint64_t;

/// For a thread, how many instructions its launch has run; for a queue, a place in it. From 1.
using Time = std::uint32_t;
inline constexpr Time kForever = ~Time{0};

/// The senses in which an access can have happened before.
enum View : std::uint8_t {
  kOrdinary,
  kForBarriers,     ///< As mbarrier instructions see it, for which fence.mbarrier_init is enough.
  kForAsyncShared,  ///< As TMA and wgmma see it, for which a proxy fence must have followed.
  kForAsyncGlobal,
  kLoadsEnded,  ///< Its warp has waited at a barrier since, so a load has its value.
};

using Times = std::array<Time, 5>;

constexpr Times in_all_views(Time time) { return {time, time, time, time, time}; }

/// The array's own `==` calls memcmp, which shows in a profile.
constexpr bool are_equal(const Times& a, const Times& b) {
  return a[0] == b[0] && a[1] == b[1] && a[2] == b[2] && a[3] == b[3] && a[4] == b[4];
}

/// A vector clock: for each agent, the time up to which its accesses have happened before.
///
/// It is a shallow tree of steps, whose nodes never change and are shared between clocks. So a
/// range of agents takes no more room than one, and a join costs only as much as the two clocks
/// differ.
class Clock {
 public:
  Clock() = default;
  Clock(Agent first, Agent end, const Times& times) : Clock{first, end, times, 0} {}
  Clock(Agent agent, Time time) : Clock{agent, agent + 1, in_all_views(time)} {}

  /// Agents that all have the same times.
  struct Span {
    Agent first = 0;
    Agent end = 0;
    Times times{};
  };
  [[nodiscard]] Span around(Agent agent) const;
  [[nodiscard]] Times at(Agent agent) const { return around(agent).times; }
  [[nodiscard]] bool is_empty() const { return steps_ == nullptr; }

  /// The same for a clock and its copies.
  [[nodiscard]] const void* identity() const { return steps_.get(); }

  void join(const Clock& other);
  void transform(const std::function<Times(Times)>& change);

 private:
  struct Step;
  using Steps = std::vector<Step>;

  Clock(Agent first, Agent end, const Times& times, std::size_t level);
  static void append(Steps& steps, Step step);
  static Step joined(Agent first, const Step& a, const Step& b);
  void replace(Steps steps);

  std::shared_ptr<const Steps> steps_;
};

}  // namespace ptxgen::sim
