#pragma once

#include <ptxgen/arch.hpp>
#include <ptxgen/kernel_source.hpp>

namespace ptxgen::decode_detail {

/// One block of kTokenThreads that sets `count` words to zero. Unlike a memset, it lets the kernels
/// before and after it overlap.
[[nodiscard]] KernelSource generate_clear(Arch arch);

}  // namespace ptxgen::decode_detail
