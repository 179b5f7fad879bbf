// Some spellings of each row of mma, wmma and wgmma, on numbers whose sums are exact.

#include <algorithm>

#include <ptxgen/dtype.hpp>
#include <ptxgen/support/format.hpp>
#include <ptxgen/support/text.hpp>

#include "conformance/conformance.hpp"

namespace ptxgen::test::conformance {
namespace {

using namespace ptx;

constexpr int kRegionBytes = 4096;

/// A multiply, in a scope of registers of its own.
class Trial {
 public:
  Trial(Case& made, const Spelling& spelling) : made_{made}, spelling_{spelling} {
    for (const std::string_view word : split(spelling.opcode, ".")) {
      if (isa::bits_of_type(word) != 0) types_.push_back(word);
      if (word == "row" || word == "col") layouts_.push_back(word);
      if (isa::find_shape(word)) shape_ = word;
    }
    if (types_.size() == 2) types_.insert(types_.begin() + 1, 2, "f16");
    made_.add("{ .reg .b32 %w<200>; .reg .b64 %d<40>;");
  }

  void mma() {
    const std::string sums = fragment(0, types_[0]);
    const std::vector<std::string> results = last_;
    std::string operands = sums;
    for (int i = 1; i < 4; ++i) operands += ", " + fragment(i, types_[i]);
    made_.add(
        formatted("{} {}{};", spelling_.opcode, operands, spelling_.has(".sp") ? sparsity(4) : ""));
    finish(results);
  }

  /// Through shared memory, since a fragment's layout is the device's own affair.
  void wmma() {
    std::array<std::string, 4> fragments;
    made_.add("shr.u32 %b32_2, %t, 5; mad.lo.u32 %b32_2, %b32_2, 1024, %shared;");
    for (int i = 1; i < 4; ++i) {
      fill(types_[i], kRegionBytes * (i + 1), kRegionBytes);
      fragments[i] = fragment(i, types_[i]);
      made_.add(formatted(
          "bar.sync 0;\nwmma.load.{}.sync.aligned.{}.{}.shared.{} {}, [arena+{}]{};", "abc"[i - 1],
          layouts_[(i - 1) % 2], shape_, types_[i], fragments[i], kRegionBytes * (i + 1),
          isa::bits_of_type(types_[i]) >= 8 && i == 2 ? ", 32" : ""));
    }
    fragments[0] = fragment(0, types_[0]);
    fill("s32", 0, 2 * kRegionBytes);
    made_.add(formatted(R"({} {}; bar.sync 0;
      wmma.store.d.sync.aligned.{}.{}.shared.{} [%b32_2], {};
      bar.sync 0; mad.lo.u32 %b32_2, %t, 32, %shared;
      ld.shared.v4.b32 {{%w0, %w1, %w2, %w3}}, [%b32_2]; ld.shared.v4.b32 {{%w4, %w5, %w6, %w7}}, [%b32_2+16];)",
                        spelling_.opcode, fmt::join(fragments, ", "), layouts_[1], shape_,
                        types_[0], fragments[0]));
    finish({"%w0", "%w1", "%w2", "%w3", "%w4", "%w5", "%w6", "%w7"});
  }

  void wgmma() {
    constexpr int kBytesOfA = 8192;
    const std::vector<isa::OperandRule>& rules = spelling_.signature.operands;
    fill(types_[1], 0, kBytesOfA);
    fill(types_[2], kBytesOfA, Case::kSharedBytes - kBytesOfA);
    made_.add(formatted(R"(fence.proxy.async; bar.sync 0;
      cvt.u64.u32 %b64_2, %shared; shr.u64 %b64_2, %b64_2, 4; and.b64 %b64_2, %b64_2, 0x3fff;
      or.b64 %b64_2, %b64_2, 0x4000004000010000; add.u64 %b64_3, %b64_2, {};)",
                        kBytesOfA / 16));
    std::string operands = fragment(0, types_[0]);
    const std::vector<std::string> results = last_;
    operands += formatted(", {}, %b64_3", rules[1].count == 1 ? "%b64_2" : fragment(1, types_[1]));
    if (spelling_.has(".sp")) operands += sparsity(3);
    operands += ", 1";
    for (std::size_t i = spelling_.has(".sp") ? 6 : 4; i < rules.size(); ++i)
      operands += rules[i].limits.allow(0) ? ", 0" : ", 1";
    made_.add(formatted(R"(wgmma.fence.sync.aligned; {} {};
      wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;)",
                        spelling_.opcode, operands));
    finish(results);
  }

 private:
  /// Any bits of integers. Floats are 2, 3, 4 and 6, with either sign.
  void make_word(const std::string& reg, std::string_view type, std::string_view counter) {
    made_.add(formatted("mad.lo.u32 %b32_0, {}, 0x9e3779b1, {}; mul.hi.u32 %b32_0, %b32_0, %b32_0;",
                        counter, ++seed_ * 0x2545f491U));
    if (type == "f64") return made_.add(formatted("cvt.rn.f64.s16 {}, %b32_0;", reg));
    if (type == "b1" || type[0] == 'u' || type[0] == 's')
      return made_.add(formatted("mov.b32 {}, %b32_0;", reg));
    const DType dtype = parse_dtype(type);
    const std::uint64_t in_each = 0xffffffff / ((std::uint64_t{1} << 8 * size_of(dtype)) - 1);
    const std::uint64_t two = encode(dtype, 2);
    const std::uint64_t varied =
        encode(dtype, -0.0) | (two ^ encode(dtype, 3)) | (two ^ encode(dtype, 4));
    made_.add(
        formatted("lop3.b32 {}, %b32_0, {}, {}, 0xea;", reg, in_each * varied, in_each * two));
  }

  void fill(std::string_view type, int start, int bytes) {
    const int size = type == "f64" ? 8 : 4;
    made_.add("{ mov.u32 %b32_3, %t; more:");
    make_word(formatted("%b{}_1", 8 * size), type, "%b32_3");
    made_.add(
        formatted(R"(mad.lo.u32 %b32_4, %b32_3, {0}, %shared; st.shared.b{1} [%b32_4+{2}], %b{1}_1;
      add.u32 %b32_3, %b32_3, 256; setp.lt.u32 %p0, %b32_3, {3}; @%p0 bra more; }})",
                  size, 8 * size, start, bytes / size));
  }

  std::string fragment(std::size_t operand, std::string_view type) {
    last_.clear();
    for (int i = 0; i < spelling_.signature.operands[operand].count; ++i)
      make_word(last_.emplace_back(formatted("%{}{}", type == "f64" ? 'd' : 'w', registers_++)),
                type, "%t");
    return formatted("{{{}}}", fmt::join(last_, ", "));
  }

  /// Metadata that keeps the first or second of each four, and the third or fourth, and then the
  /// highest selector. A tf32 is two of four.
  std::string sparsity(std::size_t operand) {
    make_word("%b32_5", "s32", "%t");
    made_.add(types_[1] == "tf32"
                  ? "and.b32 %b32_5, %b32_5, 0x11111111; mad.lo.u32 %b32_5, %b32_5, 10, 0x44444444;"
                  : "lop3.b32 %b32_5, %b32_5, 0x55555555, 0x88888888, 0xea;");
    const isa::Limits& selectors = spelling_.signature.operands[operand + 1].limits;
    return formatted(", %b32_5, {}", selectors.allow(3) ? 3 : selectors.allow(1) ? 1 : 0);
  }

  /// Keeps one result that depends on all of these.
  void finish(const std::vector<std::string>& results) {
    made_.add("mov.u32 %b32_0, 0;");
    for (const std::string& reg : results) {
      made_.add(formatted("{} %b32_1, {};", reg[1] == 'd' ? "cvt.rni.s32.f64" : "mov.b32", reg));
      made_.add(
          "shf.l.wrap.b32 %b32_0, %b32_0, %b32_0, 13; mad.lo.u32 %b32_0, %b32_0, 1009, %b32_1;");
    }
    made_.add("}\nbar.sync 0;");
    made_.keep(spelling_.opcode, 32);
  }

  Case& made_;
  const Spelling& spelling_;
  std::vector<std::string_view> types_;  ///< Of D, A, B and C.
  std::vector<std::string_view> layouts_;
  std::string_view shape_;
  std::vector<std::string> last_;  ///< The registers of the last fragment.
  int registers_ = 0;
  std::uint32_t seed_ = 0;
};

}  // namespace

void add_shapes(std::vector<Case>& cases) {
  for (const auto& [start, most, add] : {std::tuple{"mma", 3, &Trial::mma},
                                         {"wmma.mma", 3, &Trial::wmma},
                                         {"wgmma.mma_async", 1, &Trial::wgmma}}) {
    for (const Spelling& each : some_of_each_row(start, most)) {
      const std::string name{each.signature.form->pattern};
      if (cases.back().name != name) cases.emplace_back(name);
      (Trial{cases.back(), each}.*add)();
    }
  }
}

}  // namespace ptxgen::test::conformance
