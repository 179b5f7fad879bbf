#include <ptxgen/tile/reduction.hpp>

#include <ptxgen/detail/tile/parts.hpp>

namespace ptxgen::tile {
namespace {

using namespace ptx;

// A counter holds the tickets taken in its low half, and the partial sums stored in its high half.
constexpr unsigned kTicket = 1;
constexpr unsigned kStored = kMaxSharesPerTile + 1;

int warps_in(const TeamShape& team) { return team.blocks() * team.consumer_warps(); }

}  // namespace

ReductionNeeds reduction_needs(const HostPartition& partition, const TeamShape& team,
                               int registers) {
  const std::size_t warps = warps_in(team);
  return {partition.meetings() * warps * sizeof(std::uint32_t),
          partition.slots() * warps * kWarpSize * registers * sizeof(float)};
}

/// One warp's arrival at a split tile.
///
/// The sums are always added from the last share down to the first, so the bits do not depend on
/// who does it. The first addition commutes: a warp that holds one of its two terms can start from
/// its own registers. Those two shares are also the ones that tend to arrive last.
class Reduction::Arrival {
 public:
  Arrival(const Reduction& reduction, const Segment& segment, std::span<const Var<Dynamic>> sums)
      : team_{reduction.team_},
        k_{team_.k},
        sums_{sums},
        vector_{static_cast<std::size_t>(kVectorBytes * 8 / bit_width(sums.front().type()))},
        share_{segment.share},
        meeting_{reduction.work_.partition_.meeting_of(segment.tile)},
        last_share_{(meeting_.first_share + meeting_.shares - 1).named("last_share")},
        warp_{mad(team_.rank, team_.shape.consumer_warps(), team_.consumer_warp())
                  .named("warp_in_cluster")},
        counter_{named(reduction.counters_[mad(meeting_.index, warps_in(team_.shape), warp_)],
                       "counter")},
        partials_{reduction.partials_.as(sums.front().type())[team_.lane * vector_]} {}

  /// Returns whether this warp now holds the total.
  [[nodiscard]] Val<pred> meet() const {
    Val<pred> is_last = (take_ticket() == meeting_.shares - 1).named("is_last");
    const Val<pred> leads = last_share_ - share_ < 2;
    const Val<pred> keeps = (is_last & leads).named("keeps_own");
    k_.if_(!keeps, [&] { hand_over(); });
    k_.if_else(
        is_last,
        [&] {
          wait_for_the_others();
          add_partials(keeps);
        },
        [&] { in_one_lane([&] { atomic_add_release(counter_, kStored); }); });
    return is_last;
  }

 private:
  /// Runs `body` in lane 0, after what all lanes have done so far.
  void in_one_lane(const Kernel::Body& body) const {
    sync_warp(k_);
    k_.if_(team_.lane == 0, body);
  }

  [[nodiscard]] Val<u32> take_ticket() const {
    const Var<u32> count = k_.var<u32>("count", 0);
    k_.if_(team_.lane == 0, [&] { count.set(atomic_add_relaxed(counter_, kTicket)); });
    return (shuffle(count, 0) % kStored).named("ticket");
  }

  /// This lane's first 16 bytes in a share's slot. Each further 16 lie a warp's worth on.
  [[nodiscard]] Global<Dynamic> partial_of(const Val<u32>& share) const {
    const Val<u32> place = mad(meeting_.slot(share), warps_in(team_.shape), warp_);
    return named(partials_[convert<u64>(place) * (sums_.size() * kWarpSize)], "slot");
  }

  void hand_over() const {
    const Global<Dynamic> partial = partial_of(share_);
    for (std::size_t i = 0; i < sums_.size(); i += vector_) {
      store_vector(partial[i * kWarpSize], sums_.subspan(i, vector_));
    }
  }

  void wait_for_the_others() const {
    const Val<u32> others = meeting_.shares - 1;
    k_.do_while("stored", [&] { return load_acquire(counter_) / kStored != others; });
    in_one_lane([&] { store_relaxed(counter_, 0); });
  }

  void add_partials(const Val<pred>& keeps_own) const {
    k_.if_(!keeps_own, [&] {
      // Adding to minus zero changes no number, not even a zero's sign.
      for (const Var<Dynamic>& sum : sums_) sum.set(-0.0F);
    });
    k_.for_("part", 0, meeting_.shares, 1, [&](const Val<u32>& part) {
      const Val<u32> share = last_share_ - part;
      const Val<pred> is_own = share == share_;
      k_.if_(!(is_own & keeps_own), [&] {
        const Global<Dynamic> partial = partial_of(share);
        for (std::size_t i = 0; i < sums_.size(); i += vector_) {
          const std::vector<Value> terms = load_vector(partial[i * kWarpSize]);
          for (std::size_t j = 0; j < vector_; ++j) sums_[i + j].set(sums_[i + j] + terms[j]);
        }
      });
    });
  }

  const Team& team_;
  Kernel& k_;
  std::span<const Var<Dynamic>> sums_;
  std::size_t vector_;  ///< The sums in one access.
  Val<u32> share_;
  Partition<Val<u32>>::Meeting meeting_;
  Val<u32> last_share_;
  Val<u32> warp_;  ///< This warp's number among the cluster's consumer warps.
  Global<u32> counter_;
  Global<Dynamic> partials_;
};

Reduction::Reduction(const Team& team, const WorkIterator& work, const Global<u32>& counters,
                     const Global<f32>& partials)
    : team_{team}, work_{work}, counters_{counters}, partials_{partials} {}

void Reduction::combine(const Segment& segment, std::span<const Var<f32>> sums,
                        const Kernel::Body& finish) const {
  std::vector<Var<Dynamic>> untyped;
  for (const Var<f32>& sum : sums) untyped.emplace_back(sum.handle());
  combine(segment, untyped, finish);
}

void Reduction::combine(const Segment& segment, std::span<const Var<Dynamic>> sums,
                        const Kernel::Body& finish) const {
  if (!work_.may_split_) {
    finish();
    return;
  }
  Kernel& k = team_.k;
  k.comment("Fix-up: add the other parts of a split tile");
  const Val<u32> steps = segment.k_end - segment.k_begin;
  const Var<pred> is_whole = k.var("is_whole", steps == work_.partition_.tile_steps.value);
  k.if_(!is_whole, [&] { is_whole.set(Arrival{*this, segment, sums}.meet()); });
  k.if_(is_whole, finish);
}

}  // namespace ptxgen::tile
