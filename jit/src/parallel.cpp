#include <ptxgen/detail/parallel.hpp>

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace ptxgen::detail {

std::size_t count_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

void for_each_on_all_cores(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  const auto take_work = [&] {
    try {
      for (std::size_t i = next++; i < count; i = next++) work(i);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> threads(std::min(count_cores(), count));
  for (std::future<void>& thread : threads) thread = std::async(std::launch::async, take_work);
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace ptxgen::detail
