// Instructions whose results are worked out by hand here, or on the host.

#include <ptxgen/dtype.hpp>
#include <ptxgen/jit.hpp>
#include <ptxgen/ptx/parser.hpp>
#include <ptxgen/support/format.hpp>

#include "sim/rig.hpp"

namespace ptxgen::test {
namespace {

/// What one thread has in `%r0` after `body`. `%rd0` points to the words 0, 1, 2 and so on.
std::uint32_t result_of(std::string_view body, const sim::Options& options = {}) {
  const std::string text = formatted(R"(.version 8.7 .target sm_90a .address_size 64
    // Each call adds its depth, and what its callee added, to the word that its caller points it to.
    .func descend(.reg .b64 %outer, .reg .b32 %depth) {{
      .local .align 4 .b32 own; .reg .pred %p; .reg .b32 %sum, %less; .reg .b64 %at;
      st.local.b32 [own], %depth; cvta.local.u64 %at, own;
      setp.ne.u32 %p, %depth, 0; sub.u32 %less, %depth, 1; @%p call descend, (%at, %less);
      ld.local.b32 %less, [own]; ld.b32 %sum, [%outer]; add.u32 %sum, %sum, %less; st.b32 [%outer], %sum;
    }}
    .entry k(.param .u64 words) {{
    .reg .pred %p<2>; .reg .b16 %h<2>; .reg .b32 %r<4>; .reg .b64 %rd<4>;
    .shared .align 128 .b8 tile[512];
    ld.param.u64 %rd0, [words];
    {}
    st.global.b32 [%rd0+1020], %r0; }})",
                                     body);
  const Device device = sim::make_device(options);
  std::array<std::uint32_t, 256> words{};
  for (std::uint32_t i = 0; i < words.size(); ++i) words[i] = i;
  const Buffer buffer = device.allocate(sizeof words);
  device.upload(buffer, words.data(), sizeof words);
  device.load(ptx::parse_kernel(text, "body", "k"))({}, buffer.data());
  device.download(words.data(), buffer, sizeof words);
  return words.back();
}

TEST_CASE("single instructions give what the manual says") {
  const std::pair<std::string_view, std::uint32_t> examples[] = {
      {"bmsk.wrap.b32 %r0, 1, 2;", 6},
      {"bmsk.clamp.b32 %r0, 28, 40;", 0xf0000000},
      {"szext.wrap.s32 %r0, 0x18, 4;", 0xfffffff8},
      {"fns.b32 %r0, 0xaaaaaaaa, 2, 1;", 3},
      {"fns.b32 %r0, 0xaaaaaaaa, 2, -1;", 1},
      {"prmt.b32.f4e %r0, 0x33221100, 0x77665544, 1;", 0x44332211},
      {"dp2a.hi.s32.u32 %r0, 0xffff0002, 0x03040000, 10;", 15},
      {"add.sat.s32 %r0, 0x7fffffff, 1;", 0x7fffffff},
      {"add.cc.u64 %rd1, -1, 1; addc.u32 %r0, 4, 0;", 5},
      {"setp.lt.s32 %p0|%p1, 2, 1; selp.b32 %r0, 7, 8, %p1;", 7},
      {"set.gt.u32.f32 %r0, 2.0, 1.0;", 0xffffffff},
      {"min.NaN.f32 %r0, 0f7fc00000, 1.0;", 0x7fffffff},
      {"max.xorsign.abs.f32 %r0, -2.0, 1.0;", 0xc0000000},
      {"cvt.rn.relu.satfinite.f16x2.f32 %r0, 1e9, -1.0;", 0x7bff0000},
      {"mov.b16 %h0, 0x38c0; cvt.rn.f16x2.e4m3x2 %r0, %h0;", 0x3c00c000},
      {"cvt.rn.tf32.f32 %r0, 0f3f801000;", 0x3f800000},
      {"cvt.pack.sat.u8.s32.b32 %r0, 300, -5, 0xabcd;", 0xabcdff00},
      {"mov.b32 %r1, 0xf0100102; vadd4.u32.u32.u32.sat %r0, %r1, %r1, %r1;", 0xff200204},
      {"mov.b32 %r1, 0xff03; vmad.s32.s32.u32 %r0, %r1.b1, %r1.b0, 1;", 0xfffffffe},
      {".reg .b128 %q; ld.global.b128 %q, [%rd0+16]; mov.b128 {%r1, %r2, %r0, %r3}, %q;", 6}};
  for (const auto& [body, expected] : examples) CHECK_MESSAGE(result_of(body) == expected, body);
}

TEST_CASE("an opcode that the table lacks may be given a meaning") {
  sim::Options options;
  options.own_instructions["not.rz.b32"] = [](auto operands) { return operands[0] + 1; };
  CHECK(result_of("not.rz.b32 %r0, 4;", options) == 5);
}

TEST_CASE("cp.async owns its destination until its own group has been waited for") {
  const auto read_after = [](int pending, int offset) {
    return result_of(
        formatted(R"(cp.async.ca.shared.global [tile], [%rd0+8], 8; cp.async.commit_group;
      cp.async.ca.shared.global [tile+8], [%rd0+20], 4; cp.async.commit_group;
      cp.async.wait_group {}; ld.shared.b32 %r0, [tile+{}]; cp.async.wait_all;)",
                  pending, offset));
  };
  CHECK(read_after(1, 4) == 3);
  CHECK(read_after(0, 8) == 5);
  CHECK_REFUSED("still_owned", read_after(1, 8));
}

TEST_CASE("a tensor map that is made on the device loads a box, and adds it elsewhere") {
  std::string body = "mov.b64 %rd1, 0; add.u64 %rd2, %rd0, 512;";
  for (int i = 0; i < 128; i += 8) body += formatted("st.global.b64 [%rd2+{}], %rd1;", i);
  for (const auto& [field, operands] : {std::pair{"global_address.global.b1024.b64", "%rd0"},
                                        {"elemtype.global.b1024.b32", "2"},
                                        {"global_dim.global.b1024.b32", "0, 64"},
                                        {"box_dim.global.b1024.b32", "0, 8"}})
    body += formatted("tensormap.replace.tile.{} [%rd2], {};", field, operands);
  const std::string use = R"(mbarrier.init.shared.b64 [tile+128], 1; fence.proxy.async;
    mbarrier.arrive.expect_tx.shared.b64 %rd1, [tile+128], 32;
    cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%rd2, {8}], [tile+128];
    again: mbarrier.try_wait.shared.b64 %p0, [tile+128], %rd1; @!%p0 bra again;
    cp.reduce.async.bulk.tensor.1d.global.shared::cta.add.bulk_group [%rd2, {32}], [tile];
    cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;
    ld.global.b32 %r0, [%rd0+132];)";
  CHECK(result_of(body + "tensormap.replace.tile.rank.global.b1024.b32 [%rd2], 0;" + use) ==
        9 + 33);
  CHECK_REFUSED("no valid rank", result_of(body + use));
}

Function load_cuda(const Device& device, const char* file, std::string_view name) {
  return device.load(
      ptx::parse_kernel(jit::compile_to_ptx(jit::Source::read(file), Arch::sm_80), file, name));
}

TEST_CASE("recursion and alloca have a stack, of 4 KiB") {
  CHECK(result_of("call descend, (%rd0, 10); ld.global.b32 %r0, [%rd0];") == 55);
  CHECK_REFUSED("recurses more than 1024 deep", result_of("call descend, (%rd0, 1025);"));
  CHECK(result_of(R"(stacksave.u64 %rd3; alloca.u64 %rd1, 4000; stackrestore.u64 %rd3;
    alloca.u64 %rd1, 2000; alloca.u64 %rd2, 2000, 16; st.local.b32 [%rd1+1996], 1; st.local.b32 [%rd2], 2;
    ld.local.b32 %r0, [%rd1+1996];)") == 1);
  CHECK_REFUSED("needs 5000 more bytes of a stack of 4096", result_of("alloca.u64 %rd1, 5000;"));
}

TEST_CASE("wmma multiplies a tile") {
  constexpr int kSide = 16;
  const auto a_at = [](int i) { return i * 7 % 11 - 5; };
  const auto b_at = [](int i) { return i * 5 % 13 - 6; };
  std::array<std::uint16_t, 2 * kSide * kSide> halves{};
  for (int i = 0; i < kSide * kSide; ++i) {
    halves[i] = static_cast<std::uint16_t>(encode(DType::f16, a_at(i)));
    halves[kSide * kSide + i] = static_cast<std::uint16_t>(encode(DType::f16, b_at(i)));
  }
  const Device device = sim::make_device();
  std::array<float, kSide * kSide> d{};
  const Buffer in = device.allocate(sizeof halves);
  const Buffer out = device.allocate(sizeof d);
  device.upload(in, halves.data(), sizeof halves);
  load_cuda(device, "tests/data/wmma.cu", "tile_f16")(
      {.block = 32}, in.data(), in.span().subspan(sizeof halves / 2).data(), out.data());
  device.download(d.data(), out, sizeof d);
  for (int i = 0; i < kSide * kSide; ++i) {
    int sum = 0;
    for (int k = 0; k < kSide; ++k)
      sum += a_at(i / kSide * kSide + k) * b_at(i % kSide * kSide + k);
    CHECK(d[i] == static_cast<float>(sum));
  }
}

TEST_CASE("calls through a table, virtual calls and recursion") {
  const Device device = sim::make_device();
  std::array<int, 2> y{};
  const Buffer out = device.allocate(sizeof y);
  load_cuda(device, "tests/data/calls.cu", "indirect")({.block = 2}, out.data(), 7);
  device.download(y.data(), out, sizeof y);
  CHECK(y == std::array{14 + 13 + 4, 49 + 13 + 4});
  CHECK_REFUSED("not the address of a function",
                result_of("like: .callprototype _ (); mov.b32 %r0, 0; call %rd0, like;"));
}

}  // namespace
}  // namespace ptxgen::test
