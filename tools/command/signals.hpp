#pragma once

#include <functional>

/// What becomes of the command's files and results when a signal ends it.
namespace ptxgen::tools {

/// From now on, a signal that ends the process first removes any file that is half written.
void clean_up_on_signals();

/// Runs `work` and then `deliver`, even if `work` throws. If a signal comes first, `deliver` runs
/// at once on another thread while `work` goes on, and then the signal ends the process. So a GPU
/// that hangs does not hold up the results.
void deliver_even_if_interrupted(const std::function<void()>& work,
                                 const std::function<void()>& deliver);

}  // namespace ptxgen::tools
