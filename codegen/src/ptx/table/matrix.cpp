// Matrix multiplies of a warp and of a warpgroup, and the moves of their fragments.

#include "ptx/table/table.hpp"

namespace ptxgen::ptx::isa {
namespace {

// clang-format off
constexpr Form kForms[] = {
  // Fragments
  {"ldmatrix .sync .aligned .m8n8 .x1|x2|x4 .trans? .SHARED? .b16", "={x*b32}, []", {Arch::sm_75, 65}},
  {"stmatrix .sync .aligned .m8n8 .x1|x2|x4 .trans? .SHARED? .b16", "[], {x*b32}", kSm90},
  {"movmatrix .sync .aligned .m8n8 .trans .b16", "=b32, b32<none>", {Arch::sm_75, 78}},

  // mma
  {"mma .sync .aligned .m8n8k4 .LAYOUT .LAYOUT .f16|f32 .f16 .f16 .f16", "={D}, {A}, {B}, {C}", {Arch::sm_70, 64}},
  {"mma .sync .aligned .m8n8k4 .LAYOUT .LAYOUT .f32 .f16 .f16 .f32", "={D}, {A}, {B}, {C}", {Arch::sm_70, 64}},
  {"mma .sync .aligned .m16n8k8|m16n8k16 .row .col .f16 .f16 .f16 .f16", "={D}, {A}, {B}, {C}", {Arch::sm_75, 65}},
  {"mma .sync .aligned .m16n8k8|m16n8k16 .row .col .f32 .f16 .f16 .f32", "={D}, {A}, {B}, {C}", {Arch::sm_75, 65}},
  {"mma .sync .aligned .m16n8k8|m16n8k16 .row .col .f32 .bf16 .bf16 .f32", "={D}, {A}, {B}, {C}", kSm80},
  {"mma .sync .aligned .m16n8k4|m16n8k8 .row .col .f32 .tf32 .tf32 .f32", "={D}, {A}, {B}, {C}", kSm80},
  {"mma .sync .aligned .m8n8k4 .row .col .ROUND? .f64 .f64 .f64 .f64", "={D}, {A}, {B}, {C}", kSm80},
  {"mma .sync .aligned .m16n8k4|m16n8k8|m16n8k16 .row .col .rn? .f64 .f64 .f64 .f64", "={D}, {A}, {B}, {C}", kSm90},
  {"mma .sync .aligned .m16n8k4|m16n8k8|m16n8k16 .row .col .rz|rm|rp .f64 .f64 .f64 .f64", "={D}, {A}, {B}, {C}", kSm90},
  {"mma .sync .aligned .m16n8k32 .row .col .f32 .FP8 .FP8 .f32", "={D}, {A}, {B}, {C}", {Arch::sm_89, 84}},
  {"mma .sync .aligned .m16n8k16 .row .col .f32 .FP8 .FP8 .f32", "={D}, {A}, {B}, {C}", {Arch::sm_89, 87}},
  {"mma .sync .aligned .m16n8k16|m16n8k32 .row .col .f16 .FP8 .FP8 .f16", "={D}, {A}, {B}, {C}", {Arch::sm_89, 87}},
  {"mma .sync .aligned .m8n8k16 .row .col .satfinite? .s32 .u8|s8 .u8|s8 .s32", "={D}, {A}, {B}, {C}", {Arch::sm_75, 65}},
  {"mma .sync .aligned .m16n8k16|m16n8k32 .row .col .satfinite? .s32 .u8|s8 .u8|s8 .s32", "={D}, {A}, {B}, {C}", kSm80},
  {"mma .sync .aligned .m8n8k32 .row .col .satfinite? .s32 .u4|s4 .u4|s4 .s32", "={D}, {A}, {B}, {C}", {Arch::sm_75, 65}},
  {"mma .sync .aligned .m16n8k32|m16n8k64 .row .col .satfinite? .s32 .u4|s4 .u4|s4 .s32", "={D}, {A}, {B}, {C}", kSm80},
  {"mma .sync .aligned .m8n8k128 .row .col .s32 .b1 .b1 .s32 .xor|and .popc", "={D}, {A}, {B}, {C}", kSm75},
  {"mma .sync .aligned .m16n8k128|m16n8k256 .row .col .s32 .b1 .b1 .s32 .xor|and .popc", "={D}, {A}, {B}, {C}", kSm80},

  // Sparse mma. The last operand says which lanes hold the positions of A's elements.
  {"mma .SPARSE .sync .aligned .m16n8k16 .row .col .f16 .f16 .f16 .f16", "={D}, {A}, {B}, {C}, u32<none>, imm<0..3>", {Arch::sm_80, 71}},
  {"mma .SPARSE .sync .aligned .m16n8k32 .row .col .f16 .f16 .f16 .f16", "={D}, {A}, {B}, {C}, u32<none>, imm<0..1>", {Arch::sm_80, 71}},
  {"mma .SPARSE .sync .aligned .m16n8k16 .row .col .f32 .f16 .f16 .f32", "={D}, {A}, {B}, {C}, u32<none>, imm<0..3>", {Arch::sm_80, 71}},
  {"mma .SPARSE .sync .aligned .m16n8k32 .row .col .f32 .f16 .f16 .f32", "={D}, {A}, {B}, {C}, u32<none>, imm<0..1>", {Arch::sm_80, 71}},
  {"mma .SPARSE .sync .aligned .m16n8k16 .row .col .f32 .bf16 .bf16 .f32", "={D}, {A}, {B}, {C}, u32<none>, imm<0..3>", {Arch::sm_80, 71}},
  {"mma .SPARSE .sync .aligned .m16n8k32 .row .col .f32 .bf16 .bf16 .f32", "={D}, {A}, {B}, {C}, u32<none>, imm<0..1>", {Arch::sm_80, 71}},
  {"mma .SPARSE .sync .aligned .m16n8k8 .row .col .f32 .tf32 .tf32 .f32", "={D}, {A}, {B}, {C}, u32<none>, imm<0..3>", {Arch::sm_80, 71}},
  {"mma .SPARSE .sync .aligned .m16n8k16 .row .col .f32 .tf32 .tf32 .f32", "={D}, {A}, {B}, {C}, u32<none>, imm<0..1>", {Arch::sm_80, 71}},
  {"mma .SPARSE .sync .aligned .m16n8k64 .row .col .f32 .FP8 .FP8 .f32", "={D}, {A}, {B}, {C}, u32<none>, imm<0>", {Arch::sm_89, 84}},
  {"mma .SPARSE .sync .aligned .m16n8k32 .row .col .satfinite? .s32 .u8|s8 .u8|s8 .s32", "={D}, {A}, {B}, {C}, u32<none>, imm<0..1>", {Arch::sm_80, 71}},
  {"mma .SPARSE .sync .aligned .m16n8k64 .row .col .satfinite? .s32 .u8|s8 .u8|s8 .s32", "={D}, {A}, {B}, {C}, u32<none>, imm<0>", {Arch::sm_80, 71}},
  {"mma .SPARSE .sync .aligned .m16n8k64 .row .col .satfinite? .s32 .u4|s4 .u4|s4 .s32", "={D}, {A}, {B}, {C}, u32<none>, imm<0..1>", {Arch::sm_80, 71}},
  {"mma .SPARSE .sync .aligned .m16n8k128 .row .col .satfinite? .s32 .u4|s4 .u4|s4 .s32", "={D}, {A}, {B}, {C}, u32<none>, imm<0>", {Arch::sm_80, 71}},

  // wmma's loads and stores. The last operand is the stride.
  {"wmma.load.a|b .sync .aligned .LAYOUT .TILE .global|SHARED? .f16", "={F}, [], u32?", {Arch::sm_70, 63}},
  {"wmma.load.a|b .sync .aligned .LAYOUT .TILE .global|SHARED? .u8|s8", "={F}, [], u32?", {Arch::sm_75, 63}},
  {"wmma.load.a|b .sync .aligned .LAYOUT .TILE .global|SHARED? .bf16", "={F}, [], u32?", kSm80},
  {"wmma.load.a|b .sync .aligned .LAYOUT .m16n16k8 .global|SHARED? .tf32", "={F}, [], u32?", kSm80},
  {"wmma.load.a|b|c .sync .aligned .LAYOUT .m8n8k4 .global|SHARED? .f64", "={F}, [], u32?", kSm80},
  {"wmma.load.a .sync .aligned .row .m8n8k32 .global|SHARED? .u4|s4", "={F}, [], u32?", {Arch::sm_75, 63}},
  {"wmma.load.b .sync .aligned .col .m8n8k32 .global|SHARED? .u4|s4", "={F}, [], u32?", {Arch::sm_75, 63}},
  {"wmma.load.a .sync .aligned .row .m8n8k128 .global|SHARED? .b1", "={F}, [], u32?", {Arch::sm_75, 63}},
  {"wmma.load.b .sync .aligned .col .m8n8k128 .global|SHARED? .b1", "={F}, [], u32?", {Arch::sm_75, 63}},
  {"wmma.load.c .sync .aligned .LAYOUT .TILE .global|SHARED? .f16|f32", "={F}, [], u32?", {Arch::sm_70, 63}},
  {"wmma.load.c .sync .aligned .LAYOUT .TILE|m8n8k32|m8n8k128 .global|SHARED? .s32", "={F}, [], u32?", {Arch::sm_75, 63}},
  {"wmma.load.c .sync .aligned .LAYOUT .m16n16k8 .global|SHARED? .f32", "={F}, [], u32?", kSm80},
  {"wmma.store.d .sync .aligned .LAYOUT .TILE .global|SHARED? .f16|f32", "[], {F}, u32?", {Arch::sm_70, 63}},
  {"wmma.store.d .sync .aligned .LAYOUT .TILE|m8n8k32|m8n8k128 .global|SHARED? .s32", "[], {F}, u32?", {Arch::sm_75, 63}},
  {"wmma.store.d .sync .aligned .LAYOUT .m16n16k8 .global|SHARED? .f32", "[], {F}, u32?", kSm80},
  {"wmma.store.d .sync .aligned .LAYOUT .m8n8k4 .global|SHARED? .f64", "[], {F}, u32?", kSm80},

  // wmma's multiplies. With two types, those are D's and C's, and A and B are f16.
  {"wmma.mma .sync .aligned .LAYOUT .LAYOUT .TILE .f16|f32 .f16|f32", "={D}, {A}, {B}, {C}", {Arch::sm_70, 63}},
  {"wmma.mma .sync .aligned .LAYOUT .LAYOUT .TILE .f32 .bf16 .bf16 .f32", "={D}, {A}, {B}, {C}", kSm80},
  {"wmma.mma .sync .aligned .LAYOUT .LAYOUT .m16n16k8 .f32 .tf32 .tf32 .f32", "={D}, {A}, {B}, {C}", kSm80},
  {"wmma.mma .sync .aligned .LAYOUT .LAYOUT .m8n8k4 .ROUND? .f64 .f64 .f64 .f64", "={D}, {A}, {B}, {C}", kSm80},
  {"wmma.mma .sync .aligned .LAYOUT .LAYOUT .TILE .s32 .u8 .u8 .s32 .satfinite?", "={D}, {A}, {B}, {C}", {Arch::sm_75, 63}},
  {"wmma.mma .sync .aligned .LAYOUT .LAYOUT .TILE .s32 .s8 .s8 .s32 .satfinite?", "={D}, {A}, {B}, {C}", {Arch::sm_75, 63}},
  {"wmma.mma .sync .aligned .row .col .m8n8k32 .s32 .u4 .u4 .s32 .satfinite?", "={D}, {A}, {B}, {C}", {Arch::sm_75, 63}},
  {"wmma.mma .sync .aligned .row .col .m8n8k32 .s32 .s4 .s4 .s32 .satfinite?", "={D}, {A}, {B}, {C}", {Arch::sm_75, 63}},
  {"wmma.mma .xor|and .popc .sync .aligned .row .col .m8n8k128 .s32 .b1 .b1 .s32", "={D}, {A}, {B}, {C}", {Arch::sm_75, 63}},

  // wgmma. After the descriptors come whether to add to D, the signs of A and B, and which of
  // those in shared memory are transposed.
  {"wgmma.fence|commit_group .sync .aligned?", "", kSm90a},
  {"wgmma.wait_group .sync .aligned?", "imm<0..2147483647>", kSm90a},
  {"wgmma.mma_async .sync .aligned? .m64n#k16 .f16|f32 .f16 .f16", "+{D}, u64, u64, pred<0..1>, imm<-1|1>, imm<-1|1>, imm<0..1>, imm<0..1>", kSm90a},
  {"wgmma.mma_async .sync .aligned? .m64n#k16 .f16|f32 .f16 .f16", "+{D}, {A}, u64, pred<0..1>, imm<-1|1>, imm<-1|1>, imm<0..1>", kSm90a},
  {"wgmma.mma_async .sync .aligned? .m64n#k16 .f32 .bf16 .bf16", "+{D}, u64, u64, pred<0..1>, imm<-1|1>, imm<-1|1>, imm<0..1>, imm<0..1>", kSm90a},
  {"wgmma.mma_async .sync .aligned? .m64n#k16 .f32 .bf16 .bf16", "+{D}, {A}, u64, pred<0..1>, imm<-1|1>, imm<-1|1>, imm<0..1>", kSm90a},
  {"wgmma.mma_async .sync .aligned? .m64n#k8 .f32 .tf32 .tf32", "+{D}, u64/{A}, u64, pred<0..1>, imm<-1|1>, imm<-1|1>", kSm90a},
  {"wgmma.mma_async .sync .aligned? .m64n#k32 .f16|f32 .FP8 .FP8", "+{D}, u64/{A}, u64, pred<0..1>, imm<-1|1>, imm<-1|1>", kSm90a},
  {"wgmma.mma_async .sync .aligned? .m64n8k32|m64n24k32|m64n##k32 .satfinite? .s32 .u8|s8 .u8|s8", "+{D}, u64/{A}, u64, pred<0..1>", kSm90a},
  {"wgmma.mma_async .sync .aligned? .m64n8k256|m64n24k256|m64n##k256 .s32 .b1 .b1 .and .popc", "+{D}, u64/{A}, u64, pred<0..1>", kSm90a},
  {"wgmma.mma_async .sp .sync .aligned? .m64n#k32 .f16|f32 .f16 .f16", "+{D}, u64, u64, u32<none>, imm<0..1>, pred<0..1>, imm<-1|1>, imm<-1|1>, imm<0..1>, imm<0..1>", {Arch::sm_90a, 82}},
  {"wgmma.mma_async .sp .sync .aligned? .m64n#k32 .f16|f32 .f16 .f16", "+{D}, {A}, u64, u32<none>, imm<0..1>, pred<0..1>, imm<-1|1>, imm<-1|1>, imm<0..1>", {Arch::sm_90a, 82}},
  {"wgmma.mma_async .sp .sync .aligned? .m64n#k32 .f32 .bf16 .bf16", "+{D}, u64, u64, u32<none>, imm<0..1>, pred<0..1>, imm<-1|1>, imm<-1|1>, imm<0..1>, imm<0..1>", {Arch::sm_90a, 82}},
  {"wgmma.mma_async .sp .sync .aligned? .m64n#k32 .f32 .bf16 .bf16", "+{D}, {A}, u64, u32<none>, imm<0..1>, pred<0..1>, imm<-1|1>, imm<-1|1>, imm<0..1>", {Arch::sm_90a, 82}},
  {"wgmma.mma_async .sp .sync .aligned? .m64n#k16 .f32 .tf32 .tf32", "+{D}, u64/{A}, u64, u32<none>, imm<0..1>, pred<0..1>, imm<-1|1>, imm<-1|1>", {Arch::sm_90a, 82}},
  {"wgmma.mma_async .sp .sync .aligned? .m64n#k64 .f16|f32 .FP8 .FP8", "+{D}, u64/{A}, u64, u32<none>, imm<0>, pred<0..1>, imm<-1|1>, imm<-1|1>", {Arch::sm_90a, 82}},
  {"wgmma.mma_async .sp .sync .aligned? .m64n8k64|m64n24k64|m64n##k64 .satfinite? .s32 .u8|s8 .u8|s8", "+{D}, u64/{A}, u64, u32<none>, imm<0>, pred<0..1>", {Arch::sm_90a, 82}},
};
// clang-format on

}  // namespace

std::span<const Form> matrix_forms() { return kForms; }

}  // namespace ptxgen::ptx::isa
