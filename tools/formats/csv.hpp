#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ptxgen::tools {

struct CsvRow {
  int line = 0;                    ///< Where it starts, from 1.
  std::vector<std::string> cells;  ///< Trimmed.
  bool has_open_quote = false;     ///< The text ended inside its last cell's quotes.
};

/// The rows that hold anything. Lines may end in LF, CRLF or CR.
[[nodiscard]] std::vector<CsvRow> parse_csv(std::string_view text, char separator);

/// One line of CSV. A cell that a spreadsheet would take for a formula gets a `'` before it.
[[nodiscard]] std::string csv_line(const std::vector<std::string>& cells);

}  // namespace ptxgen::tools
