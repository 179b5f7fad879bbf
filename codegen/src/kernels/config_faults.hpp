#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include <ptxgen/support/fail.hpp>

/// What the checks of all configs have in common. They return errors, since planners try many.
namespace ptxgen::config_faults {

inline constexpr int kMostStages = 32;

template <class... Args>
Error fault(fmt::format_string<Args...> message, Args&&... args) {
  return {ErrorCode::invalid_argument, formatted(message, std::forward<Args>(args)...)};
}

struct Range {
  std::string_view name;
  int value, lowest, highest, step = 1;
};

inline std::optional<Error> first_outside(std::initializer_list<Range> ranges) {
  for (const auto& [name, value, lowest, highest, step] : ranges) {
    if (value >= lowest && value <= highest && value % step == 0) continue;
    return fault("{} is {}, but must be {} to {}{}", name, value, lowest, highest,
                 step == 1 ? "" : formatted(" in steps of {}", step));
  }
  return std::nullopt;
}

}  // namespace ptxgen::config_faults
