// Some spellings of each row of asynchronous copies and reductions.

#include <ptxgen/support/format.hpp>
#include <ptxgen/support/text.hpp>

#include "conformance/conformance.hpp"

namespace ptxgen::test::conformance {
namespace {

using namespace ptx;

constexpr int kBlockBytes = 16 * Case::kBlockSize;

/// Each thread has 16 bytes at `%b32_1` to copy from, and as many at `%b32_2` and at `%cell` to
/// copy to. `%b32_3` and `%b32_4` are the latter and the mbarrier in the cluster's other block.
Case start_copies(std::string name) {
  Case made{std::move(name)};
  made.add(formatted(R"(setp.eq.u32 %p0, %t, 0; @%p0 mbarrier.init.shared.b64 [arena], 1;
    mad.lo.u32 %b32_1, %t, 16, %shared; add.u32 %b32_1, %b32_1, 1024; add.u32 %b32_2, %b32_1, {};
    mov.u32 %b32_5, %cluster_ctarank; xor.b32 %b32_5, %b32_5, 1;
    mapa.shared::cluster.u32 %b32_3, %b32_2, %b32_5; mapa.shared::cluster.u32 %b32_4, %shared, %b32_5;
    createpolicy.fractional.L2::evict_first.b64 %b64_5;)",
                     kBlockBytes));
  return made;
}

void fill_ends(Case& made, const Spelling& each) {
  Type type = Type::b64;
  for (const std::string_view word : split(each.opcode, "."))
    type = isa::find_type(word).value_or(type);
  made.add(formatted(R"(ld.global.b64 %b64_0, [%in+{}]; ld.global.b64 %b64_1, [%in+{}];
    cvt.u32.u64 %b32_0, %b64_0;
    st.shared.v2.b64 [%b32_1], {{%b64_0, %b64_1}}; st.shared.v2.b64 [%b32_2], {{%b64_1, %b64_0}};
    st.global.v2.b64 [%cell], {{%b64_1, %b64_1}};
    fence.proxy.async;
    {})",
                     input_offset(type, 0), input_offset(type, 1), kSyncCluster));
}

void keep_end(Case& made, const Spelling& each, std::string_view load, std::string_view address) {
  made.add(
      formatted("{0}\n{1}.v2.b64 {{%b64_0, %b64_1}}, [{2}];\n{0}", kSyncCluster, load, address));
  for (const int half : {0, 1}) made.keep(each.opcode, 64, half);
}

std::string_view hint_of(const Spelling& each) { return each.has("cache_hint") ? ", %b64_5" : ""; }

/// Has the block's mbarrier wait for `bytes`. Each copy so far has been one phase.
void await_bytes(Case& made, int bytes, int& phase) {
  made.add(formatted("@%p0 mbarrier.arrive.expect_tx.shared.b64 _, [arena], {};\n{}", bytes,
                     wait_for("arena", phase++ % 2, "acquire.cluster.shared")));
}

Case thread_copies() {
  Case made = start_copies("each kind of cp.async");
  made.add("and.b32 %b32_6, %t, 3; setp.eq.u32 %p1, %b32_6, 1;");
  for (const Spelling& each : some_of_each_row("cp.async ", 3)) {
    const std::vector<isa::OperandRule>& operands = each.signature.operands;
    const Type fourth = operands.size() > 3 ? operands[3].type : Type::b64;
    const bool is_odd = made.labels.size() % 4 != 0;
    fill_ends(made, each);
    made.add(formatted("{} [%b32_2], [%cell], {}{}{};", each.opcode,
                       each.has(".cg") ? 16
                       : is_odd        ? 4
                                       : 8,
                       fourth == Type::pred  ? ", %p1"
                       : fourth == Type::u32 ? ", %b32_6"
                                             : "",
                       hint_of(each)));
    made.add(is_odd ? "cp.async.wait_all;"
                    : "cp.async.commit_group; cp.async.commit_group; cp.async.wait_group 1;");
    keep_end(made, each, "ld.shared", "%b32_2");
  }
  return made;
}

Case remote_stores() {
  Case made = start_copies("each kind of st.async and red.async");
  int phase = 0;
  made.add(R"(cvt.u64.u32 %b64_3, %b32_3; cvta.shared::cluster.u64 %b64_3, %b64_3;
    cvt.u64.u32 %b64_4, %b32_4; cvta.shared::cluster.u64 %b64_4, %b64_4;)");
  for (const char* start : {"st.async", "red.async"}) {
    for (const Spelling& each : some_of_each_row(start, 4)) {
      const isa::OperandRule& data = each.signature.operands[1];
      const int bits = bit_width(data.type);
      const std::vector items(data.count, formatted("%b{}_0", bits));
      fill_ends(made, each);
      made.add(formatted("{0} [%b{1}_3], {2}, [%b{1}_4];", each.opcode,
                         each.has("shared") ? 32 : 64,
                         data.count == 1 ? items[0] : formatted("{{{}}}", fmt::join(items, ", "))));
      await_bytes(made, Case::kBlockSize * data.count * bits / 8, phase);
      keep_end(made, each, "ld.shared", "%b32_2");
    }
  }
  return made;
}

Case bulk_copies(std::string_view start) {
  Case made = start_copies(formatted("each kind of {}", trim(start)));
  int phase = 0;
  made.add(formatted("@%p0 cp.async.bulk.prefetch.L2.global [%cell], {};", kBlockBytes));
  for (const Spelling& each : some_of_each_row(start, 5)) {
    fill_ends(made, each);
    if (each.has("bulk_group")) {
      made.add(formatted(R"(@%p0 {} [%cell], [%b32_1], {}{};
        cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;)",
                         each.opcode, kBlockBytes, hint_of(each)));
      keep_end(made, each, "ld.global", "%cell");
      continue;
    }
    const bool multicasts = each.has("multicast");
    made.add("shl.b16 %b16_0, 1, %b32_5;");
    made.add(
        each.has("global")
            ? formatted("@%p0 {} [%b32_2], [%cell], {}, [arena]{}{};", each.opcode, kBlockBytes,
                        multicasts ? ", %b16_0" : "", hint_of(each))
            : formatted("@%p0 {} [%b32_3], [%b32_1], {}, [%b32_4];", each.opcode, kBlockBytes));
    await_bytes(made, kBlockBytes, phase);
    keep_end(made, each, "ld.shared", "%b32_2");
  }
  return made;
}

Case box_into_own_block() {
  Case made = start_copies("TMA into shared::cta");
  made.tensor = TensorMapSpec{nullptr, 4, {{{64, 64}, {64, 16, 256}}}};
  const Spelling load{
      "cp.async.bulk.tensor.2d.shared::cta.global.tile.mbarrier::complete_tx::bytes.L2::cache_hint",
      {}};
  int phase = 0;
  fill_ends(made, load);
  made.add(formatted(
      "cvta.param.u64 %b64_2, load_map;\n@%p0 {} [%b32_2], [%b64_2, {{0, 3}}], [arena], %b64_5;",
      load.opcode));
  await_bytes(made, kBlockBytes, phase);
  keep_end(made, load, "ld.shared", "%b32_2");
  return made;
}

}  // namespace

void add_copies(std::vector<Case>& cases) {
  cases.insert(cases.end(), {thread_copies(), remote_stores(), bulk_copies("cp.async.bulk "),
                             bulk_copies("cp.reduce.async.bulk "), box_into_own_block()});
}

}  // namespace ptxgen::test::conformance
