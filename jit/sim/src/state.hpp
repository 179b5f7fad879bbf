#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "memory.hpp"
#include "order/agents.hpp"
#include "order/warp_order.hpp"
#include "program/program.hpp"

/// What is running: launches, their clusters, their blocks and their warps.
namespace ptxgen::sim {

class Machine;
struct Block;
struct Cluster;
struct Launch;
struct TensorMemory;

inline constexpr int kWarpsPerWarpgroup = 4;

struct RegisterState {
  Mask defined = 0;
  std::uint32_t fences_at_last_use = 0;  ///< How many wgmma.fence had run by then.
  Time owning_group = 0;                 ///< Of the last wgmma that has it.
  std::uint32_t owning_instruction = 0;
  const ptx::ir::Register* undefined_because = nullptr;
};

/// Asynchronous work that is committed and waited for in groups, which count from 1.
struct Groups {
  Time committed = 0;
  Time finished = 0;

  void wait(Bits still_pending) {
    if (committed - finished > still_pending)
      finished = committed - static_cast<Time>(still_pending);
  }
};

/// A thread's cp.async. An mbarrier can wait for them in the middle of a group.
struct CopyQueue {
  Time now = 1;
  std::vector<Time> groups;  ///< The last time of each that has not been waited for.
};

/// What a function had of a thread when the thread entered it again.
struct Frame {
  const Callee* callee = nullptr;
  std::vector<std::pair<Bits, bool>> registers{};  ///< With whether each is defined.
  std::vector<std::byte> memory{};
};

/// A warp's last visit to an instruction that it may be circling through.
struct Lap {
  std::uint64_t changes = 0;  ///< The machine's, at that time.
  std::uint64_t count = 0;    ///< Of visits since that number last grew.
  std::size_t state = 0;
};

struct Warp {
  Warp(Block& owner, int number);

  [[nodiscard]] Agent agent(int lane, Agent place = agents::kThreads) const;

  /// The instruction that a blocked lane is held at.
  [[nodiscard]] const Instruction& holding(int lane) const;

  Block& block;
  const int index;
  std::vector<Lanes> registers;
  std::vector<RegisterState> register_states;
  std::vector<std::byte> local;  ///< Lane after lane.
  std::vector<bool> local_is_written;
  std::array<std::vector<Frame>, kWarpSize> frames{};
  Mask carry = 0;
  int register_budget = 0;

  std::array<std::uint32_t, kWarpSize> next{};  ///< Each lane's next instruction.
  Mask live = 0;
  Mask blocked = 0;    ///< For one of the three reasons below, or until somebody lets it go.
  Mask gathering = 0;  ///< For other lanes.
  Mask retrying = 0;   ///< Until something happens in its block; it then tries again.
  Mask sleeping = 0;   ///< In a loop that goes nowhere until memory changes.
  Mask polled = 0;     ///< Has looked at a flag since it last went round a loop,
  Mask timed_out = 0;  ///< or given up on an mbarrier.
  Mask yielded = 0;    ///< Lets the other lanes run first.
  std::array<std::uint32_t, kWarpSize> last_poll{};
  std::uint64_t changes_at_poll = 0;
  std::map<std::uint32_t, Lap> laps;
  bool is_scheduled = false;

  WarpOrder order;
  Mask in_cluster_barrier = 0;
  Mask owes_cluster_wait = 0;
  std::array<Groups, kWarpSize> bulk_groups{};
  std::array<CopyQueue, kWarpSize> copies{};
  Groups multiply_groups;
  std::uint32_t multiply_fences = 0;
  std::optional<std::uint32_t> awaited_multiply;  ///< Where it waits for its warpgroup.
};

/// One of a block's sixteen.
struct NamedBarrier {
  int arrived_warps = 0;
  std::optional<int> expected_warps;  ///< Otherwise all that are alive.
  int voters = 0;
  int votes = 0;
  std::vector<Warp*> waiting;
  Clock released;
};

struct Mbarrier {
  int expected = 0;
  int pending = 0;
  std::int64_t pending_bytes = 0;
  std::uint64_t phase = 0;
  Clock arrived{};    ///< All that has been released to it.
  Clock completed{};  ///< The same, up to the end of the last phase.
  Time copies = 0;    ///< TMA loads and tcgen05.commit that name it are numbered.
  std::set<Time> copies_in_flight{};
};

struct Block {
  Block(Cluster& owner, std::int64_t number, int sm_index);

  Cluster& cluster;
  Launch& launch;
  const Index index;
  const int rank;
  const int sm;
  const Agent first_agent;
  std::optional<Segment> shared;                ///< Gone once the block has ended.
  std::shared_ptr<TensorMemory> tensor_memory;  ///< From its first use.
  std::deque<Warp> warps;
  int live_warps = 0;
  int spare_registers = 0;  ///< Per lane, given up with setmaxnreg.

  std::array<NamedBarrier, 16> barriers;
  std::map<std::uint64_t, Mbarrier> mbarriers;

  /// The last access to its shared memory by each agent that could outlast it.
  std::map<Agent, Access> visitors;
  Clock exited;  ///< The past of the threads that have ended.

  /// A late arrival at one of its mbarriers is dropped once this is gone.
  std::shared_ptr<bool> lifetime = std::make_shared<bool>();

  bool has_signalled = false;
  bool has_waited = false;
};

struct Cluster {
  explicit Cluster(Launch& owner) : launch{owner} {}

  Launch& launch;
  std::deque<Block> blocks;
  int live_blocks = 0;
  bool has_arrivals = false;
  Clock arrived;  ///< As in an Mbarrier.
  Clock completed;
};

/// What is kept of a launch for as long as a finding may name one of its threads.
struct LaunchShape {
  const Program* program = nullptr;
  Agent first_agent = 0;
  Dim3 grid{};
  Dim3 block{};
  int cluster_size = 1;
  Dim3 cluster{cluster_size};

  /// Blocks are numbered cluster after cluster.
  [[nodiscard]] Index block_index(std::int64_t number) const;
  [[nodiscard]] int threads() const { return static_cast<int>(block.x * block.y * block.z); }
  [[nodiscard]] std::int64_t blocks() const { return grid.x * grid.y * grid.z; }
  [[nodiscard]] std::int64_t clusters() const { return blocks() / cluster_size; }
  [[nodiscard]] Agent end_agent() const { return first_agent + blocks() * agents::kPerBlock; }
};

[[nodiscard]] Index index_in(const Dim3& size, std::int64_t number);

/// What the next launch on the stream can learn of this one, if it starts early.
struct Progress {
  std::optional<Clock> signalled;
  std::optional<Clock> finished;
};

/// What a launch may count on about when its clusters start.
enum class Placement {
  any,
  in_order,  ///< As on a GPU: upwards, and none is kept waiting for ever while it would fit.
  together,  ///< All are resident at once.
};

struct Launch {
  Machine& machine;
  LaunchShape shape;
  std::vector<std::byte> parameters{};
  Placement placement = Placement::any;
  std::uint64_t grid_barrier = 0;  ///< The address of a cooperative launch's counter.
  /// Whether a register that was never written may be stored to shared memory. CUB does that with
  /// the unused part of a tile, and even computes with it afterwards.
  bool may_stage_undefined = false;

  Clock before{};
  std::shared_ptr<const Progress> prerequisite{};  ///< Set for a dependent launch.
  std::shared_ptr<Progress> progress = std::make_shared<Progress>();
  bool has_waited = false;
  bool signalled_before_waiting = false;
  std::int64_t signalled_blocks = 0;

  Time now = 0;
  Time last_placed = 0;
  std::int64_t most_resident = 0;
  std::int64_t own_clusters = 0;  ///< All, unless other machines run the rest.
  std::int64_t started_clusters = 0;
  std::int64_t first_cluster = 0;  ///< Clusters start in the order of this and that step.
  std::int64_t cluster_step = 1;
  std::map<std::int64_t, Cluster> clusters{};  ///< The resident ones.
};

}  // namespace ptxgen::sim
