#include "tuned.hpp"

#include <map>
#include <mutex>

#include <ptxgen/detail/backend.hpp>
#include <ptxgen/detail/memo.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>
#include <ptxgen/tuning.hpp>

namespace ptxgen {
namespace {

/// A device's tuned configs. A problem's text has M before its first `x`.
class Table {
 public:
  void add(const Tuning& tuning) {
    const std::lock_guard lock{mutex_};
    for (const Tuning::Entry& entry : tuning.entries) {
      if (const auto m = parse_integer(m_in(entry.problem)))
        configs_[key_of(entry.kind, entry.problem)][*m] = entry.config;
    }
    ++generation_;
  }

  template <class Problem>
  std::optional<std::string> find(std::string_view kind, const Problem& problem,
                                  std::int64_t lowest_m) {
    if (generation_ == 0) return std::nullopt;
    const std::lock_guard lock{mutex_};
    std::string key = key_of(kind, to_string(problem));
    if (auto own = find_between(key, lowest_m, problem.m)) return own;
    // A layer that was tuned with f16 scales may since have been through prefer_bf16_scales().
    const std::size_t at = key.find("bf16 scales");
    if (at == std::string::npos) return std::nullopt;
    return find_between(key.erase(at, 1), lowest_m, problem.m);
  }

  [[nodiscard]] int generation() const { return generation_; }

 private:
  [[nodiscard]] std::optional<std::string> find_between(const std::string& key,
                                                        std::int64_t lowest_m,
                                                        std::int64_t highest_m) const {
    const auto by_m = configs_.find(key);
    if (by_m == configs_.end()) return std::nullopt;
    const auto found = by_m->second.lower_bound(highest_m);
    return found != by_m->second.end() && found->first >= lowest_m ? std::optional{found->second}
                                                                   : std::nullopt;
  }

  static std::string_view m_in(std::string_view problem) {
    const std::string_view start = problem.substr(0, problem.find('x'));
    return start.substr(start.rfind(' ') + 1);
  }

  static std::string key_of(std::string_view kind, std::string_view problem) {
    const std::string_view m = m_in(problem);
    return std::string{kind} + std::string{problem}.erase(m.data() - problem.data(), m.size());
  }

  std::mutex mutex_;
  std::map<std::string, std::map<std::int64_t, std::string, std::greater<>>> configs_;
  std::atomic<int> generation_ = 0;
};

/// A tuned config that the options rule out is no error.
template <class Plan>
std::optional<std::invoke_result_t<Plan>> if_allowed(const Plan& plan) {
  try {
    return plan();
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// The planner's search takes milliseconds, so its choice is a memo.
GemmPlan planned_once(const Device& device, const GemmProblem& problem,
                      const GemmOptions& options) {
  const DeviceInfo& info = device.info();
  const std::string key = formatted(
      "plan {} on {} {} {} {} {} with {} {} {} {} {} {}", to_string(problem), to_string(info.arch),
      info.sm_count, info.shared_bytes_per_block, info.driver_version, info.memory_bandwidth,
      options.few_kernels, to_string(options.arch.value_or(info.arch)),
      options.sm_count.value_or(info.sm_count), options.max_workspace_bytes,
      options.min_m.value_or(problem.m), static_cast<int>(options.alignment));
  std::optional<GemmPlan> searched;
  const std::string choice = detail::memo(device, key, [&] {
    searched = plan_gemm(problem, info, options);
    return formatted("{} {}", to_string(searched->config), searched->sm_count);
  });
  if (searched) return *searched;
  const std::vector<std::string_view> words = split(choice, " ");
  GemmOptions exact = options;
  exact.few_kernels = false;
  exact.config = exactly(parse_gemm_config(words.at(0)));
  exact.sm_count = static_cast<int>(parse_integer(words.at(1)).value());
  return plan_gemm(problem, info, exact);
}

}  // namespace

std::optional<std::string> use_tuning(const Device& device, const Tuning& tuning) {
  if (const auto reason = tuning.mismatch(device.info())) return *reason + ", so it is ignored";
  device.backend().state<Table>().add(tuning);
  return std::nullopt;
}

GemmPlan detail::tuned_or_planned(const Device& device, const GemmProblem& problem,
                                  std::int64_t lowest_m, const GemmOptions& options) {
  const auto config = device.backend().state<Table>().find("gemm", problem, lowest_m);
  if (config && options.config == GemmChoices{} && !options.sm_count && !options.few_kernels) {
    GemmOptions tuned = options;
    const auto plan = if_allowed([&] {
      tuned.config = exactly(parse_gemm_config(*config));
      return plan_gemm(problem, device.info(), tuned);
    });
    if (plan) return *plan;
  }
  return options.config == GemmChoices{} ? planned_once(device, problem, options)
                                         : plan_gemm(problem, device.info(), options);
}

DecodePlan detail::tuned_or_planned(const Device& device, const DecodeProblem& problem,
                                    const DecodeOptions& options) {
  const auto config = device.backend().state<Table>().find("decode", problem, problem.m);
  if (config && options.config == DecodeChoices{} && !options.sm_count &&
      !options.batch_invariant) {
    DecodeOptions tuned = options;
    const auto plan = if_allowed([&] {
      tuned.config = parse_decode_choices(*config);
      return plan_decode(problem, device.info(), tuned);
    });
    if (plan) return *plan;
  }
  return plan_decode(problem, device.info(), options);
}

GroupedPlan detail::tuned_or_planned(const Device& device, const GroupedProblem& problem,
                                     const GroupedOptions& options) {
  GroupedProblem usual = problem;
  usual.m = options.usual_m.value_or(problem.m);
  const auto config = device.backend().state<Table>().find("grouped", usual, usual.m / 2 + 1);
  if (config && options.config.empty() && !options.sm_count) {
    GroupedOptions tuned = options;
    tuned.config = *config;
    if (const auto plan = if_allowed([&] { return plan_grouped(problem, device.info(), tuned); }))
      return *plan;
  }
  return plan_grouped(problem, device.info(), options);
}

int detail::tuning_generation(const Device& device) {
  return device.backend().state<Table>().generation();
}

}  // namespace ptxgen
