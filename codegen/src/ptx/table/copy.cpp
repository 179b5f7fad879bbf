// Asynchronous copies, and the tensor maps that describe some of them.

#include "ptx/table/table.hpp"

namespace ptxgen::ptx::isa {
namespace {

// clang-format off
constexpr Form kForms[] = {
  // Copies that a thread starts
  {"cp.async .ca .SHARED .global .HINT? .AHEAD?", "[shared], [global], imm<4|8|16>, u32<0..16>/pred?, u64?HINT", kSm80},
  {"cp.async .cg .SHARED .global .HINT? .AHEAD?", "[shared], [global], imm<16>, u32<0..16>/pred?, u64?HINT", kSm80},
  {"cp.async.commit_group|wait_all", "", kSm80},
  {"cp.async.wait_group", "imm<0..2147483647>", kSm80},
  {"cp.async.mbarrier.arrive .noinc? .SHARED? .b64", "[]", kSm80},
  {"st.async .weak|cluster? .shared::cluster? .COUNTED .v2|v4? .b32|b64|LONG|f32|f64", "[], ~T, []", {Arch::sm_90, 81}},
  {"red.async .relaxed .cluster .shared::cluster? .COUNTED .inc|dec .u32", "[], T, []", {Arch::sm_90, 81}},
  {"red.async .relaxed .cluster .shared::cluster? .COUNTED .min|max .u32|s32", "[], T, []", {Arch::sm_90, 81}},
  {"red.async .relaxed .cluster .shared::cluster? .COUNTED .LOGIC .b32", "[], T, []", {Arch::sm_90, 81}},
  {"red.async .relaxed .cluster .shared::cluster? .COUNTED .add .u32|s32|u64", "[], T, []", {Arch::sm_90, 81}},

  // Bulk copies of bytes
  {"cp.async.bulk .shared::cluster .global .COUNTED .MULTICAST? .HINT?", "[shared], [global], u32<%16>, [shared], u16?MULTICAST, u64?HINT", kAsync},
  {"cp.async.bulk .shared::cta .global .COUNTED .HINT?", "[shared], [global], u32<%16>, [shared], u64?HINT", {Arch::sm_90, 86}},
  {"cp.async.bulk .shared::cluster .shared::cta .COUNTED", "[shared], [shared], u32<%16>, [shared]", kAsync},
  {"cp.async.bulk .global .shared::cta .bulk_group .HINT?", "[global], [shared], u32<%16>, u64?HINT", kAsync},
  {"cp.async.bulk.prefetch .L2 .global .HINT?", "[], u32<%16>, u64?HINT", kAsync},
  {"cp.async.bulk.commit_group", "", kAsync},
  {"cp.async.bulk.wait_group .read?", "imm<0..2147483647>", kAsync},

  // Bulk reductions of bytes
  {"cp.reduce.async.bulk .shared::cluster .shared::cta .COUNTED .LOGIC .b32", "[shared], [shared], u32<%16>, [shared]", kAsync},
  {"cp.reduce.async.bulk .shared::cluster .shared::cta .COUNTED .add .u32|s32|u64", "[shared], [shared], u32<%16>, [shared]", kAsync},
  {"cp.reduce.async.bulk .shared::cluster .shared::cta .COUNTED .min|max .u32|s32", "[shared], [shared], u32<%16>, [shared]", kAsync},
  {"cp.reduce.async.bulk .shared::cluster .shared::cta .COUNTED .inc|dec .u32", "[shared], [shared], u32<%16>, [shared]", kAsync},
  {"cp.reduce.async.bulk .global .shared::cta .bulk_group .HINT? .LOGIC .b32|b64", "[global], [shared], u32<%16>, u64?HINT", kAsync},
  {"cp.reduce.async.bulk .global .shared::cta .bulk_group .HINT? .add .u32|s32|u64|f32|f64", "[global], [shared], u32<%16>, u64?HINT", kAsync},
  {"cp.reduce.async.bulk .global .shared::cta .bulk_group .HINT? .add .noftz .f16|bf16", "[global], [shared], u32<%16>, u64?HINT", kAsync},
  {"cp.reduce.async.bulk .global .shared::cta .bulk_group .HINT? .min|max .LONG|f16|bf16", "[global], [shared], u32<%16>, u64?HINT", kAsync},
  {"cp.reduce.async.bulk .global .shared::cta .bulk_group .HINT? .inc|dec .u32", "[global], [shared], u32<%16>, u64?HINT", kAsync},

  // Boxes of tensors
  {"cp.async.bulk.tensor .DIMS .shared::cluster .global .tile? .COUNTED .MULTICAST? .HINT?", "[shared], [tensor], [shared], u16?MULTICAST, u64?HINT", kAsync},
  {"cp.async.bulk.tensor .3d|4d|5d .shared::cluster .global .im2col .COUNTED .MULTICAST? .HINT?", "[shared], [tensor], [shared], {d-2*u16}, u16?MULTICAST, u64?HINT", kAsync},
  {"cp.async.bulk.tensor .DIMS .shared::cta .global .tile? .COUNTED .HINT?", "[shared], [tensor], [shared], u64?HINT", {Arch::sm_90, 86}},
  {"cp.async.bulk.tensor .3d|4d|5d .shared::cta .global .im2col .COUNTED .HINT?", "[shared], [tensor], [shared], {d-2*u16}, u64?HINT", {Arch::sm_90, 86}},
  {"cp.async.bulk.tensor .DIMS .global .shared::cta .tile? .bulk_group .HINT?", "[tensor], [shared], u64?HINT", kAsync},
  {"cp.async.bulk.tensor .3d|4d|5d .global .shared::cta .im2col_no_offs .bulk_group .HINT?", "[tensor], [shared], u64?HINT", kAsync},
  {"cp.reduce.async.bulk.tensor .DIMS .global .shared::cta .REDUCE .tile? .bulk_group .HINT?", "[tensor], [shared], u64?HINT", kAsync},
  {"cp.reduce.async.bulk.tensor .3d|4d|5d .global .shared::cta .REDUCE .im2col_no_offs .bulk_group .HINT?", "[tensor], [shared], u64?HINT", kAsync},
  {"cp.async.bulk.prefetch.tensor .DIMS .L2 .global .tile? .HINT?", "[tensor], u64?HINT", kAsync},
  {"cp.async.bulk.prefetch.tensor .3d|4d|5d .L2 .global .im2col .HINT?", "[tensor], {d-2*u16}, u64?HINT", kAsync},

  // Tensor maps
  {"prefetch .const|param? .tensormap", "[]", kAsync},
  {"tensormap.replace .tile .global_address .global|shared::cta? .b1024 .b64", "[], u64", {Arch::sm_90a, 83}},
  {"tensormap.replace .tile .rank .global|shared::cta? .b1024 .b32", "[], u32<0..4>", {Arch::sm_90a, 83}},
  {"tensormap.replace .tile .box_dim|global_dim|element_stride .global|shared::cta? .b1024 .b32", "[], imm<0..4>, u32", {Arch::sm_90a, 83}},
  {"tensormap.replace .tile .global_stride .global|shared::cta? .b1024 .b64", "[], imm<0..4>, u64", {Arch::sm_90a, 83}},
  {"tensormap.replace .tile .elemtype .global|shared::cta? .b1024 .b32", "[], imm<0..12>", {Arch::sm_90a, 83}},
  {"tensormap.replace .tile .interleave_layout .global|shared::cta? .b1024 .b32", "[], imm<0..2>", {Arch::sm_90a, 83}},
  {"tensormap.replace .tile .swizzle_mode .global|shared::cta? .b1024 .b32", "[], imm<0..3>", {Arch::sm_90a, 83}},
  {"tensormap.replace .tile .fill_mode .global|shared::cta? .b1024 .b32", "[], imm<0..1>", {Arch::sm_90a, 83}},
  {"tensormap.cp_fenceproxy .global .shared::cta .tensormap::generic .release .REACH .sync .aligned", "[global], [shared], imm<128>", {Arch::sm_90, 83}},
};
// clang-format on

}  // namespace

std::span<const Form> copy_forms() { return kForms; }

}  // namespace ptxgen::ptx::isa
