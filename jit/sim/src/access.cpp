#include "access.hpp"

#include <algorithm>
#include <cstring>

#include "findings.hpp"

namespace ptxgen::sim {
namespace {

std::string describe(const Step& step, const Target& target, std::uint64_t further = 0) {
  const std::uint64_t address = target.address + further;
  switch (target.space) {
    case Space::local: return "local memory at " + step.program.local.describe(address);
    case Space::param:
      return "the parameters at " +
             step.program.parameters.describe(address - window_of(Space::param));
    case Space::shared: {
      const std::string whose =
          target.owner == &step.block ? "" : formatted(" of block {}", target.owner->index.x);
      return formatted("shared memory{} at {}", whose, step.program.shared.describe(address));
    }
    default:
      return formatted("{} memory at {}", target.space == Space::global ? "global" : "constant",
                       step.machine.memory.describe(address));
  }
}

void find_shared(const Step& step, int lane, bool may_be_remote, Target& target) {
  const std::uint64_t field = target.address >> kRankShift;
  std::deque<Block>& blocks = step.block.cluster.blocks;
  if (field != 0 && field - kFirstRank >= blocks.size()) {
    step.report(FindingKind::out_of_bounds, lane,
                "uses the shared address {:#x}, which is in no block of its cluster",
                target.address);
  }
  Block& owner = field == 0 ? step.block : blocks[field - kFirstRank];
  target.owner = &owner;
  target.address = target.offset = low_bits(target.address, kRankShift);
  if (&owner != &step.block && !may_be_remote)
    step.report(FindingKind::out_of_bounds, lane, "uses {} without .shared::cluster",
                describe(step, target));
  if (!owner.shared)
    step.report(FindingKind::race, lane, "uses {}, but that block has ended",
                describe(step, target));
  if (step.program.shared.holds(target.offset, target.bytes)) {
    target.segment = &*owner.shared;
    target.data = target.segment->data() + target.offset;
  }
}

void find_data(const Step& step, int lane, Target& target) {
  const Program& program = step.program;
  if (target.space == Space::local) {
    target.offset = lane * program.local.end() + target.address;
    if (program.local.holds(target.address, target.bytes))
      target.data = &step.warp.local[target.offset];
  } else if (target.space == Space::param) {
    target.offset = target.address - window_of(Space::param);
    if (program.parameters.holds(target.offset, target.bytes))
      target.data = &step.launch.parameters[target.offset];
  } else if (space_at(target.address) == target.space) {
    const auto [segment, offset] = step.machine.memory.find(target.address, target.bytes);
    target.segment = segment;
    target.offset = offset;
    if (segment != nullptr) target.data = segment->data() + offset;
  }
}

void record_local(const Step& step, int lane, const Target& target, const Accessor& accessor) {
  const auto first =
      step.warp.local_is_written.begin() + static_cast<std::ptrdiff_t>(target.offset);
  const auto last = first + static_cast<std::ptrdiff_t>(target.bytes);
  if (const auto gap = std::find(first, last, false); accessor.needs_value && gap != last) {
    step.object_to_unwritten(lane, [&] {
      return formatted("reads {}, which it has not written", describe(step, target, gap - first));
    });
  }
  if (accessor.access.writes) std::fill(first, last, true);
}

Target in_its_space(Space space, std::uint64_t address, std::uint64_t bytes) {
  Target target{space, address, bytes};
  if (space == Space::generic) {
    target.space = space_at(address);
    if (target.space == Space::shared || target.space == Space::local)
      target.address -= window_of(target.space);
  }
  // A function's parameters are in local memory.
  if (space == Space::param && space_at(address) != Space::param) target.space = Space::local;
  if (space == Space::shared_cluster) target.space = Space::shared;
  return target;
}

}  // namespace

void object(const Step& step, int lane, const Target& target, const Access& access,
            const Conflict& conflict) {
  const auto deed = [&] {
    return verb_of(access) + " " + describe(step, target, conflict.offset - target.offset);
  };
  if (conflict.kind == Conflict::never_written)
    return step.object_to_unwritten(lane, [&] { return deed() + ", which nothing has written"; });
  step.machine.object(&step.instruction, conflict, [&] { return step.remark(lane, deed()); });
}

Target find_plain(const Step& step, Space space, std::uint64_t address, std::uint64_t bytes) {
  Target target = in_its_space(space, address, bytes);
  if (target.space == Space::shared) {
    const std::uint64_t field = target.address >> kRankShift;
    if (field == 0 || field == step.block.rank + kFirstRank) find_shared(step, 0, false, target);
  } else if (target.space != Space::local) {
    find_data(step, 0, target);
  }
  return target;
}

Target locate(const Step& step, int lane, Space space, std::uint64_t address, std::uint64_t bytes,
              std::uint64_t alignment) {
  Target target = in_its_space(space, address, bytes);
  if (target.space == Space::shared) {
    find_shared(step, lane, space != Space::shared, target);
  } else {
    find_data(step, lane, target);
  }
  if (target.data == nullptr)
    step.report(FindingKind::out_of_bounds, lane, "uses {} bytes of {}", bytes,
                describe(step, target));
  if (target.address % alignment != 0) {
    step.report(FindingKind::misaligned, lane, "uses {}, but needs a multiple of {}",
                describe(step, target), alignment);
  }
  return target;
}

Accessor thread_access(const Step& step, int lane) {
  Accessor accessor{.access = {step.warp.agent(lane), step.launch.now},
                    .known = &step.warp.order.known(lane)};
  accessor.access.instruction = step.position() & Access::kByTheHost;
  return accessor;
}

Accessor async_access(const Step& step, int lane, Agent agent, Time time, const Clock& known) {
  Accessor accessor = thread_access(step, lane);
  accessor.access.agent = agent;
  accessor.access.time = time;
  accessor.access.is_async = true;
  accessor.known = &known;
  return accessor;
}

void record(const Step& step, int lane, const Target& target, Accessor accessor) {
  const Access& access = accessor.access;
  if (access.writes && (target.space == Space::param || target.space == Space::constant))
    step.report(FindingKind::misuse, lane, "writes {}, which is read-only", describe(step, target));
  if (target.space == Space::local) record_local(step, lane, target, accessor);
  if (access.is_strong && target.space == Space::global) step.machine.exclude_other_machines();
  if (target.segment == nullptr || !step.machine.options.tracks_races) return;

  if (access.is_async && accessor.is_in_async_proxy)
    accessor.view = target.space == Space::shared ? kForAsyncShared : kForAsyncGlobal;
  target.segment->shadow.record(
      target.offset, target.bytes, accessor,
      [&](const Conflict& conflict) { object(step, lane, target, access, conflict); });
  if (target.owner != nullptr && target.is_visit &&
      (access.is_async || target.owner != &step.block))
    target.owner->visitors[access.agent] = access;
}

Bits load(const Step& step, int lane, Space space, std::uint64_t address, int bytes) {
  const Target target = locate(step, lane, space, address, bytes, bytes);
  Accessor accessor = thread_access(step, lane);
  accessor.needs_value = true;
  record(step, lane, target, accessor);
  Bits value = 0;
  std::memcpy(&value, target.data, bytes);
  return value;
}

void check_visitors(const Step& step) {
  for (const auto& [agent, access] : step.block.visitors) {
    const View view = access.is_strong ? kForBarriers : kOrdinary;
    if (step.block.exited.at(agent)[view] >= access.time) continue;
    step.machine.object(&step.instruction, {Conflict::unordered, 0, access}, [&] {
      return step.remark(first_lane(step.lanes), "ends the block, which frees its shared memory");
    });
  }
}

}  // namespace ptxgen::sim
