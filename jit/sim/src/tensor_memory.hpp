#pragma once

#include <deque>

#include "step.hpp"

/// A block's tensor memory. Its asynchronous work is done when it is issued, and owns its cells
/// until it has been waited for.
namespace ptxgen::sim {

inline constexpr int kTensorLanes = 128;
inline constexpr int kTensorColumns = 512;

/// No access covers fewer lanes.
inline constexpr int kStripLanes = 16;

struct TensorPlace {
  [[nodiscard]] static TensorPlace at(std::uint64_t address) {
    return {static_cast<int>(low_bits(address >> 16, 16)), static_cast<int>(low_bits(address, 16))};
  }

  [[nodiscard]] TensorPlace plus(int lanes, int columns) const {
    return {lane + lanes, column + columns};
  }

  int lane = 0;
  int column = 0;
};

/// What a warp has asked of tensor memory.
struct TensorWork {
  enum Move { kLoad, kStore };

  std::array<Time, 2> moves{};  ///< How many it has issued of each,
  std::array<Time, 2> ended{};  ///< and how many it has waited for.
  std::array<Time, kWarpSize> products{};
  Clock fenced;  ///< What it knew at its last tcgen05.fence::after_thread_sync.
  /// Those of its commits, which come in order. They may outlast the block.
  std::shared_ptr<std::deque<std::function<void()>>> arrivals =
      std::make_shared<std::deque<std::function<void()>>>();
};

struct TensorMemory {
  struct Allocation {
    int columns = 0;
    std::uint32_t instruction = 0;
    Agent thread = 0;
  };

  /// Accesses are tracked for each column of each strip.
  static constexpr int kStripCells = kTensorLanes / kStripLanes * kTensorColumns;

  explicit TensorMemory(const Block& block);

  [[nodiscard]] static TensorMemory& of(Block& block);
  [[nodiscard]] static TensorWork& work_of(const Warp& warp) {
    return of(warp.block).work[warp.index];
  }

  [[nodiscard]] std::uint32_t* cells_from(const TensorPlace& place) {
    return &cells[place.lane * kTensorColumns + place.column];
  }

  /// Triton and CUTLASS have no tcgen05.fence, and Triton counts on the order of a thread's
  /// commits. Only a kernel that has such a fence is held to the manual in these two.
  const bool is_strict;
  std::vector<std::uint32_t> cells = std::vector<std::uint32_t>(kTensorLanes * kTensorColumns);
  Shadow shadow{kStripCells};
  std::vector<TensorWork> work;
  std::map<int, Allocation> allocations;  ///< By their first columns.
  bool may_allocate = true;

  // While a warp allocates or frees together with one of the other block.
  bool is_waiting = false;
  std::optional<int> answer;
};

/// The blocks that an instruction works for, in the order of their ranks.
[[nodiscard]] std::vector<Block*> blocks_of_group(const Step& step, int lane, bool is_pair);

/// Stands for a warp's loads or stores: once waited for, or once a fence has followed that too.
[[nodiscard]] Agent mover(const Warp& warp, TensorWork::Move move, bool is_fenced);

/// One instruction's accesses to tensor memory.
class TensorAccess {
 public:
  /// A warp's next load or store.
  TensorAccess(const Step& step, TensorWork::Move move);
  /// A thread's next product or copy. Those of one thread follow one another.
  TensorAccess(const Step& step, int lane);
  /// A warp's dealloc.
  explicit TensorAccess(const Step& step);

  /// Checks a use of so many columns of a strip of lanes.
  void use(Block& block, const TensorPlace& first, int columns, bool reads, bool writes) const;

  /// For what it reads from shared memory.
  [[nodiscard]] Accessor reader() const;

 private:
  TensorAccess(const Step& step, Mask lanes, Agent agent, Time time, bool is_async);
  void object(Conflict conflict, const std::function<std::string()>& describe) const;

  const Step& step_;
  int lane_;
  Agent agent_;
  Time time_;
  bool is_async_;
  Clock known_;   ///< By the usual rules,
  Clock fenced_;  ///< and by those of tcgen05.fence.
};

/// Whether a block whose last thread ends here has freed all that it allocated.
void check_tensor_memory_is_freed(const Step& step);

}  // namespace ptxgen::sim
