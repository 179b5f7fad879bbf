// Barriers, fences and mbarriers.

#include "ptx/table/table.hpp"

namespace ptxgen::ptx::isa {
namespace {

// clang-format off
constexpr Form kForms[] = {
  // Barriers
  {"bar.cta? .sync", "u32<0..15>, u32<%32>?"},
  {"bar.cta?.arrive", "u32<0..15>, u32<32..4294967295%32>"},
  {"bar.cta?.red .popc .u32", "=T, u32<0..15>, u32<%32>?, pred"},
  {"bar.cta?.red .and|or .pred", "=T, u32<0..15>, u32<%32>?, pred"},
  {"barrier.cta? .sync .aligned?", "u32<0..15>, u32<%32>?", since(60)},
  {"barrier.cta?.arrive .aligned?", "u32<0..15>, u32<32..4294967295%32>", since(60)},
  {"barrier.cta?.red .popc .aligned? .u32", "=T, u32<0..15>, u32<%32>?, pred", since(60)},
  {"barrier.cta?.red .and|or .aligned? .pred", "=T, u32<0..15>, u32<%32>?, pred", since(60)},
  {"bar.warp .sync", "u32", since(60)},
  {"barrier.cluster.arrive .release|relaxed? .aligned?", "", kSm90},
  {"barrier.cluster.wait .acquire? .aligned?", "", kSm90},

  // Fences
  {"membar .cta|gl|sys", ""},
  {"membar.proxy .alias", "", {Arch::sm_60, 75}},
  {"fence .sc|acq_rel? .REACH", "", kSm70},
  {"fence .acquire|release .REACH", "", kSm70},
  {"fence .mbarrier_init .release .cluster", "", kAsync},
  {"fence .acquire .sync_restrict::shared::cluster .cluster", "", {Arch::sm_90, 86}},
  {"fence .release .sync_restrict::shared::cta .cluster", "", {Arch::sm_90, 86}},
  {"fence.proxy .alias", "", {Arch::sm_70, 75}},
  {"fence.proxy .async .global|shared::cta|shared::cluster?", "", kAsync},
  {"fence.proxy .async::generic .acquire .sync_restrict::shared::cluster .cluster", "", {Arch::sm_90, 86}},
  {"fence.proxy .async::generic .release .sync_restrict::shared::cta .cluster", "", {Arch::sm_90, 86}},
  {"fence.proxy .tensormap::generic .release .REACH", "", {Arch::sm_90, 83}},
  {"fence.proxy .tensormap::generic .acquire .REACH", "[], imm<128>", {Arch::sm_90, 83}},

  // mbarriers
  {"mbarrier.init .SHARED? .b64", "[], u32", kSm80},
  {"mbarrier.inval .SHARED? .b64", "[]", kSm80},
  {"mbarrier.expect_tx|complete_tx .relaxed? .cta|cluster? .SHARED|shared::cluster? .b64", "[], u32", kAsync},
  {"mbarrier.arrive|arrive_drop .release|relaxed? .cta|cluster? .SHARED? .b64", "=u64/_, []", kSm80},
  {"mbarrier.arrive|arrive_drop .release|relaxed? .cta|cluster? .SHARED? .b64", "=u64/_, [], u32<1..4294967295>", kSm90},
  {"mbarrier.arrive|arrive_drop .release|relaxed? .cta|cluster? .shared::cluster .b64", "_, [], u32<1..4294967295>?", kAsync},
  {"mbarrier.arrive|arrive_drop.expect_tx .release|relaxed? .cta|cluster? .SHARED? .b64", "=u64/_, [], u32", kAsync},
  {"mbarrier.arrive|arrive_drop.expect_tx .release|relaxed? .cta|cluster? .shared::cluster .b64", "_, [], u32", kAsync},
  {"mbarrier.arrive|arrive_drop .noComplete .release? .cta? .SHARED? .b64", "=u64/_, [], u32<1..4294967295>", kSm80},
  {"mbarrier.test_wait .acquire|relaxed? .cta|cluster? .SHARED? .b64", "=pred, [], u64", kSm80},
  {"mbarrier.test_wait.parity .acquire|relaxed? .cta|cluster? .SHARED? .b64", "=pred, [], u32<0..1>", {Arch::sm_80, 71}},
  {"mbarrier.try_wait .acquire|relaxed? .cta|cluster? .SHARED? .b64", "=pred, [], u64, u32?", kSm90},
  {"mbarrier.try_wait.parity .acquire|relaxed? .cta|cluster? .SHARED? .b64", "=pred, [], u32<0..1>, u32?", kSm90},
  {"mbarrier.pending_count .b64", "=u32, u64", kSm80},
};
// clang-format on

}  // namespace

std::span<const Form> synchronisation_forms() { return kForms; }

}  // namespace ptxgen::ptx::isa
