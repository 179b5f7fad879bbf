#include <nlohmann/json.hpp>

#include <ptxgen/support/format.hpp>

#include "formats/csv.hpp"
#include "formats/npy.hpp"
#include "support/checks.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

TEST_CASE("run multiplies the user's arrays, of any size and in either layout") {
  const ScratchFolder folder;
  const auto write = [&](std::string_view name, int rows, int columns, const auto& at) {
    return folder.write(name, tools::to_npy(rows, columns, [&](std::int64_t i, std::int64_t j) {
                          return static_cast<double>(at(i, j));
                        }));
  };
  const std::string line =
      "run gemm --transa t --transb n --alpha 2 --beta -1 --oracle cublaslt --json" +
      (" --a " + write("a.npy", 3, 5, [](auto k, auto i) { return i + k; })) + " --b " +
      write("b.npy", 3, 7, [](auto k, auto j) { return j - k; }) + " --c " +
      write("c.npy", 5, 7, [](auto i, auto) { return i; }) + " --out " + folder / "d.npy";
  const std::string expected = folder.read(write("expected.npy", 5, 7, [](auto i, auto j) {
    return 2 * (i * j + (i + 1) * (j - 1) + (i + 2) * (j - 2)) - i;
  }));
  for (const char* layout : {" --layout row", " --layout col"}) {
    const Outcome outcome = run_ptxgen(line + layout);
    REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
    CHECK(nlohmann::json::parse(outcome.out)["checked_elements"] == 35);
    CHECK(folder.read("d.npy") == expected);
  }
}

TEST_CASE(
    "a PTX file gives the same array on the GPU and on the simulator, and a fault exits with 3") {
  const ScratchFolder folder;
  REQUIRE(run_ptxgen("emit lcg -o " + folder / "lcg.ptx").status == 0);
  const std::string start = "run " + folder / "lcg.ptx" + " --grid 4 --block 64 --arg ";
  for (const std::string device : {"cuda:0", "sim"}) {
    std::string line = start;
    line.append("out:")
        .append(folder / device)
        .append(":u32:250 --arg 250 --arg 9 --device ")
        .append(device);
    CHECK(run_ptxgen(line).status == 0);
  }
  CHECK(folder.read("cuda:0") == folder.read("sim"));
  CHECK(tools::NpyArray::read(folder / "sim").bits_at(249) != 0);
  CHECK(run_ptxgen(start + "0 --arg 250 --arg 9").status == 3);
}

TEST_CASE("selftest passes") {
  const Outcome outcome = run_ptxgen("selftest");
  INFO(outcome.out, outcome.err);
  CHECK(outcome.status == 0);
  CHECK_CONTAINS(outcome.out, "gemm sm_89 e4m3 native=yes");
}

TEST_CASE("tune adds to its file, run follows that, and another GPU's file is left alone") {
  const ScratchFolder folder;
  const std::string file = folder / "tuning.json";
  const std::string problem = " gemm -m 100 -n 300 -k 2000";
  const std::string grouped = " grouped --experts 4 --tokens 50 -n 256 -k 512";
  for (const std::string& what : {problem, grouped, std::string{" decode -m 8 -n 512 -k 512"}}) {
    const Outcome outcome =
        run_ptxgen(formatted("tune{} --config stages=3 --candidates 3 -o {}", what, file));
    REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  }
  const auto entries = nlohmann::json::parse(folder.read("tuning.json"))["entries"];
  REQUIRE(entries.size() == 3);
  for (const int i : {0, 1}) {
    const Outcome outcome =
        run_ptxgen(formatted("run{} --json --tuning {}", i == 0 ? problem : grouped, file));
    CHECK(nlohmann::json::parse(outcome.out)["config"] == entries[i]["config"]);
  }

  const std::string text =
      R"({"format":"ptxgen tuning","version":1,"gpu":"T4","sm_count":40,"entries":[]})";
  CHECK_CONTAINS(run_ptxgen("tune" + problem + " -o " + folder.write("other.json", text)).err,
                 "is for T4");
  CHECK(folder.read("other.json") == text);
}

TEST_CASE("bench writes a CSV row for each of the suite's, and a chart") {
  const ScratchFolder folder;
  const std::string suite =
      folder.write("suite.csv", "class,m,n,k\n<a>,256,256,256\nempty,65,0,65\n");
  const Outcome outcome = run_ptxgen("bench gemm --suite " + suite + " --csv " +
                                     folder / "out.csv" + " --svg " + folder / "out.svg");
  REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  CHECK_CONTAINS(outcome.out, "skipped: a size is 0");
  const std::vector<tools::CsvRow> rows = tools::parse_csv(folder.read("out.csv"), ',');
  REQUIRE(rows.size() == 3);
  CHECK(rows[0].cells == std::vector<std::string>{"class", "m", "n", "k", "ptxgen_us", "peer_us",
                                                  "ratio", "config"});
  CHECK_CONTAINS(rows[1].cells.at(7), "tile=");
  CHECK(rows[2].cells.size() == 4);
  CHECK_CONTAINS(folder.read("out.svg"), "&lt;a&gt;");
}

TEST_CASE("a sweep has a row for each config of each product that can be timed") {
  const ScratchFolder folder;
  const std::string suite = folder.write("suite.csv", "m,n,k\n256,264,512\n65,0,65\n");
  const Outcome outcome =
      run_ptxgen("bench sweep --candidates 3 --suite " + suite + " --csv " + folder / "out.csv");
  REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  CHECK_CONTAINS(outcome.err, "a size is 0");
  const std::vector<tools::CsvRow> rows = tools::parse_csv(folder.read("out.csv"), ',');
  REQUIRE(rows.size() == 1 + 3);
  const auto column = std::ranges::find(rows[0].cells, "us") - rows[0].cells.begin();
  CHECK(std::stod(rows[3].cells.at(column)) > 0);
}

}  // namespace
}  // namespace ptxgen::test
