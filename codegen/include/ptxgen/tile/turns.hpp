#pragma once

#include <ptxgen/tile/ring.hpp>
#include <ptxgen/tile/work_iterator.hpp>

namespace ptxgen::tile {

/// For a team whose consumers take turns. Each has whole segments of its own, so one multiplies
/// while the others write their results. For any other team it does nothing.
class Turns {
 public:
  struct Plan {
    Plan(SharedPlan& memory, const TeamShape& team);

    Region barriers;
  };

  /// For one thread, before any other use.
  static void initialise(const Team& team, const Plan& plan);

  Turns(const Team& team, const Plan& plan);

  /// Runs `own` in the consumer whose turn it is, once the one before has passed it on. The others
  /// skip the segment's stages.
  void take(const Ring& ring, const Segment& segment, const ptx::Kernel::Body& own) const;

  /// Call it in every K step, after the wait for the stage. It passes the turn on in the last.
  void pass(const Segment& segment, const ptx::Val<ptx::u32>& step) const;

 private:
  struct State {
    ptx::Var<ptx::u32> turn;
    ptx::Var<ptx::u32> parity;
  };

  const Team& team_;
  Region barriers_;
  std::optional<State> state_;
};

}  // namespace ptxgen::tile
