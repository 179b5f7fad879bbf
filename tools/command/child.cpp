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

int run_child(std::vector<std::string> words, int output) {
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  // If the program does not start, the reason comes back through this pipe.
  std::array<int, 2> ends{};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) fail(ErrorCode::unavailable, "cannot start a process: {}", std::strerror(errno));
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(output, STDOUT_FILENO);
    execvp(arguments[0], arguments.data());
    _exit(write(ends[1], &errno, sizeof errno) < 0 ? 1 : 0);
  }
  close(ends[1]);
  int error = 0;
  const bool has_started = read(ends[0], &error, sizeof error) <= 0;
  close(ends[0]);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  require(has_started, "cannot run {}: {}", words[0], std::strerror(error));
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  remark(formatted("{} was ended by a signal: {}", words[0], strsignal(WTERMSIG(status))));
  return 128 + WTERMSIG(status);
}

}  // namespace ptxgen::tools
