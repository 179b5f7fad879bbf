#pragma once

#include <functional>
#include <string>
#include <vector>

#include <ptxgen/device.hpp>

namespace ptxgen::tools {

/// One way through the library's kernels.
struct Path {
  std::string name;
  /// Runs it, and says what is wrong with its results, if anything is.
  std::function<std::string(const Device&)> run;
};

/// All that a device of this target can take.
[[nodiscard]] std::vector<Path> paths_for(Arch arch);

}  // namespace ptxgen::tools
