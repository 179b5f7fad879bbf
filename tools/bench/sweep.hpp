#pragma once

#include <cmath>
#include <random>
#include <set>
#include <string>
#include <vector>

namespace ptxgen::tools {

/// How long one timing of a sweep takes.
inline constexpr double kSweepReplayUs = 1000;

/// The configs to time, among plans that come fastest first. They are the planner's first choices,
/// and then its first of each other kind, since a model that is wrong tends to be so for a whole
/// kind. The rest are drawn from further down its list.
template <class Plan, class KindOf>
auto configs_to_time(std::vector<Plan> plans, std::size_t count, const KindOf& kind_of) {
  constexpr double kWorstEstimate = 2;  // Over the best one's.
  const double worst = kWorstEstimate * plans.front().estimated_us;
  std::erase_if(plans, [&](const Plan& plan) { return plan.estimated_us > worst; });
  std::set<std::size_t> chosen;
  std::set<std::string> kinds;
  for (std::size_t i = 0; i < plans.size() && chosen.size() < count * 3 / 4; ++i) {
    if (kinds.insert(kind_of(plans[i].config)).second || i < count * 3 / 8) chosen.insert(i);
  }
  std::mt19937_64 random{plans.size()};
  while (chosen.size() < std::min(count, plans.size())) {
    const double share = std::generate_canonical<double, 32>(random);
    chosen.insert(static_cast<std::size_t>(std::pow(static_cast<double>(plans.size() + 1), share)) -
                  1);
  }
  std::vector<decltype(Plan::config)> configs;
  configs.reserve(chosen.size());
  for (const std::size_t i : chosen) configs.push_back(plans[i].config);
  return configs;
}

}  // namespace ptxgen::tools
