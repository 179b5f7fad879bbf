// What came with sm_100 and later. Most of it belongs to families, none of which runs another's
// code, so a row here names the lowest target of each family that has it.

#include "ptx/table/table.hpp"

namespace ptxgen::ptx::isa {
namespace {

using enum Arch;

struct Row {
  std::string_view pattern;
  std::string_view operands;
  std::span<const Arch> targets;
  int version = 86;
};

constexpr Arch kAll[] = {sm_100};
constexpr Arch kFamilies[] = {sm_100f, sm_110f, sm_120f};
constexpr Arch kMultimem[] = {sm_100f, sm_110f, sm_120a, sm_121a};
constexpr Arch kTensor[] = {sm_100f, sm_110f};
constexpr Arch kTensorSpecific[] = {sm_100a, sm_103a, sm_110a};
constexpr Arch kTensorIntegers[] = {sm_100a, sm_110a};
constexpr Arch kTensorReduction[] = {sm_103f, sm_110f};
constexpr Arch kSm100[] = {sm_100f};
constexpr Arch kSm100Specific[] = {sm_100a, sm_103a};
constexpr Arch kSm120[] = {sm_120f};
constexpr Arch kSm120Specific[] = {sm_120a, sm_121a};

// clang-format off
constexpr Row kRows[] = {
  // Arithmetic
  {"add|sub|mul .ROUND? .ftz? .f32x2", "=*b64, *b64, *b64", kAll},
  {"fma .ROUND .ftz? .f32x2", "=*b64, *b64, *b64, *b64", kAll},
  {"add|sub .ROUND? .sat? .f32 .f16|bf16", "=T, U, T", kAll},
  {"fma .ROUND .sat? .f32 .f16|bf16", "=T, U, U, T", kAll},
  {"min|max .ftz? .NaN? .abs? .f32", "=T, T, T, T", kAll, 88},
  {"redux .sync .min|max .abs? .NaN? .f32", "=T, T, u32", kSm100},
  {"setmaxnreg.inc|dec .sync .aligned .u32|s32", "imm<24..256%8>", kFamilies},

  // Narrow floats. With .rs, the last operand has the random bits that decide the rounding.
  {"cvt .rn|rz .satfinite .relu? .tf32 .f32", "=*b32, f32", kAll},
  {"cvt .rn .satfinite .relu? .e2m1x2 .f32", "=*b8, f32, f32", kFamilies},
  {"cvt .rn .satfinite .relu? .e2m3x2|e3m2x2 .f32", "=*b16, f32, f32", kFamilies},
  {"cvt .rn .relu? .f16x2 .e2m1x2", "=f16x2, *b8", kFamilies},
  {"cvt .rn .relu? .f16x2 .e2m3x2|e3m2x2", "=f16x2, *b16", kFamilies},
  {"cvt .rz|rp .satfinite? .ue8m0x2 .f32", "=*b16, f32, f32", kFamilies},
  {"cvt .rz|rp .satfinite? .ue8m0x2 .bf16x2", "=*b16, bf16x2", kFamilies},
  {"cvt .rn .bf16x2 .ue8m0x2", "=bf16x2, *b16", kFamilies},
  {"cvt .rs .relu? .satfinite? .f16x2|bf16x2 .f32", "=T, f32, f32, *b32", kSm100Specific, 87},
  {"cvt .rs .relu? .satfinite .e4m3x4|e5m2x4|e2m3x4|e3m2x4 .f32", "=*b32, {4*f32}, *b32", kSm100Specific, 87},
  {"cvt .rs .relu? .satfinite .e2m1x4 .f32", "=*b16, {4*f32}, *b32", kSm100Specific, 87},

  // Accesses of 256 bits, and others to memory
  {"ld .weak? .global? .LOADING|EVICTION? .LEVEL2? .HINT? .AHEAD? .v8 .WORD32", "=~T, [], u64?HINT", kAll, 88},
  {"ld .weak? .global? .LOADING|EVICTION? .LEVEL2? .HINT? .AHEAD? .v4 .WORD64", "=~T, [], u64?HINT", kAll, 88},
  {"ld .global .nc .ca|cg|cs|EVICTION? .LEVEL2? .HINT? .AHEAD? .v8 .WORD32", "=~T, [], u64?HINT", kAll, 88},
  {"ld .global .nc .ca|cg|cs|EVICTION? .LEVEL2? .HINT? .AHEAD? .v4 .WORD64", "=~T, [], u64?HINT", kAll, 88},
  {"ld .volatile .global? .AHEAD? .v8 .WORD32", "=~T, []", kAll, 88},
  {"ld .volatile .global? .AHEAD? .v4 .WORD64", "=~T, []", kAll, 88},
  {"ld .relaxed|acquire .REACH .global? .EVICTION? .LEVEL2? .HINT? .AHEAD? .v8 .WORD32", "=~T, [], u64?HINT", kAll, 88},
  {"ld .relaxed|acquire .REACH .global? .EVICTION? .LEVEL2? .HINT? .AHEAD? .v4 .WORD64", "=~T, [], u64?HINT", kAll, 88},
  {"st .weak? .global? .STORING|EVICTION? .LEVEL2? .HINT? .v8 .WORD32", "[], ~T, u64?HINT", kAll, 88},
  {"st .weak? .global? .STORING|EVICTION? .LEVEL2? .HINT? .v4 .WORD64", "[], ~T, u64?HINT", kAll, 88},
  {"st .volatile .global? .v8 .WORD32", "[], ~T", kAll, 88},
  {"st .volatile .global? .v4 .WORD64", "[], ~T", kAll, 88},
  {"st .relaxed|release .REACH .global? .EVICTION? .LEVEL2? .HINT? .v8 .WORD32", "[], ~T, u64?HINT", kAll, 88},
  {"st .relaxed|release .REACH .global? .EVICTION? .LEVEL2? .HINT? .v4 .WORD64", "[], ~T, u64?HINT", kAll, 88},
  {"st.bulk .weak? .shared::cta?", "[], u64<0..16777216%8>, imm<0>", kAll},
  {"st.async .release .gpu|sys .global? .DATA", "[], ~T", kAll, 87},
  {"st.async .mmio .release .sys .global? .DATA", "[], ~T", kAll, 87},
  {"red.async .release .gpu|sys .global? .add .LONG", "[], T", kAll, 87},
  {"red.async .mmio .release .sys .global? .add .LONG", "[], T", kAll, 87},
  {"multimem.ld_reduce .weak|relaxed|acquire? .REACH? .global? .add|min|max .acc::f16? .e4m3x4|e5m2x4", "=*b32, []", kMultimem},
  {"multimem.ld_reduce .weak|relaxed|acquire? .REACH? .global? .add|min|max .acc::f16? .v2|v4 .e4m3x4|e5m2x4", "={v*b32}, []", kMultimem},
  {"multimem.ld_reduce .weak|relaxed|acquire? .REACH? .global? .add|min|max .acc::f16? .v2|v4|v8 .e4m3x2|e5m2x2", "={v*b16}, []", kMultimem},
  {"multimem.ld_reduce .weak|relaxed|acquire? .REACH? .global? .add|min|max .acc::f16? .v4|v8 .FP8", "={v*b8}, []", kMultimem},
  {"multimem.st .weak|relaxed|release? .REACH? .global? .e4m3x4|e5m2x4", "[], *b32", kMultimem},
  {"multimem.st .weak|relaxed|release? .REACH? .global? .v2|v4 .e4m3x4|e5m2x4", "[], {v*b32}", kMultimem},
  {"multimem.st .weak|relaxed|release? .REACH? .global? .v2|v4|v8 .e4m3x2|e5m2x2", "[], {v*b16}", kMultimem},
  {"multimem.st .weak|relaxed|release? .REACH? .global? .v4|v8 .FP8", "[], {v*b8}", kMultimem},

  // Bulk copies. With .cta_group::2, the mbarrier may be in the other block of a pair.
  {"cp.async.bulk .global .shared::cta .bulk_group .HINT? .cp_mask", "[global], [shared], u32<%16>, u64?HINT, b16", kAll},
  {"cp.async.bulk.tensor .DIMS .shared::cluster .global .tile? .COUNTED .MULTICAST? .CTAS .HINT?", "[shared], [tensor], [shared], u16?MULTICAST, u64?HINT", kTensor},
  {"cp.async.bulk.tensor .DIMS .shared::cta .global .tile? .COUNTED .CTAS .HINT?", "[shared], [tensor], [shared], u64?HINT", kTensor},
  {"cp.async.bulk.tensor .3d|4d|5d .shared::cluster .global .im2col .COUNTED .MULTICAST? .CTAS .HINT?", "[shared], [tensor], [shared], {d-2*u16}, u16?MULTICAST, u64?HINT", kTensor},
  {"cp.async.bulk.tensor .3d|4d|5d .shared::cta .global .im2col .COUNTED .CTAS .HINT?", "[shared], [tensor], [shared], {d-2*u16}, u64?HINT", kTensor},
  {"cp.async.bulk.tensor .3d|4d|5d .shared::cluster .global .im2col::w|im2col::w::128 .COUNTED .MULTICAST? .CTAS? .HINT?", "[shared], [tensor], [shared], {2*u16}, u16?MULTICAST, u64?HINT", kTensor},
  {"cp.async.bulk.tensor .3d|4d|5d .shared::cta .global .im2col::w|im2col::w::128 .COUNTED .CTAS? .HINT?", "[shared], [tensor], [shared], {2*u16}, u64?HINT", kTensor},
  {"cp.async.bulk.tensor .3d|4d|5d .shared::cta .global .im2col::w .COUNTED .HINT?", "[shared], [tensor], [shared], {2*u16}, u64?HINT", kAll},
  {"cp.async.bulk.tensor .2d .shared::cluster .global .tile::gather4 .COUNTED .MULTICAST? .CTAS? .HINT?", "[shared], [5*s32], [shared], u16?MULTICAST, u64?HINT", kTensor},
  {"cp.async.bulk.tensor .2d .shared::cta .global .tile::gather4 .COUNTED .CTAS .HINT?", "[shared], [5*s32], [shared], u64?HINT", kTensor},
  {"cp.async.bulk.tensor .2d .shared::cta .global .tile::gather4 .COUNTED .HINT?", "[shared], [5*s32], [shared], u64?HINT", kAll},
  {"cp.async.bulk.tensor .2d .global .shared::cta .tile::scatter4 .bulk_group .HINT?", "[5*s32], [shared], u64?HINT", kTensor},
  {"cp.async.bulk.prefetch.tensor .2d .L2 .global .tile::gather4 .HINT?", "[5*s32], u64?HINT", kTensor},
  {"cp.async.bulk.prefetch.tensor .3d|4d|5d .L2 .global .im2col::w|im2col::w::128 .HINT?", "[tensor], {2*u16}, u64?HINT", kTensor},

  // Tensor maps
  {"tensormap.replace .tile .global_address .global|shared::cta? .b1024 .b64", "[], u64", kFamilies},
  {"tensormap.replace .tile .rank .global|shared::cta? .b1024 .b32", "[], u32<0..4>", kFamilies},
  {"tensormap.replace .tile .box_dim|global_dim|element_stride .global|shared::cta? .b1024 .b32", "[], imm<0..4>, u32", kFamilies},
  {"tensormap.replace .tile .global_stride .global|shared::cta? .b1024 .b64", "[], imm<0..4>, u64", kFamilies},
  {"tensormap.replace .tile .elemtype .global|shared::cta? .b1024 .b32", "[], imm<0..15>", kFamilies},
  {"tensormap.replace .tile .interleave_layout .global|shared::cta? .b1024 .b32", "[], imm<0..2>", kFamilies},
  {"tensormap.replace .tile .swizzle_mode|swizzle_atomicity .global|shared::cta? .b1024 .b32", "[], imm<0..3>", kFamilies},
  {"tensormap.replace .tile .fill_mode .global|shared::cta? .b1024 .b32", "[], imm<0..1>", kFamilies},

  // Cluster launch control
  {"clusterlaunchcontrol.try_cancel .async .shared::cta? .COUNTED .b128", "[], []", kAll},
  {"clusterlaunchcontrol.try_cancel .async .shared::cta? .COUNTED .multicast::cluster::all .b128", "[], []", kFamilies},
  {"clusterlaunchcontrol.query_cancel .is_canceled .pred .b128", "=pred, b128", kAll},
  {"clusterlaunchcontrol.query_cancel .get_first_ctaid .v4 .b32 .b128", "={4*b32}, b128", kAll},
  {"clusterlaunchcontrol.query_cancel .get_first_ctaid::x|get_first_ctaid::y|get_first_ctaid::z .b32 .b128", "=b32, b128", kAll},

  // Fragments of bytes
  {"ldmatrix .sync .aligned .m16n16 .x1|x2 .trans .SHARED? .b8", "={2x*b32}, []", kFamilies},
  {"ldmatrix .sync .aligned .m16n16 .x1|x2 .trans .SHARED? .b8x16 .PACKED", "={2x*b32}, []", kFamilies},
  {"ldmatrix .sync .aligned .m8n16 .x1|x2|x4 .SHARED? .b8x16 .PACKED", "={x*b32}, []", kFamilies},
  {"stmatrix .sync .aligned .m16n8 .x1|x2|x4 .trans .SHARED? .b8", "[], {x*b32}<none>", kFamilies},

  // mma of narrow floats. Each word of scales is followed by its first byte and its first lane.
  {"mma .sync .aligned .m16n8k32 .row .col .kind::f8f6f4 .f32 .SMALL .SMALL .f32", "={D}, {A}, {B}, {C}", kSm120, 87},
  {"mma .sync .aligned .m16n8k32 .row .col .kind::f8f6f4 .f16 .SMALL .SMALL .f16", "={D}, {A}, {B}, {C}", kSm120, 87},
  {"mma .sync .aligned .m16n8k32 .row .col .kind::f8f6f4 .f32 .FP8 .FP8 .f32", "={D}, {A}, {B}, {C}", kTensor, 87},
  {"mma .sync .aligned .m16n8k32 .row .col .kind::f8f6f4 .f16 .FP8 .FP8 .f16", "={D}, {A}, {B}, {C}", kTensor, 87},
  {"mma .sp::ordered_metadata .sync .aligned .m16n8k64 .row .col .kind::f8f6f4 .f32 .FP8 .FP8 .f32", "={D}, {A}, {B}, {C}, u32<none>, imm<0>", kTensor, 87},
  {"mma .sync .aligned .m16n8k32 .row .col .kind::mxf8f6f4 .block_scale .scale_vec::1X? .f32 .SMALL .SMALL .f32 .ue8m0", "={D}, {A}, {B}, {C}, b32<none>, {2*u16}<0..3>, b32<none>, {2*u16}<0..3>", kSm120, 87},
  {"mma .sync .aligned .m16n8k64 .row .col .kind::mxf4 .block_scale .scale_vec::2X? .f32 .e2m1 .e2m1 .f32 .ue8m0", "={D}, {A}, {B}, {C}, b32<none>, {2*u16}<0..3>, b32<none>, {2*u16}<0..3>", kSm120, 87},
  {"mma .sync .aligned .m16n8k64 .row .col .kind::mxf4nvf4 .block_scale .scale_vec::2X .f32 .e2m1 .e2m1 .f32 .ue8m0", "={D}, {A}, {B}, {C}, b32<none>, {2*u16}<0..3>, b32<none>, {2*u16}<0..3>", kSm120, 87},
  {"mma .sync .aligned .m16n8k64 .row .col .kind::mxf4nvf4 .block_scale .scale_vec::4X .f32 .e2m1 .e2m1 .f32 .ue4m3", "={D}, {A}, {B}, {C}, b32<none>, {2*u16}<0..3>, b32<none>, {2*u16}<0..3>", kSm120, 87},
  {"mma .sp::ordered_metadata .sync .aligned .m16n8k64 .row .col .kind::f8f6f4 .f32 .SMALL .SMALL .f32", "={D}, {A}, {B}, {C}, u32<none>, imm<0>", kSm120, 87},
  {"mma .sp::ordered_metadata .sync .aligned .m16n8k64 .row .col .kind::f8f6f4 .f16 .SMALL .SMALL .f16", "={D}, {A}, {B}, {C}, u32<none>, imm<0>", kSm120, 87},
  {"mma .sp::ordered_metadata .sync .aligned .m16n8k64 .row .col .kind::mxf8f6f4 .block_scale .scale_vec::1X? .f32 .SMALL .SMALL .f32 .ue8m0", "={D}, {A}, {B}, {C}, u32<none>, imm<0>, b32<none>, {2*u16}<0..3>, b32<none>, {2*u16}<0..3>", kSm120, 87},
  {"mma .sp::ordered_metadata .sync .aligned .m16n8k128 .row .col .kind::mxf4 .block_scale .scale_vec::2X? .f32 .e2m1 .e2m1 .f32 .ue8m0", "={D}, {A}, {B}, {C}, u32<none>, imm<0>, b32<none>, {2*u16}<0..3>, b32<none>, {2*u16}<0..3>", kSm120Specific, 87},
  {"mma .sp::ordered_metadata .sync .aligned .m16n8k128 .row .col .kind::mxf4nvf4 .block_scale .scale_vec::2X .f32 .e2m1 .e2m1 .f32 .ue8m0", "={D}, {A}, {B}, {C}, u32<none>, imm<0>, b32<none>, {2*u16}<0..3>, b32<none>, {2*u16}<0..3>", kSm120Specific, 87},
  {"mma .sp::ordered_metadata .sync .aligned .m16n8k128 .row .col .kind::mxf4nvf4 .block_scale .scale_vec::4X .f32 .e2m1 .e2m1 .f32 .ue4m3", "={D}, {A}, {B}, {C}, u32<none>, imm<0>, b32<none>, {2*u16}<0..3>, b32<none>, {2*u16}<0..3>", kSm120Specific, 87},

  // Tensor memory
  {"tcgen05.alloc .CTAS .sync .aligned .shared::cta? .b32", "[], u32<32|64|128|256|512>", kTensor},
  {"tcgen05.dealloc .CTAS .sync .aligned .b32", "u32, u32<32|64|128|256|512>", kTensor},
  {"tcgen05.relinquish_alloc_permit .CTAS .sync .aligned", "", kTensor},
  {"tcgen05.ld .sync .aligned .16x64b|32x32b .REPEATS|x128 .pack::16b? .b32", "={x*b32}, [tmem]", kTensor},
  {"tcgen05.ld .sync .aligned .16x32bx2 .REPEATS|x128 .pack::16b? .b32", "={x*b32}, [tmem], imm", kTensor},
  {"tcgen05.ld .sync .aligned .16x128b .REPEATS .pack::16b? .b32", "={2x*b32}, [tmem]", kTensor},
  {"tcgen05.ld .sync .aligned .16x256b .x1|x2|x4|x8|x16|x32 .pack::16b? .b32", "={4x*b32}, [tmem]", kTensor},
  {"tcgen05.ld.red .sync .aligned .32x32b .SEVERAL .min|max .abs? .NaN? .f32", "={x*T}, =T, [tmem]", kTensorReduction, 88},
  {"tcgen05.ld.red .sync .aligned .32x32b .SEVERAL .min|max .u32|s32", "={x*T}, =T, [tmem]", kTensorReduction, 88},
  {"tcgen05.ld.red .sync .aligned .16x32bx2 .SEVERAL .min|max .abs? .NaN? .f32", "={x*T}, =T, [tmem], imm", kTensorReduction, 88},
  {"tcgen05.ld.red .sync .aligned .16x32bx2 .SEVERAL .min|max .u32|s32", "={x*T}, =T, [tmem], imm", kTensorReduction, 88},
  {"tcgen05.st .sync .aligned .16x64b|32x32b .REPEATS|x128 .unpack::16b? .b32", "[tmem], {x*b32}", kTensor},
  {"tcgen05.st .sync .aligned .16x32bx2 .REPEATS|x128 .unpack::16b? .b32", "[tmem], imm, {x*b32}", kTensor},
  {"tcgen05.st .sync .aligned .16x128b .REPEATS .unpack::16b? .b32", "[tmem], {2x*b32}", kTensor},
  {"tcgen05.st .sync .aligned .16x256b .x1|x2|x4|x8|x16|x32 .unpack::16b? .b32", "[tmem], {4x*b32}", kTensor},
  {"tcgen05.cp .CTAS .128x256b|4x256b|128x128b .b8x16? .PACKED?", "[tmem], u64", kTensor},
  {"tcgen05.cp .CTAS .64x128b .warpx2::02_13|warpx2::01_23 .b8x16? .PACKED?", "[tmem], u64", kTensor},
  {"tcgen05.cp .CTAS .32x128b .warpx4 .b8x16? .PACKED?", "[tmem], u64", kTensor},
  {"tcgen05.shift .CTAS .down", "[tmem]", kTensorSpecific},
  {"tcgen05.wait::ld|wait::st .sync .aligned", "", kTensor},
  {"tcgen05.fence::before_thread_sync|fence::after_thread_sync", "", kTensor},
  {"tcgen05.commit .CTAS .mbarrier::arrive::one .shared::cluster? .MULTICAST? .b64", "[], b16?MULTICAST", kTensor},

  // Its products: D, A, B, a sparse A's positions and the instruction descriptor; then the lanes to
  // leave alone or the scales; then whether to add to D, and a power of two to divide D by first.
  {"tcgen05.mma.sp? .CTAS .KIND .KEEP_A?", "[*tmem], u64/[*tmem], u64, [*tmem]?sp, u32, {lanes*b32}?, pred", kTensor},
  {"tcgen05.mma.sp? .CTAS .KIND .ashift .DROP_A?", "[*tmem], [*tmem], u64, [*tmem]?sp, u32, {lanes*b32}?, pred", kTensor},
  {"tcgen05.mma.sp? .CTAS .kind::f16|kind::tf32 .KEEP_A?", "[*tmem], u64/[*tmem], u64, [*tmem]?sp, u32, {lanes*b32}?, pred, imm<0..15>", kSm100},
  {"tcgen05.mma.sp? .CTAS .kind::f16|kind::tf32 .ashift .DROP_A?", "[*tmem], [*tmem], u64, [*tmem]?sp, u32, {lanes*b32}?, pred, imm<0..15>", kSm100},
  {"tcgen05.mma.sp? .CTAS .kind::i8 .KEEP_A?", "[*tmem], u64/[*tmem], u64, [*tmem]?sp, u32, {lanes*b32}?, pred", kTensorIntegers},
  {"tcgen05.mma.sp? .CTAS .kind::i8 .ashift .DROP_A?", "[*tmem], [*tmem], u64, [*tmem]?sp, u32, {lanes*b32}?, pred", kTensorIntegers},
  {"tcgen05.mma.sp? .CTAS .kind::mxf8f6f4 .block_scale .block32? .KEEP_A?", "[*tmem], u64/[*tmem], u64, [*tmem]?sp, u32, [*tmem], [*tmem], pred", kTensor, 88},
  {"tcgen05.mma.sp? .CTAS .kind::mxf8f6f4 .block_scale .scale_vec::1X .KEEP_A?", "[*tmem], u64/[*tmem], u64, [*tmem]?sp, u32, [*tmem], [*tmem], pred", kTensorSpecific},
  {"tcgen05.mma .CTAS .kind::mxf4 .block_scale .block32? .KEEP_A?", "[*tmem], u64/[*tmem], u64, u32, [*tmem], [*tmem], pred", kTensor, 88},
  {"tcgen05.mma .CTAS .kind::mxf4nvf4 .block_scale .block16|block32 .KEEP_A?", "[*tmem], u64/[*tmem], u64, u32, [*tmem], [*tmem], pred", kTensor},
  {"tcgen05.mma.sp .CTAS .kind::mxf4 .block_scale .block32? .KEEP_A?", "[*tmem], u64/[*tmem], u64, [*tmem], u32, [*tmem], [*tmem], pred", kTensorSpecific, 88},
  {"tcgen05.mma.sp? .CTAS .kind::mxf4 .block_scale .scale_vec::2X .KEEP_A?", "[*tmem], u64/[*tmem], u64, [*tmem]?sp, u32, [*tmem], [*tmem], pred", kTensorSpecific},
  {"tcgen05.mma.sp? .CTAS .kind::mxf4nvf4 .block_scale .scale_vec::2X|scale_vec::4X|block16|block32 .KEEP_A?", "[*tmem], u64/[*tmem], u64, [*tmem]?sp, u32, [*tmem], [*tmem], pred", kTensorSpecific},
  {"tcgen05.mma.ws.sp? .cta_group::1 .KIND .KEEP_B?", "[*tmem], u64/[*tmem], u64, [*tmem]?sp, u32, pred, u64?", kTensor},
  {"tcgen05.mma.ws.sp? .cta_group::1 .kind::i8 .KEEP_B?", "[*tmem], u64/[*tmem], u64, [*tmem]?sp, u32, pred, u64?", kTensorIntegers},
};
// clang-format on

}  // namespace

std::span<const Form> blackwell_forms() {
  static const std::vector<Form> all = [] {
    std::vector<Form> each;
    for (const auto& [pattern, operands, targets, version] : kRows) {
      for (const Arch target : targets) each.push_back({pattern, operands, {target, version}});
    }
    return each;
  }();
  return all;
}

}  // namespace ptxgen::ptx::isa
