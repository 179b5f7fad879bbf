#include <ptxgen/detail/tile/courier.hpp>

#include <ptxgen/tile/ring.hpp>

#include "tile/split_tile.hpp"

namespace ptxgen::tile {
namespace {

using namespace ptx;

/// Enough for the ticket and the prefetch, with large tiles.
constexpr int kStepsAhead = 6;

}  // namespace

Courier::Plan::Plan(SharedPlan& memory, int registers)
    : barriers{memory.reserve_barriers("barriers: the fix-up's signals", kSignals)},
      verdict{memory.reserve("whether this block finishes the tile", 1, sizeof(int), sizeof(int))},
      sum_registers{registers} {}

Courier::Courier(const Team& team, const Plan& plan, const Reduction& reduction)
    : team_{team},
      plan_{plan},
      reduction_{reduction},
      parities_{team.k.var<u32>("signal_parities", 0)} {}

void Courier::initialise() const {
  for (int i = 0; i < kSignals; ++i) {
    const bool is_from_consumers = i == kCalled || i == kOwnIsStored;
    mbarrier_init(plan_.barriers.at(team_.memory, i).as<u64>(),
                  is_from_consumers ? team_.shape.consumer_warps() : 1);
  }
}

void Courier::signal(Signal which) const {
  team_.k.if_(team_.lane == 0,
              [&] { mbarrier_arrive(plan_.barriers.at(team_.memory, int{which}).as<u64>()); });
}

void Courier::wait(Signal which) const {
  constexpr std::array kNames{"called", "ticket_is_in", "own_is_stored", "others_are_stored"};
  wait_for_phase(team_.k, kNames.at(which), plan_.barriers.at(team_.memory, int{which}).as<u64>(),
                 parities_ >> int{which} & 1);
  parities_.set(parities_ ^ 1 << which);
}

void Courier::run(const WorkIterator& work) const {
  Kernel& k = team_.k;
  k.comment("Fix-up: take the tickets, and see to the parts of split tiles");
  team_.wait_for_earlier_kernels();
  work.for_each_split_segment([&](const Segment& segment) {
    const SplitTile tile{reduction_, segment, k.constant<u32>(0)};
    wait(kCalled);
    const Val<pred> is_last = tile.arrives_last();
    k.if_(team_.lane == 0, [&] {
      store(plan_.verdict.at(team_.memory, 0).as<u32>(), select(is_last, k.constant<u32>(1), 0));
    });
    signal(kTicketIsIn);
    k.if_else(
        is_last,
        [&] {
          tile.wait_for_the_others();
          signal(kOthersAreStored);
          tile.prefetch(plan_.sum_registers);
        },
        [&] {
          wait(kOwnIsStored);
          tile.count_as_stored();
        });
  });
}

Val<u32> Courier::step_to_call(const Segment& segment) const {
  const Val<u32> step = segment.k_end - min(segment.k_end - segment.k_begin, kStepsAhead);
  const Val<pred> calls = (!SplitTile::is_whole(reduction_, segment)) & (team_.lane == 0);
  return select(calls, step, segment.k_end).named("step_to_call");
}

void Courier::call_if(const Val<pred>& condition) const {
  team_.k.if_(condition,
              [&] { mbarrier_arrive(plan_.barriers.at(team_.memory, int{kCalled}).as<u64>()); });
}

void Courier::combine(const Segment& segment, std::span<const Var<Dynamic>> sums,
                      const Kernel::Body& finish) const {
  Kernel& k = team_.k;
  k.comment("Fix-up: hand this part over, or add the others");
  const Var<pred> is_whole = k.var("is_whole", SplitTile::is_whole(reduction_, segment));
  k.if_(!is_whole, [&] {
    const SplitTile tile{reduction_, segment, team_.warp_in_tile()};
    wait(kTicketIsIn);
    const Val<pred> is_last =
        (load(plan_.verdict.at(team_.memory, 0).as<u32>()) != 0).named("is_last");
    const Val<pred> keeps_own = (is_last & tile.leads()).named("keeps_own");
    k.if_(!keeps_own, [&] { tile.store(sums); });
    sync_warp(k);
    k.if_else(
        is_last,
        [&] {
          wait(kOthersAreStored);
          tile.add(sums, keeps_own);
        },
        [&] { signal(kOwnIsStored); });
    is_whole.set(is_last);
  });
  k.if_(is_whole, finish);
}

}  // namespace ptxgen::tile
