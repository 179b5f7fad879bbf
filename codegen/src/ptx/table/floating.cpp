// Floating-point arithmetic and comparison.

#include "ptx/table/table.hpp"

namespace ptxgen::ptx::isa {
namespace {

// clang-format off
constexpr Form kForms[] = {
  // Single and double precision
  {"add|sub|mul .ROUND? .ftz? .sat? .f32", "=T, T, T"},
  {"add|sub|mul .ROUND? .f64", "=T, T, T"},
  {"fma|mad .ROUND .ftz? .sat? .f32", "=T, T, T, T"},
  {"fma|mad .ROUND .f64", "=T, T, T, T"},
  {"div .ROUND|approx .ftz? .f32", "=T, T, T"},
  {"div.full .ftz? .f32", "=T, T, T"},
  {"div .ROUND .f64", "=T, T, T"},
  {"min|max .ftz? .NaN? .f32", "=T, T, T"},
  {"min|max .ftz? .NaN? .xorsign .abs .f32|HALF", "=T, T, T", {Arch::sm_86, 72}},
  {"min|max .f64", "=T, T, T"},
  {"copysign .f32|f64", "=T, T, T"},
  {"neg|abs .ftz? .f32", "=T, T"},
  {"neg|abs .f64", "=T, T"},
  {"rcp|sqrt .ROUND|approx .ftz? .f32", "=T, T"},
  {"rcp|sqrt .ROUND .f64", "=T, T"},
  {"rcp .ROUND|approx .ftz .f64", "=T, T"},
  {"rsqrt .approx .ftz? .f32|f64", "=T, T"},
  {"sin|cos|lg2|ex2 .approx .ftz? .f32", "=T, T"},
  {"tanh .approx .f32", "=T, T", kSm75},
  {"testp .finite|infinite|number|notanumber|normal|subnormal .f32|f64", "=pred, T"},

  // f16
  {"add|sub|mul .rn? .ftz? .sat? .HALF", "=T, T, T", kSm60},
  {"fma .rn .ftz? .sat? .HALF", "=T, T, T, T", kSm60},
  {"fma .rn .ftz? .relu .HALF", "=T, T, T, T", kSm80},
  {"neg .ftz? .HALF", "=T, T", {Arch::sm_60, 60}},
  {"abs .ftz? .HALF", "=T, T", {Arch::sm_60, 65}},
  {"min|max .ftz? .NaN? .HALF", "=T, T, T", kSm80},
  {"tanh|ex2 .approx .HALF", "=T, T", kSm75},

  // bf16
  {"add|sub|mul .rn? .BRAIN", "=T, T, T", kSm90},
  {"fma .rn .relu? .BRAIN", "=T, T, T, T", kSm80},
  {"fma .rz|rm|rp .relu? .BRAIN", "=T, T, T, T", kSm80},
  {"fma .rn .oob .relu? .HALF|BRAIN", "=T, T, T, T", {Arch::sm_90, 81}},
  {"neg|abs .BRAIN", "=T, T", kSm80},
  {"min|max .NaN? .BRAIN", "=T, T, T", kSm80},
  {"min|max .NaN? .xorsign .abs .BRAIN", "=T, T, T", {Arch::sm_86, 72}},
  {"tanh .approx .BRAIN", "=T, T", kSm90},
  {"ex2 .approx .ftz .BRAIN", "=T, T", kSm90},

  // Comparison
  {"setp .FORDER .LOGIC? .ftz? .f32", "=pred/=pred|pred/=_, T, T, pred?LOGIC"},
  {"setp .FORDER .LOGIC? .f64", "=pred/=pred|pred/=_, T, T, pred?LOGIC"},
  {"setp .FORDER .LOGIC? .ftz? .f16", "=pred/=_, T, T, pred?LOGIC", kSm60},
  {"setp .FORDER .LOGIC? .ftz? .f16x2", "=pred|pred, T, T, pred?LOGIC", kSm60},
  {"setp .FORDER .LOGIC? .bf16", "=pred/=_, T, T, pred<none>?LOGIC", kSm90},
  {"setp .FORDER .LOGIC? .bf16x2", "=pred|pred, T, T, pred<none>?LOGIC", kSm90},
  {"set .FORDER .LOGIC? .ftz? .u32|s32|f32|f16 .f32", "=T, U, U, pred?LOGIC"},
  {"set .FORDER .LOGIC? .u32|s32|f32|f16 .f64", "=T, U, U, pred?LOGIC"},
  {"set .FORDER .LOGIC? .ftz? .f16 .f16", "=T, U, U, pred?LOGIC", kSm60},
  {"set .FORDER .LOGIC? .ftz? .f16x2 .f16x2", "=T, U, U, pred?LOGIC", kSm60},
  {"set .FORDER .LOGIC? .ftz? .u16|s16|u32|s32 .f16", "=T, U, U, pred?LOGIC", {Arch::sm_60, 65}},
  {"set .FORDER .LOGIC? .ftz? .u32|s32 .f16x2", "=T, U, U, pred?LOGIC", {Arch::sm_60, 65}},
  {"set .FORDER .LOGIC? .bf16 .f16|f32|f64", "=T, U, U, pred<none>?LOGIC", kSm90},
  {"set .FORDER .LOGIC? .u16|s16|u32|s32|bf16 .bf16", "=T, U, U, pred<none>?LOGIC", kSm90},
  {"set .FORDER .LOGIC? .u32|s32|bf16x2 .bf16x2", "=T, U, U, pred<none>?LOGIC", kSm90},
};
// clang-format on

}  // namespace

std::span<const Form> floating_forms() { return kForms; }

}  // namespace ptxgen::ptx::isa
