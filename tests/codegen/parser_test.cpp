#include <set>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/detail/ptx/kernel_memory.hpp>
#include <ptxgen/kernels/lcg.hpp>
#include <ptxgen/support/format.hpp>
#include <ptxgen/support/math.hpp>

#include "support/checks.hpp"
#include "support/process.hpp"
#include "support/random.hpp"
#include "support/round_trip.hpp"

namespace ptxgen::test {
namespace {

using namespace ptx;

constexpr std::string_view kHead = ".version 7.0\n.target sm_80\n.address_size 64\n";

std::string sample(std::string_view name) {
  return ptxgen::detail::read_file(formatted("tests/data/{}", name), kLargestPtx);
}

/// A module whose line 6 is `line`, inside a kernel.
std::string with_line(std::string_view line) {
  return formatted(
      "{}.entry k(.param .u64 in) {{\n.reg .b32 %r<2>; .reg .f32 %f; .reg .pred %p; mov.b32 %r0, "
      "0;\n{}\n}}\n",
      kHead, line);
}

/// `code line:column message` for all that the parser and the validator find.
std::string findings(const std::string& text) {
  std::vector<Diagnostic> all;
  try {
    all = validate(parse(text, "f.ptx"));
  } catch (const ParseError& error) {
    all = {error.diagnostic};
  }
  std::string result;
  for (const auto& [code, message, where, position, assembles] : all) {
    result += formatted("{} {}:{} {}", to_string(code), position.line, position.column, message);
  }
  return result;
}

TEST_CASE("what ptxgen prints parses, is valid, and prints the same bytes") {
  std::vector<std::string> texts{generate_lcg(Arch::sm_50).ptx};
  Random random{1};
  for (int i = 0; i < 30; ++i) {
    const GemmProblem problem = random.problem_kind();
    texts.push_back(generate_gemm(problem, random.config_for(problem), Arch::sm_90a).ptx);
  }
  for (const std::string& text : texts) {
    CHECK(findings(text) == "");
    CHECK((print(parse(text, "kernel")) == text));
  }
}

TEST_CASE("what nvcc writes is valid, and ptxas takes our print of it") {
  const std::string text = sample("everyday.ptx");
  CHECK(findings(text) == "");
  CHECK(round_trip_fault(text) == "");
  const ir::Module module = parse(text, "everyday.ptx");
  const Outcome outcome = assemble(print(module), module.target);
  CHECK_MESSAGE(outcome.status == 0, outcome.err);

  const std::vector<KernelMemory> memory = kernel_memory(module);
  REQUIRE(memory.size() == 4);
  CHECK(memory[0].static_shared_bytes == 32);
  CHECK(memory[1].has_dynamic_shared);

  std::string windows = "\xef\xbb\xbf";
  for (const char c : text) windows += c == '\n' ? "\r\n" : std::string{c};
  CHECK((print(parse(windows, "windows.ptx")) == print(module)));
}

/// Function i has the shared array `own` and mentions `fN` for each N in `calls[i]`. The last
/// `kernels` of them are kernels.
ir::Module module_of(const std::vector<std::vector<std::size_t>>& calls, std::size_t kernels,
                     const std::function<ir::Variable(std::size_t)>& own) {
  ir::Module module;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    ir::Function& function = module.functions.emplace_back();
    function.name = formatted("f{}", i);
    function.has_body = true;
    function.is_kernel = i + kernels >= calls.size();
    function.variables.push_back(own(i));
    for (const std::size_t callee : calls[i]) function.symbols.push_back(formatted("f{}", callee));
  }
  return module;
}

ir::Variable array_in(Space space, std::int64_t bytes, int alignment) {
  ir::Variable variable;
  variable.space = space;
  variable.type = Type::b8;
  variable.length = bytes;
  variable.alignment = alignment;
  return variable;
}

TEST_CASE("a kernel has the memory of each function that it reaches once, whatever the calls") {
  constexpr std::size_t kFunctions = 150;
  constexpr std::size_t kKernels = 10;
  Random random{2};
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<std::vector<std::size_t>> calls(kFunctions + kKernels);
    for (int i = random.between(0, 400); i > 0; --i) {
      calls[random.between<std::size_t>(0, calls.size() - 1)].push_back(
          random.between<std::size_t>(0, kFunctions - 1));
    }
    const ir::Module module = module_of(calls, kKernels, [&](std::size_t) {
      return array_in(Space::shared, random.between(1, 40), 1 << random.between(0, 7));
    });
    const std::vector<KernelMemory> memory = kernel_memory(module);
    for (std::size_t kernel = 0; kernel < kKernels; ++kernel) {
      std::set<std::size_t> reached;
      const std::function<void(std::size_t)> reach = [&](std::size_t function) {
        if (reached.insert(function).second) std::ranges::for_each(calls[function], reach);
      };
      reach(kFunctions + kernel);
      std::int64_t bytes = 0;
      for (const std::size_t function : reached) {
        const ir::Variable& own = module.functions[function].variables[0];
        bytes = round_up(bytes, own.alignment) + own.bytes();
      }
      REQUIRE(memory.at(kernel).static_shared_bytes == bytes);
    }
  }
}

TEST_CASE("kernels that share a long chain of functions do not each walk it") {
  // That would be 2.5 billion steps.
  constexpr std::size_t kCount = 50'000;
  std::vector<std::vector<std::size_t>> calls(2 * kCount, {0});
  for (std::size_t i = 0; i + 1 < kCount; ++i) calls[i] = {i + 1};
  const std::vector<KernelMemory> memory =
      kernel_memory(module_of(calls, kCount, [](std::size_t i) {
        return array_in(i < kCount && i % 100 == 0 ? Space::local : Space::param, 4, 4);
      }));
  CHECK(std::ranges::count(memory, 4 * kCount / 100, &KernelMemory::local_bytes) == kCount);
}

TEST_CASE("numbers are read in every notation") {
  const std::string text =
      print(parse(with_line("x 0x1F, 017, 0b11, 5U, -9223372036854775808, WARP_SZ, 1.5, -2e-1, "
                            "0F3f800000, [%r0+-4], [in+2*-2], in+8;"),
                  ""));
  CHECK_CONTAINS(text,
                 "x 31, 15, 3, 5, -9223372036854775808, 32, 0d3FF8000000000000, "
                 "0dBFC999999999999A, 0f3F800000, [%r0+-4], [in+-4], in+8;");
}

TEST_CASE("constant expressions follow C") {
  CHECK_CONTAINS(
      print(parse(with_line("x 1 << 4 | 1, -7 / 2, -1 < 1U, -8 >> 1, 2 + 3 * 4, 0 ? 1 : 2;"), "")),
      "x 17, -3, 0, -4, 14, 2;");
}

TEST_CASE("a kernel that cannot be read does not stop the others") {
  const std::string text = with_line("{ add.u32 %r1, %r0+1, 1; }") + ".entry other() { ret; }";
  CHECK(parse_kernel(text, "f.ptx", "other").name == "other");
}

TEST_CASE("names in a block hide those outside it, and do not outlive it") {
  const std::string twice = "{ .reg .f32 %r0; bra skip; skip: mov.f32 %r0, 1.0; }";
  CHECK(findings(with_line(twice + twice + "add.u32 %r1, %r0, 1;")) == "");
  CHECK_CONTAINS(print(parse(with_line(twice + twice), "")), "bra skip_2_;");
  CHECK(findings(with_line("{ inner: } bra inner;")) ==
        "invalid_kernel 6:12 there is no label inner");
  CHECK(findings(with_line("{ .reg .b32 %t; } mov.b32 %t, 0;")) ==
        "invalid_kernel 6:27 %t is not declared");
}

TEST_CASE("an error gives its file, line and column") {
  CHECK_REFUSED("f.ptx:7:1: expected ';', but found '}'",
                parse(with_line("  mov.b32 %r1, 0"), "f.ptx"));
  CHECK(findings("") == "invalid_kernel 1:1 expected '.version', but the text ends");
  CHECK(findings(with_line("/* open")) == "invalid_kernel 6:1 the comment is never closed");
  CHECK(findings(with_line("mov.b32 %r2, 0;")) == "invalid_kernel 6:9 %r2 is not declared");
  CHECK(findings(with_line(".reg .b32 %r1;")) == "invalid_kernel 6:11 %r1 is declared twice");
  CHECK(findings(with_line("a: a:")) == "invalid_kernel 6:4 a is defined twice");
  CHECK(findings(with_line(" add.u32 %r1, %r0, %f;")) ==
        "invalid_kernel 6:2 operand 3 of add.u32 must be a value of type u32");
  CHECK(findings(with_line("@%p ret;")) == "invalid_kernel 6:1 %p is read but never written");
  CHECK(findings(with_line("ld.shared.u32 %r1, [in];")) ==
        "invalid_kernel 6:1 in is in .param, but the instruction addresses .shared");
  CHECK(findings(with_line("call k;")) == "invalid_kernel 6:1 k is a kernel, and cannot be called");
  CHECK(findings(with_line("griddepcontrol.wait;")) ==
        "invalid_kernel 6:1 griddepcontrol.wait needs sm_90, but the target is sm_80");
  CHECK(findings(with_line(".shared .u32 big[128][97];")) ==
        "invalid_kernel 4:8 k has 49664 bytes of static shared memory, but sm_80 allows 49152");
  CHECK(findings(".version 7.0\n.target sm_90\n.address_size 64") ==
        "invalid_kernel 2:1 sm_90 needs PTX 7.8, but the module's version is 7.0");
}

TEST_CASE("an opcode that the table lacks is wrong up to PTX 9.0, and unsupported after it") {
  std::string text = with_line("add.rz.u32 %r1, %r0, 2; not.b32 %r0, %r1;");
  CHECK(findings(text) == "invalid_kernel 6:1 there is no instruction add.rz.u32");
  // A driver has the last word.
  CHECK(parse_kernel(text, "f.ptx", "k").name == "k");
  text.replace(0, text.find("\n.address"), ".version 9.1\n.target sm_120");
  CHECK(findings(text) == "unsupported 6:1 add.rz.u32 is not in ptxgen's instruction table");
  CHECK(findings(with_line("mov.u32 %r1, %envreg32;")) ==
        "invalid_kernel 6:14 %envreg32 is not declared");
  CHECK(findings(with_line("mvo.b32 %r1, 0;")) ==
        "invalid_kernel 6:1 there is no instruction mvo.b32");
  CHECK(findings(with_line("mov.b31 %r1, 0;")) ==
        "invalid_kernel 6:1 there is no instruction mov.b31");
}

TEST_CASE("a kernel cannot have tcgen05 both for one block and for pairs") {
  std::string text = with_line(
      "tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned; "
      "tcgen05.relinquish_alloc_permit.cta_group::2.sync.aligned;");
  text.replace(0, text.find("\n.address"), ".version 8.7\n.target sm_100a");
  CHECK_CONTAINS(findings(text), "k has both .cta_group::1 and .cta_group::2");
}

TEST_CASE("input past a limit is refused") {
  CHECK_CONTAINS(findings(with_line(std::string(100000, '{'))), "blocks nest more than 64 deep");
  CHECK_CONTAINS(findings(with_line("x " + std::string(100000, '('))), "nests more than 64 deep");
  CHECK_CONTAINS(findings(with_line(".reg .b32 %x<4000000000>;")), "from 0 to 2097152");
  CHECK_CONTAINS(findings(with_line(".reg .b32 %x<2097150>;")), "more than 2097152 registers");
  CHECK_CONTAINS(findings(with_line(".local .b8 x[4294967296][4294967296];")), "a length must be");
  CHECK_CONTAINS(findings(with_line(std::string(5000, 'a'))), "longer than 4096 bytes");
  CHECK_CONTAINS(findings(std::string(kLargestPtx + 1, ' ')), "but the limit is 67108864");
}

TEST_CASE("damaged PTX is refused or round-trips") {
  Random random{2};
  for (const std::string& original : {generate_lcg(Arch::sm_80).ptx, sample("small.ptx")}) {
    for (int i = 0; i < 4000; ++i) {
      std::string text = original;
      const auto place = [&] { return random.between<std::size_t>(0, text.size() - 1); };
      for (int edits = random.between(1, 3); edits > 0; --edits) {
        const std::string piece = text.substr(place(), random.pick({0, 1, 1, 3, 12, 40}));
        text.replace(place(), random.pick({0, 1, 1, 6}), piece);
      }
      REQUIRE(round_trip_fault(text) == "");
    }
  }
}

}  // namespace
}  // namespace ptxgen::test
