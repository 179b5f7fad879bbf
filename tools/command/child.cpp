#include "command/child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include <ptxgen/support/fail.hpp>

#include "command/report.hpp"

namespace ptxgen::tools {
namespace {

/// Gives 0 in the child, which is ended if this process is. Both have the pipe's `ends`.
pid_t fork_with_pipe(std::array<int, 2>& ends) {
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) fail(ErrorCode::unavailable, "cannot start a process: {}", std::strerror(errno));
  child == 0 ? prctl(PR_SET_PDEATHSIG, SIGTERM) : close(ends[1]);
  return child;
}

int status_of(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

[[noreturn]] void answer(int file, const std::function<std::string()>& work) noexcept {
  const std::string text = work();
  _exit(write(file, text.data(), text.size()) < 0 ? 1 : 0);
}

}  // namespace

int run_child(std::vector<std::string> words, int output) {
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  // If the program does not start, the reason comes back through this pipe.
  std::array<int, 2> ends{};
  const pid_t child = fork_with_pipe(ends);
  if (child == 0) {
    dup2(output, STDOUT_FILENO);
    execvp(arguments[0], arguments.data());
    _exit(write(ends[1], &errno, sizeof errno) < 0 ? 1 : 0);
  }
  int error = 0;
  const bool has_started = read(ends[0], &error, sizeof error) <= 0;
  close(ends[0]);
  const int status = status_of(child);
  require(has_started, "cannot run {}: {}", words[0], std::strerror(error));
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  remark(formatted("{} was ended by a signal: {}", words[0], strsignal(WTERMSIG(status))));
  return 128 + WTERMSIG(status);
}

ChildAnswer call_in_child(int seconds, const std::function<std::string()>& work) {
  std::array<int, 2> ends{};
  const pid_t child = fork_with_pipe(ends);
  if (child == 0) {
    std::signal(SIGALRM, SIG_DFL);
    alarm(seconds);
    answer(ends[1], work);
  }
  std::string text;
  std::array<char, 4096> piece{};
  for (ssize_t count = 0; (count = read(ends[0], piece.data(), piece.size())) > 0;)
    text.append(piece.data(), count);
  close(ends[0]);
  const int status = status_of(child);
  if (WIFEXITED(status)) return {text, formatted("exit status {}", WEXITSTATUS(status))};
  return {"", strsignal(WTERMSIG(status)), WTERMSIG(status) == SIGALRM};
}

}  // namespace ptxgen::tools
