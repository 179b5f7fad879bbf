#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <ptxgen/arch.hpp>

namespace ptxgen::test {

/// An empty folder that is removed with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] std::string operator/(std::string_view name) const { return path_ / name; }
  [[nodiscard]] std::string write(std::string_view name, std::string_view content) const;
  [[nodiscard]] std::string read(std::string_view name) const;
  [[nodiscard]] int count_files() const;

 private:
  std::filesystem::path path_;
};

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

[[nodiscard]] Outcome run_program(const std::vector<std::string>& arguments);

/// Runs a program that was built beside the tests. `line` is split at spaces.
[[nodiscard]] Outcome run_built(std::string_view program, std::string_view line);
[[nodiscard]] inline Outcome run_ptxgen(std::string_view line) { return run_built("ptxgen", line); }

/// The same with more `NAME=value` in its environment.
[[nodiscard]] Outcome run_built_with(std::vector<std::string> variables, std::string_view program,
                                     const std::vector<std::string>& arguments);

/// Sends the command a signal such as `INT` after a second, and kills it ten seconds later.
[[nodiscard]] Outcome interrupt_ptxgen(std::string_view signal, std::string_view line);

/// Assembles PTX with ptxas, for the nearest target that ptxas still knows. The environment's
/// PTXGEN_PTXAS may name another than the build's.
[[nodiscard]] Outcome assemble(std::string_view ptx, Arch arch);

/// ptxas's log if it failed, spilled, warned or serialised a wgmma; otherwise nothing.
[[nodiscard]] std::string assembler_complaints(std::string_view ptx, Arch arch);

}  // namespace ptxgen::test
