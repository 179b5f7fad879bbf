#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <ptxgen/kernels/gemm.hpp>

namespace ptxgen::tools {

struct SuiteRow {
  std::string group;  ///< From the `class` column.
  GemmProblem problem;
  std::vector<std::string> cells;  ///< One for each of the suite's columns.
};

/// A table of problems. It needs the columns m, n and k, and may have class, dtype, transa, transb,
/// layout and any others.
struct Suite {
  std::vector<std::string> columns;
  std::vector<SuiteRow> rows;
};

/// `name` is for errors, which read `name:line: cause`. A suite of layers needs no column m.
[[nodiscard]] Suite parse_suite(std::string_view bytes, std::string_view name, bool needs_m = true);
[[nodiscard]] Suite read_suite(const std::string& path, bool needs_m = true);

/// A suite of one.
[[nodiscard]] Suite suite_of(const GemmProblem& problem);

}  // namespace ptxgen::tools
