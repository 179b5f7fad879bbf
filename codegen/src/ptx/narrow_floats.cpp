// Floats of 8 bits and fewer: their conversions, and the products that take scales.

#include <ptxgen/ptx/blackwell.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "ptx/site.hpp"

namespace ptxgen {
namespace {

constexpr std::array<std::string_view, 10> kNames{"f16",  "bf16", "tf32", "e4m3", "e5m2",
                                                  "e2m3", "e3m2", "e2m1", "s8",   "u8"};

}  // namespace

std::string_view to_string(MmaType type) { return name_of("type", type, kNames); }

MmaType mma_type_of(DType dtype) {
  return static_cast<MmaType>(index_of_name("an operand's type", to_string(dtype), kNames));
}

namespace ptx {
namespace {

using detail::Site;

Value untyped(const Site& site, Type type) { return site.temporaries<Dynamic>(1, type).front(); }

}  // namespace

Val<u16> pack_narrow(MmaType type, const Val<f32>& low, const Val<f32>& high, Where where) {
  const Site site{low, where};
  const Value pair = untyped(site, type == MmaType::e2m1 ? Type::b8 : Type::b16);
  site.emit(formatted("cvt.rn.satfinite.{}x2.f32", to_string(type)), pair, high, low);
  return site.compute<u16>(type == MmaType::e2m1 ? "cvt.u16.u8" : "mov.b16", pair);
}

Val<u32> widen_narrow(MmaType type, const Val<u16>& pair, Where where) {
  const Site site{pair, where};
  const Value bits = untyped(site, type == MmaType::e2m1 ? Type::b8 : Type::b16);
  site.emit(type == MmaType::e2m1 ? "cvt.u8.u16" : "mov.b16", bits, pair);
  Val<u32> word = site.untyped_word();
  site.emit(formatted("cvt.rn.f16x2.{}x2", to_string(type)), word, bits);
  return word;
}

Val<u16> pack_scales(const Val<f32>& low, const Val<f32>& high, Where where) {
  const Site site{low, where};
  const Value pair = untyped(site, Type::b16);
  site.emit("cvt.rp.satfinite.ue8m0x2.f32", pair, high, low);
  return site.compute<u16>("mov.b16", pair);
}

void mma_scaled(MmaType a_type, MmaType b_type, BlockScale scale,
                std::span<const Var<Dynamic>, 4> sums, std::span<const Value, 4> a,
                std::span<const Value, 2> b, In<u32> a_scales, In<u32> b_scales) {
  const Site site{a[0], a_scales.where};
  const auto word = [&](const Value& value) { return site.untyped(value.as<u32>(a_scales.where)); };
  const std::array left{word(a[0]), word(a[1]), word(a[2]), word(a[3])};
  const std::array right{word(b[0]), word(b[1])};
  const ir::Vector first_byte_and_lane{{ir::Integer{0}, ir::Integer{0}}};
  const bool is_fine = scale == BlockScale::ue4m3_per_16;
  const bool is_packed = a_type == MmaType::e2m1 && b_type == MmaType::e2m1;
  const std::string_view kind = is_fine     ? "k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X"
                                : is_packed ? "k64.row.col.kind::mxf4.block_scale.scale_vec::2X"
                                            : "k32.row.col.kind::mxf8f6f4.block_scale";
  site.emit(formatted("mma.sync.aligned.m16n8{}.f32.{}.{}.f32.{}", kind, to_string(a_type),
                      to_string(b_type), is_fine ? "ue4m3" : "ue8m0"),
            site.vector(sums), site.vector(left), site.vector(right), site.vector(sums),
            site.untyped(a_scales), first_byte_and_lane, site.untyped(b_scales),
            first_byte_and_lane);
}

void mma_e2m1(std::span<const Var<Dynamic>, 4> sums, std::span<const Value, 4> a,
              std::span<const Value, 2> b, In<u32> a_scales, In<u32> b_scales) {
  mma_scaled(MmaType::e2m1, MmaType::e2m1, BlockScale::ue8m0_per_32, sums, a, b, a_scales,
             b_scales);
}

}  // namespace ptx
}  // namespace ptxgen
