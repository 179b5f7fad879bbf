#include "command/report.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include <ptxgen/support/fail.hpp>

namespace ptxgen::tools {
namespace {

constexpr const char* kEraseLine = "\r\x1b[K";

/// A longer cell sticks out, or else one of them would pad every row of the table.
constexpr std::size_t kWidestColumn = 200;

std::string cell_text(const Json& value) {
  if (value.is_null()) return "-";
  return value.is_string() ? value.get<std::string>() : value.dump();
}

struct Column {
  std::string key;
  std::size_t width = 0;
  bool numeric = false;
};

/// A column for each key that has a value in some row.
std::vector<Column> columns_of(const Json& rows) {
  std::vector<Column> columns;
  for (const auto& field : rows.front().items()) {
    Column column{field.key(), field.key().size()};
    bool used = false;
    for (const Json& row : rows) {
      const Json& value = row.at(column.key);
      used = used || !value.is_null();
      column.numeric = column.numeric || value.is_number();
      if (const std::size_t width = cell_text(value).size(); width <= kWidestColumn)
        column.width = std::max(column.width, width);
    }
    if (used) columns.push_back(column);
  }
  return columns;
}

std::string table_text(const Json& rows) {
  const std::vector<Column> columns = columns_of(rows);
  std::string text;
  const auto add_line = [&](const auto& cell_of) {
    for (const Column& column : columns) {
      text += column.numeric ? formatted("{:>{}}  ", cell_of(column), column.width)
                             : formatted("{:<{}}  ", cell_of(column), column.width);
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  };
  add_line([](const Column& column) { return column.key; });
  for (const Json& row : rows) {
    add_line([&](const Column& column) { return cell_text(row.at(column.key)); });
  }
  return text;
}

std::string report_text(const Json& report) {
  std::size_t width = 0;
  for (const auto& field : report.items()) width = std::max(width, field.key().size());
  std::string text;
  for (const auto& field : report.items()) {
    if (!field.value().is_array()) {
      text += formatted("{:<{}}  {}\n", field.key(), width, cell_text(field.value()));
    } else if (!field.value().empty()) {
      text.append("\n").append(table_text(field.value()));
    }
  }
  return text;
}

}  // namespace

void print_report(const Json& report, bool as_json) {
  print(as_json ? report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'
                : report_text(report));
}

void write_and_print(const std::function<void()>& write_files, const Json& report, bool as_json) {
  try {
    write_files();
  } catch (const Error&) {
    print_report(report, as_json);
    throw;
  }
  print_report(report, as_json);
}

void remark(std::string_view text) { std::fputs(formatted("ptxgen: {}\n", text).c_str(), stderr); }

void warn(std::string_view text) { remark(formatted("warning: {}", text)); }

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    fail(ErrorCode::io, "cannot write to standard output");
  }
}

double rounded(double value, int decimals) {
  const double scale = std::pow(10.0, decimals);
  return std::round(value * scale) / scale;
}

Json number_or_null(std::optional<double> value, int decimals) {
  return value ? Json(rounded(*value, decimals)) : Json{};
}

Json text_or_null(const std::string& text) { return text.empty() ? Json{} : Json(text); }

Json describe(const oracle::Verdict& verdict, std::string_view name) {
  const oracle::Element& worst = verdict.worst;
  return {{"oracle", to_string(verdict.reference)},
          {"checked_elements", verdict.checked},
          {"wrong_elements", verdict.wrong},
          {"padding_intact", verdict.padding_intact},
          {"worst_element", formatted("{}[{}, {}] is {:.7g} for {:.7g}", name, worst.row,
                                      worst.column, worst.value, worst.expected)},
          {"worst_error", rounded(std::abs(worst.value - worst.expected), 9)},
          {"worst_error_over_bound", rounded(worst.share, 3)}};
}

LiveLine::LiveLine() : shown_{isatty(STDERR_FILENO) != 0} {}

LiveLine::~LiveLine() { show(""); }

void LiveLine::show(std::string_view text) const {
  if (shown_)
    std::fprintf(stderr, "%s%.*s", kEraseLine, static_cast<int>(text.size()), text.data());
}

void Progress::begin(std::string_view item) {
  constexpr std::size_t kBarWidth = 24;
  const std::string bar(kBarWidth * begun_ / total_, '#');
  ++begun_;
  line_.show(formatted("[{:<{}}] {}/{} {}", bar, kBarWidth, begun_, total_, item));
}

}  // namespace ptxgen::tools
