#include "support/checks.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

TEST_CASE("printf prints, and an assertion or a trap fails the launch") {
  const Outcome printed = run_built("failing_kernel", "0");
  CHECK(printed.status == 0);
  CHECK(printed.out == "mode 0: -5% of \"1.50\" is 1099511627776\n");

  const Outcome asserted = run_built("failing_kernel", "1");
  CHECK(asserted.status == 1);
  CHECK_CONTAINS(asserted.err, "sample_module.cpp:");
  CHECK_CONTAINS(asserted.err, "mode is not 1");

  const Outcome trapped = run_built("failing_kernel", "2");
  CHECK(trapped.status == 1);
  CHECK_CONTAINS(trapped.err, "cannot finish the stream's work");
}

}  // namespace
}  // namespace ptxgen::test
