#include "tensor_memory.hpp"

#include <algorithm>

#include "access.hpp"
#include "findings.hpp"

namespace ptxgen::sim {
namespace {

/// From a mover to the one that is fenced.
constexpr Agent kToFenced = 2 * kWarpSize;

bool is_allocated(const TensorMemory& memory, int column) {
  const auto next = memory.allocations.upper_bound(column);
  if (next == memory.allocations.begin()) return false;
  return column < std::prev(next)->first + std::prev(next)->second.columns;
}

}  // namespace

TensorMemory::TensorMemory(const Block& block)
    : is_strict{block.launch.shape.program->has_opcode_with("tcgen05.fence")},
      work(block.warps.size()) {}

TensorMemory& TensorMemory::of(Block& block) {
  if (!block.tensor_memory) block.tensor_memory = std::make_shared<TensorMemory>(block);
  return *block.tensor_memory;
}

std::vector<Block*> blocks_of_group(const Step& step, int lane, bool is_pair) {
  if (!is_pair) return {&step.block};
  std::deque<Block>& all = step.block.cluster.blocks;
  if (all.size() % 2 != 0)
    step.report(FindingKind::misuse, lane, "is for a pair of blocks, but its cluster has {}",
                all.size());
  if (all[step.block.rank ^ 1].live_warps == 0)
    step.report(FindingKind::race, lane, "is for a pair of blocks, but the other one has ended");
  return {&all[step.block.rank & ~1], &all[step.block.rank | 1]};
}

Agent mover(const Warp& warp, TensorWork::Move move, bool is_fenced) {
  return warp.block.first_agent + agents::kTensorMoves + (is_fenced ? kToFenced : 0) +
         move * Agent{kWarpSize} + warp.index;
}

TensorAccess::TensorAccess(const Step& step, Mask lanes, Agent agent, Time time, bool is_async)
    : step_{step},
      lane_{first_lane(lanes)},
      agent_{agent},
      time_{time},
      is_async_{is_async},
      known_{step.warp.order.release(lanes, step.launch.now)} {
  const TensorWork& work = TensorMemory::work_of(step.warp);
  fenced_ = is_async && TensorMemory::of(step.block).is_strict ? work.fenced : known_;
  for (const auto move : {TensorWork::kLoad, TensorWork::kStore})
    fenced_.join({mover(step.warp, move, true), work.ended[move]});
}

TensorAccess::TensorAccess(const Step& step, TensorWork::Move move)
    : TensorAccess{step, step.lanes, mover(step.warp, move, TensorMemory::of(step.block).is_strict),
                   ++TensorMemory::work_of(step.warp).moves[move], true} {}

TensorAccess::TensorAccess(const Step& step, int lane)
    : TensorAccess{step, only(lane), step.warp.agent(lane, agents::kTensorProducts),
                   ++TensorMemory::work_of(step.warp).products[lane], true} {
  fenced_.join({agent_, time_});
}

TensorAccess::TensorAccess(const Step& step)
    : TensorAccess{step, step.lanes, step.warp.agent(0), step.launch.now, false} {}

Accessor TensorAccess::reader() const {
  Accessor accessor = async_access(step_, lane_, agent_, time_, known_);
  accessor.needs_value = true;
  return accessor;
}

void TensorAccess::use(Block& block, const TensorPlace& first, int columns, bool reads,
                       bool writes) const {
  TensorMemory& memory = TensorMemory::of(block);
  const auto place = [&](int column) {
    return formatted("tensor memory{} at lane {}, column {}",
                     &block == &step_.block ? "" : formatted(" of block {}", block.index.x),
                     first.lane, column);
  };
  if (first.lane % kStripLanes != 0)
    step_.report(FindingKind::misaligned, lane_, "uses {}, but the lane must be a multiple of {}",
                 place(first.column), kStripLanes);
  for (int column = first.column; column < first.column + columns; ++column) {
    if (first.lane >= kTensorLanes || !is_allocated(memory, column))
      step_.report(FindingKind::out_of_bounds, lane_, "uses {}, which is not allocated",
                   place(column));
  }
  if (!step_.machine.options.tracks_races) return;

  Accessor accessor = async_access(step_, lane_, agent_, time_, fenced_);
  accessor.needs_value = reads;
  accessor.access.writes = writes;
  accessor.access.is_async = is_async_;
  const int start = first.lane / kStripLanes * kTensorColumns;
  memory.shadow.record(start + first.column, columns, accessor, [&](const Conflict& conflict) {
    object(conflict, [&] {
      return verb_of(accessor.access) + " " + place(static_cast<int>(conflict.offset) - start);
    });
  });
}

void TensorAccess::object(Conflict conflict, const std::function<std::string()>& describe) const {
  if (conflict.kind == Conflict::never_written)
    return step_.object_to_unwritten(lane_,
                                     [&] { return describe() + ", which nothing has written"; });
  Access& earlier = conflict.earlier;
  const auto has_ended = [&](Agent agent) { return known_.at(agent)[kOrdinary] >= earlier.time; };
  const bool is_fenced_move = earlier.agent % agents::kPerBlock >= agents::kTensorMoves + kToFenced;
  if (has_ended(earlier.agent)) {
    conflict.kind = Conflict::no_fence_after;
  } else if (is_fenced_move && has_ended(earlier.agent - kToFenced)) {
    conflict.kind = Conflict::no_fence_before;
  }
  earlier.is_async &= conflict.kind == Conflict::unordered;
  step_.machine.object(&step_.instruction, conflict,
                       [&] { return step_.remark(lane_, describe()); });
}

void check_tensor_memory_is_freed(const Step& step) {
  const std::shared_ptr<TensorMemory>& memory = step.block.tensor_memory;
  if (!memory || memory->allocations.empty()) return;
  const auto& [columns, instruction, thread] = memory->allocations.begin()->second;
  step.machine.report(
      FindingKind::misuse,
      {step.remark(first_lane(step.lanes), "ends the block, which has not freed its tensor memory"),
       {site_of(step.launch.shape, thread, instruction),
        formatted("allocated {} columns", columns)}});
}

}  // namespace ptxgen::sim
