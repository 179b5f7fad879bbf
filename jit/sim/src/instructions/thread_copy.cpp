// cp.async, st.async and red.async. Like a TMA copy, each moves its data at once, and owns both
// ends until it is waited for.

#include <algorithm>
#include <cstring>

#include "instructions/combination.hpp"
#include "instructions/mbarrier.hpp"

namespace ptxgen::sim {
namespace {

/// What follows the size: nothing, how many bytes to read, or whether to read none.
enum class Padding { none, counted, all_or_nothing };

void copy(const Step& step, int lane, Padding padding) {
  const std::uint32_t bytes = step.word(2, lane);
  std::uint32_t valid = padding == Padding::counted ? step.word(3, lane) : bytes;
  if (padding == Padding::all_or_nothing && step.predicate(3, lane)) valid = 0;
  if (valid > bytes)
    step.report(FindingKind::misuse, lane, "copies {} of {} bytes, but must copy up to all of {}",
                valid, bytes, bytes);
  const Clock known = step.warp.order.release(only(lane), step.launch.now);
  Accessor reader = async_access(step, lane, step.warp.agent(lane, agents::kCopies),
                                 step.warp.copies[lane].now, known);
  reader.is_in_async_proxy = false;
  Accessor writer = reader;
  reader.needs_value = writer.access.writes = true;

  const Target to = locate(step, lane, Space::shared, step.address(0, lane), bytes, bytes);
  record(step, lane, to, writer);
  std::memset(to.data, 0, bytes);
  if (valid == 0) return;
  const Target from = locate(step, lane, Space::global, step.address(1, lane), valid, bytes);
  record(step, lane, from, reader);
  std::memcpy(to.data, from.data, valid);
}

void commit(const Step& step, int lane) {
  CopyQueue& queue = step.warp.copies[lane];
  queue.groups.push_back(queue.now++);
}

void wait(const Step& step, int lane, Bits still_pending) {
  std::vector<Time>& groups = step.warp.copies[lane].groups;
  if (groups.size() <= still_pending) return;
  const auto end = groups.end() - static_cast<std::ptrdiff_t>(still_pending);
  step.warp.order.acquire(only(lane), {step.warp.agent(lane, agents::kCopies), end[-1]});
  groups.erase(groups.begin(), end);
}

Semantics store_remotely(const Opcode& opcode) {
  return for_each_lane(
      [space = opcode.space(), size = bit_width(opcode.type()) / 8, reduces = opcode.is({"red"}),
       combine = combination(operation_of(opcode), opcode.type())](const Step& step, int lane) {
        const std::size_t count = step.instruction.sources.size() - 2;
        const Target to =
            locate(step, lane, space, step.address(0, lane), count * size, count * size);
        const Ticket ticket = promise_bytes(step, lane, space, step.address(1 + count, lane), to);
        const Clock known = step.warp.order.release(only(lane), step.launch.now);
        Accessor writer = async_access(step, lane, ticket.agent, ticket.time, known);
        writer.is_in_async_proxy = false;
        writer.access.writes = true;
        writer.needs_value = writer.access.is_strong = reduces;
        record(step, lane, to, writer);
        for (std::size_t i = 0; i < count; ++i)
          combine_at(to.data + i * size, size, combine, step.source(1 + i)[lane], Space::shared);
      });
}

}  // namespace

Bound bind_thread_copy(const Opcode& opcode) {
  if (opcode.is({"st", "red"}) && opcode.has("async")) return store_remotely(opcode);
  if (!opcode.is({"cp"}) || opcode.has("bulk")) return std::nullopt;
  if (opcode.has("commit_group")) return for_each_lane(commit);
  if (opcode.has("wait_group"))
    return for_each_lane([](const Step& step, int lane) { wait(step, lane, step.word(0, lane)); });
  if (opcode.has("wait_all")) {
    return for_each_lane([](const Step& step, int lane) {
      commit(step, lane);
      wait(step, lane, 0);
    });
  }
  if (opcode.has("mbarrier")) {
    return for_each_lane(
        [space = opcode.space(), is_extra = !opcode.has("noinc")](const Step& step, int lane) {
          const Clock copied{step.warp.agent(lane, agents::kCopies), step.warp.copies[lane].now++};
          step.machine.complete_later(
              prepare_arrival(step, lane, space, step.address(0, lane), copied, is_extra));
        });
  }
  const auto& operands = opcode.operands();
  const ptx::Type fourth = operands.size() > 3 ? operands[3].type : ptx::Type::b64;
  const Padding padding = fourth == ptx::Type::pred  ? Padding::all_or_nothing
                          : fourth == ptx::Type::u32 ? Padding::counted
                                                     : Padding::none;
  return for_each_lane([padding](const Step& step, int lane) { copy(step, lane, padding); });
}

}  // namespace ptxgen::sim
