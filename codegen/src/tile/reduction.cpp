#include <ptxgen/detail/tile/parts.hpp>

#include "tile/split_tile.hpp"

namespace ptxgen::tile {
namespace {

using namespace ptx;

constexpr int kRegisterBytes = 4;

int warps_in(const TeamShape& team) { return team.blocks() * team.warps_per_tile(); }

int registers_of(std::span<const Var<Dynamic>> sums) {
  return static_cast<int>(sums.size()) * bit_width(sums.front().type()) / 32;
}

}  // namespace

ReductionNeeds reduction_needs(const HostPartition& partition, const TeamShape& team,
                               int registers) {
  const std::size_t warps = warps_in(team);
  return {partition.meetings() * warps * sizeof(std::uint32_t),
          partition.slots() * warps * kWarpSize * registers * kRegisterBytes};
}

SplitTile::SplitTile(const Reduction& reduction, const Segment& segment, const Val<u32>& warp)
    : team_{reduction.team_},
      partials_{reduction.partials_},
      share_{segment.share},
      parts_{reduction.work_.partition_().meeting_of(segment.tile)},
      last_share_{(parts_.first_share + parts_.shares - 1).named("last_share")},
      warp_{mad(team_.rank, team_.shape.warps_per_tile(), warp).named("warp_in_cluster")},
      counter_{
          named(reduction.counters_[mad(parts_.index, warps_in(team_.shape), warp_)], "counter")} {}

Val<pred> SplitTile::is_whole(const Reduction& reduction, const Segment& segment) {
  return segment.k_end - segment.k_begin == reduction.work_.partition_().tile_steps.value;
}

/// Runs `body` in lane 0, after what all lanes have done so far.
void SplitTile::in_one_lane(const Kernel::Body& body) const {
  sync_warp(team_.k);
  team_.k.if_(team_.lane == 0, body);
}

/// Each lane has 16 bytes of every 512.
Global<u8> SplitTile::slot(const Val<u32>& share, int registers) const {
  const Val<u32> place = mad(parts_.slot(share), warps_in(team_.shape), warp_);
  return named(partials_.as<u8>()[convert<u64>(place) * (registers * kRegisterBytes * kWarpSize)],
               "slot");
}

Val<pred> SplitTile::arrives_last() const {
  const Var<u32> count = team_.k.var<u32>("count", 0);
  team_.k.if_(team_.lane == 0, [&] { count.set(atomic_add_relaxed(counter_, kTicket)); });
  return ((shuffle(count, 0) % kStored).named("ticket") == parts_.shares - 1).named("is_last");
}

void SplitTile::store(std::span<const Var<Dynamic>> sums) const {
  const Type type = sums.front().type();
  const std::size_t vector = kVectorBytes * 8 / bit_width(type);
  const Global<Dynamic> own = slot(share_, registers_of(sums))[team_.lane * kVectorBytes].as(type);
  for (std::size_t i = 0; i < sums.size(); i += vector)
    store_vector(own[i * kWarpSize], sums.subspan(i, vector));
}

void SplitTile::count_as_stored() const {
  in_one_lane([&] { atomic_add_release(counter_, kStored); });
}

void SplitTile::wait_for_the_others() const {
  const Val<u32> others = parts_.shares - 1;
  team_.k.do_while("stored", [&] { return load_acquire(counter_) / kStored != others; });
  in_one_lane([&] { store_relaxed(counter_, 0); });
}

void SplitTile::prefetch(int registers) const {
  Kernel& k = team_.k;
  const int bytes = team_.shape.warps_per_tile() * registers * kRegisterBytes * kWarpSize;
  k.for_("other", parts_.first_share, last_share_ + 1, 1, [&](const Val<u32>& share) {
    const Global<u8> start = slot(share, registers);
    k.for_("line", team_.lane * kL2LineBytes, select(share != share_, k.constant<u32>(bytes), 0),
           kWarpSize * kL2LineBytes, [&](const Val<u32>& offset) { prefetch_line(start[offset]); });
  });
}

void SplitTile::add(std::span<const Var<Dynamic>> sums, const Val<pred>& keeps_own) const {
  Kernel& k = team_.k;
  k.if_(!keeps_own, [&] {
    // Adding to minus zero changes no number, not even a zero's sign.
    for (const Var<Dynamic>& sum : sums) is_float(sum.type()) ? sum.set(-0.0F) : sum.set(0);
  });
  k.for_("part", 0, parts_.shares, 1, [&](const Val<u32>& part) {
    const Val<u32> share = last_share_ - part;
    k.if_(!((share == share_) & keeps_own), [&] {
      const Global<Dynamic> own =
          slot(share, registers_of(sums))[team_.lane * kVectorBytes].as(sums.front().type());
      for (std::size_t i = 0; i < sums.size();) {
        for (const Value& term : load_vector(own[i * kWarpSize])) {
          sums[i].set(sums[i] + term);
          ++i;
        }
      }
    });
  });
}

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
  if (!work_.may_split_) return finish();
  Kernel& k = team_.k;
  k.comment("Fix-up: add the other parts of a split tile");
  const Var<pred> is_whole = k.var("is_whole", SplitTile::is_whole(*this, segment));
  k.if_(!is_whole, [&] {
    const SplitTile tile{*this, segment, team_.warp_in_tile()};
    const Val<pred> is_last = tile.arrives_last();
    const Val<pred> keeps_own = (is_last & tile.leads()).named("keeps_own");
    k.if_(!keeps_own, [&] { tile.store(sums); });
    k.if_else(
        is_last,
        [&] {
          tile.wait_for_the_others();
          tile.add(sums, keeps_own);
        },
        [&] { tile.count_as_stored(); });
    is_whole.set(is_last);
  });
  k.if_(is_whole, finish);
}

}  // namespace ptxgen::tile
