#include <algorithm>
#include <map>
#include <set>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/detail/ptx/checker.hpp>
#include <ptxgen/ptx/parser.hpp>
#include <ptxgen/sim.hpp>
#include <ptxgen/support/text.hpp>

#include "conformance/conformance.hpp"
#include "conformance/long_sums.hpp"
#include "support/checks.hpp"

namespace ptxgen::test::conformance {
namespace {

using namespace ptx;

/// The case of single instructions whose name is `pattern (operands)`, perhaps with more after it.
Case case_of_row(std::string_view name) {
  const std::size_t open = name.find(" (");
  const std::string_view operands = name.substr(open + 2, name.rfind(')') - open - 2);
  return single_instructions({name.substr(0, open), operands}, name.ends_with("sampled")).at(0);
}

TEST_CASE("the simulator gives the bits that an H100 gave, and runs the other cases cleanly") {
  const std::string text = ptxgen::detail::read_file("tests/data/h100_results.txt", 1 << 20);
  std::map<std::string_view, std::string_view> recorded;
  for (const std::string_view line : split(text, "\n"))
    recorded[line.substr(line.find(' ') + 1)] = line;
  std::vector<Case> cases = all_cases();
  for (const auto& [name, line] : recorded) {
    if (std::ranges::find(cases, name, &Case::name) == cases.end())
      cases.push_back(case_of_row(name));
  }
  const Device simulator = sim::make_device();
  const Buffer inputs = upload_inputs(simulator);
  for (const Case& each : cases) {
    CAPTURE(each.name);
    std::string result;
    CHECK(error_of([&] { result = digest(each, each.run(simulator, inputs)); }) == "no error");
    if (recorded.contains(each.name)) CHECK(trim(result) == recorded[each.name]);
  }
}

TEST_CASE("the conformance cases leave out no row of the table that they can try") {
  std::set<std::pair<std::string_view, std::string_view>> tried;
  InstructionChecker checker{Arch::sm_90a};
  for (const Case& each : all_cases()) {
    for (const ir::Function& function : parse(each.source().ptx, each.name).functions) {
      for (const ir::Statement& statement : function.body) {
        const auto* instruction = std::get_if<ir::Instruction>(&statement.content);
        if (instruction == nullptr) continue;
        const isa::Form& form = *checker.check(*instruction, function, {}).signature->form;
        tried.emplace(form.pattern, form.operands);
      }
    }
  }
  for (const isa::Form& form : isa::forms()) {
    if (can_be_tried(form))
      CHECK_MESSAGE(tried.contains({form.pattern, form.operands}), form.pattern);
  }
}

TEST_CASE("between any two instructions, the flag of a subtraction is the carry of a + ~b + 1") {
  const Device simulator = sim::make_device();
  const std::vector<std::uint64_t> results = carry_pairs().run(simulator, upload_inputs(simulator));
  for (int thread = 0; thread < kThreads; ++thread) {
    const auto word = [&](int operand) { return input(Type::u32, operand, thread) & 0xffffffff; };
    const auto [a, b, c, d] = std::array{word(0), word(1), word(2), word(3)};
    std::size_t at = thread;
    for (const bool flag : {(a + b) >> 32 != 0, a >= b, ((a * b & 0xffffffff) + c) >> 32 != 0}) {
      for (const std::uint64_t terms : {c + d, c + (d ^ 0xffffffff), (c * d >> 32) + a}) {
        const std::uint64_t sum = terms + (flag ? 1 : 0);
        REQUIRE((results[at] | results[at + kThreads] << 32) == sum);
        at += 2 * kThreads;
      }
    }
  }
}

TEST_CASE("long fast FP8 sums leave out no term") {
  expect_long_fast_sums_exact(sim::make_device(), 16, 16, {"schedule=data_parallel", "splits=7"});
}

}  // namespace
}  // namespace ptxgen::test::conformance
