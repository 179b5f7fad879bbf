#pragma once

#include <ptxgen/dtype.hpp>
#include <ptxgen/ptx/value.hpp>

/// FP8 with integer and f32 instructions, for GPUs that have none of their own for it.
namespace ptxgen::tile::fp8 {

/// Bytes 1 and 3 of a word as two f16, divided by unit().
[[nodiscard]] ptx::Val<ptx::u32> to_halves(DType dtype, const ptx::Val<ptx::u32>& bytes,
                                           bool may_be_nan = true);
[[nodiscard]] float unit(DType dtype);

/// The byte nearest to a number that is within its range, or NaN.
[[nodiscard]] ptx::Val<ptx::u32> nearest(DType dtype, const ptx::Val<ptx::f32>& x);

}  // namespace ptxgen::tile::fp8
