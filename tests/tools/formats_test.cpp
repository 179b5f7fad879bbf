#include "command/charts.hpp"
#include "formats/csv.hpp"
#include "formats/npy.hpp"
#include "formats/suite.hpp"
#include "support/checks.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

using namespace tools;
using namespace std::string_literals;

std::string utf16(std::string_view ascii) {
  std::string bytes = "\xff\xfe";
  for (const char c : ascii) bytes += {c, '\0'};
  return bytes;
}

TEST_CASE("a suite reads the same however it was saved") {
  const GemmProblem expected{64, 128, 256, DType::f16, Transpose::t, Transpose::t};
  for (
      const std::string& text : {
          "class,dtype,transa,m,n,k\nbig,f16,t,64,128,256\n"s,
          "\xef\xbb\xbf"
          "class,dtype,transa,m,n,k\r\nbig,f16,t,64,128,256"s,
          "sep=;\nMy shapes, December\n\n;;;\nClass;DType;Trans A;M;N;K;;\rbig;F16;T;64,0;128;256;;\r\r"s,
          utf16("k\tn\tm\ttrans_a\tdtype\tclass\tnote\n256\t128\t64.0\tt\tf16\tbig\n# end\n"),
          "\"class\", \"dtype\", \"transa\", \"m\", \"n\", \"k\"\n\"big\", f16 , t, \"64\", 128, 256\n"s,
      }) {
    const Suite suite = parse_suite(text, "suite.csv");
    REQUIRE(suite.rows.size() == 1);
    CHECK(suite.rows[0].problem == expected);
    CHECK(suite.rows[0].group == "big");
  }
  CHECK(parse_suite("class,m,n,k\ncaf\xe9,1,1,1", "").rows[0].group == "caf\xc3\xa9");
}

TEST_CASE("a suite's totals are no problem, and an exponent must leave no digit out") {
  const Suite suite =
      parse_suite("class,m,n,k\na,4.096E+03,1.600e1,8E+00\nb,1,2,3\nTotal,4097,18,11\n", "s");
  REQUIRE(suite.rows.size() == 2);
  CHECK(suite.rows[0].problem == GemmProblem{4096, 16, 8});
  CHECK_REFUSED("s:2: n is '1.74E+04'", parse_suite("m,n,k\n1,1.74E+04,1\n", "s"));
  CHECK_REFUSED("s:2: n is '1.25E+01'", parse_suite("m,n,k\n1,1.25E+01,1\n", "s"));
}

TEST_CASE("a row with sizes is a problem, unless its label is the bare word Total") {
  const auto count = [](std::string_view text) { return parse_suite(text, "s").rows.size(); };
  CHECK(count("name,m,n,k,note\n#1,8,8,16,\n#2,8,8,32,hi\n") == 2);
  CHECK(count("name,m,n,k\nqkv,8,4096,16\ntotal_proj,8,4096,32\nSubtotal,8,8192,48\n") == 3);
  CHECK(count("m,n,k,note\n8,8,16,total\n") == 1);
  for (const char* text :
       {"name,m,n,k\na,1,2,3\ntotal,4,5,6\n", "name,m,n,k\nTOTAL,,,\na,1,2,3\n",
        "m,n,k,name\n1,2,3,a\n1,2,3,Total\n", "m,n,k\n1,2,3\nTotal,2,3\n",
        "name,m,n,k\n# one, two, three, four, five\na,1,2,3\n", "m,n,k,note\n#4,5,6\n1,2,3\n"})
    CHECK_MESSAGE(count(text) == 1, text);
  CHECK_REFUSED("s:2: m is '#DIV/0!'", count("m,n,k,note\n#DIV/0!,8,8\n1,2,3\n"));
  CHECK_REFUSED("s:3: n is '8x'", count("name,m,n,k,note\na,1,2,3\n#1,8,8x,16\n"));
}

TEST_CASE("a suite knows which of its columns are not used") {
  const Suite suite = parse_suite("name,m,n,k,batch_size,,Trans A,data_type\na,8,8,16,4\n", "s");
  using Titles = std::vector<std::string>;
  CHECK(suite.unused_columns(false) == Titles{"batch_size", "column 6", "data_type"});
  CHECK(suite.unused_columns(true) == Titles{"batch_size", "column 6", "Trans A", "data_type"});
  CHECK(suite.line_with(suite.rows[0], {"time"}) == "a,8,8,16,4,,,,time\n");
}

TEST_CASE("a suite's cost is not its columns times its rows") {
  constexpr std::size_t kCount = 100'000;
  std::string text = "m,n,k";
  for (std::size_t i = 0; i < kCount; ++i) text += ",x";
  for (std::size_t i = 0; i < kCount; ++i) text += "\n1,2,3";
  CHECK(parse_suite(text, "s").rows.size() == kCount);
}

TEST_CASE("a bad suite is refused with its file, its line and the cause") {
  const auto parse = [](std::string_view text) { return parse_suite(text, "s.csv"); };
  CHECK_REFUSED("s.csv: no line names the columns m, n and k", parse("m,n\n1,2\n"));
  CHECK_REFUSED("s.csv: there are no rows", parse("m,n,k\n\n"));
  CHECK_REFUSED("s.csv:4: k is '4.096', but must be a whole number",
                parse("m,n,k\r\n1,1,1\r\n\r\n1,1,4.096"));
  CHECK_REFUSED("s.csv:2: k is '1.000'", parse("m,n,k\n1,1,1.000"));
  CHECK_REFUSED("s.csv:2: k is ''", parse("m,n,k\n1,1"));
  CHECK_REFUSED("s.csv:2: the row has 4 cells", parse("m,n,k\n4,096,1,1"));
  CHECK_REFUSED("s.csv:2: dtype is 'half'", parse("m,n,k,dtype\n1,1,1,half"));
  CHECK_REFUSED("s.csv:2: a quote is never closed", parse("m,n,k,class\n1,1,1,\"a\n2,2,2,b"));
  CHECK_REFUSED("s.csv:1: the column m is there twice", parse("m,n,k,M\n1,1,1,1"));
}

TEST_CASE("any cells survive being written and read as CSV, and none becomes a formula") {
  Random random{1};
  for (int i = 0; i < 500; ++i) {
    std::vector<std::string> cells(random.between(1, 4), "<");
    for (std::string& cell : cells) {
      for (int j = random.between(0, 5); j > 0; --j)
        cell += random.pick({'a', ',', '"', '\n', ' ', ';'});
      cell += '>';
    }
    REQUIRE(parse_csv(csv_line(cells), ',').at(0).cells == cells);
  }
  CHECK(csv_line({"=1+1", "@x", "7"}) == "'=1+1,'@x,7\n");
}

std::string npy(int version, std::string_view header, std::string_view data) {
  std::string file =
      "\x93NUMPY"s + static_cast<char>(version) + '\0' + static_cast<char>(header.size());
  return file.append(version == 1 ? 1 : 3, '\0').append(header).append(data);
}

TEST_CASE("a .npy matrix reads the same in any version, byte order and element order") {
  for (const std::string& file : {
           to_npy(
               2, 2,
               [](std::int64_t i, std::int64_t j) { return static_cast<double>(1 + 2 * i + j); }),
           npy(1, "{'descr': '<f2', 'fortran_order': False, 'shape': (2, 2), }",
               "\0\x3c\0\x40\0\x42\0\x44"s),
           npy(2, "{'shape': (2L, 2L), 'fortran_order': True, 'descr': '>f2'}",
               "\x3c\0\x42\0\x40\0\x44\0"s),
       }) {
    const NpyMatrix matrix{file, "a.npy"};
    CHECK(std::vector{matrix.at(0, 0), matrix.at(0, 1), matrix.at(1, 0), matrix.at(1, 1)} ==
          std::vector{1.0, 2.0, 3.0, 4.0});
  }
}

TEST_CASE("a bad .npy file is refused with its name and the cause") {
  const auto read = [](std::string_view descr, std::string_view shape) {
    const std::string header =
        "{'descr': '"s.append(descr).append("', 'fortran_order': False, 'shape': ").append(shape) +
        "}";
    return NpyMatrix{npy(1, header, "12345678"), "a.npy"};
  };
  CHECK_REFUSED("a.npy: it is not a .npy file", NpyMatrix{"1,2\n3,4\n", "a.npy"});
  CHECK_REFUSED("its type is 'i8'", read("<i8", "(1, 1)"));
  CHECK_REFUSED("its shape is (2), but a matrix has two", read("<f4", "(2,)"));
  CHECK_REFUSED("an array has at most", read("<f4", "(99999999999, 99999999999)"));
  CHECK_REFUSED("it has 8 bytes of data, but its shape needs 16", read("<f4", "(2, 2)"));

  const std::string whole = to_npy(2, 3, [](std::int64_t, std::int64_t) { return 1.0; });
  for (std::size_t size = 0; size < whole.size(); ++size) {
    CHECK_REFUSED("invalid_argument: cut.npy: ", NpyMatrix{whole.substr(0, size), "cut.npy"});
  }
}

TEST_CASE("text in a chart stays text") {
  const std::string svg = bench_chart("a & b", {{"<script>\x01", "shape", 1.25}});
  CHECK_CONTAINS(svg, ">a &amp; b<");
  CHECK_CONTAINS(svg, ">&lt;script&gt; <");
  CHECK_CONTAINS(svg, ">1.25<");
}

}  // namespace
}  // namespace ptxgen::test
