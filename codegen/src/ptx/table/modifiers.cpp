// The sets of modifiers that rows name, the modifiers that are younger than their instructions, and
// those that do not go together.

#include "ptx/table/notation.hpp"

namespace ptxgen::ptx::isa {
namespace {

struct ModifierSet {
  std::string_view name;
  std::string_view modifiers;
};

struct LateModifier {
  std::string_view modifiers;
  std::string_view mnemonics;
  Needs needs;
  std::string_view only_with{};
};

// clang-format off
constexpr ModifierSet kSets[] = {
  // Types
  {"INT",       "u16|u32|u64|s16|s32|s64"},
  {"ANYINT",    "u8|u16|u32|u64|s8|s16|s32|s64"},
  {"UNSIGNED",  "u16|u32|u64"},
  {"SIGNED",    "s16|s32|s64"},
  {"LONG",      "u32|u64|s32|s64"},
  {"VIDEO",     "u32|s32"},
  {"BITS",      "b16|b32|b64"},
  {"DATA",      "b8|b16|b32|b64|u8|u16|u32|u64|s8|s16|s32|s64|f32|f64"},
  {"WORD",      "b16|b32|b64|u16|u32|u64|s16|s32|s64|f32|f64"},
  {"WORD32",    "b32|u32|s32|f32"},
  {"WORD64",    "b64|u64|s64|f64"},
  {"NARROW",    "b8|b16|b32|u8|u16|u32|s8|s16|s32|f32"},
  {"HALF",      "f16|f16x2"},
  {"BRAIN",     "bf16|bf16x2"},
  {"FP8",       "e4m3|e5m2"},
  {"SMALL",     "FP8|e3m2|e2m3|e2m1"},
  {"PACKED",    "b6x16_p32|b4x16_p64"},
  {"TEXEL",     "u32|s32|f16|f32|f16x2"},

  // Operations
  {"ROUND",     "rn|rz|rm|rp"},
  {"WHOLE",     "rni|rzi|rmi|rpi"},
  {"ORDER",     "eq|ne|lt|le|gt|ge"},
  {"FORDER",    "eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan"},
  {"LOGIC",     "and|or|xor"},
  {"REDUCE",    "add|min|max|inc|dec|and|or|xor"},

  // State spaces
  {"SHARED",    "shared|shared::cta"},
  {"MEMORY",    "global|shared|local"},
  {"COMMON",    "global|SHARED|shared::cluster"},
  {"WINDOW",    "COMMON|local|const|param|param::entry"},
  {"READABLE",  "WINDOW|param::func"},
  {"WRITABLE",  "COMMON|local|param|param::func"},

  // Ordering and caches
  {"SCOPE",     "cta|gpu|sys"},
  {"REACH",     "SCOPE|cluster"},
  {"SEM",       "relaxed|acquire|release|acq_rel"},
  {"LOADING",   "ca|cg|cs|lu|cv"},
  {"STORING",   "wb|cg|cs|wt"},
  {"EVICTION",  "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate"},
  {"PRIORITY",  "L2::evict_last|L2::evict_normal|L2::evict_first|L2::evict_unchanged"},
  {"LEVEL2",    "L2::evict_last|L2::evict_normal|L2::evict_first"},
  {"AHEAD",     "L2::64B|L2::128B|L2::256B"},
  {"HINT",      "L2::cache_hint"},

  // Copies, matrices and images
  {"COUNTED",   "mbarrier::complete_tx::bytes"},
  {"MULTICAST", "multicast::cluster"},
  {"DIMS",      "1d|2d|3d|4d|5d"},
  {"LAYOUT",    "row|col"},
  {"SPARSE",    "sp|sp::ordered_metadata"},
  {"TILE",      "m16n16k16|m8n32k16|m32n8k16"},
  {"EXTENT",    "width|height|depth|channel_data_type|channel_order|array_size"},
  {"EDGE",      "trap|clamp|zero"},

  // Tensor memory
  {"CTAS",      "cta_group::1|cta_group::2"},
  {"REPEATS",   "x1|x2|x4|x8|x16|x32|x64"},
  {"SEVERAL",   "x2|x4|x8|x16|x32|x64|x128"},
  {"KIND",      "kind::f16|kind::tf32|kind::f8f6f4"},
  {"DROP_A",    "collector::a::lastuse|collector::a::discard"},
  {"KEEP_A",    "collector::a::fill|collector::a::use|DROP_A"},
  {"KEEP_B",    "collector::b0::fill|collector::b0::use|collector::b0::lastuse|collector::b0::discard|"
                "collector::b1::fill|collector::b1::use|collector::b1::lastuse|collector::b1::discard|"
                "collector::b2::fill|collector::b2::use|collector::b2::lastuse|collector::b2::discard|"
                "collector::b3::fill|collector::b3::use|collector::b3::lastuse|collector::b3::discard"},
};

/// With no mnemonics, a row holds for every instruction.
constexpr LateModifier kLateModifiers[] = {
  {"shared::cta",              "",                  since(78)},
  {"shared::cluster|cluster",  "",                  kSm90},
  {"param::entry|param::func", "",                  since(83)},
  {"param|param::entry",       "cvta|isspacep",     {Arch::sm_70, 77}},
  {"b128",                     "",                  {Arch::sm_70, 83}},
  {"weak",                     "ld|st",             kSm70},
  {"EVICTION",                 "",                  {Arch::sm_70, 74}},
  {"L2::64B|L2::128B",         "",                  {Arch::sm_75, 74}},
  {"L2::256B|HINT",            "",                  {Arch::sm_80, 74}},
  {"SCOPE",                    "atom|red",          kSm60},
  {"SEM",                      "atom|red",          kSm70},
  {"cta",                      "bar|barrier",       since(78)},
  {"SEM",                      "barrier|mbarrier",  since(80)},
  {"relaxed",                  "mbarrier",          {Arch::sm_90, 86}},
  {"NaN",                      "",                  kSm80},
  {"satfinite",                "cvt",               since(81), "f16|bf16|tf32"},
  {"b128",                     "",                  since(84), "sys"},
  {"u8",                       "wgmma",             since(84), "s8"},
  {"cc",                       "",                  since(43), "u64|s64"},
  {"array_size|memory_layout|num_mipmap_levels|num_samples", "", since(42)},
  {"HALF",                     "set|tex",           kSm60},
  {"bf16",                     "set",               kSm90},
  {"u64|s64",                  "addc|subc|madc",    since(43)},
  {"u64|s64",                  "sured",             since(81), "min|max"},
  {"acc::f32",                 "multimem",          since(82)},
  {"m16n8k16",                 "mma",               kSm80},
  {"and",                      "mma|wmma",          {Arch::sm_80, 71}},
  {"sp::ordered_metadata",     "mma",               since(85)},
  {"block16|block32",          "tcgen05",           since(88)},
  {"kind::mxf4nvf4",           "tcgen05",           since(87)},
};
// clang-format on

}  // namespace

std::string_view modifier_set(std::string_view name) {
  if (name.empty() || name.front() < 'A' || name.front() > 'Z') return {};
  const auto* found = std::ranges::find(kSets, name, &ModifierSet::name);
  return found == std::end(kSets) ? std::string_view{} : found->modifiers;
}

Needs needs_of_modifiers(Words words) {
  Needs needs;
  for (const LateModifier& row : kLateModifiers) {
    if ((row.mnemonics.empty() || is_choice(row.mnemonics, words.front())) &&
        has_choice(row.modifiers, words.subspan(1)) &&
        (row.only_with.empty() || has_choice(row.only_with, words)))
      needs = combine(needs, row.needs);
  }
  return needs;
}

Needs needs_of_operands(std::string_view mnemonic, std::span<const OperandRule> operands) {
  if (mnemonic == "tex" || mnemonic == "tld4") {
    if (operands[0].has_predicate) return {Arch::sm_60, 71};
    return since(operands.size() > 2 ? 43 : 0);
  }
  if (mnemonic == "mbarrier" && operands[0].kind == OperandKind::sink) return since(71);
  return since(mnemonic == "cp" && operands.size() > 3 && operands[3].type == Type::pred ? 75 : 0);
}

bool is_excluded(Words words, const Form& form) {
  const auto has = [&](std::string_view choices) { return has_choice(choices, words); };
  // An order and a scope come together or not at all.
  if (is_choice("mbarrier|multimem", words.front()) && has("SEM") != has("REACH")) return true;
  if (is_choice("atom|red", words.front()) && has("HINT") && has("SHARED|shared::cluster"))
    return true;
  if (words.front() == "tex" && has("v2") != has("f16x2")) return true;
  if (has("acc::f32|acc::f16") && !has("add")) return true;
  if (has("full") && words[1] != "full") return true;
  if (has("b8x16") != has("PACKED")) return true;
  // Later rows spell their vectors out.
  if (sm_number(form.needs.arch) >= 100) return false;
  constexpr int kWidestVector = 128;
  const int length = vector_length(words);
  return length > 1 && std::ranges::any_of(words, [&](std::string_view word) {
           return length * bits_of_type(word) > kWidestVector;
         });
}

}  // namespace ptxgen::ptx::isa
