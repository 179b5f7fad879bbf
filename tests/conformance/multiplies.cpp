// mma and wgmma, on numbers whose products are exact.

#include <ptxgen/dtype.hpp>
#include <ptxgen/support/format.hpp>

#include "conformance/conformance.hpp"

namespace ptxgen::test::conformance {
namespace {

/// Starts a scope with sums of its own, and lists them. ptxas can miscompile a kernel whose wgmma
/// share some of their sums but not all.
std::string open_sums(Case& made, int count) {
  made.add(formatted("{{ .reg .b32 %sum<{}>;", count));
  std::vector<std::string> sums(count);
  for (int i = 0; i < count; ++i) {
    sums[i] = formatted("%sum{}", i);
    made.add(formatted("mov.b32 {}, 0;", sums[i]));
  }
  return formatted("{{{}}}", fmt::join(sums, ", "));
}

/// Ends that scope with one result that depends on all of them.
void keep_sums(Case& made, const std::string& opcode, int count) {
  made.add("mov.u32 %b32_0, 0;");
  for (int i = 0; i < count; ++i)
    made.add(
        formatted("cvt.rni.s32.f32 %b32_1, %sum{};\nmad.lo.u32 %b32_0, %b32_0, 1009, %b32_1;", i));
  made.add("}");
  made.keep(opcode, 32);
  // Without it ptxas puts this off, and spills the sums of every wgmma.
  made.add("bar.sync 0;");
}

/// Products of small whole numbers are exact. Each width gets another layout of its operands.
Case multiplies(DType dtype) {
  Case made{formatted("wgmma of {}", to_string(dtype))};
  made.add(formatted(R"(mov.u32 %b32_0, %t;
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
    const std::string sums = open_sums(made, n / 2);
    const std::string opcode =
        formatted("wgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1}", n, to_string(dtype));
    const int base = kind >= 16 && kind % 4 == 1 ? 3 : 0;
    made.add(formatted(
        "add.u64 %b64_1, %b64_3, {:#x};\nadd.u64 %b64_2, %b64_3, {:#x};\nwgmma.fence.sync.aligned;",
        descriptor(kind % 4, 4096 + 128 * base, base),
        descriptor((kind + kind / 16) % 4, 1024, 0)));
    made.add(formatted("{} {}, %b64_1, %b64_2, 0, 1, 1, {}, {};", opcode, sums, kind / 4 % 2,
                       kind / 8 % 2));
    made.add(formatted("{} {}, %b64_1, %b64_2, 1, {}, -1, {}, {};", opcode, sums,
                       kind % 3 == 0 ? -1 : 1, kind / 8 % 2, kind / 4 % 2));
    made.add("wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;");
    keep_sums(made, opcode, n / 2);
  }
  return made;
}

/// Words of 2, 3, 4 and 6 with either sign in shared memory, which `%b64_3` describes, and in
/// `%b32_4` to `%b32_9`. tf32 has further bits, which must be ignored.
void make_words(Case& made, DType dtype) {
  const int bytes = size_of(dtype);
  const std::uint64_t in_each = bytes == 1 ? 0x01010101 : bytes == 2 ? 0x00010001 : 1;
  const std::uint64_t varied = encode(dtype, -0.0) | (encode(dtype, 2) ^ encode(dtype, 3)) |
                               (encode(dtype, 2) ^ encode(dtype, 4)) | (bytes == 4 ? 0x1fff : 0);
  const auto make_word = [&](int number, int seed) {
    made.add(formatted(
        "mad.lo.u32 %b32_{0}, %t, 0x9e3779b1, {1}; mul.hi.u32 %b32_{0}, %b32_{0}, %b32_{0};\n"
        "lop3.b32 %b32_{0}, %b32_{0}, {2}, {3}, 0xea;",
        number, seed * 0x2545f491U, in_each * varied, in_each * encode(dtype, 2)));
  };
  made.add("mad.lo.u32 %b32_1, %t, 4, %shared;");
  for (int i = 0; i < 32; ++i) {
    make_word(0, i + 20);
    made.add(formatted("st.shared.b32 [%b32_1+{}], %b32_0;", 1024 * i));
  }
  for (int i = 4; i < 10; ++i) make_word(i, i);
  made.add(R"(fence.proxy.async; bar.sync 0;
    cvt.u64.u32 %b64_3, %shared; shr.u64 %b64_3, %b64_3, 4; and.b64 %b64_3, %b64_3, 0x3fff;
    or.b64 %b64_3, %b64_3, 0x4000004000010000; add.u64 %b64_2, %b64_3, 514;)");
}

void add_wgmma(Case& made, DType a, DType b, int n, std::string_view first_operand) {
  const std::string opcode = formatted("wgmma.mma_async.sync.aligned.m64n{}k{}.f32.{}.{}", n,
                                       32 / size_of(a), to_string(a), to_string(b));
  const std::string_view transposes = size_of(a) != 2 ? "" : n == 64 ? ", 1" : ", 0";
  const std::string sums = open_sums(made, n / 2);
  made.add(formatted(R"(wgmma.fence.sync.aligned;
    {} {}, {}, %b64_3, 0, 1, 1{};
    wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;)",
                     opcode, sums, first_operand, transposes));
  keep_sums(made, opcode, n / 2);
}

Case multiplies_from_registers(DType dtype) {
  constexpr std::string_view kFragment = "{%b32_4, %b32_5, %b32_6, %b32_7}";
  Case made{formatted("mma and wgmma with registers of {}", to_string(dtype))};
  make_words(made, dtype);
  for (int n = 8; n <= 256; n += 8) add_wgmma(made, dtype, dtype, n, kFragment);
  if (size_of(dtype) == 1) return made;
  const std::string opcode = formatted("mma.sync.aligned.m16n8k{0}.row.col.f32.{1}.{1}.f32",
                                       32 / size_of(dtype), to_string(dtype));
  made.add("mov.f32 %b32_10, 3.0; cvt.rn.f32.u32 %b32_11, %t;");
  made.add(formatted("{} {}, {}, {{%b32_8, %b32_9}}, {{%b32_10, %b32_11, %b32_11, %b32_10}};",
                     opcode, open_sums(made, 4), kFragment));
  keep_sums(made, opcode, 4);
  return made;
}

/// As e5m2, the bytes of e4m3 are 2, 4, 8 and 16.
Case multiplies_along_k(DType dtype) {
  Case made{formatted("wgmma of {}", dtype == DType::tf32 ? "tf32" : "FP8")};
  make_words(made, dtype);
  for (int n = 8; n <= 256; n += 8) {
    const auto either = [&](int bit) {
      return dtype == DType::e4m3 && (n & bit) != 0 ? DType::e5m2 : dtype;
    };
    add_wgmma(made, either(8), either(16), n, "%b64_2");
  }
  return made;
}

Case multiplies_of_doubles() {
  Case made{"mma of f64"};
  for (int i = 4; i < 14; ++i) {
    made.add(formatted(R"(mad.lo.u32 %b32_0, %t, 0x9e3779b1, {1}; mul.hi.u32 %b32_0, %b32_0, %b32_0;
      cvt.s32.s16 %b32_0, %b32_0; cvt.rn.f64.s32 %b64_{0}, %b32_0;)",
                       i, i * 0x2545f491U));
  }
  for (const auto& [shape, operands, sums] :
       {std::tuple{"m8n8k4", "{%b64_0, %b64_1}, {%b64_4}, {%b64_8}, {%b64_10, %b64_11}", 2},
        {"m16n8k8",
         "{%b64_0, %b64_1, %b64_2, %b64_3}, {%b64_4, %b64_5, %b64_6, %b64_7}, {%b64_8, %b64_9}, "
         "{%b64_10, %b64_11, %b64_12, %b64_13}",
         4}}) {
    const std::string opcode = formatted("mma.sync.aligned.{}.row.col.f64.f64.f64.f64", shape);
    made.add(formatted("{} {};", opcode, operands));
    for (int i = 0; i < sums; ++i) made.keep(opcode, 64, i);
  }
  return made;
}

}  // namespace

void add_multiplies(std::vector<Case>& cases) {
  cases.insert(cases.end(),
               {multiplies(DType::f16), multiplies(DType::bf16), multiplies_along_k(DType::e4m3),
                multiplies_along_k(DType::tf32), multiplies_of_doubles()});
  for (const DType dtype : {DType::f16, DType::bf16, DType::e4m3, DType::tf32})
    cases.push_back(multiplies_from_registers(dtype));
}

}  // namespace ptxgen::test::conformance
