#include "formats/csv.hpp"

#include <algorithm>

#include <ptxgen/support/text.hpp>

namespace ptxgen::tools {
namespace {

class Reader {
 public:
  Reader(std::string_view text, char separator) : text_{text}, separator_{separator} {}

  [[nodiscard]] bool at_end() const { return text_.empty(); }

  CsvRow read_row() {
    CsvRow row{.line = line_, .cells = {}};
    do {
      row.cells.push_back(read_cell(row));
    } while (take(separator_));
    take_line_end();
    return row;
  }

 private:
  bool take(char c) {
    if (!text_.starts_with(c)) return false;
    text_.remove_prefix(1);
    return true;
  }

  bool take_line_end() {
    const bool carriage_return = take('\r');
    if (!take('\n') && !carriage_return) return false;
    ++line_;
    return true;
  }

  std::string read_quoted(CsvRow& row) {
    std::string cell;
    while (!at_end()) {
      if (take_line_end()) {
        cell += '\n';
      } else if (take('"') && !text_.starts_with('"')) {
        return cell;
      } else {
        cell += text_.front();
        text_.remove_prefix(1);
      }
    }
    row.has_open_quote = true;
    return cell;
  }

  std::string read_cell(CsvRow& row) {
    text_.remove_prefix(std::min(text_.find_first_not_of(' '), text_.size()));
    std::string cell = take('"') ? read_quoted(row) : "";
    const std::string_view rest =
        text_.substr(0, text_.find_first_of(std::string{separator_, '\r', '\n'}));
    text_.remove_prefix(rest.size());
    return std::string{trim(cell.append(rest))};
  }

  std::string_view text_;
  char separator_;
  int line_ = 1;
};

std::string escape(std::string cell) {
  if (cell.find_first_of("=+-@\t\r") == 0) cell.insert(cell.begin(), '\'');
  if (cell.find_first_of(",;\"\r\n") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char c : cell) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace

std::vector<CsvRow> parse_csv(std::string_view text, char separator) {
  std::vector<CsvRow> rows;
  for (Reader reader{text, separator}; !reader.at_end();) {
    CsvRow row = reader.read_row();
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (!row.cells.empty()) rows.push_back(std::move(row));
  }
  return rows;
}

std::string csv_line(const std::vector<std::string>& cells) {
  std::string line;
  for (std::size_t i = 0; i < cells.size(); ++i)
    line.append(i == 0 ? "" : ",").append(escape(cells[i]));
  return line + '\n';
}

}  // namespace ptxgen::tools
