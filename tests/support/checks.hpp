#pragma once

#include <functional>
#include <ostream>
#include <string>
#include <string_view>

#include <doctest/doctest.h>

#include <ptxgen/error.hpp>

namespace ptxgen::test {

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// `code: message` of the Error that `action` throws, or `no error`.
inline std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return std::string{to_string(error.code())} + ": " + error.what();
  }
  return "no error";
}

inline void check_contains(std::string_view text, std::string_view part, std::string_view file,
                           int line) {
  INFO(file, ":", line, ": expected '", part, "' in: ", text);
  CHECK(contains(text, part));
}

}  // namespace ptxgen::test

#define CHECK_CONTAINS(text, part) ::ptxgen::test::check_contains(text, part, __FILE__, __LINE__)

/// Checks that an expression throws an Error whose `code: message` contains `part`.
#define CHECK_REFUSED(part, ...) \
  CHECK_CONTAINS(::ptxgen::test::error_of([&] { static_cast<void>(__VA_ARGS__); }), part)
