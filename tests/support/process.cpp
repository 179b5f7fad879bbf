#include "support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "support/checks.hpp"

namespace ptxgen::test {

namespace fs = std::filesystem;

ScratchFolder::ScratchFolder() {
  std::string pattern = fs::temp_directory_path() / "ptxgen-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) fail(ErrorCode::io, "cannot create {}", pattern);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string ScratchFolder::write(std::string_view name, std::string_view content) const {
  detail::write_file(path_ / name, content);
  return path_ / name;
}

std::string ScratchFolder::read(std::string_view name) const {
  return detail::read_file(path_ / name, std::size_t{1} << 30);
}

int ScratchFolder::count_files() const {
  return static_cast<int>(std::distance(fs::directory_iterator{path_}, {}));
}

Outcome run_program(const std::vector<std::string>& arguments) {
  const ScratchFolder folder;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, 1, (folder / "out").c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, 2, (folder / "err").c_str(), O_WRONLY | O_CREAT, 0600);
  std::vector<char*> argv(arguments.size() + 1);
  std::transform(arguments.begin(), arguments.end(), argv.begin(),
                 [](const std::string& argument) { return const_cast<char*>(argument.c_str()); });
  pid_t child = 0;
  const int error =
      posix_spawn(&child, arguments.front().c_str(), &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail(ErrorCode::unavailable, "cannot start {}", arguments.front());
  int status = 0;
  waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, folder.read("out"), folder.read("err")};
}

namespace {

std::string path_of(std::string_view program) {
  return fs::read_symlink("/proc/self/exe").parent_path() / program;
}

Outcome run_after(std::vector<std::string> arguments, std::string_view program,
                  std::string_view line) {
  arguments.push_back(path_of(program));
  for (const std::string_view word : split(line, " ")) arguments.emplace_back(word);
  return run_program(arguments);
}

}  // namespace

Outcome run_built(std::string_view program, std::string_view line) {
  return run_after({}, program, line);
}

Outcome run_built_with(std::vector<std::string> variables, std::string_view program,
                       const std::vector<std::string>& arguments) {
  std::vector<std::string> line = std::move(variables);
  line.insert(line.begin(), "/usr/bin/env");
  line.push_back(path_of(program));
  line.insert(line.end(), arguments.begin(), arguments.end());
  return run_program(line);
}

Outcome interrupt_ptxgen(std::string_view signal, std::string_view line) {
  return run_after(
      {"/usr/bin/env", "timeout", "--preserve-status", "-k", "10", "-s", std::string{signal}, "1"},
      "ptxgen", line);
}

Outcome assemble(std::string_view ptx, Arch arch) {
  const ScratchFolder folder;
  const char* other = std::getenv("PTXGEN_PTXAS");
  return run_program({other != nullptr ? other : PTXGEN_PTXAS, "--verbose", "--gpu-name",
                      std::string{to_string(sm_number(arch) < 75 ? Arch::sm_75 : arch)},
                      "--output-file", folder / "kernel.cubin", folder.write("kernel.ptx", ptx)});
}

std::string assembler_complaints(std::string_view ptx, Arch arch) {
  const Outcome outcome = assemble(ptx, arch);
  const std::string log = outcome.out + outcome.err;
  // A serialised wgmma or an ignored setmaxnreg is only a line of information, with a C75xx code.
  const bool clean = outcome.status == 0 && !contains(log, "C75") && !contains(log, "warning") &&
                     contains(log, " 0 bytes spill stores, 0 bytes spill loads");
  return clean ? "" : "ptxas said: " + log;
}

}  // namespace ptxgen::test
