// Control flow, and what the lanes of a warp do together.

#include "ptx/table/table.hpp"

namespace ptxgen::ptx::isa {
namespace {

// clang-format off
constexpr Form kForms[] = {
  {"bra .uni?", "label"},
  {"brx.idx .uni?", "u32, targets", since(60)},
  {"call .uni?", "=()?, function, ()?"},
  {"call .uni?", "=()?, u64<none>, ()?, targets"},
  {"ret .uni?", ""},
  {"exit|trap|brkpt", ""},
  {"nanosleep .u32", "T", {Arch::sm_70, 62}},
  {"pmevent", "imm<0..15>"},
  {"pmevent.mask", "imm<0..65535>"},
  {"setmaxnreg.inc|dec .sync .aligned .u32|s32", "imm<24..256%8>", kSm90a},
  {"griddepcontrol .wait|launch_dependents", "", kSm90},

  // Warps. PTX 6.4 took the forms without .sync away from sm_70 and later.
  {"shfl .sync .idx|up|down|bfly .b32", "=T/=T|pred, T, b32, b32, u32", since(60)},
  {"shfl .idx|up|down|bfly .b32", "=T/=T|pred, T, b32, b32"},
  {"vote .sync .all|any|uni .pred", "=T, pred, u32", since(60)},
  {"vote .sync .ballot .b32", "=T, pred, u32", since(60)},
  {"vote .all|any|uni .pred", "=T, pred"},
  {"vote .ballot .b32", "=T, pred"},
  {"activemask .b32", "=T", since(62)},
  {"match .any .sync .b32|b64", "=u32, T, u32", kSm70},
  {"match .all .sync .b32|b64", "=u32|pred/=u32/=_, T, u32", kSm70},
  {"redux .sync .add|min|max .u32|s32", "=T, T, u32", kSm80},
  {"redux .sync .LOGIC .b32", "=u32, u32, u32", kSm80},
  {"elect .sync", "=u32|pred, u32", kAsync},
};
// clang-format on

}  // namespace

std::span<const Form> control_forms() { return kForms; }

}  // namespace ptxgen::ptx::isa
