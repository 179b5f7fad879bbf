// ptxas keeps the PTX with its `.loc` and `.file` lines left blank. It also keeps two tables, from
// machine code to PTX and to the source, which together give those lines back.

#include "driver/cubin_ptx.hpp"

#include <algorithm>
#include <sstream>

#include <ptxgen/detail/cubin_sections.hpp>
#include <ptxgen/support/fail.hpp>

#include "driver/line_table.hpp"

namespace ptxgen::stand_in {
namespace {

using Rows = std::vector<LineTable::Row>;

void restore_locs(std::vector<std::string>& lines, const Rows& to_ptx, const Rows& to_source) {
  for (const LineTable::Row& row : to_ptx) {
    const auto after =
        std::ranges::upper_bound(to_source, row.address, {}, &LineTable::Row::address);
    if (after == to_source.begin() || after == to_source.end() || row.line < 1 ||
        row.line > std::ssize(lines))
      continue;
    // The blank line before the instruction, if that is in the same function.
    const auto place =
        std::find_if(lines.rend() - row.line, lines.rend(), [](const std::string& line) {
          return line.empty() || line.starts_with(".loc ") || line.starts_with(".reg") ||
                 line == "{";
        });
    if (place != lines.rend() && place->empty())
      *place = formatted(".loc {} {} 0", std::prev(after)->file, std::prev(after)->line);
  }
}

}  // namespace

std::string ptx_in_cubin(std::string_view cubin) {
  const auto section = [&](const char* name) { return detail::section_of_cubin(cubin, name); };
  std::vector<std::string> lines;
  std::istringstream text{std::string{section(".nv_debug_ptx_txt")}};
  for (std::string line; std::getline(text, line, '\0');) lines.push_back(line);
  if (lines.empty()) {
    fail(ErrorCode::unsupported,
         "the program loads a cubin with no PTX in it, which is what the simulator runs. Load the "
         "PTX instead, or compile with -lineinfo");
  }
  const LineTable to_ptx = read_line_table(section(".nv_debug_line_sass"));
  const LineTable to_source = read_line_table(section(".debug_line"));
  const auto end_of = [](const Rows& rows) { return rows.back().address; };
  if (std::ranges::equal(to_ptx.functions, to_source.functions, {}, end_of, end_of)) {
    for (std::size_t i = 0; i < to_ptx.functions.size(); ++i)
      restore_locs(lines, to_ptx.functions[i], to_source.functions[i]);
    for (std::size_t i = 0; i < to_source.files.size(); ++i)
      lines.push_back(formatted(".file {} \"{}\"", i + 1, to_source.files[i]));
  }
  return fmt::to_string(fmt::join(lines, "\n"));
}

}  // namespace ptxgen::stand_in
