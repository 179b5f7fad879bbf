// The instructions that ptxgen knows. A missing one is a new row here.
//
// A pattern is the mnemonic, then a slot per modifier: `.a|b` is a choice, `?` makes the slot
// optional, and a name in capitals is one of the sets below. `#` in a modifier is wgmma's N.
//
// An operand is one of:
//   T, U       a value of the opcode's first or second type; W is T at twice the width
//   u32, pred  a value of that type
//   ~T         data for ld, st or cvt: a vector under .v2 or .v4, and integers may sit in wider
//              registers
//   &T         a value, a special register or the address of a variable
//   {2*b32}    a vector. Its length may be x (from .x1, .x2 or .x4) or n/2 (half of wgmma's N)
//   T|pred     two results
//   []         an address in the opcode's state space; [shared] names the space
//   [tensor]   a tensor map, with as many coordinates as .1d to .5d says
//   !pred      a predicate that may be negated
//   ()         the results or arguments of a call
//   imm, label, function, _
// `=` before an operand means that it is written, and `+` that it is read and written.

#include <ptxgen/detail/ptx/isa.hpp>

namespace ptxgen::ptx::isa {
namespace {

constexpr Needs kSm60{Arch::sm_60, 50};
constexpr Needs kSm75{Arch::sm_75, 70};
constexpr Needs kWarpSync{Arch::sm_50, 60};
constexpr Needs kSm70{Arch::sm_70, 60};
constexpr Needs kSm80{Arch::sm_80, 70};
constexpr Needs kSm90{Arch::sm_90, 78};
constexpr Needs kAsync{Arch::sm_90, 80};
constexpr Needs kSm90a{Arch::sm_90a, 80};

struct ModifierSet {
  std::string_view name;
  std::string_view modifiers;
};

// clang-format off
constexpr ModifierSet kSets[] = {
  {"INT",    "u16|u32|u64|s16|s32|s64"},
  {"ANYINT", "u8|u16|u32|u64|s8|s16|s32|s64"},
  {"BITS",   "b16|b32|b64"},
  {"DATA",   "b8|b16|b32|b64|u8|u16|u32|u64|s8|s16|s32|s64|f32|f64"},
  {"WORD",   "b16|b32|b64|u16|u32|u64|s16|s32|s64|f32|f64"},
  {"ROUND",  "rn|rz|rm|rp"},
  {"WHOLE",  "rni|rzi|rmi|rpi"},
  {"ORDER",  "eq|ne|lt|le|gt|ge"},
  {"FORDER", "eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan"},
  {"NARROW", "b8|b16|b32|u8|u16|u32|s8|s16|s32|f32"},
  {"LONG",   "u32|u64|s32|s64"},
  {"LOGIC",  "and|or|xor"},
  {"SCOPE",  "cta|gpu|sys"},
  {"SHARED", "shared|shared::cta"},
  {"MEMORY", "global|shared|local"},
  {"SEM",    "relaxed|acquire|release|acq_rel"},
  {"DIMS",   "1d|2d|3d|4d|5d"},
  {"FP8",    "e4m3|e5m2"},
};

constexpr Form kForms[] = {
  // Integers
  {"add .INT",                                   "=T, T, T"},
  {"sub .INT",                                   "=T, T, T"},
  {"mul .lo|hi .INT",                            "=T, T, T"},
  {"mul .wide .u16|u32|s16|s32",                 "=W, T, T"},
  {"mad .lo|hi .INT",                            "=T, T, T, T"},
  {"mad .wide .u16|u32|s16|s32",                 "=W, T, T, W"},
  {"div .INT",                                   "=T, T, T"},
  {"rem .INT",                                   "=T, T, T"},
  {"min .INT",                                   "=T, T, T"},
  {"max .INT",                                   "=T, T, T"},
  {"neg|abs .s16|s32|s64",                       "=T, T"},
  {"add|sub .cc .u32|s32",                       "=T, T, T"},
  {"addc|subc .cc? .u32|s32",                    "=T, T, T"},
  {"mad .lo|hi .cc .u32|s32",                    "=T, T, T, T"},
  {"madc .lo|hi .cc? .u32|s32",                  "=T, T, T, T"},
  {"mul24 .lo|hi .u32|s32",                      "=T, T, T"},
  {"sad .INT",                                   "=T, T, T, T"},
  {"dp4a .u32|s32 .u32|s32",                     "=b32, T, U, b32", {Arch::sm_61, 50}},

  // Bits
  {"popc|clz .b32|b64",                          "=u32, T"},
  {"brev .b32|b64",                              "=T, T"},
  {"bfind .shiftamt? .LONG",                     "=u32, T"},
  {"bfe .LONG",                                  "=T, T, u32, u32"},
  {"bfi .b32|b64",                               "=T, T, T, u32, u32"},
  {"prmt .b32",                                  "=T, T, T, T"},
  {"lop3 .b32",                                  "=T, T, T, T, imm", {Arch::sm_50, 43}},
  {"shf .l|r .clamp|wrap .b32",                  "=T, T, T, u32"},

  // Floating point
  {"add|sub|mul .ROUND? .ftz? .sat? .f32",       "=T, T, T"},
  {"add|sub|mul .ROUND? .f64",                   "=T, T, T"},
  {"fma|mad .ROUND .ftz? .sat? .f32",            "=T, T, T, T"},
  {"fma|mad .ROUND .f64",                        "=T, T, T, T"},
  {"div .ROUND|approx|full .ftz? .f32",          "=T, T, T"},
  {"div .ROUND .f64",                            "=T, T, T"},
  {"min|max .ftz? .f32",                         "=T, T, T"},
  {"min|max|copysign .f64",                      "=T, T, T"},
  {"copysign .f32",                              "=T, T, T"},
  {"neg|abs .ftz? .f32",                         "=T, T"},
  {"neg|abs .f64",                               "=T, T"},
  {"rcp|sqrt .ROUND|approx .ftz? .f32",          "=T, T"},
  {"rcp|sqrt .ROUND .f64",                       "=T, T"},
  {"rcp .approx .ftz .f64",                      "=T, T"},
  {"rsqrt .approx .ftz? .f32|f64",               "=T, T"},
  {"sin|cos|lg2|ex2 .approx .ftz? .f32",         "=T, T"},
  {"tanh .approx .f32",                          "=T, T",       kSm75},
  {"testp .finite|infinite|number|notanumber|normal|subnormal .f32|f64", "=pred, T"},

  // Half precision
  {"abs .f16|f16x2",                             "=T, T",       {Arch::sm_60, 65}},
  {"abs .bf16|bf16x2",                           "=T, T",       kSm80},
  {"tanh|ex2 .approx .f16|f16x2",                "=T, T",       kSm75},
  {"add .rn? .f16|f16x2",                        "=T, T, T",    kSm60},
  {"sub .rn? .f16|f16x2",                        "=T, T, T",    kSm60},
  {"mul .rn? .f16|f16x2",                        "=T, T, T",    kSm60},
  {"fma .rn .f16|f16x2",                         "=T, T, T, T", kSm60},
  {"neg .f16|f16x2",                             "=T, T",       {Arch::sm_60, 60}},
  {"add .rn? .bf16|bf16x2",                      "=T, T, T",    kSm90},
  {"sub .rn? .bf16|bf16x2",                      "=T, T, T",    kSm90},
  {"mul .rn? .bf16|bf16x2",                      "=T, T, T",    kSm90},
  {"fma .rn .bf16|bf16x2",                       "=T, T, T, T", kSm80},
  {"neg .bf16|bf16x2",                           "=T, T",       kSm80},
  {"min .f16|f16x2|bf16|bf16x2",                 "=T, T, T",    kSm80},
  {"max .f16|f16x2|bf16|bf16x2",                 "=T, T, T",    kSm80},

  // Logic, comparison and selection
  {"and .pred|BITS",                             "=T, T, T"},
  {"or .pred|BITS",                              "=T, T, T"},
  {"xor .pred|BITS",                             "=T, T, T"},
  {"not .pred|BITS",                             "=T, T"},
  {"shl .BITS",                                  "=T, T, u32"},
  {"shr .BITS|INT",                              "=T, T, u32"},
  {"setp .eq|ne .BITS",                          "=pred, T, T"},
  {"setp .ORDER .INT",                           "=pred, T, T"},
  {"setp .lo|ls|hi|hs .u16|u32|u64",             "=pred, T, T"},
  {"setp .ORDER .LOGIC .INT",                    "=pred, T, T, !pred"},
  {"setp .FORDER .ftz? .f32",                    "=pred, T, T"},
  {"setp .FORDER .f64",                          "=pred, T, T"},
  {"setp .FORDER .LOGIC .f32|f64",               "=pred, T, T, !pred"},
  {"setp .FORDER .f16",                          "=pred, T, T", kSm60},
  {"setp .FORDER .bf16",                         "=pred, T, T", kSm90},
  {"set .FORDER .f16 .f16",                      "=T, U, U",    kSm60},
  {"selp .WORD",                                 "=T, T, T, pred"},

  // Moves and conversions
  {"mov .pred|WORD",                             "=T, &T"},
  {"mov .b32",                                   "=T, {2*b16}"},
  {"mov .b64",                                   "=T, {2*b32}"},
  {"mov .b32",                                   "={2*b16}, T"},
  {"mov .b64",                                   "={2*b32}, T"},
  {"mov .b64",                                   "=T, {4*b16}"},
  {"mov .b64",                                   "={4*b16}, T"},
  {"cvt .ANYINT .ANYINT",                        "=~T, ~U"},
  {"cvt .ROUND .f16|f32|f64 .ANYINT",            "=T, ~U"},
  {"cvt .WHOLE .sat? .ANYINT .f16|f64",          "=~T, U"},
  {"cvt .WHOLE .ftz? .sat? .ANYINT .f32",        "=~T, U"},
  {"cvt .WHOLE? .ftz? .sat? .f32 .f32",          "=T, U"},
  {"cvt .WHOLE .f64 .f64",                       "=T, U"},
  {"cvt .f32|f64 .f16",                          "=T, U"},
  {"cvt .ftz? .f64 .f32",                        "=T, U"},
  {"cvt .ROUND .f16 .f32|f64",                   "=T, U"},
  {"cvt .ROUND .ftz? .f32 .f64",                 "=T, U"},
  {"cvt .rn|rz .bf16 .f32",                      "=T, U",       kSm80},
  {"cvt .ROUND .bf16 .f64|INT",                  "=T, U",       kSm90},
  {"cvt .f32 .bf16",                             "=T, U",       {Arch::sm_80, 71}},
  {"cvt .rn|rz .f16x2|bf16x2 .f32",              "=T, U, U",    kSm80},
  {"cvt .rna .tf32 .f32",                        "=b32, f32",   kSm80},
  {"cvt .rn .satfinite .e4m3x2|e5m2x2 .f32",     "=b16, f32, f32", {Arch::sm_89, 81}},
  {"cvta .to .MEMORY|const .u64",                "=T, T"},
  {"cvta .MEMORY|const .u64",                    "=T, &T"},
  {"isspacep .MEMORY|const",                     "=pred, u64"},
  {"cvta .param .u64",                           "=T, &T",      {Arch::sm_70, 77}},
  {"mapa .shared::cluster .u32",                 "=T, T, u32",  kSm90},

  // Memory
  {"ld .MEMORY|const|param? .v2? .DATA",                              "=~T, []"},
  {"ld .MEMORY|const|param? .v4 .NARROW",                             "=~T, []"},
  {"st .MEMORY|param? .v2? .DATA",                                    "[], ~T"},
  {"st .MEMORY|param? .v4 .NARROW",                                   "[], ~T"},
  {"ld .global .ca|cg|cs|lu|cv|nc .v2? .DATA",                        "=~T, []"},
  {"ld .global .ca|cg|cs|lu|cv|nc .v4 .NARROW",                       "=~T, []"},
  {"st .global .wb|cg|cs|wt .v2? .DATA",                              "[], ~T"},
  {"st .global .wb|cg|cs|wt .v4 .NARROW",                             "[], ~T"},
  {"ld .volatile .global|shared? .DATA",                              "=~T, []"},
  {"st .volatile .global|shared? .DATA",                              "[], ~T"},
  {"ld .relaxed|acquire .SCOPE .global|shared? .DATA",                "=~T, []",   kSm70},
  {"st .relaxed|release .SCOPE .global|shared? .DATA",                "[], ~T",    kSm70},
  {"prefetch .global .L2",                                            "[]"},
  {"discard .global .L2",                                             "[], imm",   {Arch::sm_80, 74}},
  {"ldmatrix .sync .aligned .m8n8 .x1|x2|x4 .trans? .shared .b16",    "={x*b32}, []", {Arch::sm_75, 65}},
  {"stmatrix .sync .aligned .m8n8 .x1|x2|x4 .trans? .shared .b16",    "[], {x*b32}",  kSm90},

  // Atomics
  {"atom .global|shared? .add .u32|s32|u64|f32",                      "=T, [], T"},
  {"atom .global|shared? .add .f64",                                  "=T, [], T", kSm60},
  {"atom .global|shared? .min|max .LONG",                             "=T, [], T"},
  {"atom .global|shared? .inc|dec .u32",                              "=T, [], T"},
  {"atom .global|shared? .LOGIC|exch .b32|b64",                       "=T, [], T"},
  {"atom .global|shared? .cas .b32|b64",                              "=T, [], T, T"},
  {"atom .global|shared? .add .noftz .f16|f16x2",                     "=T, [], T", {Arch::sm_70, 63}},
  {"atom .global|shared? .SCOPE .add .u32|s32|u64|f32|f64",           "=T, [], T", kSm60},
  {"atom .SEM .SCOPE .global|shared? .add .u32|s32|u64",              "=T, [], T", kSm70},
  {"red .global|shared? .add .u32|s32|u64|f32",                       "[], T"},
  {"red .relaxed|release .SCOPE .global|shared? .add .u32|s32|u64",   "[], T",     kSm70},

  // Control flow and warps
  {"bra .uni?",                                  "label"},
  {"call .uni?",                                 "=(), function, ()"},
  {"call .uni?",                                 "=(), function"},
  {"call .uni?",                                 "function, ()"},
  {"call .uni?",                                 "function"},
  {"ret|exit|trap",                              ""},
  {"nanosleep .u32",                             "T",                         {Arch::sm_70, 63}},
  {"shfl .sync .idx|up|down|bfly .b32",          "=T, T, b32, b32, b32",      kWarpSync},
  {"shfl .sync .idx|up|down|bfly .b32",          "=T|pred, T, b32, b32, b32", kWarpSync},
  {"vote .sync .all|any|uni .pred",              "=T, !pred, b32",            kWarpSync},
  {"vote .sync .ballot .b32",                    "=T, !pred, b32",            kWarpSync},
  {"activemask .b32",                            "=T",                        {Arch::sm_50, 62}},
  {"match .any .sync .b32|b64",                  "=b32, T, b32",              kSm70},
  {"match .all .sync .b32|b64",                  "=b32|pred, T, b32",         kSm70},
  {"redux .sync .add|min|max .u32|s32",          "=T, T, b32",                kSm80},
  {"redux .sync .LOGIC .b32",                    "=T, T, b32",                kSm80},
  {"elect .sync",                                "=u32|pred, b32",       kAsync},
  {"setmaxnreg .inc|dec .sync .aligned .u32",    "imm",                  kSm90a},
  {"griddepcontrol .wait|launch_dependents",     "",                     kSm90},

  // Barriers and fences
  {"bar .sync",                                                       "u32"},
  {"bar .sync|arrive",                                                "u32, u32"},
  {"barrier .sync .aligned?",                                         "u32", kWarpSync},
  {"bar .red .popc .u32",                                             "=T, u32, !pred"},
  {"bar .red .and|or .pred",                                          "=T, u32, !pred"},
  {"membar .cta|gl|sys",                                              ""},
  {"fence .sc|acq_rel .SCOPE",                                        "",    kSm70},
  {"bar .warp .sync",                                                 "b32", kWarpSync},
  {"barrier .cluster .arrive .release|relaxed? .aligned?",            "",    kAsync},
  {"barrier .cluster .wait .acquire? .aligned?",                      "",    kAsync},
  {"fence .proxy .async .shared::cta|global?",                        "",    kAsync},
  {"fence .mbarrier_init .release .cluster",                          "",    kAsync},
  {"mbarrier .init .shared .b64",                                     "[], u32",        kSm80},
  {"mbarrier .arrive .shared .b64",                                   "_, []",          {Arch::sm_80, 71}},
  {"mbarrier .arrive .shared::cluster .b64",                          "_, []",          kAsync},
  {"mbarrier .arrive .expect_tx .SHARED .b64",                        "_, [], u32",     kAsync},
  {"mbarrier .try_wait .parity .SHARED .b64",                         "=pred, [], u32", kSm90},
  {"mbarrier .arrive .relaxed .cluster .shared::cluster .b64",        "_, []",          {Arch::sm_90, 86}},
  {"mbarrier .arrive .expect_tx .relaxed .cluster .shared .b64",      "_, [], u32",     {Arch::sm_90, 86}},
  {"mbarrier .try_wait .parity .acquire .cluster .shared .b64",       "=pred, [], u32", kAsync},
  {"mbarrier .test_wait .parity .shared .b64",                        "=pred, [], u32", {Arch::sm_80, 71}},

  // Copies that a thread starts
  {"cp .async .cg .shared .global",                                   "[shared], [global], imm, u32", kSm80},
  {"st .async .weak .shared::cluster .mbarrier::complete_tx::bytes .v4 .f32", "[], ~T, []", {Arch::sm_90, 81}},
  {"cp .async .mbarrier .arrive .noinc .shared .b64",                 "[]", kSm80},

  // The tensor memory accelerator
  {"cp .async .bulk .shared::cluster .global .mbarrier::complete_tx::bytes",
   "[shared], [global], u32, [shared]", kAsync},
  {"prefetch .tensormap",                                             "[]", kAsync},
  {"cp .async .bulk .tensor .DIMS .shared::cluster .global .mbarrier::complete_tx::bytes",
   "[shared], [tensor], [shared]", kAsync},
  {"cp .async .bulk .tensor .DIMS .shared::cluster .global .mbarrier::complete_tx::bytes .multicast::cluster",
   "[shared], [tensor], [shared], b16", kAsync},
  {"cp .async .bulk .tensor .DIMS .global .shared::cta .bulk_group",  "[tensor], [shared]", kAsync},
  {"cp .async .bulk .prefetch .tensor .DIMS .L2 .global",             "[tensor]", kAsync},
  {"cp .async .bulk .commit_group",                                   "",    kAsync},
  {"cp .async .bulk .wait_group .read?",                              "imm", kAsync},

  // Matrix multiplies of a warp and of a warpgroup
  {"mma .sync .aligned .m16n8k16 .row .col .f32 .f16 .f16 .f32",      "={4*f32}, {4*b32}, {2*b32}, {4*f32}", kSm80},
  {"mma .sync .aligned .m16n8k16 .row .col .f32 .bf16 .bf16 .f32",    "={4*f32}, {4*b32}, {2*b32}, {4*f32}", kSm80},
  {"mma .sync .aligned .m16n8k8 .row .col .f32 .tf32 .tf32 .f32",     "={4*f32}, {4*b32}, {2*b32}, {4*f32}", kSm80},
  {"mma .sync .aligned .m8n8k4 .row .col .f64 .f64 .f64 .f64",        "={2*f64}, {1*f64}, {1*f64}, {2*f64}", kSm80},
  {"mma .sync .aligned .m16n8k8 .row .col .f64 .f64 .f64 .f64",       "={4*f64}, {4*f64}, {2*f64}, {4*f64}", kSm90},
  {"mma .sync .aligned .m16n8k64 .row .col .kind::mxf4 .block_scale .scale_vec::2X .f32 .e2m1 .e2m1 .f32 .ue8m0",
   "={4*f32}, {4*b32}, {2*b32}, {4*f32}, b32, {2*u16}, b32, {2*u16}", {Arch::sm_120a, 87}},
  {"wgmma .fence|commit_group .sync .aligned",                        "",    kSm90a},
  {"wgmma .wait_group .sync .aligned",                                "imm", kSm90a},
  {"wgmma .mma_async .sync .aligned .m64n#k16 .f32 .f16 .f16",
   "+{n/2*f32}, b64, b64, pred, imm, imm, imm, imm", kSm90a},
  {"wgmma .mma_async .sync .aligned .m64n#k16 .f32 .bf16 .bf16",
   "+{n/2*f32}, b64, b64, pred, imm, imm, imm, imm", kSm90a},
  {"wgmma .mma_async .sync .aligned .m64n#k16 .f32 .f16 .f16",
   "+{n/2*f32}, {4*b32}, b64, pred, imm, imm, imm", kSm90a},
  {"wgmma .mma_async .sync .aligned .m64n#k16 .f32 .bf16 .bf16",
   "+{n/2*f32}, {4*b32}, b64, pred, imm, imm, imm", kSm90a},
  {"wgmma .mma_async .sync .aligned .m64n#k32 .f32 .FP8 .FP8",
   "+{n/2*f32}, {4*b32}, b64, pred, imm, imm", kSm90a},
  {"wgmma .mma_async .sync .aligned .m64n#k32 .f32 .FP8 .FP8",
   "+{n/2*f32}, b64, b64, pred, imm, imm", kSm90a},
  {"wgmma .mma_async .sync .aligned .m64n#k8 .f32 .tf32 .tf32",
   "+{n/2*f32}, b64, b64, pred, imm, imm", kSm90a},
  {"wgmma .mma_async .sync .aligned .m64n#k8 .f32 .tf32 .tf32",
   "+{n/2*f32}, {4*b32}, b64, pred, imm, imm", kSm90a},
};

constexpr SpecialRegister kSpecialRegisters[] = {
  {"tid.x"},    {"tid.y"},    {"tid.z"},
  {"ntid.x"},   {"ntid.y"},   {"ntid.z"},
  {"ctaid.x"},  {"ctaid.y"},  {"ctaid.z"},
  {"nctaid.x"}, {"nctaid.y"}, {"nctaid.z"},
  {"laneid"},   {"warpid"},   {"nwarpid"},
  {"smid"},     {"nsmid"},    {"clock"},
  {"lanemask_eq"}, {"lanemask_le"}, {"lanemask_lt"}, {"lanemask_ge"}, {"lanemask_gt"},
  {"clock64",         Type::u64},
  {"globaltimer",     Type::u64},
  {"dynamic_smem_size", Type::u32, {Arch::sm_50, 41}},
  {"cluster_nctarank",  Type::u32, kSm90},
  {"cluster_ctarank", Type::u32, kSm90},
  {"clusterid.x",     Type::u32, kSm90},
};
// clang-format on

}  // namespace

std::span<const Form> forms() { return kForms; }
std::span<const SpecialRegister> special_registers() { return kSpecialRegisters; }

std::string_view modifier_set(std::string_view name) {
  if (name.empty() || name.front() < 'A' || name.front() > 'Z') return {};
  for (const ModifierSet& set : kSets) {
    if (set.name == name) return set.modifiers;
  }
  return {};
}

}  // namespace ptxgen::ptx::isa
