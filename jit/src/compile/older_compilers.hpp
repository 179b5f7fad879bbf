#pragma once

#include <string>

namespace ptxgen::detail {

/// PTX that a compiler or a driver for this CUDA version, as in 12040, can take.
///
/// Hopper's kernels arrive at other blocks' mbarriers with `.relaxed.cluster`, which came with CUDA
/// 12.7. Without those words ptxas makes the same machine code, so older compilers get it that way.
[[nodiscard]] std::string ptx_for_compiler(std::string ptx, int cuda_version);

}  // namespace ptxgen::detail
