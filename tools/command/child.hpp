#pragma once

#include <functional>
#include <string>
#include <vector>

namespace ptxgen::tools {

/// Runs a program with `output` as its standard output, and gives its exit status as a shell does.
/// It is ended if this process is.
[[nodiscard]] int run_child(std::vector<std::string> words, int output);

struct ChildAnswer {
  std::string text;  ///< Empty if the work did not return.
  std::string end;   ///< How the process ended.
  bool has_timed_out = false;
};

/// Calls `work` in a copy of this process, which is ended after so many seconds.
[[nodiscard]] ChildAnswer call_in_child(int seconds, const std::function<std::string()>& work);

}  // namespace ptxgen::tools
