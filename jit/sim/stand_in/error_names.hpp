#pragma once

#include <utility>

namespace ptxgen::stand_in {

/// As the header of the library that is being built spells it, or null.
[[nodiscard]] static const char* name_of_error(int error) {
  static constexpr std::pair<const char*, int> kErrors[] = {
#include "errors.inc"
  };
  for (const auto& [name, number] : kErrors) {
    if (number == error) return name;
  }
  return nullptr;
}

}  // namespace ptxgen::stand_in
