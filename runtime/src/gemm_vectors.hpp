#pragma once

#include <ptxgen/detail/gemm_operands.hpp>

/// An A or B that has one element in each of its lines would have to be copied to aligned ones. If
/// it is packed, the kernel for the other transpose can read it in place, as a single line.
namespace ptxgen::detail {

/// That kernel's plan, with the same config, if the problem has such a vector.
[[nodiscard]] std::optional<GemmPlan> plan_for_packed_vector(GemmPlan plan,
                                                             const GemmOptions& options);

/// Its operands, if the vector is packed and aligned.
[[nodiscard]] std::optional<GemmOperands> with_vector_as_line(GemmOperands operands);

}  // namespace ptxgen::detail
