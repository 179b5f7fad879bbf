#include <set>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/detail/ptx/checker.hpp>
#include <ptxgen/ptx/parser.hpp>
#include <ptxgen/sim.hpp>

#include "conformance/conformance.hpp"
#include "conformance/long_sums.hpp"
#include "support/checks.hpp"

namespace ptxgen::test::conformance {
namespace {

using namespace ptx;

TEST_CASE("the simulator gives the bits that an H100 gave") {
  const std::string recorded = ptxgen::detail::read_file("tests/data/h100_results.txt", 1 << 20);
  const Device simulator = sim::make_device();
  const Buffer inputs = upload_inputs(simulator);
  for (const Case& each : all_cases()) {
    const std::vector<std::uint64_t> results = each.run(simulator, inputs);
    CAPTURE(each.name);
    if (!is_approximate(each)) CHECK(contains(recorded, digest(each, results)));
  }
}

TEST_CASE("the conformance cases leave out no row of the table that an H100 can run") {
  std::set<const isa::Form*> tried;
  InstructionChecker checker{Arch::sm_90a};
  for (const Case& each : all_cases()) {
    for (const ir::Function& function : parse(each.source().ptx, each.name).functions) {
      for (const ir::Statement& statement : function.body) {
        if (const auto* instruction = std::get_if<ir::Instruction>(&statement.content))
          tried.insert(checker.check(*instruction, function, {}).signature->form);
      }
    }
  }
  for (const isa::Form& form : isa::forms()) {
    if (can_run(Arch::sm_90a, form.needs.arch)) CHECK_MESSAGE(tried.contains(&form), form.pattern);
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
