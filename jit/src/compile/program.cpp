#include "compile/program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ptxgen/cubin.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "descriptor.hpp"
#include "environment.hpp"

namespace ptxgen::detail {
namespace {

namespace fs = std::filesystem;

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

std::optional<fs::path> locate(const fs::path& name) {
  if (name.has_parent_path()) return is_program(name) ? std::optional{name} : std::nullopt;
  for (const fs::path folder : split(environment("PATH"), ":")) {
    if (folder.is_absolute() && is_program(folder / name)) return folder / name;
  }
  return std::nullopt;
}

/// Its number is above those that the child's files get, so handing them over cannot clash.
int memory_file() {
  const Descriptor first{memfd_create("ptxgen", MFD_CLOEXEC)};
  return first ? fcntl(first.number(), F_DUPFD_CLOEXEC, 5) : -1;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos;
       at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

/// Huge pages for its heap save a compiler 5% of its time. The user's own tunables stand.
std::vector<std::string> child_environment() {
  std::vector<std::string> variables;
  if (environment("GLIBC_TUNABLES").empty())
    variables.emplace_back("GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864");
  for (char** each = environ; each != nullptr && *each != nullptr; ++each) {
    if (std::string_view{*each} != "GLIBC_TUNABLES=") variables.emplace_back(*each);
  }
  return variables;
}

/// With a null at the end.
std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  for (std::size_t i = 0; i < texts.size(); ++i) pointers[i] = texts[i].data();
  return pointers;
}

}  // namespace

fs::path find_program(const char* variable, const std::vector<fs::path>& candidates) {
  if (const std::string_view chosen = environment(variable); !chosen.empty()) {
    if (const auto found = locate(chosen)) return *found;
    fail(ErrorCode::unavailable, "{} is '{}', which is no program", variable, printable(chosen));
  }
  for (const fs::path& candidate : candidates) {
    if (const auto found = locate(candidate)) return *found;
  }
  fail(ErrorCode::unavailable, "cannot find {}: put it in PATH, or name it in {}",
       candidates.back().filename().string(), variable);
}

std::string stamp_of(const fs::path& file) {
  struct stat status {};
  stat(file.c_str(), &status);
  return formatted("{} {} {} {}.{}", file.string(), status.st_ino, status.st_size,
                   status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

ProgramRun run_program(const fs::path& program, std::vector<std::string> arguments,
                       std::string_view input, std::string_view input_name) {
  const auto give_up = [&] {
    fail(ErrorCode::unavailable, "cannot run {}: {}", program.string(), last_error_text());
  };
  const Descriptor in{memory_file()};
  const Descriptor out{memory_file()};
  const Descriptor log{memory_file()};
  if (!in || !out || !log || !in.write(input)) give_up();

  arguments.insert(arguments.begin(), program.string());
  std::vector<std::string> variables = child_environment();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  int number = STDOUT_FILENO;
  for (const Descriptor* file : {&log, &log, &in, &out})
    posix_spawn_file_actions_adddup2(&actions, file->number(), number++);
  pid_t child = 0;
  const int error = posix_spawn(&child, program.c_str(), &actions, nullptr,
                                pointers_to(arguments).data(), pointers_to(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) give_up();

  // In a host that ignores SIGCHLD there is no status, and a failure shows as a missing output.
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  ProgramRun run{status == 0, out.read(jit::kLargestCubin).value_or(""),
                 replaced(log.read(jit::kLargestCubin).value_or(""), kInputFile, input_name)};
  if (WIFSIGNALED(status))
    run.log +=
        formatted("{} was ended by signal {}\n", program.filename().string(), WTERMSIG(status));
  return run;
}

}  // namespace ptxgen::detail
