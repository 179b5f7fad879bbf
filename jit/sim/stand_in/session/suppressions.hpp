#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <ptxgen/sim.hpp>

namespace ptxgen::sim {

/// A line of a suppressions file, such as `race reduce.cu:42`.
struct Suppression {
  FindingKind kind = FindingKind::race;
  std::string file{};  ///< A shell pattern for the end of a path.
  int line = 0;        ///< 0 for any.

  /// Whether either party is at that place, or was inlined there.
  [[nodiscard]] bool waives(const Finding& finding) const;
};

[[nodiscard]] std::string to_string(const Suppression& suppression);

/// Throws an error that names the first bad line of `file`.
[[nodiscard]] std::vector<Suppression> parse_suppressions(std::string_view text,
                                                          std::string_view file);

}  // namespace ptxgen::sim
