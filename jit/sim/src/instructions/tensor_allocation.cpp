// tcgen05.alloc and dealloc. The blocks of an SM share its columns.

#include <cstring>

#include "access.hpp"
#include "tensor_memory.hpp"

namespace ptxgen::sim {
namespace {

constexpr int kUnit = 32;

/// A bit for each unit.
std::uint32_t units_of(int first, int columns) {
  return static_cast<std::uint32_t>(low_bits(~Bits{0}, columns / kUnit)) << first / kUnit;
}

int columns_asked(const Step& step) {
  step.require_whole_warp();
  const std::uint32_t columns = step.word(1, 0);
  if (columns < kUnit || columns > kTensorColumns || !std::has_single_bit(columns))
    step.report(FindingKind::misuse, 0, "names {} columns, but needs a power of two from {} to {}",
                columns, kUnit, kTensorColumns);
  return static_cast<int>(columns);
}

/// Has `decide` give one answer for the group, once a warp of each block is there. Without an
/// answer, the warp will try again.
std::optional<int> agree(const Step& step, bool is_pair,
                         const std::function<std::optional<int>(std::span<Block* const>)>& decide) {
  TensorMemory& own = TensorMemory::of(step.block);
  own.is_waiting = true;
  if (!own.answer) {
    const std::vector<Block*> blocks = blocks_of_group(step, 0, is_pair);
    const auto is_ready = [](Block* block) {
      return TensorMemory::of(*block).is_waiting && !TensorMemory::of(*block).answer;
    };
    const auto answer = std::ranges::all_of(blocks, is_ready) ? decide(blocks) : std::nullopt;
    if (!answer) {
      step.retry(step.lanes);
      return std::nullopt;
    }
    for (Block* block : blocks) TensorMemory::of(*block).answer = answer;
    step.machine.let_all_retry();
  }
  own.is_waiting = false;
  return std::exchange(own.answer, std::nullopt);
}

std::optional<int> take_columns(Machine& machine, std::span<Block* const> blocks, int columns) {
  std::uint32_t taken = 0;
  for (const Block* block : blocks) taken |= machine.tensor_units[block->sm];
  for (int first = 0; first < kTensorColumns; first += columns) {
    if ((taken & units_of(first, columns)) != 0) continue;
    for (const Block* block : blocks) machine.tensor_units[block->sm] |= units_of(first, columns);
    return first;
  }
  return std::nullopt;
}

void allocate(const Step& step, bool is_pair) {
  const int columns = columns_asked(step);
  TensorMemory& memory = TensorMemory::of(step.block);
  if (!memory.may_allocate)
    step.report(FindingKind::misuse, 0, "allocates after tcgen05.relinquish_alloc_permit");
  const std::optional<int> first = agree(step, is_pair, [&](std::span<Block* const> blocks) {
    return take_columns(step.machine, blocks, columns);
  });
  if (!first) return;
  memory.allocations[*first] = {columns, step.position(), step.warp.agent(0)};

  const Target result = locate(step, 0, Space::shared, low_bits(step.address(0, 0), 32), 4, 4);
  Accessor writer = thread_access(step, 0);
  // Triton has TMA overwrite the result with no proxy fence, so it counts as done in every proxy.
  writer.access.agent = step.warp.agent(0, agents::kAllocations);
  writer.access.writes = true;
  record(step, 0, result, writer);
  std::memcpy(result.data, &*first, result.bytes);
  step.warp.order.acquire(step.lanes, {writer.access.agent, writer.access.time});
}

void deallocate(const Step& step, bool is_pair) {
  const int columns = columns_asked(step);
  TensorMemory& memory = TensorMemory::of(step.block);
  const auto first = static_cast<int>(step.word(0, 0));
  const auto found = memory.allocations.find(first);
  if (found == memory.allocations.end() || found->second.columns != columns)
    step.report(FindingKind::misuse, 0, "frees {} columns at {:#x}, which no alloc gave", columns,
                first);
  const auto give_back = [&](std::span<Block* const> blocks) {
    for (const Block* block : blocks)
      step.machine.tensor_units[block->sm] &= ~units_of(first, columns);
    return first;
  };
  if (!agree(step, is_pair, give_back)) return;
  const TensorAccess access{step};
  for (int lane = 0; lane < kTensorLanes; lane += kStripLanes)
    access.use(step.block, {lane, first}, columns, false, true);
  memory.allocations.erase(found);
  if (memory.allocations.empty()) memory.shadow = Shadow{TensorMemory::kStripCells};
}

}  // namespace

Bound bind_tensor_allocation(const Opcode& opcode) {
  if (!opcode.is({"tcgen05"})) return std::nullopt;
  if (opcode.has("relinquish_alloc_permit")) {
    return Semantics{.run = [](Step& step) { TensorMemory::of(step.block).may_allocate = false; },
                     .gathering = Gathering::warp};
  }
  if (!opcode.has_any({"alloc", "dealloc"})) return std::nullopt;
  const bool is_pair = opcode.has("cta_group::2");
  const bool allocates = opcode.has("alloc");
  return Semantics{.run = [=](Step& step) { (allocates ? allocate : deallocate)(step, is_pair); },
                   .gathering = Gathering::warp,
                   .describe_wait =
                       [=](const Step&, int) {
                         return formatted("waits for {}{}{}",
                                          allocates ? "free columns of tensor memory" : "",
                                          allocates && is_pair ? ", or for " : "",
                                          is_pair ? "the other block of its pair" : "");
                       }};
}

}  // namespace ptxgen::sim
