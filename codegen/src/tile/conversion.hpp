#pragma once

#include <ptxgen/ptx/instructions.hpp>

/// Between a matrix's elements and the numbers that a kernel computes with.
namespace ptxgen::tile {

/// The unsigned type with as many bits as an element.
[[nodiscard]] ptx::Type unsigned_type(int bytes);

/// The type in which an element is loaded and stored.
[[nodiscard]] ptx::Type memory_type(DType dtype);

/// An element, as load_if() gives it, as a number of type `to`.
[[nodiscard]] ptx::Value widened(DType dtype, const ptx::Value& element, ptx::Type to);

/// The nearest element. FP8 stops at its largest.
[[nodiscard]] ptx::Value rounded(ptx::Kernel& k, DType dtype, const ptx::Value& number);

/// Two of up to 32 bits, side by side in an unsigned number.
[[nodiscard]] ptx::Value rounded(ptx::Kernel& k, DType dtype, const ptx::Value& low,
                                 const ptx::Value& high);

/// FP8 with integer and f32 instructions, for GPUs that have none of their own for it.
namespace fp8 {

/// Bytes 1 and 3 of a word as two f16, divided by unit().
[[nodiscard]] ptx::Val<ptx::u32> to_halves(DType dtype, const ptx::Val<ptx::u32>& bytes,
                                           bool may_be_nan = true);
[[nodiscard]] float unit(DType dtype);
[[nodiscard]] ptx::Val<ptx::u32> times_unit(DType dtype, const ptx::Val<ptx::u32>& halves);

/// The byte nearest to a number that is within its range, or NaN.
[[nodiscard]] ptx::Val<ptx::u32> nearest(DType dtype, const ptx::Val<ptx::f32>& x);

}  // namespace fp8
}  // namespace ptxgen::tile
