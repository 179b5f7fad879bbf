// Moves, and conversions of numbers and of addresses.

#include "ptx/table/table.hpp"

namespace ptxgen::ptx::isa {
namespace {

// clang-format off
constexpr Form kForms[] = {
  // Moves
  {"mov .pred|WORD", "=T, &T"},
  {"mov .v2|v4 .WORD", "={v*T}, {v*%T}"},
  {"mov .b16", "=T, {2*b8}/{1*T}"},
  {"mov .b32", "=T, {2*%b16}/{4*b8}"},
  {"mov .b64", "=T, {2*%b32}/{4*%b16}"},
  {"mov .b32|b64", "=T, {1*T}"},
  {"mov .b128", "=T, T/{2*b64}/{4*b32}"},
  {"mov .b16", "={2*b8}/={1*T}, T"},
  {"mov .b32", "={2*b16}/={4*b8}, %T"},
  {"mov .b64", "={2*b32}/={4*b16}, T"},
  {"mov .b32", "={1*T}, %T"},
  {"mov .b64", "={1*T}, T"},
  {"mov .b128", "={2*b64}/={4*b32}, T"},

  // Between integers. They saturate only where a value may not fit.
  {"cvt .ANYINT .ANYINT", "=~T, %~U"},
  {"cvt .sat .u8|UNSIGNED .s8|SIGNED", "=~T, %~U"},
  {"cvt .sat .u8 .UNSIGNED", "=~T, %~U"},
  {"cvt .sat .u16 .u32|u64", "=~T, %~U"},
  {"cvt .sat .u32 .u64", "=~T, %~U"},
  {"cvt .sat .s8 .u8|INT", "=~T, %~U"},
  {"cvt .sat .s16 .u16|LONG", "=~T, %~U"},
  {"cvt .sat .s32 .u32|u64|s64", "=~T, %~U"},
  {"cvt .sat .s64 .u64", "=~T, %~U"},
  {"cvt.pack .sat .u16|s16 .s32", "=u32, s32, s32", {Arch::sm_75, 65}},
  {"cvt.pack .sat .u8|s8|u4|s4|u2|s2 .s32 .b32", "=u32, s32, s32, b32", {Arch::sm_75, 65}},

  // Between integers and floating point
  {"cvt .ROUND .sat? .f16|f64 .ANYINT", "=~T, ~U"},
  {"cvt .ROUND .ftz? .sat? .f32 .ANYINT", "=~T, ~U"},
  {"cvt .ROUND .bf16 .INT", "=T, U", kSm90},
  {"cvt .WHOLE .sat? .ANYINT .f16|f64", "=~T, ~U"},
  {"cvt .WHOLE .ftz? .sat? .ANYINT .f32", "=~T, ~U"},
  {"cvt .WHOLE .INT .bf16", "=T, U", kSm90},

  // Between f16, f32 and f64
  {"cvt .WHOLE? .sat? .f16 .f16", "=~T, ~U"},
  {"cvt .WHOLE? .ftz? .sat? .f32 .f32", "=~T, ~U"},
  {"cvt .WHOLE? .sat? .f64 .f64", "=~T, ~U"},
  {"cvt .ftz? .sat? .f32 .f16", "=~T, ~U"},
  {"cvt .sat? .f64 .f16", "=~T, ~U"},
  {"cvt .ftz? .sat? .f64 .f32", "=~T, ~U"},
  {"cvt .ROUND .ftz? .sat? .f16 .f32", "=~T, ~U"},
  {"cvt .ROUND .sat? .f16 .f64", "=~T, ~U"},
  {"cvt .ROUND .ftz? .sat? .f32 .f64", "=~T, ~U"},

  // To and from the formats of tensor cores
  {"cvt .rn|rz .relu? .satfinite? .f16|bf16 .f32", "=T, U", kSm80},
  {"cvt .rn|rz .relu? .f16x2|bf16x2 .f32", "=T, U, U", kSm80},
  {"cvt .rn|rz .relu? .satfinite .f16x2|bf16x2 .f32", "=T, U, U", {Arch::sm_80, 81}},
  {"cvt .ROUND? .f32 .bf16", "=T, U", {Arch::sm_80, 71}},
  {"cvt .ROUND? .ftz .f32 .bf16", "=T, U", kSm90},
  {"cvt .f64 .bf16", "=T, U", kSm90},
  {"cvt .ROUND .ftz? .bf16 .f32", "=T, U", kSm80},
  {"cvt .ROUND .bf16 .f64", "=T, U", kSm90},
  {"cvt .ROUND? .bf16 .f16", "=T, U", kSm90},
  {"cvt .ROUND? .f16 .bf16", "=T, U", kSm90},
  {"cvt .WHOLE? .bf16 .bf16", "=T, U", kSm90},
  {"cvt .rna .tf32 .f32", "=*b32, f32", kSm80},
  {"cvt .rna .satfinite .tf32 .f32", "=*b32, f32<none>", kSm80},
  {"cvt .rn|rz .relu? .tf32 .f32", "=*b32, f32", kSm90},
  {"cvt .rn .satfinite .relu? .e4m3x2|e5m2x2 .f32", "=*b16, f32, f32", {Arch::sm_89, 81}},
  {"cvt .rn .satfinite .relu? .e4m3x2|e5m2x2 .f16x2", "=*b16, f16x2", {Arch::sm_89, 81}},
  {"cvt .rn .relu? .f16x2 .e4m3x2|e5m2x2", "=f16x2, *b16", {Arch::sm_89, 81}},
  // sm_90 had those earlier.
  {"cvt .rn .satfinite .relu? .e4m3x2|e5m2x2 .f32", "=*b16, f32, f32", kSm90},
  {"cvt .rn .satfinite .relu? .e4m3x2|e5m2x2 .f16x2", "=*b16, f16x2", kSm90},
  {"cvt .rn .relu? .f16x2 .e4m3x2|e5m2x2", "=f16x2, *b16", kSm90},

  // Addresses
  {"cvta.to .WINDOW .u64", "=T, T"},
  {"cvta .WINDOW .u64", "=T, &T"},
  {"isspacep .WINDOW", "=pred, u64/u32"},
  {"mapa .shared::cluster .u32|u64", "=T, &T, u32", kSm90},
  {"mapa .u64", "=T, T, u32", kSm90},
  {"getctarank .shared::cluster .u32|u64", "=u32, &T", kSm90},
  {"getctarank .u64", "=u32, T", kSm90},
};
// clang-format on

}  // namespace

std::span<const Form> conversion_forms() { return kForms; }

}  // namespace ptxgen::ptx::isa
