#include "formats/suite.hpp"

#include <algorithm>
#include <array>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "formats/csv.hpp"
#include "formats/unicode.hpp"

namespace ptxgen::tools {
namespace {

constexpr std::size_t kLargestFile = std::size_t{1} << 20;
constexpr std::array<std::string_view, 8> kKnownColumns{"class",  "dtype", "transa", "transb",
                                                        "layout", "m",     "n",      "k"};
constexpr std::array<std::string_view, 3> kRareColumns{"dtypeb", "outdtype", "batch"};

/// `Trans A` and `trans_a` are both `transa`.
std::string column_key(std::string_view title) {
  std::string key = lower_case(title);
  std::erase_if(key, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return key;
}

std::vector<std::string> column_keys(const CsvRow& row) {
  std::vector<std::string> keys(row.cells.size());
  std::transform(row.cells.begin(), row.cells.end(), keys.begin(), column_key);
  return keys;
}

bool is_header(const CsvRow& row, bool needs_m) {
  const std::vector<std::string> keys = column_keys(row);
  const auto has = [&](std::string_view key) {
    return std::count(keys.begin(), keys.end(), key) != 0;
  };
  return (has("m") || !needs_m) && has("n") && has("k");
}

/// The rows from the header on, under whichever separator gives the file a header.
std::vector<CsvRow> find_table(std::string_view text, std::string_view name, bool needs_m) {
  for (const char separator : {',', ';', '\t', '|'}) {
    std::vector<CsvRow> rows = parse_csv(text, separator);
    rows.erase(rows.begin(), std::find_if(rows.begin(), rows.end(), [&](const CsvRow& row) {
                 return is_header(row, needs_m);
               }));
    if (!rows.empty()) return rows;
  }
  fail(ErrorCode::invalid_argument, "{}: no line names the columns {}n and k", name,
       needs_m ? "m, " : "");
}

/// From `4.096E+03` to `4096`, but only if every digit is there: `1.74E+04` may stand for 17408.
std::string without_exponent(std::string_view text) {
  const std::size_t mark = text.find_first_of("eE");
  if (mark == std::string_view::npos || text.find_first_of(".,") != 1) return std::string{text};
  const std::string_view fraction = text.substr(2, mark - 2);
  const std::int64_t exponent =
      parse_integer(text.substr(text.find_last_of("eE+") + 1)).value_or(-1);
  const bool is_whole = exponent >= 0 && exponent <= std::ssize(fraction) &&
                        fraction.find_first_not_of('0', exponent) == std::string_view::npos;
  return is_whole ? text.front() + std::string{fraction.substr(0, exponent)} : std::string{text};
}

std::int64_t parse_size(std::string_view column, std::string_view text) {
  // Spreadsheets write 4096 as 4096.0. Three zeros could as well be thousands.
  std::string_view digits = text;
  for (const std::string_view zeros : {".0", ".00", ",0", ",00"}) {
    if (text.ends_with(zeros)) digits.remove_suffix(zeros.size());
  }
  const auto size = parse_integer(without_exponent(digits));
  require(size && *size >= 0 && *size <= kMaxGemmSize,
          "{} is '{}', but must be a whole number from 0 to {}, with every digit and without "
          "separators",
          column, printable(text), kMaxGemmSize);
  return size.value_or(0);
}

void read_cell(SuiteRow& row, std::string_view key, const std::string& text) {
  GemmProblem& problem = row.problem;
  if (key == "m") problem.m = parse_size(key, text);
  if (key == "n") problem.n = parse_size(key, text);
  if (key == "k") problem.k = parse_size(key, text);
  if (text.empty()) return;
  if (key == "class") row.group = without_controls(text);
  if (key == "dtype") problem.dtype = parse_dtype(text);
  if (key == "dtypeb") problem.dtype_b = parse_dtype(text);
  if (key == "outdtype") problem.output = parse_dtype(text);
  if (key == "batch") problem.batch = parse_size(key, text);
  if (key == "transa") problem.transa = parse_transpose(text);
  if (key == "transb") problem.transb = parse_transpose(text);
  if (key == "layout") problem.layout = parse_layout(text);
}

SuiteRow read_row(const CsvRow& source, const std::vector<std::string>& keys) {
  require(!source.has_open_quote, "a quote is never closed");
  require(source.cells.size() <= keys.size(), "the row has {} cells, but the header has {}",
          source.cells.size(), keys.size());
  SuiteRow row{.group = {}, .problem = {}, .cells = source.cells};
  row.cells.resize(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) read_cell(row, keys[i], row.cells[i]);
  return row;
}

/// A spreadsheet's last row, with the sums of those above it.
bool is_total(const SuiteRow& row, std::span<const SuiteRow> above) {
  std::int64_t n = 0;
  for (const SuiteRow& each : above) n += each.problem.n;
  return row.problem.n == n && lower_case(row.cells.front()).find("total") != std::string::npos;
}

}  // namespace

Suite parse_suite(std::string_view bytes, std::string_view name, bool needs_m) {
  const std::vector<CsvRow> table = find_table(to_utf8(bytes), name, needs_m);
  const std::vector<std::string> keys = column_keys(table.front());
  for (const std::string& key : keys) {
    const bool is_known =
        std::ranges::count(kKnownColumns, key) + std::ranges::count(kRareColumns, key) != 0;
    require(!is_known || std::ranges::count(keys, key) == 1, "{}:{}: the column {} is there twice",
            name, table.front().line, key);
  }
  Suite suite{table.front().cells, {}};
  for (const CsvRow& row : table) {
    const bool is_comment = row.cells.size() < keys.size() && row.cells.front().starts_with('#');
    if (is_comment || column_keys(row) == keys) continue;
    try {
      suite.rows.push_back(read_row(row, keys));
    } catch (const Error& error) {
      fail(error.code(), "{}:{}: {}", name, row.line, error.what());
    }
  }
  if (suite.rows.size() > 1 &&
      is_total(suite.rows.back(), std::span{suite.rows}.first(suite.rows.size() - 1)))
    suite.rows.pop_back();
  require(!suite.rows.empty(), "{}: there are no rows below the header", name);
  return suite;
}

Suite read_suite(const std::string& path, bool needs_m) {
  return parse_suite(detail::read_file(path, kLargestFile), path, needs_m);
}

Suite suite_of(const GemmProblem& problem) {
  const auto text = [](auto value) { return std::string{to_string(value)}; };
  return {
      {kKnownColumns.begin(), kKnownColumns.end()},
      {{"",
        problem,
        {"", text(problem.dtype), text(problem.transa), text(problem.transb), text(problem.layout),
         std::to_string(problem.m), std::to_string(problem.n), std::to_string(problem.k)}}}};
}

}  // namespace ptxgen::tools
