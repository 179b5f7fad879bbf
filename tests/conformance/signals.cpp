// Some spellings of each row of barriers, fences and mbarriers.

#include <ptxgen/support/format.hpp>

#include "conformance/conformance.hpp"

namespace ptxgen::test::conformance {
namespace {

using namespace ptx;

/// Each thread reads what one in the other half of the block wrote before `barrier`.
void swap_words(Case& made, const std::string& barrier) {
  made.add(formatted(R"(mad.lo.u32 %b32_1, %t, 4, %shared; add.u32 %b32_0, %t, {0};
    st.shared.u32 [%b32_1+{0}], %b32_0;
    {1}
    xor.b32 %b32_1, %b32_1, 512; ld.shared.u32 %b32_0, [%b32_1+{0}];)",
                     1024 * made.labels.size(), barrier));
  made.keep(barrier, 32);
}

Case barriers() {
  Case made{"each kind of barrier"};
  made.add("setp.lt.u32 %p1, %t, 128;");
  for (const char* start : {"bar.cta? ", "barrier.cta? "}) {
    for (const Spelling& each : some_of_each_row(start, 4))
      swap_words(made, each.opcode + (each.signature.operands.size() == 1 ? " 1;" : " 1, 256;"));
  }
  for (const char* start : {"bar.cta?.arrive", "barrier.cta?.arrive"}) {
    for (const Spelling& each : some_of_each_row(start, 4)) {
      swap_words(made, formatted("@%p1 {0} 2, 256; @!%p1 bar.sync 2, 256; @!%p1 {0} 3, 256; "
                                 "@%p1 bar.sync 3, 256;",
                                 each.opcode));
    }
  }
  return made;
}

Case fences() {
  Case made{"each kind of fence"};
  made.add("and.b64 %b64_1, %cell, -128;");
  for (const char* start : {"membar", "fence"}) {
    for (const Spelling& each : some_of_each_row(start, 2))
      swap_words(made, each.opcode + (each.signature.operands.empty() ? "" : " [%b64_1], 128") +
                           ";\nbar.sync 0;");
  }
  return made;
}

/// Sets up a new mbarrier at `%b32_1`, and returns its address as the opcode wants it.
std::string_view new_barrier(Case& made, const Spelling& user, int count) {
  made.add(formatted(R"(add.u32 %b32_1, %shared, {};
    cvt.u64.u32 %b64_1, %b32_1; cvta.shared.u64 %b64_1, %b64_1; setp.eq.u32 %p0, %t, 0;
    @%p0 mbarrier.init.b64 [%b64_1], {};
    {})",
                     8 * made.labels.size(), count, kSyncCluster));
  return user.has(".shared") ? "[%b32_1]" : "[%b64_1]";
}

void keep_phase(Case& made, const std::string& label) {
  made.add("bar.sync 0;\nmbarrier.test_wait.parity.shared.b64 %p1, [%b32_1], 0;");
  made.keep(label, 1);
}

Case arrivals() {
  Case made{"each kind of arrival at an mbarrier"};
  for (const Spelling& each : some_of_each_row("mbarrier.arrive", 4)) {
    const std::vector<isa::OperandRule>& operands = each.signature.operands;
    const bool has_count = operands.size() == 3 && !each.has("expect_tx");
    const int arrivals = Case::kBlockSize * (has_count ? 2 : 1);
    const std::string_view address = new_barrier(made, each, arrivals + 1);
    made.add(formatted("{} {}, {}{};", each.opcode, operands[0].written ? "%b64_0" : "_", address,
                       has_count              ? ", 2"
                       : operands.size() == 3 ? ", 0"
                                              : ""));
    made.add("bar.sync 0;\n@%p0 mbarrier.arrive.shared.b64 _, [%b32_1];");
    made.add(wait_for("%b32_1", 0));
    keep_phase(made, each.opcode);
  }
  return made;
}

Case waits() {
  Case made{"each kind of wait at an mbarrier"};
  for (const char* start : {"mbarrier.test_wait", "mbarrier.try_wait"}) {
    for (const Spelling& each : some_of_each_row(start, 4)) {
      const std::string_view address = new_barrier(made, each, Case::kBlockSize);
      made.add(formatted(R"(mbarrier.arrive.shared.b64 %b64_0, [%b32_1];
        {{ again: {} %p1, {}, {}{}; @!%p1 bra again; }})",
                         each.opcode, address, each.has("parity") ? "0" : "%b64_0",
                         each.signature.operands.size() == 4 ? ", 1000" : ""));
      keep_phase(made, each.opcode);
    }
  }
  new_barrier(made, {}, 5);
  made.add(R"(mov.u32 %b32_0, 0;
    @%p0 mbarrier.expect_tx.shared.b64 [%b32_1], 64;
    @%p0 mbarrier.arrive.noComplete.shared.b64 %b64_0, [%b32_1], 2;
    @%p0 mbarrier.pending_count.b64 %b32_0, %b64_0;
    @%p0 mbarrier.arrive.shared.b64 _, [%b32_1], 3;
    @%p0 mbarrier.complete_tx.shared.b64 [%b32_1], 64;)");
  made.add(wait_for("%b32_1", 0));
  made.add("bar.sync 0;\n@%p0 mbarrier.inval.shared.b64 [%b32_1];");
  made.keep("mbarrier.pending_count", 32);
  return made;
}

}  // namespace

void add_signals(std::vector<Case>& cases) {
  cases.insert(cases.end(), {barriers(), fences(), arrivals(), waits()});
}

}  // namespace ptxgen::test::conformance
