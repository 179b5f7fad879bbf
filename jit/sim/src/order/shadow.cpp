#include "order/shadow.hpp"

#include <algorithm>
#include <bit>

#include "order/agents.hpp"

namespace ptxgen::sim {
namespace {

/// At least one of the two writes.
bool may_be_concurrent(const Accessor& accessor, const Access& earlier) {
  const Access& now = accessor.access;
  if (now.is_strong && earlier.is_strong) {
    return (!now.is_block_wide && !earlier.is_block_wide) ||
           agents::in_same_block(now.agent, earlier.agent);
  }
  // Many threads may raise one flag.
  return accessor.changes_nothing && earlier.writes && earlier.instruction == now.instruction;
}

/// Whether all that would race with `earlier` races with `later` too.
bool stands_for(const Access& later, const Access& earlier) {
  return (later.writes || !earlier.writes) && (!later.is_strong || earlier.is_strong);
}

/// What is missing for `earlier` to have happened before, if anything.
[[gnu::always_inline]] inline Conflict::Kind gap_after(const Accessor& accessor,
                                                       const Access& earlier) {
  const Agent agent = earlier.agent;
  if (earlier.writes && agent >= accessor.unchanged_by.first &&
      agent < accessor.unchanged_by.second)
    return Conflict::stale;
  if (agent == accessor.access.agent && !accessor.access.is_async) return Conflict::none;
  Clock::Span& span = accessor.recent[earlier.writes ? 0 : 1];
  if (agent < span.first || agent >= span.end) span = accessor.known->around(agent);
  if (span.times[accessor.view] >= earlier.time) return Conflict::none;
  if (span.times[kOrdinary] < earlier.time) return Conflict::unordered;
  // An arrival at an mbarrier, or a bar.warp.sync, can overtake a load. Waiting at a barrier
  // cannot.
  if (!earlier.writes && span.times[kLoadsEnded] >= earlier.time) return Conflict::none;
  return Conflict::unfenced;
}

}  // namespace

inline void Shadow::Cell::record(std::uint64_t offset, const Accessor& accessor,
                                 const Objector& object) {
  const Access& now = accessor.access;
  if (write.time == 0 && accessor.needs_value) object({Conflict::never_written, offset});

  const auto is_after = [&](const Access& earlier) __attribute__((always_inline)) {
    const Conflict::Kind gap = gap_after(accessor, earlier);
    if (gap != Conflict::none && (now.writes || earlier.writes) &&
        !may_be_concurrent(accessor, earlier))
      object({gap, offset, earlier});
    return gap == Conflict::none;
  };
  const bool replaces_write = write.time == 0 || (is_after(write) && stands_for(now, write));
  for (Access& other : others) {
    if (other.time != 0 && (is_after(other) || other.agent == now.agent) && stands_for(now, other))
      other.time = 0;
  }

  if (now.writes && replaces_write) {
    write = now;
    return;
  }
  auto* slot = std::ranges::find(others, Time{0}, &Access::time);
  if (slot == others.end()) {
    // Forget one, by preference one of the same warp.
    slot = std::ranges::find_if(
        others, [&](const Access& other) { return agents::in_same_warp(other.agent, now.agent); });
    if (slot == others.end()) slot = &others[now.time % others.size()];
  }
  *slot = now;
}

void Shadow::Page::refine(int shift) {
  std::vector<Cell> finer;
  finer.reserve(std::size_t{1} << (kPageShift - shift));
  for (const Cell& cell : cells)
    finer.insert(finer.end(), std::size_t{1} << (cell_shift - shift), cell);
  cells = std::move(finer);
  cell_shift = shift;
}

Shadow::Shadow(std::uint64_t bytes) : pages_((bytes >> kPageShift) + 1) {}

void Shadow::record(std::uint64_t offset, std::uint64_t bytes, const Accessor& accessor,
                    Objector object) {
  const std::uint64_t end = offset + bytes;
  while (offset < end) {
    const std::uint64_t number = offset >> kPageShift;
    const std::uint64_t stop = std::min(end, (number + 1) << kPageShift);
    if (pages_[number] == nullptr) {
      pages_[number] = std::make_unique<Page>();
      if (is_initialised_)
        pages_[number]->cells[0].write = {.agent = agents::kLoader, .time = 1, .writes = true};
    }
    Page& page = *pages_[number];
    if (const int shift = std::countr_zero(offset | stop); shift < page.cell_shift)
      page.refine(shift);
    for (; offset < stop; offset += std::uint64_t{1} << page.cell_shift)
      page.cells[low_bits(offset, kPageShift) >> page.cell_shift].record(offset, accessor, object);
  }
}

}  // namespace ptxgen::sim
