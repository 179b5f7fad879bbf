#include "order/clock.hpp"

#include <algorithm>
#include <utility>

#include "order/agents.hpp"

namespace ptxgen::sim {
namespace {

/// At each level of the tree, steps start at multiples of this many agents.
constexpr std::array<Agent, 4> kCells{agents::kPerBlock << 12, agents::kPerBlock << 6,
                                      agents::kPerBlock, 1};

constexpr Agent kNoAgent = ~Agent{0};

}  // namespace

/// The agents from `first` to the next step have these times, or if there is a finer clock, its.
struct Clock::Step {
  Agent first = 0;
  Times times{};
  Clock finer{};

  [[nodiscard]] bool has_times_of(const Step& other) const {
    return finer.steps_ == other.finer.steps_ && are_equal(times, other.times);
  }
  bool operator==(const Step& other) const { return first == other.first && has_times_of(other); }
};

Clock::Clock(Agent first, Agent end, const Times& times, std::size_t level) {
  if (are_equal(times, {})) return;
  const Agent cell = kCells[level];
  Steps steps;
  steps.reserve(2);
  while (first < end) {
    const Agent start = first / cell * cell;
    if (start == first && end - first >= cell) {
      append(steps, {first, times});
      first = end / cell * cell;
    } else {
      append(steps, {start, {}, {first, std::min(end, start + cell), times, level + 1}});
      first = start + cell;
    }
  }
  append(steps, {first});
  replace(std::move(steps));
}

void Clock::append(Steps& steps, Step step) {
  if (!step.has_times_of(steps.empty() ? Step{} : steps.back())) steps.push_back(std::move(step));
}

void Clock::replace(Steps steps) {
  if (steps.empty()) {
    steps_ = nullptr;
  } else if (is_empty() || steps != *steps_) {
    steps_ = std::make_shared<Steps>(std::move(steps));
  }
}

Clock::Span Clock::around(Agent agent) const {
  Span span{0, kNoAgent};
  for (const Clock* clock = this; !clock->is_empty();) {
    const Steps& steps = *clock->steps_;
    const auto after = std::ranges::upper_bound(steps, agent, {}, &Step::first);
    if (after != steps.end()) span.end = std::min(span.end, after->first);
    if (after == steps.begin()) break;
    const Step& step = *std::prev(after);
    span.first = std::max(span.first, step.first);
    if (step.finer.is_empty()) span.times = step.times;
    clock = &step.finer;
  }
  return span;
}

Clock::Step Clock::joined(Agent first, const Step& a, const Step& b) {
  Step step{first};
  for (std::size_t view = 0; view < step.times.size(); ++view)
    step.times[view] = std::max(a.times[view], b.times[view]);
  if (are_equal(step.times, in_all_views(kForever))) return step;
  step.finer = a.finer;
  step.finer.join(b.finer);
  if (step.finer.is_empty() || are_equal(step.times, {})) return step;
  // One of the two was the same all over the cell.
  Clock even;
  even.replace({{0, std::exchange(step.times, {})}});
  step.finer.join(even);
  return step;
}

void Clock::join(const Clock& other) {
  if (is_empty()) steps_ = other.steps_;
  if (other.is_empty() || steps_ == other.steps_) return;

  Steps steps;
  steps.reserve(steps_->size() + other.steps_->size());
  const Step none;
  const Step* my_step = &none;
  const Step* their_step = &none;
  auto mine = steps_->begin();
  auto theirs = other.steps_->begin();
  while (mine != steps_->end() || theirs != other.steps_->end()) {
    const Agent my_next = mine == steps_->end() ? kNoAgent : mine->first;
    const Agent their_next = theirs == other.steps_->end() ? kNoAgent : theirs->first;
    if (my_next <= their_next) my_step = &*mine++;
    if (their_next <= my_next) their_step = &*theirs++;
    append(steps, joined(std::min(my_next, their_next), *my_step, *their_step));
  }
  if (steps == *other.steps_) {
    steps_ = other.steps_;
  } else {
    replace(std::move(steps));
  }
}

void Clock::transform(const std::function<Times(Times)>& change) {
  if (is_empty()) return;
  Steps steps;
  for (Step step : *steps_) {
    step.times = change(step.times);
    step.finer.transform(change);
    append(steps, std::move(step));
  }
  replace(std::move(steps));
}

}  // namespace ptxgen::sim
