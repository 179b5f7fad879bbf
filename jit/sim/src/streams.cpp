#include "streams.hpp"

#include <algorithm>

#include <ptxgen/support/fail.hpp>

namespace ptxgen::sim {
namespace {

constexpr std::size_t kLongestQueue = 1024;

/// Other streams get this many more turns at most, so a host that polls sees them move.
constexpr int kMostExtraTurns = 256;

Clock finished(Agent first, Agent end) { return {first, end, in_all_views(kForever)}; }

}  // namespace

Streams::Streams(Crew& crew)
    : crew_{crew}, known_to_host_{finished(agents::kLoader, agents::kPerStream)} {
  static_cast<void>(create());
}

Stream Streams::create() {
  auto queue = std::ranges::find_if(queues_, [&](const Queue& each) {
    return !each.is_open && (each.next_agent == each.first_agent ||
                             known_to_host_.at(each.next_agent - 1)[kOrdinary] == kForever);
  });
  if (queue == queues_.end()) {
    if (queues_.size() == agents::kMostStreams)
      fail(ErrorCode::out_of_memory, "the simulator has {} streams in use", queues_.size());
    const Agent first = (queues_.size() + 1) * agents::kPerStream;
    queue = queues_.insert(queue, {.first_agent = first, .next_agent = first});
  }
  queue->id = next_id_++;
  queue->is_open = true;
  queue->last_launch = nullptr;
  return std::bit_cast<Stream>(queue->id);
}

void Streams::destroy(Stream stream) { find(stream).is_open = false; }

Streams::Queue& Streams::find(Stream stream) {
  const auto found = std::ranges::find(queues_, std::bit_cast<std::uint64_t>(stream), &Queue::id);
  require(found != queues_.end() && found->is_open,
          "the stream is not one of this simulated device");
  return *found;
}

Streams::Task& Streams::add_task(Queue& queue, std::int64_t blocks) {
  run_until([&] { return queue.tasks.size() < kLongestQueue; });
  const Agent first =
      std::exchange(queue.next_agent, queue.next_agent + blocks * agents::kPerBlock);
  return queue.tasks.emplace_back(Task{first, known_to_host_});
}

void Streams::enqueue(Stream stream, Transfer transfer) {
  Queue& queue = find(stream);
  add_task(queue, 1).transfer = std::move(transfer);
  queue.last_launch = nullptr;
}

void Streams::enqueue(Stream stream, std::unique_ptr<Launch> launch, bool may_start_early) {
  Queue& queue = find(stream);
  Task& task = add_task(queue, launch->shape.blocks());
  launch->shape.first_agent = task.first_agent;
  if (may_start_early && crew_.is_one()) launch->prerequisite = queue.last_launch;
  queue.last_launch = task.progress = launch->progress;
  task.launch = std::move(launch);
}

std::shared_ptr<const Event> Streams::record(Stream stream) {
  const auto event = std::make_shared<Event>();
  enqueue(stream, [event, this](const Accessor& accessor) {
    *event = {*accessor.known, crew_.instructions()};
    crew_.note_milestone();
  });
  return event;
}

void Streams::wait(Stream stream, const std::shared_ptr<const Event>& event) {
  Queue& queue = find(stream);
  enqueue(stream,
          [event, &queue](const Accessor& /*accessor*/) { queue.inherited.join(*event->reached); });
  queue.tasks.back().awaited = event;
}

void Streams::advance(Queue& queue) {
  for (std::size_t i = 0; i < queue.tasks.size();) {
    Task& task = queue.tasks[i];
    const Progress* prerequisite = task.launch ? task.launch->prerequisite.get() : nullptr;
    if (task.transfer || task.launch) {
      if (prerequisite != nullptr ? !prerequisite->signalled : i != 0) return;
      if (task.awaited && !task.awaited->reached) return;
      // A dependent launch knows no more than it was signalled, however late it starts.
      Clock known = prerequisite != nullptr ? prerequisite->signalled.value_or(Clock{})
                                            : finished(queue.first_agent, task.first_agent);
      known.join(task.known_to_host);
      known.join(queue.inherited);
      if (task.launch) {
        task.launch->before = known;
        crew_.start(std::move(task.launch));
      } else {
        task.transfer(
            {.access = {.agent = task.first_agent, .time = 1, .is_strong = true}, .known = &known});
      }
    }
    if (i == 0 && (task.transfer || task.progress->finished)) {
      queue.tasks.pop_front();
    } else {
      ++i;
    }
  }
}

void Streams::run_until(const std::function<bool()>& is_done) {
  if (is_done()) return;
  try {
    std::optional<std::uint64_t> milestones;
    for (std::uint64_t extra = crew_.first().choose(kMostExtraTurns) + 1; extra != 0;
         extra -= is_done() ? 1 : 0) {
      while (std::exchange(milestones, crew_.milestones()) != crew_.milestones()) {
        for (Queue& queue : queues_) advance(queue);
      }
      if (crew_.take_turn()) continue;
      if (is_done()) return;
      crew_.report_deadlock();
    }
  } catch (...) {
    crew_.abandon();
    for (Queue& queue : queues_) {
      queue.tasks.clear();
      queue.last_launch = nullptr;
      note_finished(queue);
    }
    throw;
  }
}

void Streams::note_finished(const Queue& queue) {
  known_to_host_.join(finished(queue.first_agent, queue.next_agent));
  known_to_host_.join(queue.inherited);
}

void Streams::synchronize(Stream stream) {
  const Queue& queue = find(stream);
  run_until([&] { return queue.tasks.empty(); });
  note_finished(queue);
}

void Streams::synchronize(const Event& event) {
  run_until([&] { return event.reached.has_value(); });
  known_to_host_.join(*event.reached);
}

void Streams::synchronize_all() {
  for (const Queue& queue : queues_) {
    run_until([&] { return queue.tasks.empty(); });
    note_finished(queue);
  }
}

}  // namespace ptxgen::sim
