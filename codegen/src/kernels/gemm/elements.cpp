#include "kernels/gemm/elements.hpp"

#include <ptxgen/tile/layout.hpp>

#include "tile/fp8.hpp"

namespace ptxgen::gemm_detail {
namespace {

using namespace ptx;

Value as_type(Type type, const Value& number) {
  return number.type() == type ? number : convert(type, number);
}

Val<f32> as_f32(const Value& number) { return as_type(Type::f32, number).as<f32>(); }

bool converts_fp8(const Kernel& k) { return can_run(k.arch(), Arch::sm_89); }

Val<u32> saturated(DType dtype, const Val<f32>& x) {
  const double largest = largest_finite(dtype);
  const Val<f32> below = select(!(x > largest), x, largest);
  return tile::fp8::nearest(dtype, select(!(below < -largest), below, -largest));
}

}  // namespace

Type memory_type(DType dtype) {
  if (size_of(dtype) == 1) return Type::u8;
  return dtype == DType::tf32 ? Type::f32 : tile::register_type(dtype);
}

Value widened(DType dtype, const Value& element, Type to) {
  if (size_of(dtype) != 1) return as_type(to, element);
  const Val<u32> halves = tile::fp8::to_halves(dtype, element.as<u32>() << 8);
  return as_type(to, convert<f32>(reinterpret<f16>(convert<u16>(halves))) * tile::fp8::unit(dtype));
}

Value rounded(Kernel& k, DType dtype, const Value& number) {
  if (size_of(dtype) > 2) return as_type(memory_type(dtype), number);
  const Val<f32> single = as_f32(number);
  if (size_of(dtype) == 2) return convert(memory_type(dtype), single);
  return convert<u8>(converts_fp8(k) ? Value{pack_saturated(dtype, single, single)}
                                     : saturated(dtype, single));
}

Value rounded(Kernel& k, DType dtype, const Value& low, const Value& high) {
  const std::array singles{as_f32(low), as_f32(high)};
  if (size_of(dtype) == 2) return pack_rounded(memory_type(dtype), singles[0], singles[1]);
  if (size_of(dtype) == 1 && converts_fp8(k)) return pack_saturated(dtype, singles[0], singles[1]);
  const auto bits = [&](int i) {
    return size_of(dtype) == 1 ? saturated(dtype, singles[i]) : reinterpret<u32>(singles[i]);
  };
  const std::array words{bits(0), bits(1)};
  return size_of(dtype) == 1 ? Value{convert<u16>(mad(words[1], 0x100, words[0]))}
                             : pack(words[0], words[1]);
}

}  // namespace ptxgen::gemm_detail
