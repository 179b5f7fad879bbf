#pragma once

#include <utility>

#include <ptxgen/error.hpp>
#include <ptxgen/support/format.hpp>

namespace ptxgen {

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code,
                                                 fmt::format_string<Args...> message,
                                                 Args&&... args) {
  throw Error{code, formatted(message, std::forward<Args>(args)...)};
}

/// Refuses the caller's input unless `condition` holds.
template <class... Args>
inline void require(bool condition, fmt::format_string<Args...> message, Args&&... args) {
  if (!condition) fail(ErrorCode::invalid_argument, message, std::forward<Args>(args)...);
}

}  // namespace ptxgen
