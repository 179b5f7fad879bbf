// Cluster launch control. An answer holds a block's three coordinates and whether there is one.

#include <cstring>

#include "instructions/mbarrier.hpp"

namespace ptxgen::sim {
namespace {

using Answer = std::array<std::uint32_t, 4>;
constexpr int kSuccess = 3;

void try_cancel(const Step& step, int lane, Space space, bool multicasts) {
  Answer answer{};
  if (const auto cluster = step.machine.cancel_cluster(step.launch)) {
    const auto [x, y, z] = step.launch.shape.block_index(*cluster * step.launch.shape.cluster_size);
    answer = {static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(y),
              static_cast<std::uint32_t>(z), 1};
  }
  const Clock known = step.warp.order.release(only(lane), step.launch.now);
  const auto own = [&](std::size_t source) {
    return locate(step, lane, space, step.address(source, lane), 1, 1).address;
  };
  for (const Block& block : step.block.cluster.blocks) {
    if (!multicasts && &block != &step.block) continue;
    const Target to = locate(step, lane, Space::shared_cluster, in_block(own(0), block.rank),
                             sizeof answer, sizeof answer);
    const Ticket ticket =
        promise_bytes(step, lane, Space::shared_cluster, in_block(own(1), block.rank), to);
    Accessor writer = async_access(step, lane, ticket.agent, ticket.time, known);
    writer.access.writes = true;
    record(step, lane, to, writer);
    std::memcpy(to.data, answer.data(), sizeof answer);
  }
}

/// Gives the answer's words from `first` on.
Semantics query(int first) {
  return {[first](Step& step) {
            for (const int lane : Each{step.lanes}) {
              const auto answer =
                  std::bit_cast<Answer>(std::array{step.source(0)[lane], step.source(1)[lane]});
              for (std::size_t i = 0; i < step.instruction.results.size(); ++i)
                step.result(i)[lane] = answer[first + i];
            }
          },
          Undefined::passed_on};
}

}  // namespace

Bound bind_launch_control(const Opcode& opcode) {
  if (!opcode.is({"clusterlaunchcontrol"})) return std::nullopt;
  if (opcode.has("try_cancel")) {
    return for_each_lane(
        [space = opcode.space(), multicasts = opcode.has("multicast::cluster::all")](
            const Step& step, int lane) { try_cancel(step, lane, space, multicasts); });
  }
  return query(opcode.has("is_canceled")          ? kSuccess
               : opcode.has("get_first_ctaid::z") ? 2
               : opcode.has("get_first_ctaid::y") ? 1
                                                  : 0);
}

}  // namespace ptxgen::sim
