#pragma once

#include <deque>
#include <functional>
#include <future>

namespace ptxgen::tools {

/// Gives `make(0)`, `make(1)` and so on, and works out the next few on other threads meanwhile, so
/// that the GPU does not wait for the host.
template <class T>
class Ahead {
 public:
  Ahead(std::size_t count, std::size_t depth, std::function<T(std::size_t)> make)
      : count_{count}, make_{std::move(make)} {
    while (started_ < std::min(depth, count)) start();
  }

  /// Its `get` throws what `make` threw.
  [[nodiscard]] std::future<T> next() {
    std::future<T> first = std::move(pending_.front());
    pending_.pop_front();
    first.wait();
    if (started_ < count_) start();
    return first;
  }

 private:
  void start() { pending_.push_back(std::async(std::launch::async, make_, started_++)); }

  std::size_t count_;
  std::size_t started_ = 0;
  std::function<T(std::size_t)> make_;
  std::deque<std::future<T>> pending_;
};

}  // namespace ptxgen::tools
