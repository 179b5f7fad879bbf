#include <set>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/detail/ptx/checker.hpp>
#include <ptxgen/ptx/parser.hpp>
#include <ptxgen/sim.hpp>

#include "conformance/conformance.hpp"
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

}  // namespace
}  // namespace ptxgen::test::conformance
