#pragma once

#include <string>
#include <string_view>

namespace ptxgen::stand_in {

/// The PTX that a cubin was assembled from, which it holds if ptxas had -lineinfo, as Triton's
/// does.
[[nodiscard]] std::string ptx_in_cubin(std::string_view cubin);

}  // namespace ptxgen::stand_in
