#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <ptxgen/kernels/gemm.hpp>

namespace ptxgen::tools {

struct SuiteRow {
  std::string group;  ///< From the `class` column.
  GemmProblem problem;
  std::vector<std::string> cells;  ///< Less the empty ones at its end.
};

/// A table of problems, with the columns that docs/command.md lists.
struct Suite {
  std::vector<std::string> columns;
  std::vector<SuiteRow> rows;
  std::vector<int> lines_of_totals{};  ///< Rows that were left out for their label.

  /// The titles of the columns that say nothing about a GEMM or, `for_layers`, about a 4-bit layer.
  [[nodiscard]] std::vector<std::string> unused_columns(bool for_layers) const;

  [[nodiscard]] bool has_column(std::string_view key) const;
  /// Of a further column. Throws if that is missing, or the cell is no size.
  [[nodiscard]] std::int64_t size_in(const SuiteRow& row, std::string_view title) const;

  /// A line of CSV with the row's cells, and then `more` after the suite's last column.
  [[nodiscard]] std::string line_with(const SuiteRow& row,
                                      const std::vector<std::string>& more) const;
};

/// `name` is for errors, which read `name:line: cause`. A suite of layers needs no column m.
[[nodiscard]] Suite parse_suite(std::string_view bytes, std::string_view name, bool needs_m = true);
[[nodiscard]] Suite read_suite(const std::string& path, bool needs_m = true);

/// A suite of one.
[[nodiscard]] Suite suite_of(const GemmProblem& problem);

}  // namespace ptxgen::tools
