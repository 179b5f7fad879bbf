// Instructions that mean something only together with others.

#include <algorithm>

#include <ptxgen/support/format.hpp>
#include <ptxgen/support/text.hpp>

#include "conformance/conformance.hpp"

namespace ptxgen::test::conformance {
namespace {

using namespace ptx;

/// The spellings of some patterns.
std::vector<std::string> opcodes(std::initializer_list<std::string_view> patterns) {
  std::vector<std::string> all;
  for (const std::string_view pattern : patterns)
    std::ranges::move(isa::spellings({pattern, {}}), std::back_inserter(all));
  return all;
}

Case special_registers(std::string name, std::string_view registers) {
  Case made{std::move(name)};
  for (const std::string_view each : split(registers, " ")) {
    const isa::SpecialRegister& special =
        isa::special_registers()[isa::find_special_register(each).value()];
    const int bits = bit_width(special.type);
    made.add(formatted("mov.u{0} %b{0}_0, %{1};", bits, special.name));
    // These differ from run to run, but not without limit.
    if (special.name == "smid" || special.name == "warpid") {
      made.add(formatted("mov.u32 %b32_1, %n{};\nsetp.lt.u32 %p0, %b32_0, %b32_1;", special.name));
    } else if (special.name.starts_with("clock") || special.name == "globaltimer") {
      made.add(formatted(
          "nanosleep.u32 100;\nmov.u{0} %b{0}_1, %{1};\nsub.s{0} %b{0}_1, %b{0}_1, %b{0}_0;\n"
          "setp.ge.s{0} %p0, %b{0}_1, 0;",
          bits, special.name));
    } else {
      if (special.name != "nsmid") made.keep(std::string{special.name}, bits);
      continue;
    }
    made.keep(std::string{special.name}, 1);
  }
  return made;
}

Case addresses() {
  Case made{"addresses"};
  made.add(
      "st.global.u64 [%cell], 11;\nst.local.u64 [own+8], 12;\nst.shared.u64 [arena+8], "
      "13;\nbar.sync 0;");
  for (const auto& [space, source] : {std::pair{"global", "%cell"},
                                      {"local", "own+8"},
                                      {"shared", "arena+8"},
                                      {"const", "table+8"}}) {
    made.add(
        formatted("mov.u64 %b64_1, {1};\ncvta.{0}.u64 %b64_1, %b64_1;\nld.u64 %b64_0, [%b64_1];",
                  space, source));
    made.keep(formatted("cvta.{}", space), 64);
    made.add(formatted("cvta.to.{0}.u64 %b64_2, %b64_1;\nld.{0}.u64 %b64_0, [%b64_2];", space));
    made.keep(formatted("cvta.to.{}", space), 64);
    for (const std::string& opcode : opcodes({"isspacep .MEMORY|const"})) {
      // The manual does not say whether constant memory counts as global.
      if (space == std::string_view{"const"} && opcode.ends_with("global")) continue;
      made.add(opcode + " %p0, %b64_1;");
      made.keep(opcode, 1);
    }
  }
  made.add("cvta.param.u64 %b64_1, words;\nld.u64 %b64_0, [%b64_1+8];");
  made.keep("cvta.param", 64);
  return made;
}

/// What a discarded line holds is open, but it can be written again, even after a prefetch.
Case discards() {
  Case made{"discard"};
  made.add(R"(and.b32 %b32_1, %t, 7; setp.eq.u32 %p0, %b32_1, 0;
    @%p0 discard.global.L2 [%cell], 128;
    bar.sync 0;
    prefetch.global.L2 [%cell];
    st.global.u32 [%cell], %t; ld.global.u32 %b32_0, [%cell];)");
  made.keep("discard", 32);
  return made;
}

Case control_flow() {
  Case made{"branches and calls"};
  made.add(R"(mov.u32 %b32_0, 0;
    loop: add.u32 %b32_0, %b32_0, 3;
    setp.lt.u32 %p0, %b32_0, %t;
    @%p0 bra loop;
    bar.warp.sync -1;
    bra.uni over;
    trap;
    over:)");
  made.keep("bra", 32);
  for (const std::string_view call : {"call", "call.uni"}) {
    made.add(
        formatted("{0} nothing;\n{0} (%b32_0), seven;\nst.u64 [%cell], 0;\n{0} store_one, "
                  "(%cell);\nld.u64 %b64_0, [%cell];",
                  call));
    made.keep(std::string{call}, 32);
    made.keep(std::string{call}, 64);
  }
  for (const std::string& opcode : opcodes({"st .param .v2? .DATA", "st .param .v4 .NARROW"})) {
    const isa::OperandRule rule = isa::lookup(opcode).front().operands[1];
    const std::vector<std::string> items(rule.count,
                                         formatted("%b{}_3", std::max(bit_width(rule.type), 16)));
    made.add(formatted(R"({{ .param .align 16 .b8 x[16]; .param .align 16 .b8 y[16];
      ld.global.b64 %b64_3, [%in+{}]; cvt.u32.u64 %b32_3, %b64_3; cvt.u16.u64 %b16_3, %b64_3;
      st.param.v2.b64 [x], {{%b64_3, %b64_3}};
      {} [x], {};
      call (y), swap, (x);
      ld.param.v2.b64 {{%b64_0, %b64_1}}, [y]; }})",
                       input_offset(Type::b64, 2), opcode,
                       rule.count == 1 ? items[0] : formatted("{{{}}}", fmt::join(items, ", "))));
    made.keep(opcode, 64, 0);
    made.keep(opcode, 64, 1);
  }
  made.add(
      "setp.ge.u32 %p0, %t, 100;\n@%p0 exit;\nbar.sync 0;\nvote.sync.ballot.b32 %b32_0, !%p0, -1;");
  made.keep("exit", 32);
  return made;
}

Case indirection() {
  Case made{"indirect branches and calls, and recursion"};
  made.add(R"(rem.u32 %b32_1, %t, 3; mov.u32 %b32_0, 1;
    ways: .branchtargets first, second, third;
    brx.idx %b32_1, ways;
    first: add.u32 %b32_0, %b32_0, 10;
    second: add.u32 %b32_0, %b32_0, 100;
    third: pmevent 1; pmevent.mask 3;)");
  made.keep("brx.idx", 32);
  made.add(R"(rem.u32 %b32_1, %t, 7; call (%b32_0), triangle, (%b32_1);)");
  made.keep("recursion", 32);
  made.add(R"(like: .callprototype (.param .b32 _) _ (.param .b32 _);
    and.b32 %b32_2, %t, 1; mov.u64 %b64_0, functions; mad.wide.u32 %b64_0, %b32_2, 8, %b64_0;
    ld.global.u64 %b64_0, [%b64_0];
    call (%b32_0), %b64_0, (%b32_1), like;)");
  made.keep("an indirect call", 32);
  return made;
}

Case cluster_addresses() {
  Case made{"addresses in a cluster"};
  made.add(formatted(R"(mov.u32 %b32_1, %ctaid.x; st.shared.u32 [arena], %b32_1;
    {}
    and.b32 %b32_1, %t, 1; mapa.shared::cluster.u32 %b32_2, arena, %b32_1;
    getctarank.shared::cluster.u32 %b32_0, %b32_2;)",
                     kSyncCluster));
  made.keep("getctarank.shared::cluster", 32);
  made.add(
      "cvta.shared.u64 %b64_1, arena; mapa.u64 %b64_1, %b64_1, %b32_1; getctarank.u64 %b32_0, "
      "%b64_1;");
  made.keep("getctarank", 32);
  made.add("ld.u32 %b32_0, [%b64_1];");
  made.keep("mapa", 32);
  made.add("cvta.to.shared::cluster.u64 %b64_2, %b64_1; ld.shared::cluster.u32 %b32_0, [%b64_2];");
  made.keep("cvta.to.shared::cluster", 32);
  for (const std::string& opcode : opcodes({"isspacep .shared::cta|shared::cluster"})) {
    made.add(opcode + " %p0, %b64_1;");
    made.keep(opcode, 1);
  }
  made.add(kSyncCluster);
  return made;
}

/// None of these changes what a load gives.
Case cache_hints() {
  Case made{"cache hints"};
  made.add(R"(st.global.u32 [%cell], %t; and.b64 %b64_1, %cell, -128;
    prefetch.global.L2::evict_last [%cell]; prefetch.L1 [%cell]; prefetchu.L1 [%b64_1];
    applypriority.global.L2::evict_normal [%b64_1], 128;)");
  for (const char* policy :
       {"createpolicy.fractional.L2::evict_last.L2::evict_unchanged.b64 %b64_2, 0.5;",
        "createpolicy.range.L2::evict_last.b64 %b64_2, [%b64_1], 128, 128;",
        "createpolicy.cvt.L2.b64 %b64_2, 0x10F0000000000000;"}) {
    made.add(formatted("{}\nld.global.L2::cache_hint.u32 %b32_0, [%cell], %b64_2;", policy));
    made.keep(policy, 32);
  }
  return made;
}

Case barriers() {
  Case made{"barriers and fences"};
  const auto exchange = [&](const std::string& barrier, std::string_view guard = "") {
    made.add(formatted(R"(mad.lo.u32 %b32_1, %t, 4, %shared; add.u32 %b32_0, %t, {0};
      st.shared.u32 [%b32_1+{0}], %b32_0;
      {1}
      xor.b32 %b32_1, %b32_1, 512;
      {2} ld.shared.u32 %b32_0, [%b32_1+{0}];)",
                       1024 * made.labels.size(), barrier, guard));
    made.keep(barrier, 32);
  };
  made.add("griddepcontrol.launch_dependents;\ngriddepcontrol.wait;\nsetp.lt.u32 %p1, %t, 128;");
  made.add("@%p1 setmaxnreg.dec.sync.aligned.u32 104;\n@!%p1 setmaxnreg.inc.sync.aligned.u32 232;");
  for (const char* barrier :
       {"bar.sync 0;", "bar.sync 15, 256;", "barrier.sync 2;", "barrier.sync.aligned 2;"})
    exchange(barrier);
  exchange("@%p1 bar.arrive 1, 256;\n@!%p1 bar.sync 1, 256;", "@!%p1");
  for (const std::string& arrive : opcodes({"barrier.cluster.arrive .release|relaxed? .aligned?"}))
    exchange(formatted("fence.acq_rel.gpu;\n{};\nbarrier.cluster.wait;", arrive));
  for (const std::string& wait : opcodes({"barrier.cluster.wait .acquire? .aligned?"}))
    exchange(formatted("barrier.cluster.arrive;\n{};", wait));
  for (const std::string& fence : opcodes({"membar .cta|gl|sys", "fence .sc|acq_rel .SCOPE",
                                           "fence.proxy .async .shared::cta|global?",
                                           "fence .mbarrier_init .release .cluster"}))
    exchange(fence + ";\nbar.sync 0;");
  return made;
}

Case mbarriers() {
  Case made{"mbarriers and distributed shared memory"};
  made.add(formatted(R"(setp.eq.u32 %p0, %t, 0;
    @%p0 mbarrier.init.shared.b64 [arena], 256;
    {}
    mov.u32 %b32_2, %cluster_ctarank; xor.b32 %b32_2, %b32_2, 1;
    mapa.shared::cluster.u32 %b32_2, %shared, %b32_2;)",
                     kSyncCluster));
  int parity = 0;
  for (const char* arrive : {"mbarrier.arrive.shared.b64 _, [arena];",
                             "mbarrier.arrive.shared::cluster.b64 _, [%b32_2];",
                             "mbarrier.arrive.expect_tx.shared.b64 _, [arena], 0;",
                             "mbarrier.arrive.expect_tx.shared::cta.b64 _, [arena], 0;"}) {
    made.add(formatted("mbarrier.try_wait.parity.shared.b64 %p0, [arena], {};\n{}\n{}", parity ^ 1,
                       kSyncCluster, arrive));
    made.add(wait_for("arena", parity, parity == 0 ? "shared" : "shared::cta"));
    made.keep(arrive, 1);
    parity ^= 1;
  }
  for (const char* arrive :
       {"mbarrier.arrive.relaxed.cluster.shared::cluster.b64 _, [%b32_2];",
        "mbarrier.arrive.expect_tx.relaxed.cluster.shared.b64 _, [arena], 0;"}) {
    made.add(formatted("{}\n{}\n{}", kSyncCluster, arrive,
                       wait_for("arena", parity, "acquire.cluster.shared")));
    parity ^= 1;
  }
  made.add(kSyncCluster);
  return made;
}

/// Boxes that hang over both ends of a tensor, one loaded for two blocks, and one stored again.
Case tensor_copies(int rank, int swizzle_bytes) {
  Case made{formatted("TMA of {} axes, swizzled by {}", rank, swizzle_bytes)};
  const int row = swizzle_bytes == 0 ? 24 : swizzle_bytes / 2;
  TensorMapSpec spec{nullptr,
                     2,
                     {{{75, row}, {11, 9, 176}, {3, 2, 2048}, {2, 2, 6400}, {2, 2, 12800}}},
                     swizzle_bytes};
  int bytes = spec.element_bytes;
  for (int i = 0; i < rank; ++i) bytes *= spec.axes[i].box;
  if (rank < 5) spec.axes[rank] = {};
  made.tensor = spec;
  const auto at = [&](std::vector<int> coordinates) {
    return formatted("{{{}}}", fmt::join(coordinates.begin(), coordinates.begin() + rank, ", "));
  };
  const std::string load = formatted(
      "cp.async.bulk.tensor.{}d.shared::cluster.global.mbarrier::complete_tx::bytes", rank);
  made.add(formatted(R"(cvta.param.u64 %b64_1, load_map; cvta.param.u64 %b64_2, store_map;
    setp.eq.u32 %p0, %t, 0;
    mov.u32 %b32_1, %cluster_ctarank; setp.eq.and.u32 %p1, %b32_1, 1, %p0;
    mov.u32 %b32_1, %ctaid.x; setp.eq.and.u32 %p2, %b32_1, 0, %p0;
    prefetch.tensormap [%b64_1];
    @%p0 cp.async.bulk.prefetch.tensor.{6}d.L2.global [%b64_1, {4}];
    @%p0 mbarrier.init.shared.b64 [arena], 1;
    fence.proxy.async;
    {0}
    @%p0 mbarrier.arrive.expect_tx.shared.b64 _, [arena], {1};
    @%p0 {2} [arena+1152], [%b64_1, {3}], [arena];
    @%p1 {2}.multicast::cluster [arena+16384], [%b64_1, {4}], [arena], 3;
    {5}
    @%p2 cp.async.bulk.tensor.{6}d.global.shared::cta.bulk_group [%b64_2, {7}], [arena+1152];
    cp.async.bulk.commit_group;
    cp.async.bulk.wait_group.read 0;
    cp.async.bulk.wait_group 0;
    mad.lo.u32 %b32_1, %t, 8, %shared;)",
                     kSyncCluster, 2 * bytes, load, at({-8, -2, 0, 0, -1}), at({64, 4, 2, 1, 0}),
                     wait_for("arena", 0), rank, at({64, 3, 1, 0, 1})));
  for (const int start : {1152, 16384}) {
    for (int offset = 0; offset < bytes; offset += 8 * Case::kBlockSize) {
      // A swizzle can move the last bytes of a box past its end, and leave a hole.
      const int whole = swizzle_bytes == 0 ? bytes : bytes / 128 * 128;
      made.add(formatted(
          "mov.b64 %b64_0, 0;\nsetp.lt.s32 %p3, %t, {};\n@%p3 ld.shared.b64 %b64_0, [%b32_1+{}];",
          (whole - offset) / 8, start + offset));
      made.keep(formatted("the box at {}", start), 64);
    }
  }
  made.add(kSyncCluster);
  return made;
}

Case plain_copies() {
  Case made{"cp.async, st.async and a bulk copy"};
  made.add(formatted(R"(setp.eq.u32 %p0, %t, 0;
    @%p0 mbarrier.init.shared.b64 [arena], 257;
    {0}
    and.b64 %b64_1, %in, -16; mad.lo.u32 %b32_1, %t, 16, %shared; rem.u32 %b32_2, %t, 17;
    cp.async.cg.shared.global [%b32_1+1024], [%b64_1+{1}], 16, %b32_2;
    cp.async.mbarrier.arrive.noinc.shared.b64 [arena];
    @%p0 mbarrier.arrive.expect_tx.shared.b64 _, [arena], 8192;
    @%p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [arena+8192], [%b64_1+{1}], 4096, [arena];
    mov.u32 %b32_3, %cluster_ctarank; xor.b32 %b32_3, %b32_3, 1;
    mapa.shared::cluster.u32 %b32_4, %b32_1, %b32_3; mapa.shared::cluster.u32 %b32_5, %shared, %b32_3;
    st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%b32_4+16384], {{%t, %b32_2, %b32_3, %t}}, [%b32_5];
    again: mbarrier.test_wait.parity.shared.b64 %p1, [arena], 0;
    @!%p1 bra again;)",
                     kSyncCluster, input_offset(Type::f64, 0)));
  for (const int start : {1024, 8192, 16384}) {
    made.add(formatted("ld.shared.v2.b64 {{%b64_0, %b64_2}}, [%b32_1+{}];", start));
    for (const int half : {0, 2}) made.keep(formatted("the bytes at {}", start), 64, half);
  }
  made.add(kSyncCluster);
  return made;
}

/// Any bits at all, taken for f32.
Case rounding_load() {
  Case made{"TMA that rounds to tf32"};
  made.tensor = TensorMapSpec{nullptr, 4, {{{64, 64}, {64, 64, 256}}}, 0, true};
  made.add(formatted(R"(cvta.param.u64 %b64_1, load_map; setp.eq.u32 %p0, %t, 0;
    @%p0 mbarrier.init.shared.b64 [arena], 1;
    fence.proxy.async;
    bar.sync 0;
    @%p0 mbarrier.arrive.expect_tx.shared.b64 _, [arena], 16384;
    @%p0 cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [arena+1024], [%b64_1, {{0, 0}}], [arena];
    {}
    mad.lo.u32 %b32_1, %t, 4, %shared;)",
                     wait_for("arena", 0)));
  for (int offset = 1024; offset <= 16384; offset += 1024) {
    made.add(formatted("ld.shared.b32 %b32_0, [%b32_1+{}];", offset));
    made.keep("the box", 32);
  }
  return made;
}

}  // namespace

Case carry_pairs() {
  Case made{"carry pairs"};
  for (int operand = 0; operand < kOperands; ++operand)
    made.add(
        formatted("ld.global.u32 %b32_{}, [%in+{}];", operand, input_offset(Type::u32, operand)));
  for (const char* writer :
       {"add.cc.u32 %b32_4, %b32_0, %b32_1", "sub.cc.u32 %b32_4, %b32_0, %b32_1",
        "mad.lo.cc.u32 %b32_4, %b32_0, %b32_1, %b32_2"}) {
    for (const char* reader :
         {"addc.cc.u32 %b32_4, %b32_2, %b32_3", "subc.cc.u32 %b32_4, %b32_2, %b32_3",
          "madc.hi.cc.u32 %b32_4, %b32_2, %b32_3, %b32_0"}) {
      made.add(formatted("{};\n{};\naddc.u32 %b32_5, 0, 0;", writer, reader));
      for (const int result : {4, 5}) made.keep(formatted("{}; {}", writer, reader), 32, result);
    }
  }
  return made;
}

void add_protocols(std::vector<Case>& cases) {
  cases.push_back(special_registers(
      "special registers",
      "tid.x tid.y tid.z ntid.x ntid.y ntid.z ctaid.x ctaid.y ctaid.z nctaid.x nctaid.y nctaid.z "
      "laneid warpid nwarpid smid nsmid clock lanemask_eq lanemask_le lanemask_lt lanemask_ge "
      "lanemask_gt clock64 globaltimer dynamic_smem_size cluster_nctarank cluster_ctarank "
      "clusterid.x"));
  cases.push_back(special_registers(
      "special registers of clusters",
      "clusterid.y clusterid.z nclusterid.x nclusterid.y nclusterid.z cluster_ctaid.x "
      "cluster_ctaid.y cluster_ctaid.z cluster_nctaid.x cluster_nctaid.y cluster_nctaid.z"));
  cases.insert(cases.end(),
               {addresses(), cluster_addresses(), cache_hints(), indirection(), control_flow(),
                barriers(), mbarriers(), plain_copies(), rounding_load(), discards()});
  for (int rank = 1; rank <= 5; ++rank) {
    for (const int swizzle_bytes : {0, 32, 64, 128})
      cases.push_back(tensor_copies(rank, swizzle_bytes));
  }
}

}  // namespace ptxgen::test::conformance
