#pragma once

#include <ptxgen/tile/reduction.hpp>

namespace ptxgen::tile {

/// A Reduction whose trips to global memory an idle warp of the producer makes for the whole block,
/// while the consumers multiply. It takes the ticket a few K steps before the end of a segment. It
/// then either waits for the other parts and prefetches them, or announces the block's own.
///
/// It cannot hang either. The last waits only for blocks that have a few K steps left to do, and
/// those can be held up only by the fix-up of a tile that they came to earlier.
class Courier {
 public:
  struct Plan {
    Plan(SharedPlan& memory, int registers);

    Region barriers;
    Region verdict;
    int sum_registers;
  };

  Courier(const Team& team, const Plan& plan, const Reduction& reduction);

  /// For one thread, before any other use.
  void initialise() const;

  /// As Ring::detach().
  void detach() const { parities_.set(0); }

  /// The idle warp's part.
  void run(const WorkIterator& work) const;

  /// The K step in which a consumer calls for the ticket, if it is any of the segment's.
  [[nodiscard]] ptx::Val<ptx::u32> step_to_call(const Segment& segment) const;
  void call_if(const ptx::Val<ptx::pred>& condition) const;

  /// Runs `finish` if the block's sums then hold the whole of the segment's tile.
  void combine(const Segment& segment, std::span<const ptx::Var<ptx::Dynamic>> sums,
               const ptx::Kernel::Body& finish) const;

 private:
  enum Signal { kCalled, kTicketIsIn, kOwnIsStored, kOthersAreStored, kSignals };

  void signal(Signal which) const;
  void wait(Signal which) const;

  const Team& team_;
  const Plan& plan_;
  Reduction reduction_;
  ptx::Var<ptx::u32> parities_;  ///< A bit for each signal.
};

}  // namespace ptxgen::tile
