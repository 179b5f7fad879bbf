#include <ptxgen/tile/turns.hpp>

namespace ptxgen::tile {

using namespace ptx;

Turns::Plan::Plan(SharedPlan& memory, const TeamShape& team) {
  if (team.takes_turns)
    barriers = memory.reserve_barriers("barriers: it is this consumer's turn", team.consumers);
}

void Turns::initialise(const Team& team, const Plan& plan) {
  for (int i = 0; i < plan.barriers.count; ++i)
    mbarrier_init(plan.barriers.at(team.memory, i).as<u64>(), kWarpsPerWarpgroup);
}

Turns::Turns(const Team& team, const Plan& plan) : team_{team}, barriers_{plan.barriers} {
  if (!team.shape.takes_turns) return;
  // A new barrier counts the phase of parity 1 as complete, which gives the first consumer its
  // turn.
  state_.emplace(
      State{team.k.var<u32>("whose_turn", 0),
            team.k.var("turn_parity", select(team.consumer() == 0, team.k.constant<u32>(1), 0))});
}

void Turns::take(const Ring& ring, const Segment& segment, const Kernel::Body& own) const {
  if (!state_) return own();
  const auto& [turn, parity] = *state_;
  const Val<pred> is_own = (turn == team_.consumer()).named("is_own");
  const Shared<u64> barrier = named(barriers_.at(team_.memory, turn).as<u64>(), "turn_barrier");
  turn.set(select(turn != team_.shape.consumers - 1, turn + 1, 0));
  team_.k.if_else(
      is_own,
      [&, &parity = parity] {
        // A wait for a stage knows only a parity, so it must not come a lap of the ring too early.
        wait_for_phase(team_.k, "turn", barrier, parity);
        parity.set(parity ^ 1);
        own();
      },
      [&] { ring.skip(segment.k_end - segment.k_begin); });
}

void Turns::pass(const Segment& segment, const Val<u32>& step) const {
  if (!state_) return;
  const Shared<u64> next = named(barriers_.at(team_.memory, state_->turn).as<u64>(), "next_turn");
  team_.k.if_((step + 1 == segment.k_end) & (team_.lane == 0), [&] { mbarrier_arrive(next); });
}

}  // namespace ptxgen::tile
