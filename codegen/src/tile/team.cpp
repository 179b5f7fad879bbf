#include <ptxgen/tile/team.hpp>

#include <algorithm>

#include <ptxgen/ptx/instructions.hpp>
#include <ptxgen/support/fail.hpp>

namespace ptxgen::tile {
namespace {

using namespace ptx;

constexpr int kRegistersPerSm = 65536;
constexpr int kRegisterStep = 8;
constexpr int kMostRegisters = 248;

bool uses_tma(const Team& team) { return has_wgmma(team.k.arch()) || team.shape.uses_tma; }

}  // namespace

void TeamShape::check() const {
  require(blocks_per_sm >= 1 && blocks_per_sm <= 2, "blocks_per_sm is {}, but must be 1 or 2",
          blocks_per_sm);
  require(spare_registers >= 0 && spare_registers <= kRegistersPerSm / 2,
          "spare_registers is {}, but must be 0 to {}", spare_registers, kRegistersPerSm / 2);
  require(consumers >= 1 && consumers <= kMostConsumers, "consumers is {}, but must be 1 to {}",
          consumers, kMostConsumers);
  require(cluster_rows >= 1 && cluster_columns >= 1 &&
              cluster_rows <= kLargestCluster / cluster_columns,
          "the cluster is {}x{}, but must have 1 to {} blocks", cluster_rows, cluster_columns,
          kLargestCluster);
  constexpr int kFewest = TeamShape{}.producer_registers;
  require(producer_registers >= kFewest && producer_registers <= registers_at_entry() &&
              producer_registers % kRegisterStep == 0,
          "producer_registers is {}, but must be {} to {} in steps of {}", producer_registers,
          kFewest, registers_at_entry(), kRegisterStep);
  const int deepest = blocks() == 1 && !takes_turns ? kLargestCluster : 1;
  require(cluster_depth >= 1 && cluster_depth <= deepest,
          "cluster_depth is {}, but must be 1 to {}", cluster_depth, deepest);
}

int TeamShape::registers_at_entry() const {
  const int of_block = (kRegistersPerSm - spare_registers) / blocks_per_sm;
  return std::min(of_block / threads() / kRegisterStep * kRegisterStep, kMostRegisters);
}

int TeamShape::consumer_registers() const {
  const int at_entry = registers_at_entry();
  const int gain = (at_entry - producer_registers) / consumers / kRegisterStep * kRegisterStep;
  return std::min(at_entry + gain, kMostRegisters);
}

Team::Team(Kernel& kernel, const TeamShape& team_shape, const SharedPlan& memory_plan)
    : k{kernel},
      shape{team_shape},
      memory{k.dynamic_shared(memory_plan.bytes(), SharedPlan::kAlignment)},
      thread{k.thread_index().named("thread")},
      lane{(thread % kWarpSize).named("lane")},
      // The shuffle shows ptxas that the lanes agree, so it keeps what follows in uniform
      // registers.
      warp{shuffle(thread / kWarpSize, 0).named("warp")},
      rank{(shape.blocks() > 1 ? rank_in_cluster(k) : k.constant<u32>(0)).named("rank")},
      worker{(shape.blocks() > 1 ? cluster_index(k) : k.block_index()).named("worker")} {
  shape.check();
  k.set_block_size(shape.threads());
  set_max_registers(k, shape.registers_at_entry());
  if (const int size = shape.blocks() * shape.cluster_depth; size > 1) set_cluster_size(k, size);
}

void Team::start(const Kernel::Body& initialise) const {
  start_early(initialise);
  let_next_kernel_start();
  wait_for_earlier_kernels();
}

void Team::start_early(const Kernel::Body& initialise) const {
  k.comment("Set up, while the kernel before this one may still be running");
  k.if_(thread == 0, [&] {
    initialise();
    if (uses_tma(*this)) fence_proxy_async(k);
  });
  if (shape.blocks() * shape.cluster_depth > 1) {
    sync_cluster_after_mbarrier_init(k);
  } else {
    k.sync_threads();
  }
}

void Team::let_next_kernel_start() const {
  if (uses_tma(*this)) griddepcontrol_launch_dependents(k);
}

void Team::wait_for_earlier_kernels() const {
  if (uses_tma(*this)) griddepcontrol_wait(k);
}

void Team::split_warpgroups(const Kernel::Body& produce, const Kernel::Body& consume) const {
  const bool moves_registers = uses_tma(*this) && can_move_registers(k.arch()) &&
                               shape.consumer_registers() > shape.registers_at_entry();
  k.if_else(
      warp < kWarpsPerWarpgroup,
      [&] {
        k.comment("Producer");
        if (moves_registers) setmaxnreg_dec(k, shape.producer_registers);
        produce();
      },
      [&] {
        k.comment("Consumers");
        if (moves_registers) setmaxnreg_inc(k, shape.consumer_registers());
        consume();
      });
}

void Team::in_producer_warp(int index, const Kernel::Body& body) const {
  k.if_(warp == index, [&] { k.if_(elect(k), body); });
}

void Team::split(const Kernel::Body& produce, const Kernel::Body& consume) const {
  split_warpgroups([&] { in_producer_warp(0, produce); }, consume);
}

Val<u32> Team::consumer() const { return (consumer_warp() / kWarpsPerWarpgroup).named("consumer"); }
Val<u32> Team::consumer_warp() const { return (warp - kWarpsPerWarpgroup).named("consumer_warp"); }
Val<u32> Team::consumer_in_tile() const {
  return shape.takes_turns ? k.constant<u32>(0) : consumer();
}
Val<u32> Team::warp_in_tile() const {
  return shape.takes_turns ? warp % kWarpsPerWarpgroup : consumer_warp();
}
Val<u32> Team::row() const { return rank % shape.cluster_rows; }
Val<u32> Team::column() const { return rank / shape.cluster_rows; }

Sharers Team::same_row() const {
  unsigned first_row = 0;
  for (int i = 0; i < shape.cluster_columns; ++i) first_row |= 1U << (i * shape.cluster_rows);
  const Val<u16> ranks = k.constant<u16>(first_row);
  return {column(), (ranks << row()).named("row_ranks")};
}

Sharers Team::same_column() const {
  const Val<u16> ranks = k.constant<u16>((1U << shape.cluster_rows) - 1);
  return {row(), (ranks << column() * shape.cluster_rows).named("column_ranks")};
}

}  // namespace ptxgen::tile
