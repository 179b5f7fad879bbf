// Loads, stores and atomics.

#include "ptx/table/table.hpp"

namespace ptxgen::ptx::isa {
namespace {

// clang-format off
constexpr Form kForms[] = {
  // Loads. A vector has at most 128 bits.
  {"ld .weak? .READABLE? .LOADING? .v2|v4? .DATA|b128", "=~T, []"},
  {"ld .weak? .global? .LOADING|EVICTION? .HINT? .AHEAD? .v2|v4? .DATA|b128", "=~T, [], u64?HINT"},
  {"ld .global .nc .ca|cg|cs|EVICTION? .HINT? .AHEAD? .v2|v4? .DATA|b128", "=~T, [], u64?HINT"},
  {"ld .volatile .COMMON? .v2|v4? .DATA|b128", "=~T, []"},
  {"ld .volatile .global? .AHEAD .v2|v4? .DATA|b128", "=~T, []"},
  {"ld .relaxed|acquire .REACH .COMMON? .v2|v4? .DATA|b128", "=~T, []", kSm70},
  {"ld .relaxed|acquire .REACH .global? .EVICTION? .HINT? .AHEAD? .v2|v4? .DATA|b128", "=~T, [], u64?HINT", kSm70},
  {"ld .mmio .relaxed .sys .global? .DATA|b128", "=~T, []", {Arch::sm_70, 82}},
  {"ldu .global? .v2|v4? .DATA|b128", "=~T, []"},

  // Stores
  {"st .weak? .WRITABLE? .STORING? .v2|v4? .DATA|b128", "[], ~T"},
  {"st .weak? .global? .STORING|EVICTION? .HINT? .v2|v4? .DATA|b128", "[], ~T, u64?HINT"},
  {"st .volatile .COMMON? .v2|v4? .DATA|b128", "[], ~T"},
  {"st .relaxed|release .REACH .COMMON? .v2|v4? .DATA|b128", "[], ~T", kSm70},
  {"st .relaxed|release .REACH .global? .EVICTION? .HINT? .v2|v4? .DATA|b128", "[], ~T, u64?HINT", kSm70},
  {"st .mmio .relaxed .sys .global? .DATA|b128", "[], ~T", {Arch::sm_70, 82}},

  // Caches
  {"prefetch .global|local? .L1|L2", "[]"},
  {"prefetch .global? .L2::evict_last|L2::evict_normal", "[]", {Arch::sm_80, 74}},
  {"prefetchu .L1", "[]"},
  {"applypriority .global? .L2::evict_normal", "[], imm<128>", {Arch::sm_80, 74}},
  {"discard .global? .L2", "[], imm<128>", {Arch::sm_80, 74}},
  {"createpolicy.fractional .PRIORITY .L2::evict_first|L2::evict_unchanged? .b64", "=u64, f32?", {Arch::sm_80, 74}},
  {"createpolicy.range .global? .PRIORITY .L2::evict_first|L2::evict_unchanged? .b64", "=u64, [], u32, u32", {Arch::sm_80, 74}},
  {"createpolicy.cvt .L2 .b64", "=u64, u64", {Arch::sm_80, 74}},

  // Atomics
  {"atom .SEM? .REACH? .COMMON? .add .HINT? .u32|s32|u64|f32", "=T/=_, [], T, u64?HINT"},
  {"atom .SEM? .REACH? .COMMON? .add .HINT? .f64", "=T/=_, [], T, u64?HINT", kSm60},
  {"atom .SEM? .REACH? .COMMON? .min|max .HINT? .LONG", "=T/=_, [], T, u64?HINT"},
  {"atom .SEM? .REACH? .COMMON? .inc|dec .HINT? .u32", "=T/=_, [], T, u64?HINT"},
  {"atom .SEM? .REACH? .COMMON? .LOGIC|exch .HINT? .b32|b64", "=T/=_, [], T, u64?HINT"},
  {"atom .SEM? .REACH? .COMMON? .exch .HINT? .b128", "=T/=_, [], T, u64?HINT", {Arch::sm_90, 83}},
  {"atom .SEM? .REACH? .COMMON? .cas .b32|b64", "=T/=_, [], T, T"},
  {"atom .SEM? .REACH? .COMMON? .cas .b16", "=T/=_, [], T, T", {Arch::sm_70, 63}},
  {"atom .SEM? .REACH? .COMMON? .cas .b128", "=T/=_, [], T, T", {Arch::sm_90, 83}},
  {"atom .SEM? .REACH? .COMMON? .add .noftz .HINT? .f16x2", "=T/=_, [], T, u64?HINT", {Arch::sm_60, 62}},
  {"atom .SEM? .REACH? .COMMON? .add .noftz .HINT? .f16", "=T/=_, [], T, u64?HINT", {Arch::sm_70, 63}},
  {"atom .SEM? .REACH? .COMMON? .add .noftz .HINT? .BRAIN", "=T, [], T, u64?HINT", kSm90},
  {"atom .SEM? .REACH? .global? .add .HINT? .v2|v4 .f32", "={v*T}/=_, [], {v*T}, u64?HINT", {Arch::sm_90, 81}},
  {"atom .SEM? .REACH? .global? .add|min|max .noftz .HINT? .v2|v4|v8 .HALF|BRAIN", "={v*T}, [], {v*T}, u64?HINT", {Arch::sm_90, 81}},

  // Reductions
  {"red .relaxed|release? .REACH? .COMMON? .add .HINT? .u32|s32|u64|f32", "[], T, u64?HINT"},
  {"red .relaxed|release? .REACH? .COMMON? .add .HINT? .f64", "[], T, u64?HINT", kSm60},
  {"red .relaxed|release? .REACH? .COMMON? .min|max .HINT? .LONG", "[], T, u64?HINT"},
  {"red .relaxed|release? .REACH? .COMMON? .inc|dec .HINT? .u32", "[], T, u64?HINT"},
  {"red .relaxed|release? .REACH? .COMMON? .LOGIC .HINT? .b32|b64", "[], T, u64?HINT"},
  {"red .relaxed|release? .REACH? .COMMON? .add .noftz .HINT? .f16x2", "[], T, u64?HINT", {Arch::sm_60, 62}},
  {"red .relaxed|release? .REACH? .COMMON? .add .noftz .HINT? .f16", "[], T, u64?HINT", {Arch::sm_70, 63}},
  {"red .relaxed|release? .REACH? .COMMON? .add .noftz .HINT? .BRAIN", "[], T, u64?HINT", kSm90},
  {"red .relaxed|release? .REACH? .global? .add .HINT? .v2|v4 .f32", "[], {v*T}, u64?HINT", {Arch::sm_90, 81}},
  {"red .relaxed|release? .REACH? .global? .add|min|max .noftz .HINT? .v2|v4|v8 .HALF|BRAIN", "[], {v*T}, u64?HINT", {Arch::sm_90, 81}},

  // The same address on several GPUs
  {"multimem.ld_reduce .weak|relaxed|acquire? .REACH? .global? .LOGIC .b32|b64", "=T, []", {Arch::sm_90, 81}},
  {"multimem.ld_reduce .weak|relaxed|acquire? .REACH? .global? .add .u32|s32|u64|f32|f64", "=T, []", {Arch::sm_90, 81}},
  {"multimem.ld_reduce .weak|relaxed|acquire? .REACH? .global? .min|max .LONG", "=T, []", {Arch::sm_90, 81}},
  {"multimem.ld_reduce .weak|relaxed|acquire? .REACH? .global? .add .v2|v4 .f32", "={v*T}, []", {Arch::sm_90, 81}},
  {"multimem.ld_reduce .weak|relaxed|acquire? .REACH? .global? .add|min|max .acc::f32? .f16x2|bf16x2", "=T, []", {Arch::sm_90, 81}},
  {"multimem.ld_reduce .weak|relaxed|acquire? .REACH? .global? .add|min|max .acc::f32? .v2|v4|v8 .HALF|BRAIN", "={v*T}, []", {Arch::sm_90, 81}},
  {"multimem.st .weak|relaxed|release? .REACH? .global? .b32|b64|LONG|f32|f64|f16x2|bf16x2", "[], T", {Arch::sm_90, 81}},
  {"multimem.st .weak|relaxed|release? .REACH? .global? .v2|v4|v8 .f32|HALF|BRAIN", "[], {v*T}", {Arch::sm_90, 81}},
  {"multimem.red .relaxed|release? .REACH? .global? .LOGIC .b32|b64", "[], T", {Arch::sm_90, 81}},
  {"multimem.red .relaxed|release? .REACH? .global? .add .u32|s32|u64|f32|f64|f16x2|bf16x2", "[], T", {Arch::sm_90, 81}},
  {"multimem.red .relaxed|release? .REACH? .global? .min|max .LONG", "[], T", {Arch::sm_90, 81}},
  {"multimem.red .relaxed|release? .REACH? .global? .add .v2|v4|v8 .f32|HALF|BRAIN", "[], {v*T}", {Arch::sm_90, 81}},

  // The stack
  {"alloca .u32|u64", "=T, T, imm<1|2|4|8|16|32|64|128|256|512|1024>?", {Arch::sm_52, 73}},
  {"stacksave .u32|u64", "=T", {Arch::sm_52, 73}},
  {"stackrestore .u32|u64", "T<none>", {Arch::sm_52, 73}},
};
// clang-format on

}  // namespace

std::span<const Form> memory_forms() { return kForms; }

}  // namespace ptxgen::ptx::isa
