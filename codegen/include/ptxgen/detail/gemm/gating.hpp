#pragma once

#include <ptxgen/kernels/gemm.hpp>

namespace ptxgen::gemm_detail {

/// The options, narrowed to the kernels that can run the epilogue. Throws if none can.
[[nodiscard]] GemmOptions options_for(const GemmEpilogue& epilogue, const GemmProblem& problem,
                                      GemmOptions options);

}  // namespace ptxgen::gemm_detail
