// Integers, bits, predicates, and the video instructions.

#include "ptx/table/table.hpp"

namespace ptxgen::ptx::isa {
namespace {

// clang-format off
constexpr Form kForms[] = {
  // Arithmetic
  {"add|sub|div|rem|min|max .INT", "=T, T, T"},
  {"add|sub .sat .s32", "=T, T, T"},
  {"add|min|max .u16x2|s16x2", "=*b32, *b32, *b32", kAsync},
  {"min|max .relu .s16x2", "=*b32, *b32, *b32", kAsync},
  {"min|max .relu .s32", "=T, T, T", kAsync},
  {"mul.lo|hi .INT", "=T, T, T"},
  {"mul.wide .u16|u32|s16|s32", "=W, T, T"},
  {"mad.lo|hi .INT", "=T, T, T, T"},
  {"mad.wide .u16|u32|s16|s32", "=W, T, T, W"},
  {"mad|mad24.hi .sat .s32", "=T, T, T, T"},
  {"mul24.lo|hi .u32|s32", "=T, T, T"},
  {"mad24.lo|hi .u32|s32", "=T, T, T, T"},
  {"neg|abs .s16|s32|s64", "=T, T"},
  {"sad .INT", "=T, T, T, T"},
  {"dp4a .u32|s32 .u32|s32", "=u32, T, U, u32", {Arch::sm_61, 50}},
  {"dp2a.lo|hi .u32|s32 .u32|s32", "=u32, T, U, u32", {Arch::sm_61, 50}},

  // With the carry flag
  {"add|sub .cc .LONG", "=T, T, T"},
  {"addc|subc .cc? .LONG", "=T, T, T"},
  {"mad.lo|hi .cc .LONG", "=T, T, T, T"},
  {"madc.lo|hi .cc? .LONG", "=T, T, T, T"},

  // Bits
  {"and|or|xor .pred|BITS", "=T, T, T"},
  {"not .pred|BITS", "=T, T"},
  {"cnot .BITS", "=T, T"},
  {"shl .BITS", "=T, T, u32"},
  {"shr .BITS|INT", "=T, T, u32"},
  {"shf.l|r .clamp|wrap .b32", "=T, T, T, u32"},
  {"popc|clz .b32|b64", "=u32, T"},
  {"brev .b32|b64", "=T, T"},
  {"bfind .shiftamt? .LONG", "=u32, T"},
  {"fns .b32", "=T, T, T, s32", since(60)},
  {"bfe .LONG", "=T, T, u32<0..255>, u32<0..255>"},
  {"bfi .b32|b64", "=T, T, T, u32<0..255>, u32<0..255>"},
  {"bmsk .clamp|wrap .b32", "=u32, u32, u32", {Arch::sm_70, 76}},
  {"szext .clamp|wrap .u32|s32", "=T, T, u32", {Arch::sm_70, 76}},
  {"prmt .b32 .f4e|b4e|rc8|ecl|ecr|rc16?", "=T, T, T, T"},
  {"lop3 .b32", "=T, T, T, T, imm<0..255>", since(43)},
  {"lop3 .and|or .b32", "=T|pred, T, T, T, imm<0..255>, pred", {Arch::sm_70, 82}},

  // Comparison and selection
  {"setp .eq|ne .LOGIC? .BITS", "=pred/=pred|pred/=_, T, T, pred?LOGIC"},
  {"setp .ORDER .LOGIC? .INT", "=pred/=pred|pred/=_, T, T, pred?LOGIC"},
  {"setp .lo|ls|hi|hs .LOGIC? .UNSIGNED", "=pred/=pred|pred/=_, T, T, pred?LOGIC"},
  {"set .eq|ne .LOGIC? .u32|s32|f32|f16 .BITS", "=T, U, U, pred?LOGIC"},
  {"set .ORDER .LOGIC? .u32|s32|f32|f16 .INT", "=T, U, U, pred?LOGIC"},
  {"set .lo|ls|hi|hs .LOGIC? .u32|s32|f32|f16 .UNSIGNED", "=T, U, U, pred?LOGIC"},
  {"set .eq|ne .LOGIC? .bf16 .BITS", "=T, U, U, pred<none>?LOGIC"},
  {"set .ORDER .LOGIC? .bf16 .INT", "=T, U, U, pred<none>?LOGIC"},
  {"selp .WORD", "=T, T, T, pred"},
  {"slct .WORD .s32", "=T, T, T, U"},
  {"slct .ftz? .WORD .f32", "=T, T, T, U"},

  // Video
  {"vadd|vsub|vabsdiff|vmin|vmax .VIDEO .VIDEO .VIDEO .sat?", "=u32, u32.part, u32.part"},
  {"vadd|vsub|vabsdiff|vmin|vmax .VIDEO .VIDEO .VIDEO .sat? .add|min|max?", "=u32.part, u32.part, u32.part, u32"},
  {"vshl|vshr .VIDEO .VIDEO .u32 .sat? .clamp|wrap", "=u32, u32.part, u32.part"},
  {"vshl|vshr .VIDEO .VIDEO .u32 .sat? .clamp|wrap .add|min|max?", "=u32.part, u32.part, u32.part, u32"},
  {"vset .VIDEO .VIDEO .ORDER", "=u32, u32.part, u32.part"},
  {"vset .VIDEO .VIDEO .ORDER .add|min|max?", "=u32.part, u32.part, u32.part, u32"},
  {"vmad .VIDEO .VIDEO .VIDEO .po? .sat? .shr7|shr15?", "=u32, u32.part, u32.part, u32"},
  {"vadd2|vsub2|vavrg2|vabsdiff2|vmin2|vmax2 .VIDEO .VIDEO .VIDEO .sat|add?", "=u32.halves, u32.halves<none>, u32.halves<none>, u32<none>"},
  {"vadd4|vsub4|vavrg4|vabsdiff4|vmin4|vmax4 .VIDEO .VIDEO .VIDEO .sat|add?", "=u32.bytes, u32.bytes<none>, u32.bytes<none>, u32<none>"},
  {"vset2 .VIDEO .VIDEO .ORDER .add?", "=u32.halves, u32.halves<none>, u32.halves<none>, u32<none>"},
  {"vset4 .VIDEO .VIDEO .ORDER .add?", "=u32.bytes, u32.bytes<none>, u32.bytes<none>, u32<none>"},
};
// clang-format on

}  // namespace

std::span<const Form> integer_forms() { return kForms; }

}  // namespace ptxgen::ptx::isa
