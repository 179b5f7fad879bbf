// cp.async and st.async. Like a TMA copy, each moves its data at once, and owns both ends until it
// is waited for.

#include <algorithm>
#include <cstring>

#include "instructions/mbarrier.hpp"

namespace ptxgen::sim {
namespace {

constexpr std::uint32_t kBytes = 16;

void copy(const Step& step, int lane) {
  const std::uint32_t valid = step.word(3, lane);
  if (step.word(2, lane) != kBytes || valid > kBytes)
    step.report(FindingKind::misuse, lane, "copies {} of {} bytes, but must copy up to all of {}",
                valid, step.word(2, lane), kBytes);
  const Clock known = step.warp.order.release(only(lane), step.launch.now);
  Accessor reader = async_access(step, lane, step.warp.agent(lane, agents::kCopies),
                                 step.warp.copy_groups[lane].committed + 1, known);
  reader.is_in_async_proxy = false;
  Accessor writer = reader;
  reader.needs_value = writer.access.writes = true;

  const Target to = locate(step, lane, Space::shared, step.address(0, lane), kBytes, kBytes);
  record(step, lane, to, writer);
  std::memset(to.data, 0, kBytes);
  if (valid == 0) return;
  const Target from = locate(step, lane, Space::global, step.address(1, lane), valid, kBytes);
  record(step, lane, from, reader);
  std::memcpy(to.data, from.data, valid);
}

void arrive_after_copies(const Step& step, int lane) {
  const Time group = ++step.warp.copy_groups[lane].committed;
  promise_arrival(step, lane, step.address(0, lane),
                  {step.warp.agent(lane, agents::kCopies), group});
}

void store_remotely(const Step& step, int lane) {
  const Target to =
      locate(step, lane, Space::shared_cluster, step.address(0, lane), kBytes, kBytes);
  const Ticket ticket = promise_bytes(step, lane, step.address(5, lane), kBytes);
  if (ticket.owner != to.owner)
    step.report(FindingKind::misuse, lane,
                "signals an mbarrier in another block than it writes to");
  const Clock known = step.warp.order.release(only(lane), step.launch.now);
  Accessor writer = async_access(step, lane, ticket.agent, ticket.time, known);
  writer.is_in_async_proxy = false;
  writer.access.writes = true;
  record(step, lane, to, writer);
  const std::array words{step.word(1, lane), step.word(2, lane), step.word(3, lane),
                         step.word(4, lane)};
  std::memcpy(to.data, words.data(), kBytes);
}

}  // namespace

Bound bind_thread_copy(const Opcode& opcode) {
  if (opcode.is({"st"}) && opcode.has("async")) return for_each_lane(store_remotely);
  if (!opcode.is({"cp"}) || opcode.has("bulk")) return std::nullopt;
  return for_each_lane(opcode.has("mbarrier") ? arrive_after_copies : copy);
}

}  // namespace ptxgen::sim
