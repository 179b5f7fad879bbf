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
};

using Times = std::array<Time, 4>;

constexpr Times in_all_views(Time time) { return {time, time, time, time}; }

/// A vector clock: for each agent, the time up to which its accesses have happened before. It is
/// stored as steps, so it stays short however many threads it knows of, and copies share them.
class Clock {
 public:
  Clock() = default;
  Clock(Agent first, Agent end, const Times& times);
  Clock(Agent agent, Time time) : Clock{agent, agent + 1, in_all_views(time)} {}

  [[nodiscard]] Times at(Agent agent) const;
  [[nodiscard]] bool is_empty() const { return steps_ == nullptr; }

  /// The same for a clock and its copies.
  [[nodiscard]] const void* identity() const { return steps_.get(); }

  void join(const Clock& other);
  void transform(const std::function<Times(Times)>& change);

 private:
  /// The times of the agents from `first` to the next step.
  struct Step {
    Agent first;
    Times times;

    bool operator==(const Step&) const = default;
  };

  static void append(std::vector<Step>& steps, const Step& step);

  std::shared_ptr<const std::vector<Step>> steps_;
};

}  // namespace ptxgen::sim
