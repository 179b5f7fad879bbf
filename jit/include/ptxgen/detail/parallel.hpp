#pragma once

#include <cstddef>
#include <functional>

namespace ptxgen::detail {

/// Those that this process may use.
[[nodiscard]] std::size_t count_cores();

/// Calls `work` for each index below `count`, on as many threads as this process has cores. If a
/// call throws, no more are begun, and this throws that.
void for_each_on_all_cores(std::size_t count, const std::function<void(std::size_t)>& work);

}  // namespace ptxgen::detail
