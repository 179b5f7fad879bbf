#pragma once

#include <string_view>

namespace ptxgen::detail {

/// Copying a JSON value recurses, so readers bound the depth before they build anything. The
/// parser's own callback could do that, but makes it quadratic in the length of a list of objects.
[[nodiscard]] inline bool nests_deeper_than(std::string_view json, int limit) {
  int depth = 0;
  bool is_in_string = false;
  for (std::size_t i = 0; i < json.size() && depth <= limit; ++i) {
    const char c = json[i];
    if (c == '"') is_in_string = !is_in_string;
    if (is_in_string) {
      i += c == '\\' ? 1 : 0;
    } else {
      depth += c == '{' || c == '[' ? 1 : c == '}' || c == ']' ? -1 : 0;
    }
  }
  return depth > limit;
}

}  // namespace ptxgen::detail
