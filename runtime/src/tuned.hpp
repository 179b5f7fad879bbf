#pragma once

#include <ptxgen/device.hpp>
#include <ptxgen/kernels/grouped.hpp>

/// Planning with what use_tuning() has given a device.
namespace ptxgen::detail {

/// For every M from `lowest_m` up to the problem's. The largest of those that was tuned decides.
[[nodiscard]] GemmPlan tuned_or_planned(const Device& device, const GemmProblem& problem,
                                        std::int64_t lowest_m, const GemmOptions& options);

[[nodiscard]] DecodePlan tuned_or_planned(const Device& device, const DecodeProblem& problem,
                                          const DecodeOptions& options);

/// The largest tuned M decides that is at most the usual one, and more than half of it.
[[nodiscard]] GroupedPlan tuned_or_planned(const Device& device, const GroupedProblem& problem,
                                           const GroupedOptions& options);

/// Grows with each tuning that the device is given.
[[nodiscard]] int tuning_generation(const Device& device);

}  // namespace ptxgen::detail
