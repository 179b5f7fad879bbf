#include "formats/suite.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "formats/csv.hpp"
#include "formats/unicode.hpp"

namespace ptxgen::tools {
namespace {

constexpr std::size_t kLargestFile = std::size_t{1} << 20;
constexpr std::array<std::string_view, 3> kSizes{"m", "n", "k"};
constexpr std::array<std::string_view, 2> kLabels{"name", "class"};
constexpr std::array<std::string_view, 8> kGemmColumns{"dtype",  "dtypeb", "outdtype", "batch",
                                                       "transa", "transb", "layout",   "scales"};

bool is_among(std::span<const std::string_view> keys, std::string_view key) {
  return std::ranges::find(keys, key) != keys.end();
}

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
  if (mark == std::string_view::npos || text.find_first_of(".,eE") != 1) return std::string{text};
  const std::string_view fraction = mark == 1 ? "" : text.substr(2, mark - 2);
  const std::int64_t exponent =
      parse_integer(text.substr(text.find_last_of("eE+") + 1)).value_or(-1);
  const bool is_whole = exponent >= 0 && exponent <= std::ssize(fraction) &&
                        fraction.find_first_not_of('0', exponent) == std::string_view::npos;
  return is_whole ? text.front() + std::string{fraction.substr(0, exponent)} : std::string{text};
}

std::optional<std::int64_t> whole_number(std::string_view text) {
  // Spreadsheets write 4096 as 4096.0. Three zeros could as well be thousands.
  std::string_view digits = text;
  for (const std::string_view zeros : {".0", ".00", ",0", ",00"}) {
    if (text.ends_with(zeros)) digits.remove_suffix(zeros.size());
  }
  return parse_integer(without_exponent(digits));
}

std::int64_t parse_size(std::string_view column, std::string_view text) {
  const std::optional<std::int64_t> size = whole_number(text);
  require(size && *size >= 0 && *size <= kMaxGemmSize,
          "{} is '{}', but must be a whole number from 0 to {}, with every digit and without "
          "separators",
          column, printable(text), kMaxGemmSize);
  return size.value_or(0);
}

void read_cell(SuiteRow& row, std::string_view key, std::string_view text) {
  GemmProblem& problem = row.problem;
  if (key == "m") problem.m = parse_size(key, text);
  if (key == "n") problem.n = parse_size(key, text);
  if (key == "k") problem.k = parse_size(key, text);
  if (text.empty()) return;
  if (key == "class") row.group = without_controls(std::string{text});
  if (key == "dtype") problem.dtype = parse_dtype(text);
  if (key == "dtypeb") problem.dtype_b = parse_dtype(text);
  if (key == "outdtype") problem.output = parse_dtype(text);
  if (key == "scales") problem.scales = parse_gemm_scales(text);
  if (key == "batch") problem.batch = parse_size(key, text);
  if (key == "transa") problem.transa = parse_transpose(text);
  if (key == "transb") problem.transb = parse_transpose(text);
  if (key == "layout") problem.layout = parse_layout(text);
}

/// Where the columns that mean something are. A row costs no more for there being many others.
class Header {
 public:
  explicit Header(const CsvRow& row) : keys_{column_keys(row)} {
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      const std::string& key = keys_[i];
      if (!is_among(kSizes, key) && !is_among(kLabels, key) && !is_among(kGemmColumns, key))
        continue;
      require(places_.emplace(key, i).second || key == "name", "the column {} is there twice", key);
    }
  }

  [[nodiscard]] bool is_repeated_by(const CsvRow& row) const { return column_keys(row) == keys_; }

  /// A `#` starts a comment, unless the row has sizes. Then only `#64` in a size's place does: `#1`
  /// may be a label, and `#DIV/0!` is a mistake.
  [[nodiscard]] bool is_comment(const CsvRow& row) const {
    const std::string_view first = row.cells.front();
    if (!first.starts_with('#') || row.has_open_quote) return false;
    if (is_among(kSizes, keys_.front()) && whole_number(trim(first.substr(1)))) return true;
    return std::ranges::none_of(kSizes,
                                [&](auto key) { return whole_number(cell(row, key)).has_value(); });
  }

  /// A row's label is its first cell, its name, or for want of a name its class.
  [[nodiscard]] bool is_total(const CsvRow& row) const {
    const std::string_view name = cell(row, "name");
    const auto first =
        std::ranges::find_if(row.cells, [](const auto& each) { return !each.empty(); });
    return !row.has_open_quote && (lower_case(*first) == "total" ||
                                   lower_case(name.empty() ? cell(row, "class") : name) == "total");
  }

  [[nodiscard]] SuiteRow read(const CsvRow& source) const {
    require(!source.has_open_quote, "a quote is never closed");
    require(source.cells.size() <= keys_.size(), "the row has {} cells, but the header has {}",
            source.cells.size(), keys_.size());
    SuiteRow row{.group = {}, .problem = {}, .cells = source.cells};
    for (const auto& [key, place] : places_) read_cell(row, key, cell(source, key));
    return row;
  }

 private:
  [[nodiscard]] std::string_view cell(const CsvRow& row, std::string_view key) const {
    const auto place = places_.find(key);
    if (place == places_.end() || place->second >= row.cells.size()) return {};
    return row.cells[place->second];
  }

  std::vector<std::string> keys_;
  std::map<std::string, std::size_t, std::less<>> places_;
};

}  // namespace

std::vector<std::string> Suite::unused_columns(bool for_layers) const {
  std::vector<std::string> unused;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const std::string key = column_key(columns[i]);
    if (is_among(kSizes, key) || is_among(kLabels, key)) continue;
    if (for_layers || !is_among(kGemmColumns, key))
      unused.push_back(columns[i].empty() ? formatted("column {}", i + 1) : columns[i]);
  }
  return unused;
}

bool Suite::has_column(std::string_view key) const {
  return std::ranges::any_of(columns, [&](const auto& title) { return column_key(title) == key; });
}

std::int64_t Suite::size_in(const SuiteRow& row, std::string_view title) const {
  const std::size_t place =
      std::ranges::find(columns, column_key(title), column_key) - columns.begin();
  require(place < columns.size(), "the suite has no column {}", title);
  return parse_size(title, place < row.cells.size() ? row.cells[place] : "");
}

std::string Suite::line_with(const SuiteRow& row, const std::vector<std::string>& more) const {
  std::vector<std::string> cells = row.cells;
  cells.resize(columns.size());
  cells.insert(cells.end(), more.begin(), more.end());
  return csv_line(cells);
}

Suite parse_suite(std::string_view bytes, std::string_view name, bool needs_m) {
  const std::vector<CsvRow> table = find_table(to_utf8(bytes), name, needs_m);
  Suite suite{table.front().cells, {}};
  int line = table.front().line;
  try {
    const Header header{table.front()};
    for (const CsvRow& row : table) {
      line = row.line;
      if (header.is_repeated_by(row) || header.is_comment(row)) continue;
      if (header.is_total(row)) {
        suite.lines_of_totals.push_back(line);
      } else {
        suite.rows.push_back(header.read(row));
      }
    }
  } catch (const Error& error) {
    fail(error.code(), "{}:{}: {}", name, line, error.what());
  }
  require(!suite.rows.empty(), "{}: there are no rows below the header", name);
  return suite;
}

Suite read_suite(const std::string& path, bool needs_m) {
  return parse_suite(detail::read_file(path, kLargestFile), path, needs_m);
}

Suite suite_of(const GemmProblem& problem) {
  const auto text = [](auto value) { return std::string{to_string(value)}; };
  return {
      {"class", "dtype", "transa", "transb", "layout", "m", "n", "k"},
      {{"",
        problem,
        {"", text(problem.dtype), text(problem.transa), text(problem.transb), text(problem.layout),
         std::to_string(problem.m), std::to_string(problem.n), std::to_string(problem.k)}}}};
}

}  // namespace ptxgen::tools
