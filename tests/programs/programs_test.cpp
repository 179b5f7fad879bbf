// `ptxgen sim` on the programs of this folder.

#include <fstream>

#include <nlohmann/json.hpp>
#include <ptxgen/support/format.hpp>

#include "support/checks.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

using Json = nlohmann::json;

Outcome simulate(std::string_view flags, std::string_view program) {
  return run_ptxgen(formatted("sim {} -- {}/{}", flags, PTXGEN_PROGRAMS, program));
}

Outcome load_with_driver(std::string_view file, int threads) {
  return run_ptxgen(
      formatted("sim -- {0}/../../bin/driver_user {0}/{1} {2}", PTXGEN_PROGRAMS, file, threads));
}

/// The line of faults.cu that ends with the comment.
int line_of(std::string_view comment) {
  std::ifstream source{"tests/programs/faults.cu"};
  int number = 1;
  for (std::string line; std::getline(source, line) && !line.ends_with(comment);) ++number;
  return number;
}

std::string place_of(std::string_view comment) {
  return formatted("faults.cu:{}\n", line_of(comment));
}

void check_ends(const Outcome& outcome, int status, const std::string& words) {
  INFO(outcome.err);
  CHECK(outcome.status == status);
  CHECK_CONTAINS(outcome.err, words);
}

TEST_CASE("the runtime serves memory, symbols, streams, events and every kind of launch") {
  for (const std::string_view flags : {"--seed 1", "--seed 2", "--seed 3", "--fast"}) {
    const Outcome outcome = simulate(formatted("--sms 20 {}", flags), "services");
    INFO(flags);
    check_ends(outcome, 0, "MaxDynamicSharedMemorySize is 49152");
    CHECK(outcome.out == "simulated sm_90a has 20 SMs\nthread 0 says hello\n");
  }
}

TEST_CASE("CUB and Thrust give the right results and no finding") {
  for (const std::string_view flags : {"--seed 1", "--seed 4", "--fast"}) {
    for (const int count : {777, 30'001}) {
      const Outcome outcome = simulate(flags, formatted("libraries {}", count));
      INFO(flags, " ", count);
      CHECK(outcome.err == "");
      CHECK(outcome.status == 0);
    }
  }
}

TEST_CASE("the exit status and the output are the program's own") {
  const Outcome outcome = simulate("--arch sm_80", "faults 42");
  CHECK(outcome.status == 42);
  CHECK(outcome.out == "filled\n");
  CHECK(outcome.err == "");
  CHECK(simulate("", "faults_per_thread 0").out == "filled\n");
  check_ends(simulate("", "faults nonsense"), 134, "was ended by a signal");
  check_ends(simulate("", "absent"), 2, "absent: No such file");
  check_ends(simulate("--sms 0", "faults 0"), 2, "must be 1 to");
  check_ends(run_ptxgen("sim true"), 0, "launched no kernel");
}

TEST_CASE("a race, a stray access and a diverged barrier name their lines") {
  const Outcome race = simulate("", "faults race");
  for (const char* comment : {"racing read", "racing write", "racing call"})
    check_ends(race, 3, place_of(comment));
  check_ends(race, 3, "race(int*), block 0");
  for (const std::string_view flags : {"", "--fast"}) {
    check_ends(simulate(flags, "faults stray"), 3, place_of("filling"));
    check_ends(simulate(flags, "faults diverge"), 3, place_of("odd barrier"));
  }
  check_ends(simulate("", "faults unwritten"), 3, place_of("// unwritten"));
  check_ends(simulate("", "faults streams"), 3, place_of("filling"));
  check_ends(simulate("", "faults_per_thread stray"), 3, "add -lineinfo");
  CHECK(simulate("--fast", "faults race").status == 0);
}

TEST_CASE("a finding counts even if a script hides its program's status") {
  const ScratchFolder folder;
  const std::string script = folder.write("run.sh", PTXGEN_PROGRAMS "/faults stray; exit 0");
  const Outcome outcome = run_ptxgen("sim --json -- sh " + script);
  CHECK(outcome.status == 3);
  const Json report = Json::parse(outcome.out);
  CHECK(report["result"] == "finding");
  CHECK(report["program_status"] == 0);
  CHECK(report["findings"][0]["kind"] == "out_of_bounds");
  CHECK(report["findings"][0]["parties"][0]["source_line"] == line_of("filling"));
}

TEST_CASE("the driver's API loads text, fat binaries and cubins with line information") {
  for (const std::string_view file : {"faults.ptx", "plain.fatbin", "lines.cubin"}) {
    INFO(file);
    CHECK(load_with_driver(file, 3).out == "1 2 3 100 100 100 100 8 ");
  }
  check_ends(load_with_driver("lines.cubin", 9), 3, place_of("filling"));
  CHECK(load_with_driver("faults.ptx", 2000).out == "CUDA_ERROR_INVALID_VALUE\n");
  CHECK(load_with_driver("absent", 1).out == "CUDA_ERROR_FILE_NOT_FOUND\n");
}

TEST_CASE("a program that cannot be simulated is told what to do") {
  check_ends(simulate("", "faults_static 0"), 2, "-cudart shared");
  check_ends(simulate("", "faults graph"), 2, "calls cudaGraphCreate");
  check_ends(simulate("--arch sm_75", "faults 0"), 2, "Give --arch sm_80");
  check_ends(load_with_driver("no_ptx.fatbin", 1), 2, "code=compute_NN");
  check_ends(load_with_driver("bare.cubin", 1), 2, "Load the PTX instead");
}

TEST_CASE("a suppression waives a finding of its kind at its place, and no other") {
  const ScratchFolder folder;
  const auto with = [&](const std::string& text, std::string_view program = "faults race") {
    return simulate(formatted("--suppressions {} --report {}", folder.write("known.txt", text),
                              folder / "report.json"),
                    program);
  };
  const std::string rule = formatted("race faults.cu:{}", line_of("racing call"));
  check_ends(with("\xef\xbb\xbfversion 1\r\n\r\n" + rule + " # known\r\nRace other.cu\r\n"), 0,
             "findings waived");
  const Json report = Json::parse(folder.read("report.json"));
  CHECK(report["result"] == "passed");
  CHECK(report["waived"][0]["suppression"] == rule);
  CHECK(report["unused_suppressions"] == Json::array({"race other.cu"}));

  CHECK(with("race programs/*.cu").status == 0);
  for (const char* other : {"race faults.cu:1", "race aults.cu", "still_owned faults.cu"})
    CHECK(with(other).status == 3);
  CHECK(with("race *", "faults stray").status == 3);

  check_ends(with("\ndeadlock faults.cu"), 2, "known.txt:2: the kind is 'deadlock'");
  check_ends(with("race faults.cu:x"), 2, "the line is 'x'");
  check_ends(with("race"), 2, "a file must follow");
  check_ends(with("version 2"), 2, "this release reads 1");
}

}  // namespace
}  // namespace ptxgen::test
