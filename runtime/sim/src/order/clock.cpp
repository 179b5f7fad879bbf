#include "order/clock.hpp"

#include <algorithm>

namespace ptxgen::sim {

Clock::Clock(Agent first, Agent end, const Times& times) {
  if (first == end || times == Times{}) return;
  steps_ = std::make_shared<std::vector<Step>>(std::vector<Step>{{first, times}, {end, {}}});
}

Times Clock::at(Agent agent) const {
  if (is_empty()) return {};
  const auto after = std::ranges::upper_bound(*steps_, agent, {}, &Step::first);
  return after == steps_->begin() ? Times{} : std::prev(after)->times;
}

void Clock::append(std::vector<Step>& steps, const Step& step) {
  if (step.times != (steps.empty() ? Times{} : steps.back().times)) steps.push_back(step);
}

void Clock::join(const Clock& other) {
  if (is_empty()) steps_ = other.steps_;
  if (other.is_empty() || steps_ == other.steps_) return;

  std::vector<Step> joined;
  joined.reserve(steps_->size() + other.steps_->size());
  auto mine = steps_->begin();
  auto theirs = other.steps_->begin();
  Times my_times{};
  Times their_times{};
  while (mine != steps_->end() || theirs != other.steps_->end()) {
    const Agent my_next = mine == steps_->end() ? ~Agent{0} : mine->first;
    const Agent their_next = theirs == other.steps_->end() ? ~Agent{0} : theirs->first;
    Step step{std::min(my_next, their_next), {}};
    if (my_next == step.first) my_times = mine++->times;
    if (their_next == step.first) their_times = theirs++->times;
    for (std::size_t view = 0; view < step.times.size(); ++view)
      step.times[view] = std::max(my_times[view], their_times[view]);
    append(joined, step);
  }
  if (joined == *other.steps_) {
    steps_ = other.steps_;
  } else if (joined != *steps_) {
    steps_ = std::make_shared<std::vector<Step>>(std::move(joined));
  }
}

void Clock::transform(const std::function<Times(Times)>& change) {
  if (is_empty()) return;
  std::vector<Step> changed;
  for (const Step& step : *steps_) append(changed, {step.first, change(step.times)});
  steps_ = changed.empty() ? nullptr : std::make_shared<std::vector<Step>>(std::move(changed));
}

}  // namespace ptxgen::sim
