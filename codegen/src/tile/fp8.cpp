#include "tile/fp8.hpp"

#include <cmath>

#include <ptxgen/ptx/math.hpp>

namespace ptxgen::tile::fp8 {

using namespace ptx;

Val<u32> to_halves(DType dtype, const Val<u32>& bytes, bool may_be_nan) {
  if (dtype == DType::e5m2) return bytes & 0xff00ff00U;
  const Val<u32> magnitudes = bytes >> 1 & 0x3f803f80;
  const Val<u32> numbers = magnitudes | (bytes & 0x80008000U);
  // Only a NaN carries into the exponent's top bit.
  return may_be_nan ? numbers | ((magnitudes + 0x00800080) & 0x40004000) : numbers;
}

float unit(DType dtype) { return dtype == DType::e4m3 ? 0x1p8F : 1; }

Val<u32> nearest(DType dtype, const Val<f32>& x) {
  constexpr std::uint32_t kExponent = 0x7f800000;
  const int dropped_bits = dtype == DType::e4m3 ? 20 : 21;
  const float least_normal = dtype == DType::e4m3 ? 0x1p-6F : 0x1p-14F;
  // Adding a much larger power of two rounds the last bits of the fraction away.
  const Val<f32> power = max(reinterpret<f32>(reinterpret<u32>(x) & kExponent), least_normal);
  const Val<f32> large = power * std::ldexp(1.0F, dropped_bits);
  const Val<f32> rounded = (abs(x) + large) - large;
  const Val<f32> rebiased = rounded * (0x1p-126F / least_normal);
  return min(reinterpret<u32>(rebiased) >> dropped_bits, 0x7f) | (reinterpret<u32>(x) >> 24 & 0x80);
}

}  // namespace ptxgen::tile::fp8
