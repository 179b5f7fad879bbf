#pragma once

#include <string>

#include <fmt/format.h>

namespace ptxgen {

[[nodiscard]] std::string formatted_list(fmt::string_view pattern, fmt::format_args arguments);

/// fmt::format, but with its machinery compiled once. That would take seconds in every file.
template <class... Args>
[[nodiscard]] std::string formatted(fmt::format_string<Args...> pattern, Args&&... arguments) {
  return formatted_list(pattern, fmt::make_format_args(arguments...));
}

}  // namespace ptxgen
