#include <ptxgen/detail/tile/tensor_memory_core.hpp>

#include <bit>

#include <ptxgen/support/fail.hpp>

namespace ptxgen::tile {
namespace {

using namespace ptx;

constexpr int kBuffers = 2;
constexpr int kFewestColumns = 32;
constexpr int kScaleColumns = 8;
constexpr int kWidestLoad = 64;

}  // namespace

TensorMemoryCore::Plan::Plan(SharedPlan& memory, int tile_columns)
    : columns{tile_columns},
      full{memory.reserve_barriers("barriers: sums are full", kBuffers)},
      empty{memory.reserve_barriers("barriers: sums are empty", kBuffers)},
      address{memory.reserve("the address of tensor memory", 1, 4, 4)} {}

TensorMemoryCore::TensorMemoryCore(const Team& team, const Plan& plan, const StagedTile& a,
                                   const StagedTile& b, bool is_e2m1)
    : team_{team},
      plan_{plan},
      a_{a.tile},
      b_{b.tile},
      is_e2m1_{is_e2m1},
      group_{static_cast<CtaGroup>(team.shape.blocks())},
      stride_{static_cast<int>(std::bit_ceil<unsigned>(
          std::max(plan.columns + (is_e2m1 ? kScaleColumns : 0), kFewestColumns)))},
      of_a_{team, a, "a"},
      of_b_{team, b, "b"},
      start_{team.k.var<u32>("tensor_memory", 0)},
      turn_{team.k.var<u32>("sums_turn", 0)} {
  require(kBuffers * stride_ <= kTensorColumns, "tensor memory has no room for {} columns twice",
          plan.columns);
}

Shared<u64> TensorMemoryCore::barrier(const Region& barriers) const {
  return named(barriers.at(team_.memory, turn_ % kBuffers).as<u64>(), "sums_barrier");
}

TensorAddress TensorMemoryCore::buffer() const {
  return {mad(turn_ % kBuffers, stride_, start_).named("sums_buffer")};
}

TensorAddress TensorMemoryCore::own_lanes(const TensorAddress& start, int step) const {
  return start.plus_lanes(mad(team_.consumer(), step, team_.warp % kWarpsPerWarpgroup * kWarpSize));
}

TensorAddress TensorMemoryCore::scales() const { return {start_ + (stride_ - kScaleColumns)}; }

void TensorMemoryCore::in_owner(const Kernel::Body& body) const {
  team_.k.if_(team_.warp == kWarpsPerWarpgroup, body);
}

/// A cluster's barrier does not wait for threads that have ended.
void TensorMemoryCore::meet(const Kernel::Body& wait_in_block) const {
  if (!is_pair()) return wait_in_block();
  team_.k.instruction("barrier.cluster.arrive");
  team_.k.instruction("barrier.cluster.wait");
}

// This needs no fence. TMA and commits reach an mbarrier through the generic proxy, and
// tcgen05.fence orders only asynchronous instructions, which allocating is not.
void TensorMemoryCore::start_team(const Kernel::Body& initialise) const {
  Kernel& k = team_.k;
  k.comment("Set up, while the kernel before this one may still be running");
  k.if_(team_.thread == 0, [&] {
    initialise();
    const int readers = kConsumers * kWarpgroupSize * team_.shape.blocks();
    for (int i = 0; i < kBuffers; ++i) {
      mbarrier_init(plan_.full.at(team_.memory, i).as<u64>(), 1);
      mbarrier_init(plan_.empty.at(team_.memory, i).as<u64>(), readers);
    }
  });
  k.comment("Allocate tensor memory");
  // A pair may allocate only once both of its blocks are running.
  if (is_pair()) {
    k.instruction("barrier.cluster.arrive.relaxed");
    k.instruction("barrier.cluster.wait");
  }
  const Shared<u32> address = plan_.address.at(team_.memory, 0).as<u32>();
  in_owner([&] {
    tcgen05_alloc(group_, address, kBuffers * stride_);
    tcgen05_relinquish_alloc_permit(k, group_);
  });
  meet([&] { k.sync_threads(); });
  start_.set(shuffle(load(address), 0));
  if (is_e2m1_) set_scales();
}

void TensorMemoryCore::set_scales() const {
  constexpr std::uint32_t kScalesOfTwo = 0x80808080;
  Kernel& k = team_.k;
  k.if_(team_.consumer() == 0, [&] {
    tcgen05_fence_after_thread_sync(k);
    tcgen05_st(TensorShape::rows, own_lanes(scales(), 0),
               std::vector<Value>(kScaleColumns, k.constant<u32>(kScalesOfTwo)));
    tcgen05_wait_st(k);
    tcgen05_fence_before_thread_sync(k);
  });
  meet([&] { k.sync_threads(); });
}

void TensorMemoryCore::in_issuer(const Kernel::Body& body) const {
  team_.k.if_(team_.rank == 0, [&] { team_.in_producer_warp(1, body); });
}

TensorAddress TensorMemoryCore::acquire() const {
  // On the first lap, a new barrier counts the phase before its first as complete.
  wait_for_phase(team_.k, "sums_empty", barrier(plan_.empty), turn_ / kBuffers % 2 ^ 1, is_pair());
  tcgen05_fence_after_thread_sync(team_.k);
  return buffer();
}

void TensorMemoryCore::start(const TensorAddress& buffer, const Val<u32>& stage,
                             const In<pred>& accumulates) const {
  const auto type = [&](const OperandTile& tile) {
    return is_e2m1_ ? MmaType::e2m1 : mma_type_of(tile.dtype);
  };
  const InstructionDescriptor product{type(a_), type(b_), kRows * team_.shape.blocks(),
                                      plan_.columns, group_};
  const auto both = is_e2m1_ ? std::optional<TensorScales>{{scales(), scales()}} : std::nullopt;
  const Descriptors of_a = of_a_.in_stage(stage);
  const Descriptors of_b = of_b_.in_stage(stage);
  for (int k = 0; k < a_.depth; k += multiply_depth(a_.dtype))
    tcgen05_mma(product, buffer, of_a.at(0, k), of_b.at(0, k), k == 0 ? accumulates : true, both);
}

void TensorMemoryCore::commit() const {
  tcgen05_commit(group_, barrier(plan_.full),
                 is_pair() ? std::optional{team_.k.constant<u16>(0b11)} : std::nullopt);
  turn_.set(turn_ + 1);
}

Sums TensorMemoryCore::make_sums(std::string_view name) const {
  const AccumulatorShape shape{1, plan_.columns};
  return {team_, shape, registers(team_.k, name, Type::f32, shape.registers())};
}

void TensorMemoryCore::take(const Sums& sums) const {
  Kernel& k = team_.k;
  k.comment("Take the sums from tensor memory");
  wait_for_phase(k, "sums_full", barrier(plan_.full), turn_ / kBuffers % 2, is_pair());
  tcgen05_fence_after_thread_sync(k);
  const TensorAddress own = own_lanes(buffer(), kRowsPerWarp);
  for (std::span<const Var<Dynamic>> rest = sums.values; !rest.empty();) {
    const std::size_t count = std::bit_floor(std::min<std::size_t>(rest.size(), kWidestLoad));
    tcgen05_ld(TensorShape::fragments, rest.first(count),
               own.plus_columns(2 * (sums.values.size() - rest.size())));
    rest = rest.subspan(count);
  }
  tcgen05_wait_ld(k);
  tcgen05_fence_before_thread_sync(k);
  const Shared<u64> empty = barrier(plan_.empty);
  is_pair() ? mbarrier_arrive_in_cluster(mapa(empty, 0)) : mbarrier_arrive(empty);
  turn_.set(turn_ + 1);
}

void TensorMemoryCore::free() const {
  Kernel& k = team_.k;
  k.comment("Free tensor memory, once every consumer has read it");
  // Each consumer has fenced its last loads in take(), and freeing is synchronous.
  meet([&] { k.instruction("bar.sync", {1, kConsumers * kWarpgroupSize}); });
  in_owner([&] { tcgen05_dealloc(group_, {start_}, kBuffers * stride_); });
}

}  // namespace ptxgen::tile
