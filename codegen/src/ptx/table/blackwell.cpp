// The part of Blackwell's instructions that compilers commonly write. The simulator runs only the
// mma.

#include "ptx/table/table.hpp"

namespace ptxgen::ptx::isa {
namespace {

constexpr Needs kSm100{Arch::sm_100, 86};
constexpr Needs kTensorMemory{Arch::sm_100f, 86};

// clang-format off
constexpr Form kForms[] = {
  {"mma .sync .aligned .m16n8k64 .row .col .kind::mxf4 .block_scale .scale_vec::2X .f32 .e2m1 .e2m1 .f32 .ue8m0", "={D}, {A}, {B}, {C}, b32, {2*u16}, b32, {2*u16}", {Arch::sm_120a, 87}},
  {"add|sub|mul .ROUND? .ftz? .f32x2", "=b64, b64, b64", kSm100},
  {"fma .ROUND .ftz? .f32x2", "=b64, b64, b64, b64", kSm100},
  {"redux .sync .min|max .abs? .NaN? .f32", "=T, T, u32", kTensorMemory},

  // Tensor memory, whose addresses have 32 bits like shared ones
  {"tcgen05.alloc .CTAS .sync .aligned .shared::cta? .b32", "[], u32<32|64|128|256|512>", kTensorMemory},
  {"tcgen05.dealloc .CTAS .sync .aligned .b32", "u32, u32<32|64|128|256|512>", kTensorMemory},
  {"tcgen05.relinquish_alloc_permit .CTAS .sync .aligned", "", kTensorMemory},
  {"tcgen05.ld .sync .aligned .16x64b|32x32b .REPEATS|x128 .pack::16b? .b32", "={x*b32}, [shared]", kTensorMemory},
  {"tcgen05.ld .sync .aligned .16x32bx2 .REPEATS|x128 .pack::16b? .b32", "={x*b32}, [shared], imm", kTensorMemory},
  {"tcgen05.ld .sync .aligned .16x128b .REPEATS .pack::16b? .b32", "={2x*b32}, [shared]", kTensorMemory},
  {"tcgen05.ld .sync .aligned .16x256b .x1|x2|x4|x8|x16|x32 .pack::16b? .b32", "={4x*b32}, [shared]", kTensorMemory},
  {"tcgen05.st .sync .aligned .16x64b|32x32b .REPEATS|x128 .unpack::16b? .b32", "[shared], {x*b32}", kTensorMemory},
  {"tcgen05.st .sync .aligned .16x32bx2 .REPEATS|x128 .unpack::16b? .b32", "[shared], imm, {x*b32}", kTensorMemory},
  {"tcgen05.st .sync .aligned .16x128b .REPEATS .unpack::16b? .b32", "[shared], {2x*b32}", kTensorMemory},
  {"tcgen05.st .sync .aligned .16x256b .x1|x2|x4|x8|x16|x32 .unpack::16b? .b32", "[shared], {4x*b32}", kTensorMemory},
  {"tcgen05.wait::ld|wait::st .sync .aligned", "", kTensorMemory},
  {"tcgen05.fence::before_thread_sync|fence::after_thread_sync", "", kTensorMemory},
  {"tcgen05.commit .CTAS .mbarrier::arrive::one .shared::cluster? .MULTICAST? .b64", "[], b16?MULTICAST", kTensorMemory},
  {"tcgen05.mma .cta_group::1 .kind::f16|kind::tf32|kind::f8f6f4", "[shared], b64/[shared], b64, b32, {4*b32}?, pred", kTensorMemory},
  {"tcgen05.mma .cta_group::2 .kind::f16|kind::tf32|kind::f8f6f4", "[shared], b64/[shared], b64, b32, {8*b32}?, pred", kTensorMemory},
};
// clang-format on

}  // namespace

std::span<const Form> blackwell_forms() { return kForms; }

}  // namespace ptxgen::ptx::isa
