#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include <ptxgen/oracle.hpp>

/// A command gathers its results as JSON, and prints them as that or as text.
namespace ptxgen::tools {

using Json = nlohmann::ordered_json;

/// As text, each field is a line, and each list of objects is a table.
void print_report(const Json& report, bool as_json);

/// Writes files and then prints a report. Neither is lost if the other fails: the disk may be full,
/// and Ctrl-C also ends a program that reads standard output.
void write_and_print(const std::function<void()>& write_files, const Json& report, bool as_json);

/// Writes to standard output, and throws if that fails.
void print(std::string_view text);

/// A line on standard error, after the command's name.
void remark(std::string_view text);
void warn(std::string_view text);

[[nodiscard]] double rounded(double value, int decimals);
[[nodiscard]] Json number_or_null(std::optional<double> value, int decimals);
[[nodiscard]] Json text_or_null(const std::string& text);

/// The fields that say how a plan launches.
template <class Plan>
[[nodiscard]] Json describe(const Plan& plan) {
  return {{"problem", to_string(plan.problem)}, {"config", to_string(plan.config)},
          {"grid_size", plan.grid_size},        {"block_size", plan.block_size},
          {"shared_bytes", plan.shared_bytes},  {"workspace_bytes", plan.workspace_bytes}};
}

/// Those that say how right the matrix called `name` is.
[[nodiscard]] Json describe(const oracle::Verdict& verdict, std::string_view name);

/// A line on standard error, if that is a terminal. It is erased at the end.
class LiveLine {
 public:
  LiveLine();
  LiveLine(const LiveLine&) = delete;
  LiveLine& operator=(const LiveLine&) = delete;
  ~LiveLine();

  void show(std::string_view text) const;

 private:
  bool shown_;
};

/// Such a line with a bar.
class Progress {
 public:
  explicit Progress(std::size_t total) : total_{total} {}

  void begin(std::string_view item);

 private:
  LiveLine line_;
  std::size_t total_;
  std::size_t begun_ = 0;
};

}  // namespace ptxgen::tools
