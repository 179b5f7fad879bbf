// Instructions that mean something only together with others.

#include <fmt/format.h>

#include <ptxgen/detail/ptx/isa.hpp>
#include <ptxgen/dtype.hpp>

#include "conformance/conformance.hpp"

namespace ptxgen::test::conformance {
namespace {

using namespace ptx;

constexpr std::string_view kSyncCluster = "barrier.cluster.arrive;\nbarrier.cluster.wait;";

/// The spellings of all rows that start with `start`.
std::vector<std::string> opcodes(std::string_view start) {
  std::vector<std::string> all;
  for (const isa::Form& form : isa::forms()) {
    if (!form.pattern.starts_with(start)) continue;
    for (std::string& opcode : isa::spellings(form)) all.push_back(std::move(opcode));
  }
  return all;
}

std::string wait_for(std::string_view barrier, int parity, std::string_view space = "shared") {
  return fmt::format(
      "{{\nagain: mbarrier.try_wait.parity.{}.b64 %p7, [{}], {};\n@!%p7 bra again;\n}}", space,
      barrier, parity);
}

Case special_registers() {
  Case made{"special registers"};
  for (const isa::SpecialRegister& special : isa::special_registers()) {
    const int bits = bit_width(special.type);
    made.add(fmt::format("mov.u{0} %b{0}_0, %{1};", bits, special.name));
    // These differ from run to run, but not without limit.
    if (special.name == "smid" || special.name == "warpid") {
      made.add(
          fmt::format("mov.u32 %b32_1, %n{};\nsetp.lt.u32 %p0, %b32_0, %b32_1;", special.name));
    } else if (special.name.starts_with("clock") || special.name == "globaltimer") {
      made.add(fmt::format(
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
        fmt::format("mov.u64 %b64_1, {1};\ncvta.{0}.u64 %b64_1, %b64_1;\nld.u64 %b64_0, [%b64_1];",
                    space, source));
    made.keep(fmt::format("cvta.{}", space), 64);
    made.add(fmt::format("cvta.to.{0}.u64 %b64_2, %b64_1;\nld.{0}.u64 %b64_0, [%b64_2];", space));
    made.keep(fmt::format("cvta.to.{}", space), 64);
    for (const std::string& opcode : opcodes("isspacep")) {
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
        fmt::format("{0} nothing;\n{0} (%b32_0), seven;\nst.u64 [%cell], 0;\n{0} store_one, "
                    "(%cell);\nld.u64 %b64_0, [%cell];",
                    call));
    made.keep(std::string{call}, 32);
    made.keep(std::string{call}, 64);
  }
  for (const std::string& opcode : opcodes("st .MEMORY|param?")) {
    if (!opcode.starts_with("st.param")) continue;
    const isa::OperandRule rule = isa::lookup(opcode).front().operands[1];
    const std::vector<std::string> items(rule.count,
                                         fmt::format("%b{}_3", std::max(bit_width(rule.type), 16)));
    made.add(
        fmt::format(R"({{ .param .align 16 .b8 x[16]; .param .align 16 .b8 y[16];
      ld.global.b64 %b64_3, [%in+{}]; cvt.u32.u64 %b32_3, %b64_3; cvt.u16.u64 %b16_3, %b64_3;
      st.param.v2.b64 [x], {{%b64_3, %b64_3}};
      {} [x], {};
      call (y), swap, (x);
      ld.param.v2.b64 {{%b64_0, %b64_1}}, [y]; }})",
                    input_offset(Type::b64, 2), opcode,
                    rule.count == 1 ? items[0] : fmt::format("{{{}}}", fmt::join(items, ", "))));
    made.keep(opcode, 64, 0);
    made.keep(opcode, 64, 1);
  }
  made.add(
      "setp.ge.u32 %p0, %t, 100;\n@%p0 exit;\nbar.sync 0;\nvote.sync.ballot.b32 %b32_0, !%p0, -1;");
  made.keep("exit", 32);
  return made;
}

Case barriers() {
  Case made{"barriers and fences"};
  const auto exchange = [&](const std::string& barrier, std::string_view guard = "") {
    made.add(fmt::format(R"(mad.lo.u32 %b32_1, %t, 4, %shared; add.u32 %b32_0, %t, {0};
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
  for (const std::string& arrive : opcodes("barrier .cluster .arrive"))
    exchange(fmt::format("fence.acq_rel.gpu;\n{};\nbarrier.cluster.wait;", arrive));
  for (const std::string& wait : opcodes("barrier .cluster .wait"))
    exchange(fmt::format("barrier.cluster.arrive;\n{};", wait));
  for (const char* family : {"membar", "fence"}) {
    for (const std::string& fence : opcodes(family)) exchange(fence + ";\nbar.sync 0;");
  }
  return made;
}

Case mbarriers() {
  Case made{"mbarriers and distributed shared memory"};
  made.add(fmt::format(R"(setp.eq.u32 %p0, %t, 0;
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
    made.add(fmt::format("mbarrier.try_wait.parity.shared.b64 %p0, [arena], {};\n{}\n{}",
                         parity ^ 1, kSyncCluster, arrive));
    made.add(wait_for("arena", parity, parity == 0 ? "shared" : "shared::cta"));
    made.keep(arrive, 1);
    parity ^= 1;
  }
  made.add(kSyncCluster);
  return made;
}

/// Boxes that hang over both ends of a tensor, one loaded for two blocks, and one stored again.
Case tensor_copies(int rank, int swizzle_bytes) {
  Case made{fmt::format("TMA of {} axes, swizzled by {}", rank, swizzle_bytes)};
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
    return fmt::format("{{{}}}", fmt::join(coordinates.begin(), coordinates.begin() + rank, ", "));
  };
  const std::string load = fmt::format(
      "cp.async.bulk.tensor.{}d.shared::cluster.global.mbarrier::complete_tx::bytes", rank);
  made.add(fmt::format(R"(cvta.param.u64 %b64_1, load_map; cvta.param.u64 %b64_2, store_map;
    setp.eq.u32 %p0, %t, 0;
    mov.u32 %b32_1, %cluster_ctarank; setp.eq.and.u32 %p1, %b32_1, 1, %p0;
    mov.u32 %b32_1, %ctaid.x; setp.eq.and.u32 %p2, %b32_1, 0, %p0;
    prefetch.tensormap [%b64_1];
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
      made.add(fmt::format(
          "mov.b64 %b64_0, 0;\nsetp.lt.s32 %p3, %t, {};\n@%p3 ld.shared.b64 %b64_0, [%b32_1+{}];",
          (whole - offset) / 8, start + offset));
      made.keep(fmt::format("the box at {}", start), 64);
    }
  }
  made.add(kSyncCluster);
  return made;
}

/// Products of small whole numbers are exact. Each width gets another layout of its operands.
Case multiplies(DType dtype) {
  Case made{fmt::format("wgmma of {}", to_string(dtype))};
  made.add(fmt::format(R"(mov.u32 %b32_0, %t;
    fill: mul.lo.u32 %b32_1, %b32_0, 0x9e3779b1; mul.hi.u32 %b32_1, %b32_1, %b32_1; rem.u32 %b32_1, %b32_1, 15;
    sub.s32 %b32_1, %b32_1, 7; cvt.rn.{}.s32 %b16_0, %b32_1;
    mad.lo.u32 %b32_1, %b32_0, 2, %shared; st.shared.b16 [%b32_1], %b16_0;
    add.u32 %b32_0, %b32_0, 256; setp.lt.u32 %p0, %b32_0, {}; @%p0 bra fill;
    fence.proxy.async; bar.sync 0;
    cvt.u64.u32 %b64_3, %shared; shr.u64 %b64_3, %b64_3, 4; and.b64 %b64_3, %b64_3, 0x3fff;)",
                       to_string(dtype), Case::kSharedBytes / 2));
  const auto descriptor = [](std::uint64_t swizzle, std::uint64_t start, std::uint64_t base) {
    const std::uint64_t leading = swizzle == 0 ? 384 : 2048;
    return start / 16 | leading / 16 << 16 | std::uint64_t{1024 / 16} << 32 | base << 49 |
           swizzle << 62;
  };
  for (int n = 8; n <= 256; n += 8) {
    const int kind = n / 8 - 1;
    std::vector<std::string> sums(n / 2);
    for (int i = 0; i < n / 2; ++i) sums[i] = fmt::format("%b32_{}", 16 + i);
    const std::string opcode =
        fmt::format("wgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1}", n, to_string(dtype));
    const int base = kind >= 16 && kind % 4 == 1 ? 3 : 0;
    made.add(fmt::format(
        "add.u64 %b64_1, %b64_3, {:#x};\nadd.u64 %b64_2, %b64_3, {:#x};\nwgmma.fence.sync.aligned;",
        descriptor(kind % 4, 4096 + 128 * base, base),
        descriptor((kind + kind / 16) % 4, 1024, 0)));
    made.add(fmt::format("{} {{{}}}, %b64_1, %b64_2, 0, 1, 1, {}, {};", opcode,
                         fmt::join(sums, ", "), kind / 4 % 2, kind / 8 % 2));
    made.add(fmt::format("{} {{{}}}, %b64_1, %b64_2, 1, {}, -1, {}, {};", opcode,
                         fmt::join(sums, ", "), kind % 3 == 0 ? -1 : 1, kind / 8 % 2,
                         kind / 4 % 2));
    made.add(
        "wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;\nmov.u32 %b32_0, 0;");
    for (const std::string& sum : sums)
      made.add(fmt::format("cvt.rni.s32.f32 %b32_1, {};\nmad.lo.u32 %b32_0, %b32_0, 1009, %b32_1;",
                           sum));
    made.keep(opcode, 32);
  }
  return made;
}

Case plain_copies() {
  Case made{"cp.async, st.async and a bulk copy"};
  made.add(fmt::format(R"(setp.eq.u32 %p0, %t, 0;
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
    made.add(fmt::format("ld.shared.v2.b64 {{%b64_0, %b64_2}}, [%b32_1+{}];", start));
    for (const int half : {0, 2}) made.keep(fmt::format("the bytes at {}", start), 64, half);
  }
  made.add(kSyncCluster);
  return made;
}

/// Fragments of 2, 3, 4 and 6 with either sign, whose products are exact in every type.
Case multiplies_from_registers(DType dtype) {
  Case made{fmt::format("mma and wgmma with registers of {}", to_string(dtype))};
  const auto in_each = [&](std::uint64_t bits) {
    return bits * (size_of(dtype) == 1 ? 0x01010101 : 0x00010001);
  };
  const std::uint64_t varied = encode(dtype, -0.0) | (encode(dtype, 2) ^ encode(dtype, 3)) |
                               (encode(dtype, 2) ^ encode(dtype, 4));
  const auto make_word = [&](int number, int seed) {
    made.add(fmt::format(
        "mad.lo.u32 %b32_{0}, %t, 0x9e3779b1, {1}; mul.hi.u32 %b32_{0}, %b32_{0}, %b32_{0};\n"
        "lop3.b32 %b32_{0}, %b32_{0}, {2}, {3}, 0xea;",
        number, seed * 0x2545f491U, in_each(varied), in_each(encode(dtype, 2))));
  };
  const auto keep_sums = [&](const std::string& opcode, int count) {
    made.add("mov.u32 %b32_0, 0;");
    for (int i = 0; i < count; ++i)
      made.add(fmt::format(
          "cvt.rni.s32.f32 %b32_1, %b32_{};\nmad.lo.u32 %b32_0, %b32_0, 1009, %b32_1;", 16 + i));
    made.keep(opcode, 32);
  };
  made.add("mad.lo.u32 %b32_1, %t, 4, %shared;");
  for (int i = 0; i < 32; ++i) {
    make_word(0, i + 20);
    made.add(fmt::format("st.shared.b32 [%b32_1+{}], %b32_0;", 1024 * i));
  }
  for (int i = 4; i < 10; ++i) make_word(i, i);
  made.add(
      "fence.proxy.async; bar.sync 0;\ncvt.u64.u32 %b64_3, %shared; shr.u64 %b64_3, %b64_3, 4; "
      "and.b64 %b64_3, %b64_3, 0x3fff;\n"
      "or.b64 %b64_3, %b64_3, 0x4000004000010000;");
  // For wider e4m3 products, ptxas wants more registers than the cases' kernel has.
  for (int n = 8; n <= (size_of(dtype) == 1 ? 192 : 256); n += 8) {
    std::vector<std::string> sums(n / 2);
    for (int i = 0; i < n / 2; ++i) sums[i] = fmt::format("%b32_{}", 16 + i);
    const std::string opcode = fmt::format("wgmma.mma_async.sync.aligned.m64n{0}k{1}.f32.{2}.{2}",
                                           n, 32 / size_of(dtype), to_string(dtype));
    made.add(
        fmt::format("wgmma.fence.sync.aligned;\n{} {{{}}}, {{%b32_4, %b32_5, %b32_6, %b32_7}}, "
                    "%b64_3, 0, 1, 1{};\n"
                    "wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;",
                    opcode, fmt::join(sums, ", "),
                    size_of(dtype) == 1 ? ""
                    : n == 64           ? ", 1"
                                        : ", 0"));
    keep_sums(opcode, n / 2);
  }
  if (size_of(dtype) == 1) return made;
  const std::string opcode =
      fmt::format("mma.sync.aligned.m16n8k16.row.col.f32.{0}.{0}.f32", to_string(dtype));
  made.add(opcode +
           " {%b32_16, %b32_17, %b32_18, %b32_19}, {%b32_4, %b32_5, %b32_6, %b32_7}, {%b32_8, "
           "%b32_9}, {%b32_20, %b32_21, %b32_22, %b32_23};");
  keep_sums(opcode, 4);
  return made;
}

}  // namespace

void add_protocols(std::vector<Case>& cases) {
  cases.insert(cases.end(), {special_registers(), addresses(), control_flow(), barriers(),
                             mbarriers(), multiplies(DType::f16), multiplies(DType::bf16)});
  cases.push_back(plain_copies());
  for (const DType dtype : {DType::f16, DType::bf16, DType::e4m3})
    cases.push_back(multiplies_from_registers(dtype));
  for (int rank = 1; rank <= 5; ++rank) {
    for (const int swizzle_bytes : {0, 32, 64, 128})
      cases.push_back(tensor_copies(rank, swizzle_bytes));
  }
}

}  // namespace ptxgen::test::conformance
