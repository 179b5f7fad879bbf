#pragma once

#include <ptxgen/ptx/value.hpp>

namespace ptxgen::ptx {

template <class T>
Val<T> abs(const Val<T>& x, Where where = Where::here()) {
  return Val<T>{detail::unary("abs", x.handle(), where)};
}

/// Correctly rounded, for f32 and f64.
template <class T>
Val<T> sqrt(const Val<T>& x, Where where = Where::here()) {
  return Val<T>{detail::unary("sqrt.rn", x.handle(), where)};
}

// The GPU's own approximations. They are good to about 22 bits, and tanh to 11.

Val<f32> fast_exp2(const Val<f32>& x, Where where = Where::here());
/// The same in one instruction and not three, but with zero in place of a subnormal result.
Val<f32> fast_exp2_ftz(const Val<f32>& x, Where where = Where::here());
Val<f32> fast_log2(const Val<f32>& x, Where where = Where::here());
Val<f32> fast_reciprocal(const Val<f32>& x, Where where = Where::here());
Val<f32> fast_rsqrt(const Val<f32>& x, Where where = Where::here());
Val<f32> fast_tanh(const Val<f32>& x, Where where = Where::here());

/// fast_exp2 of a rounded product, so it loses a bit for each doubling of |x|.
Val<f32> fast_exp(const Val<f32>& x, Where where = Where::here());

}  // namespace ptxgen::ptx
