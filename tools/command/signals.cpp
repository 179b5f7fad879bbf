#include "command/signals.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <exception>
#include <mutex>
#include <thread>

#include <ptxgen/detail/files.hpp>

#include "command/report.hpp"

namespace ptxgen::tools {
namespace {

/// Standard output may be a pipe that nobody reads.
constexpr unsigned kSecondsToDeliver = 10;

std::atomic<bool> is_watched = false;
std::atomic<int> caught = 0;
sem_t wakes_watcher;

[[noreturn]] void end_by(int signal) {
  detail::remove_unfinished_files();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  // The first process of a container is not ended by its own signals.
  _exit(128 + signal);
}

void on_signal(int signal) {
  if (!is_watched) end_by(signal);
  if (int none = 0; caught.compare_exchange_strong(none, signal)) sem_post(&wakes_watcher);
}

/// A thread that waits for a signal, does `last_action` and ends the process.
class Watcher {
 public:
  explicit Watcher(const std::function<void()>& last_action) {
    sem_init(&wakes_watcher, 0, 0);
    thread_ = std::thread{[last_action] {
      TEMP_FAILURE_RETRY(sem_wait(&wakes_watcher));
      if (caught == 0) return;
      alarm(kSecondsToDeliver);
      last_action();
      end_by(caught);
    }};
    is_watched = true;
  }
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  ~Watcher() {
    is_watched = false;
    sem_post(&wakes_watcher);
    thread_.join();
  }

 private:
  std::thread thread_;
};

std::exception_ptr error_of(const std::function<void()>& action) {
  try {
    action();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

void clean_up_on_signals() {
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART | SA_NODEFER;
  for (const int signal : {SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGXFSZ}) {
    // One that is ignored, as under nohup, stays so.
    struct sigaction before {};
    if (sigaction(signal, nullptr, &before) == 0 && before.sa_handler != SIG_IGN)
      sigaction(signal, &action, nullptr);
  }
}

void deliver_even_if_interrupted(const std::function<void()>& work,
                                 const std::function<void()>& deliver) {
  std::once_flag once;
  std::exception_ptr undelivered;
  const auto deliver_once = [&] { std::call_once(once, [&] { undelivered = error_of(deliver); }); };
  const Watcher watcher{[&] {
    LiveLine{}.show("");
    deliver_once();
    try {
      if (undelivered) std::rethrow_exception(undelivered);
    } catch (const std::exception& error) {
      remark(error.what());
    }
    remark("interrupted");
  }};
  const std::exception_ptr unfinished = error_of(work);
  deliver_once();
  if (unfinished || undelivered) std::rethrow_exception(unfinished ? unfinished : undelivered);
}

}  // namespace ptxgen::tools
