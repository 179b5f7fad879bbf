#include "tile/conversion.hpp"

#include <cmath>

#include <ptxgen/ptx/math.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/tile/layout.hpp>

namespace ptxgen::tile {
namespace {

using namespace ptx;

Value as_type(Type type, const Value& number) {
  return number.type() == type ? number : convert(type, number);
}

Val<f32> as_f32(const Value& number) { return as_type(Type::f32, number).as<f32>(); }

Val<u32> saturated(DType dtype, const Val<f32>& x) {
  const double largest = largest_finite(dtype);
  const Val<f32> below = select(!(x > largest), x, largest);
  return fp8::nearest(dtype, select(!(below < -largest), below, -largest));
}

}  // namespace

Type unsigned_type(int bytes) {
  return bytes == 1 ? Type::u8 : bytes == 2 ? Type::u16 : bytes == 4 ? Type::u32 : Type::u64;
}

Type memory_type(DType dtype) {
  if (dtype == DType::s8) fail(ErrorCode::unsupported, "s8 can only be an operand of a product");
  if (is_fp8(dtype)) return Type::u8;
  return dtype == DType::tf32 ? Type::f32 : register_type(dtype);
}

Value widened(DType dtype, const Value& element, Type to) {
  if (!is_fp8(dtype)) return as_type(to, element);
  const Val<u32> halves = fp8::to_halves(dtype, element.as<u32>() << 8);
  return as_type(to, convert<f32>(reinterpret<f16>(convert<u16>(halves))) * fp8::unit(dtype));
}

Value rounded(Kernel& k, DType dtype, const Value& number) {
  if (size_of(dtype) > 2) return as_type(memory_type(dtype), number);
  const Val<f32> single = as_f32(number);
  if (is_half(dtype)) return convert(memory_type(dtype), single);
  return convert<u8>(has_fp8_conversions(k.arch()) ? Value{pack_saturated(dtype, single, single)}
                                                   : saturated(dtype, single));
}

Value rounded(Kernel& k, DType dtype, const Value& low, const Value& high) {
  if (is_integer(dtype)) {
    const Val<u32> first = reinterpret<u32>(rounded(k, dtype, low));
    return pack(first, reinterpret<u32>(rounded(k, dtype, high)));
  }
  const std::array singles{as_f32(low), as_f32(high)};
  if (is_half(dtype)) return pack_rounded(memory_type(dtype), singles[0], singles[1]);
  if (is_fp8(dtype) && has_fp8_conversions(k.arch()))
    return pack_saturated(dtype, singles[0], singles[1]);
  const auto bits = [&](int i) {
    return is_fp8(dtype) ? saturated(dtype, singles[i]) : reinterpret<u32>(singles[i]);
  };
  const std::array words{bits(0), bits(1)};
  return is_fp8(dtype) ? Value{convert<u16>(mad(words[1], 0x100, words[0]))}
                       : pack(words[0], words[1]);
}

Val<u32> fp8::to_halves(DType dtype, const Val<u32>& bytes, bool may_be_nan) {
  if (dtype == DType::e5m2) return bytes & 0xff00ff00U;
  const Val<u32> magnitudes = bytes >> 1 & 0x3f803f80;
  const Val<u32> numbers = magnitudes | (bytes & 0x80008000U);
  // Only a NaN carries into the exponent's top bit.
  return may_be_nan ? numbers | ((magnitudes + 0x00800080) & 0x40004000) : numbers;
}

float fp8::unit(DType dtype) { return dtype == DType::e4m3 ? 0x1p8F : 1; }

Val<u32> fp8::times_unit(DType dtype, const Val<u32>& halves) {
  const auto twice = [](double number) { return encode(DType::f16, number) * 0x10001; };
  return unit(dtype) == 1 ? halves : mad_halves(Type::f16, halves, twice(unit(dtype)), twice(-0.0));
}

Val<u32> fp8::nearest(DType dtype, const Val<f32>& x) {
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

}  // namespace ptxgen::tile
