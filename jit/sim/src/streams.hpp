#pragma once

#include <deque>
#include <functional>
#include <map>

#include "crew.hpp"

namespace ptxgen::sim {

/// A point in a stream.
struct Event {
  std::optional<Clock> reached;   ///< All that came before it, once that has finished.
  std::int64_t instructions = 0;  ///< The machine's count at that time.
};

/// Work that the host has enqueued, and what the host knows to have finished.
class Streams {
 public:
  /// A copy or a fill. It is given the access that it makes, as a read.
  using Transfer = std::function<void(const Accessor&)>;

  explicit Streams(Crew& crew);

  [[nodiscard]] Stream create();
  void destroy(Stream stream);
  [[nodiscard]] std::uint64_t id_of(Stream stream) { return find(stream).id; }

  void enqueue(Stream stream, Transfer transfer);
  void enqueue(Stream stream, std::unique_ptr<Launch> launch, bool may_start_early);

  [[nodiscard]] std::shared_ptr<const Event> record(Stream stream);
  /// Holds the stream's later work back until the event is reached.
  void wait(Stream stream, const std::shared_ptr<const Event>& event);

  /// These run the machine. Where that throws, all work is dropped.
  void synchronize(Stream stream);
  void synchronize(const Event& event);
  void synchronize_all();

 private:
  struct Task {
    Agent first_agent = 0;
    Clock known_to_host;
    Transfer transfer{};
    std::unique_ptr<Launch> launch{};  ///< Until it starts.
    std::shared_ptr<const Progress> progress{};
    std::shared_ptr<const Event> awaited{};
  };

  /// A stream's agents. Once it is destroyed and known to be idle, another takes over the rest.
  struct Queue {
    std::uint64_t id = 0;
    bool is_open = false;
    Agent first_agent = 0;
    Agent next_agent = 0;
    std::deque<Task> tasks{};
    Clock inherited{};                              ///< From the events that it has waited for.
    std::shared_ptr<const Progress> last_launch{};  ///< Null if a transfer came after it.
  };

  [[nodiscard]] Queue& find(Stream stream);
  Task& add_task(Queue& queue, std::int64_t blocks);
  void advance(Queue& queue);
  void run_until(const std::function<bool()>& is_done);
  void note_finished(const Queue& queue);

  Crew& crew_;
  std::deque<Queue> queues_;
  std::uint64_t next_id_ = 0;
  Clock known_to_host_;
};

}  // namespace ptxgen::sim
