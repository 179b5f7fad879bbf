#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ptxgen::stand_in {

/// Which line each piece of machine code comes from.
struct LineTable {
  struct Row {
    std::uint64_t address = 0;
    std::size_t file = 1;  ///< From 1.
    std::int64_t line = 1;
  };

  std::vector<std::string> files;
  std::vector<std::vector<Row>> functions;  ///< The last row of each is its end.
};

/// Reads the first unit of a section in the format of DWARF 2, which is what ptxas writes. Any
/// other gives an empty table.
[[nodiscard]] LineTable read_line_table(std::string_view section);

}  // namespace ptxgen::stand_in
