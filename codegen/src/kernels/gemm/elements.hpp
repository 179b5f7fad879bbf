#pragma once

#include <ptxgen/ptx/instructions.hpp>

/// Between a matrix's elements and the numbers that a kernel computes with.
namespace ptxgen::gemm_detail {

/// The type in which an element is loaded and stored.
[[nodiscard]] ptx::Type memory_type(DType dtype);

/// An element, as load_if() gives it, as a number of type `to`.
[[nodiscard]] ptx::Value widened(DType dtype, const ptx::Value& element, ptx::Type to);

/// The nearest element. FP8 stops at its largest.
[[nodiscard]] ptx::Value rounded(ptx::Kernel& k, DType dtype, const ptx::Value& number);

/// Two of up to 32 bits, side by side in an unsigned number.
[[nodiscard]] ptx::Value rounded(ptx::Kernel& k, DType dtype, const ptx::Value& low,
                                 const ptx::Value& high);

}  // namespace ptxgen::gemm_detail
