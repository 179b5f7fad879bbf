#include <algorithm>

#include <ptxgen/ptx/parser.hpp>
#include <ptxgen/support/format.hpp>
#include <ptxgen/support/text.hpp>

#include "conformance/conformance.hpp"
#include "support/random.hpp"

namespace ptxgen::test::conformance {
namespace {

constexpr std::string_view kStart = R"(.version 8.7
.target sm_90a
.address_size 64
.const .align 16 .b64 table[4] = {0x8899aabbccddeeff, 0x0011223344556677, -2, 0x7f80ff0180017fff};
.func nothing() { ret; }
.func (.param .b32 y) seven() { st.param.b32 [y], 7; ret; }
.func store_one(.param .b64 p) { .reg .b64 %p; ld.param.b64 %p, [p]; st.u64 [%p], 1; ret; }
.func (.param .align 16 .b8 y[16]) swap(.param .align 16 .b8 x[16]) {
  .reg .b64 %a, %b;
  ld.param.v2.b64 {%a, %b}, [x];
  st.param.v2.b64 [y], {%b, %a};
  ret;
}
.func (.param .b32 y) triangle(.param .b32 n) {
  .reg .pred %p; .reg .b32 %n, %sum;
  ld.param.b32 %n, [n];
  mov.b32 %sum, 0; setp.eq.u32 %p, %n, 0; @%p bra done;
  sub.u32 %sum, %n, 1;
  call (%sum), triangle, (%sum);
  done: add.u32 %sum, %sum, %n;
  st.param.b32 [y], %sum;
  ret;
}
.func (.reg .b32 %y) square(.reg .b32 %x) { mul.lo.u32 %y, %x, %x; ret; }
.global .u64 functions[2] = {triangle, square};
.visible .entry conform(.param .align 64 .b8 load_map[128], .param .align 64 .b8 store_map[128],
                        .param .align 16 .b8 words[16], .param .u64 in, .param .u64 out, .param .u64 cells)
.reqntid 256 .reqnctapercluster 2 .maxnreg 168
{
.shared .align 1024 .b8 arena[40960];
.local .align 16 .b8 own[16];
.reg .pred %p<8>;
.reg .b8 %b8_<16>;
.reg .b16 %b16_<16>;
.reg .b128 %b128_<16>;
.reg .b32 %b32_<16>, %t, %shared;
.reg .b64 %b64_<16>, %in, %out, %cell, %wide;
mov.u32 %t, %tid.x;
mov.u32 %shared, arena;
mov.u32 %b32_0, %ctaid.x;
mad.lo.u32 %b32_0, %b32_0, 256, %t;
ld.param.u64 %in, [in];
ld.param.u64 %out, [out];
ld.param.u64 %cell, [cells];
mad.wide.u32 %in, %b32_0, 8, %in;
mad.wide.u32 %out, %b32_0, 8, %out;
mad.wide.u32 %cell, %b32_0, 16, %cell;
)";

}  // namespace

void Case::keep(std::string label, int bits, int number) {
  const std::size_t offset = labels.size() * kThreads * sizeof(std::uint64_t);
  if (bits == 128) {
    add(formatted("mov.b128 {{%b64_12, %b64_13}}, %b128_{};", number));
    keep(label, 64, 12);
    return keep(std::move(label), 64, 13);
  }
  if (bits == 1) {
    add(formatted("selp.u64 %wide, 1, 0, %p{};\nst.global.u64 [%out+{}], %wide;", number, offset));
  } else {
    add(formatted("st.global.b{0} [%out+{1}], %b{0}_{2};", bits, offset, number));
  }
  labels.push_back(std::move(label));
}

KernelSource Case::source() const {
  return ptx::parse_kernel(formatted("{}{}ret;\n}}\n", kStart, body_), name, "conform");
}

std::vector<std::uint64_t> Case::run(const Device& device, const Buffer& inputs) const {
  const std::size_t result_bytes = labels.size() * kThreads * sizeof(std::uint64_t);
  const Buffer out = device.allocate(result_bytes + (tensor ? kTensorBytes : 0));
  const Buffer cells = device.allocate(16 * kThreads);
  device.fill(out, 0, out.size());
  const auto map_at = [&](DeviceSpan memory) {
    TensorMapSpec spec = tensor.value_or(TensorMapSpec{});
    spec.start = memory.data();
    return tensor ? device.tensor_map(spec) : TensorMap{};
  };
  const std::array<std::uint64_t, 2> words{0xf1e2d3c4b5a69788, 0x0f1e2d3c4b5a6978};
  device.load(source())({.grid = kThreads / kBlockSize, .block = kBlockSize},
                        map_at(inputs.span().subspan(input_offset(ptx::Type::b64, 2))),
                        map_at(out.span().subspan(result_bytes)), words, inputs.data(), out.data(),
                        cells.data());
  std::vector<std::uint64_t> results(out.size() / sizeof(std::uint64_t));
  device.download(results.data(), out, out.size());
  return results;
}

bool can_be_tried(const ptx::isa::Form& form) {
  const auto has = [&](std::string_view text) {
    return form.pattern.find(text) != form.pattern.npos;
  };
  const bool lacks_sync = (has("shfl") || has("vote")) && !has("sync");
  const bool is_miscompiled = has("rz|rm|rp") || (has("mov") && !has("b16") &&
                                                  form.operands.find("{1*") != form.operands.npos);
  return can_run(Arch::sm_90a, form.needs.arch) && !lacks_sync && !is_miscompiled &&
         std::ranges::none_of(
             split("tex. tld4 txq suq suld sust sured istypep multimem alloca stack oob im2col "
                   "tensormap. cp.reduce.async.bulk.tensor",
                   " "),
             has);
}

std::vector<std::string> some_spellings(const ptx::isa::Form& form, std::size_t most) {
  std::vector<std::string> all = ptx::isa::spellings(form);
  Random random{1};
  while (all.size() > most) {
    std::swap(all[random.between<std::size_t>(0, all.size() - 1)], all.back());
    all.pop_back();
  }
  return all;
}

std::vector<Spelling> some_of_each_row(std::string_view start, std::size_t most) {
  std::vector<Spelling> all;
  for (const ptx::isa::Form& form : ptx::isa::forms()) {
    if (!form.pattern.starts_with(start) || !can_be_tried(form)) continue;
    for (const std::string& opcode : some_spellings(form, most)) {
      for (ptx::isa::Signature& signature : ptx::isa::lookup(opcode, {&form, 1}))
        all.push_back({opcode, std::move(signature)});
    }
  }
  return all;
}

std::string wait_for(std::string_view barrier, int parity, std::string_view space) {
  return formatted(
      "{{\nagain: mbarrier.try_wait.parity.{}.b64 %p7, [{}], {};\n@!%p7 bra again;\n}}", space,
      barrier, parity);
}

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  add_single_instructions(cases);
  add_protocols(cases);
  add_signals(cases);
  add_copies(cases);
  add_multiplies(cases);
  add_shapes(cases);
  return cases;
}

}  // namespace ptxgen::test::conformance
