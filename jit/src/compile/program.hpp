#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

/// Finding and running compilers that are programs.
namespace ptxgen::detail {

/// The program that the variable names, if that is set. Otherwise it is the first of the
/// `candidates` that exists, where a bare name is looked for in PATH. Throws `unavailable`.
[[nodiscard]] std::filesystem::path find_program(
    const char* variable, const std::vector<std::filesystem::path>& candidates);

/// Changes when the file does.
[[nodiscard]] std::string stamp_of(const std::filesystem::path& file);

/// In a program's arguments, these are its input and its output. They are files in memory, so a
/// process that is killed leaves nothing behind.
inline constexpr const char* kInputFile = "/proc/self/fd/3";
inline constexpr const char* kOutputFile = "/proc/self/fd/4";

struct ProgramRun {
  bool has_succeeded = false;
  std::string output;
  std::string log;  ///< What it printed, with `input_name` in place of kInputFile.
};

/// No shell is involved. Throws `unavailable` if it cannot be started.
[[nodiscard]] ProgramRun run_program(const std::filesystem::path& program,
                                     std::vector<std::string> arguments,
                                     std::string_view input = {}, std::string_view input_name = {});

}  // namespace ptxgen::detail
