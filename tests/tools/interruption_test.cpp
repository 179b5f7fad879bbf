// What `bench` keeps when a signal ends it. The driver is the stand-in.

#include <nlohmann/json.hpp>

#include "command/signals.hpp"
#include "support/checks.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

TEST_CASE("bench delivers the rows that it has finished, even while another hangs") {
  const ScratchFolder folder;
  // Only the third row has a kernel. Its compiler sends the signal, and lasts as long as the
  // command.
  const std::string suite = folder.write(
      "suite.csv", "name,m,n,k,out_dtype\nfirst,8,8,8,tf32\nsecond,8,8,16,tf32\nthird,8,8,8\n");
  const std::string ptxas = folder.write("ptxas",
                                         "#!/bin/sh\n"
                                         "[ \"$1\" = --version ] && exec " PTXGEN_PTXAS
                                         " --version\n"
                                         "kill -TERM $PPID\n"
                                         "while kill -0 $PPID; do sleep 0.1; done\n");
  std::filesystem::permissions(ptxas, std::filesystem::perms::owner_all);
  const Outcome outcome = run_built_with(
      {"LD_LIBRARY_PATH=" PTXGEN_STAND_IN, "PTXGEN_PTXAS=" + ptxas, "PTXGEN_CACHE_DIR=off"},
      "ptxgen",
      {"bench", "gemm", "--via", "ptxas", "--suite", suite, "--csv", folder / "out.csv", "--json"});
  CHECK(outcome.status == -1);
  CHECK_CONTAINS(outcome.err, "ptxgen: interrupted");
  CHECK(nlohmann::json::parse(outcome.out)["rows"].size() == 2);
  CHECK(folder.read("out.csv") ==
        "name,m,n,k,out_dtype,ptxgen_us,peer_us,ratio,config\n"
        "first,8,8,8,tf32,,,,\nsecond,8,8,16,tf32,,,,\n");
}

TEST_CASE("what was finished is delivered once when the rest of the work fails") {
  int deliveries = 0;
  const auto deliver = [&] { ++deliveries; };
  tools::deliver_even_if_interrupted([] {}, deliver);
  CHECK_REFUSED("no room", tools::deliver_even_if_interrupted(
                               [] {
                                 throw Error{ErrorCode::out_of_memory, "no room"};
                               },
                               deliver));
  CHECK(deliveries == 2);
}

}  // namespace
}  // namespace ptxgen::test
