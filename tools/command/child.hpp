#pragma once

#include <string>
#include <vector>

namespace ptxgen::tools {

/// Runs a program with `output` as its standard output, and gives its exit status as a shell does.
/// It is ended if this process is.
[[nodiscard]] int run_child(std::vector<std::string> words, int output);

}  // namespace ptxgen::tools
