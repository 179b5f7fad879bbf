#include <ptxgen/detail/tile/groups.hpp>

#include <bit>
#include <numeric>

#include <ptxgen/support/format.hpp>
#include <ptxgen/tile/ring.hpp>

#include "tile/warp_scan.hpp"

namespace ptxgen::tile {
namespace {

using namespace ptx;

/// The tiles of a long group are numbered in bands of so many along its tokens, so that those in
/// flight together share both operands in L2.
constexpr int kBand = 16;

/// An entry of the queue has a Segment and then a Place. One with no K steps is the last.
constexpr int kEntries = 8;
constexpr int kSegmentWords = 4;
constexpr int kPlaceWords = 4;

/// As make_divisor() does it on the host.
void store_divisor(Kernel& k, const Shared<u32>& to, const Val<u32>& value) {
  const Val<u32> shift = 32 - k.instruction("clz.b32", {value - 1}).front().as<u32>();
  const Val<u64> excess = convert<u64>((k.constant<u32>(1) << shift) - value);
  store(to[0], value);
  store(to[1], convert<u32>((excess << 32) / convert<u64>(value)) + 1);
  store(to[2], shift);
}

}  // namespace

int Groups::Plan::capacity_for(std::int64_t groups) {
  return std::max(static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(groups))), kWarpSize);
}

Groups::Plan::Plan(SharedPlan& memory, const Spec& spec, int rows, int columns,
                   bool rows_are_tokens, bool is_led)
    : capacity{capacity_for(spec.groups)},
      gathers{spec.gathers},
      tile{rows, columns},
      has_tokens_in_rows{rows_are_tokens},
      has_leader{is_led},
      partition{memory.reserve("how the tiles are dealt", 1, sizeof(HostPartition), sizeof(int))},
      starts{memory.reserve("where groups start: tokens, tiles", 2,
                            (capacity + 1) * int{sizeof(int)}, sizeof(int))} {
  if (!has_leader) return;
  barriers = memory.reserve_barriers("barriers: segment is posted, and read", 2 * kEntries);
  queue = memory.reserve("segments and their places", kEntries,
                         (kSegmentWords + kPlaceWords) * sizeof(int), kCoreRowBytes);
  mailbox = memory.reserve("what the cluster has drawn", 1, sizeof(int), sizeof(int));
}

void Groups::Plan::narrow(int step) {
  constexpr int kLargestBox = 32;
  if (!has_leader || has_tokens_in_rows || tile[1] == step || tile[1] % step != 0) return;
  width_step = step;
  box_tokens = tile[1] <= kLargestBox ? tile[1] : std::gcd(tile[1], kLargestBox);
}

Groups::Groups(const Team& team, const Plan& plan, const StructParam& parameter, bool may_split)
    : team_{team},
      plan_{plan},
      parameter_{parameter},
      may_split_{may_split},
      entries_{registers(team.k, "entries", Type::u32, 1).front().handle()} {}

void Groups::initialise(int followers) const {
  if (!plan_.has_leader) return;
  for (int i = 0; i < 2 * kEntries; ++i)
    mbarrier_init(plan_.barriers.at(team_.memory, i).as<u64>(), i < kEntries ? 1 : followers);
  if (team_.shape.blocks() == 1 || !may_split_) return;
  store(plan_.mailbox.at(team_.memory, 0).as<u32>(), 0);
  team_.k.instruction("fence.acq_rel.cluster");
}

Val<u32> Groups::word(std::size_t offset, std::string_view name) const {
  return parameter_.field<u32>(offset).named(name);
}

Shared<u32> Groups::token_starts() const { return plan_.starts.at(team_.memory, 0).as<u32>(); }
Shared<u32> Groups::tile_starts() const { return plan_.starts.at(team_.memory, 1).as<u32>(); }

Val<u32> Groups::token_tiles(const Val<u32>& tokens) const {
  const int each = plan_.has_tokens_in_rows ? plan_.tile[0] * team_.shape.cluster_rows
                                            : plan_.tile[1] * team_.shape.cluster_columns;
  return (tokens + (each - 1)) / each;
}

void Groups::count() const {
  team_.k.comment("Count each group's tiles, and deal them out");
  team_.k.if_(team_.warp == 1, [&] {
    team_.wait_for_earlier_kernels();
    deal(count_tiles());
  });
}

// A cluster starts with a barrier that orders only the setting up of mbarriers.
void Groups::await_count() const {
  if (team_.shape.blocks() > 1) team_.k.sync_threads();
}

/// Each lane has some neighbouring groups. An offset is held between those before it and the number
/// of tokens, so no value can lead outside the operands.
Val<u32> Groups::count_tiles() const {
  const int each = plan_.capacity / kWarpSize;
  const Val<u32> first = team_.lane * each;
  const Global<s32> offsets =
      parameter_.field<Global<s32>>(offsetof(GroupsParameter, offsets))[first];
  const Val<u32> groups = word(offsetof(GroupsParameter, groups), "groups");
  const Val<u32> tokens = word(offsetof(GroupsParameter, tokens), "tokens");
  std::vector<Val<u32>> ends;
  for (int i = 0; i < each; ++i) {
    const Val<s32> given = load_if(first + i < groups, offsets[i].as(Type::s32)).as<s32>();
    const Val<u32> end = min(reinterpret<u32>(max(given, 0)), tokens);
    ends.push_back(i == 0 ? end : max(end, ends.back()));
  }
  Val<u32> token = of_earlier_lanes(team_.lane, ends.back(),
                                    [](const auto& a, const auto& b) { return max(a, b); });
  const Val<u32> weight_tiles = word(offsetof(GroupsParameter, weight_tiles), "weight_tiles");
  std::vector<Val<u32>> tiles;
  for (int i = 0; i < each; ++i) {
    const Val<u32> end = max(ends[i], token);
    const Val<u32> own = token_tiles(end - token) * weight_tiles;
    tiles.push_back(i == 0 ? own : own + tiles.back());
    store(token_starts()[first][i + 1], token = end);
  }
  const Val<u32> earlier = of_earlier_lanes(team_.lane, tiles.back(), std::plus{});
  for (int i = 0; i < each; ++i) store(tile_starts()[first][i + 1], earlier + tiles[i]);
  team_.k.if_(team_.lane == 0, [&] {
    store(token_starts(), 0);
    store(tile_starts(), 0);
  });
  return shuffle(earlier + tiles.back(), kWarpSize - 1).named("tiles");
}

Val<pred> Groups::draws(const Val<u32>& tiles) const {
  return ((word(offsetof(GroupsParameter, drawn_parts), "drawn_parts") != 0) &
          (tiles > word(offsetof(GroupsParameter, workers), "workers") * kFewestDrawnWaves))
      .named("draws");
}

/// With at least two workers for each tile this is split-K, and otherwise the hybrid schedule. Of
/// tiles that are drawn, half a wave is cut into equal parts.
void Groups::deal(const Val<u32>& tiles) const {
  Kernel& k = team_.k;
  const auto field = [&](std::size_t offset) {
    return plan_.partition.at(team_.memory, 0)[offset].as<u32>();
  };
  const Val<u32> workers = word(offsetof(GroupsParameter, workers), "workers");
  const Val<u32> tile_steps = word(offsetof(GroupsParameter, tile_steps), "tile_steps");
  if (!may_split_) {
    k.if_(team_.lane < sizeof(HostPartition) / sizeof(int),
          [&] { store(field(0)[team_.lane], 0); });
    sync_warp(k);
    return k.if_(team_.lane == 0, [&] {
      store(field(offsetof(HostPartition, workers)), workers);
      store(field(offsetof(HostPartition, shares)), tiles);
      store(field(offsetof(HostPartition, tile_steps)), tile_steps);
    });
  }
  const Val<u32> left_over = (tiles % workers).named("left_over");
  const Val<pred> splits =
      (left_over - 1 < word(offsetof(GroupsParameter, most_left_over), "most_left_over"))
          .named("splits");
  const Val<pred> is_drawn = draws(tiles);
  const Val<pred> is_even = ((2 * tiles <= workers) | !splits | is_drawn).named("is_even");
  const Val<u32> parts = select(
      is_drawn, word(offsetof(GroupsParameter, drawn_parts), "drawn_parts"),
      min(workers / max(tiles, 1), word(offsetof(GroupsParameter, most_parts), "most_parts")));
  const Val<u32> split_tiles =
      select(is_drawn, workers / 2, select(splits, min(tiles, workers + left_over), 0));
  const Val<u32> group_shares = select(is_even, max(parts, 1), workers);
  const Val<u32> group_steps = select(is_even, tile_steps, split_tiles * tile_steps);
  const Val<u32> split_shares = select(is_even, split_tiles * group_shares, workers);
  const Val<u32> length = group_steps / group_shares;
  k.if_(team_.lane == 0, [&] {
    store(field(offsetof(HostPartition, workers)), workers);
    store(field(offsetof(HostPartition, shares)), split_shares + tiles - split_tiles);
    store(field(offsetof(HostPartition, split_shares)), split_shares);
    store(field(offsetof(HostPartition, split_tiles)), split_tiles);
    store(field(offsetof(HostPartition, long_shares)), group_steps - length * group_shares);
  });
  // The divisors follow one another, and each takes a long division, so a lane makes each.
  const std::array divisors{tile_steps, group_shares, group_steps, length, length + 1};
  Val<u32> own = divisors[0];
  for (std::size_t i = 1; i < divisors.size(); ++i) own = select(team_.lane == i, divisors[i], own);
  k.if_(team_.lane < divisors.size(), [&] {
    store_divisor(k,
                  field(offsetof(HostPartition, tile_steps))
                      .plus_bytes(team_.lane * sizeof(Divisor<std::uint32_t>)),
                  own);
  });
}

Groups::Place Groups::find(const Val<u32>& tile) const {
  // The last group that starts at or before the tile. Empty ones start where the next does.
  Val<u32> group = team_.k.constant<u32>(0);
  for (int half = plan_.capacity / 2; half != 0; half /= 2)
    group = select(load(tile_starts()[group][half]) <= tile, group + half, group);
  const Val<u32> start = load(token_starts()[group]).named("first_token");
  const Val<u32> end = load(token_starts()[group][1]).named("token_end");

  const Val<u32> own = tile - load(tile_starts()[group]);
  const Val<u32> band_tiles = word(offsetof(GroupsParameter, weight_tiles), "weight_tiles") * kBand;
  const Val<u32> band = (own / band_tiles).named("band");
  const Val<u32> in_band = own - band * band_tiles;
  const Val<u32> height = min(token_tiles(end - start) - band * kBand, kBand);
  const Val<u32> of_weights = in_band / height;
  Coordinates at{mad(band, kBand, in_band - of_weights * height), of_weights};
  if (!plan_.has_tokens_in_rows) std::swap(at.row, at.column);

  const TeamShape& shape = team_.shape;
  if (shape.cluster_rows > 1) at.row = mad(at.row, shape.cluster_rows, team_.row());
  if (shape.cluster_columns > 1) at.column = mad(at.column, shape.cluster_columns, team_.column());
  if (const int step = plan_.width_step; step != 0) {
    const Val<u32> steps = (end - start + (step - 1)) / step;
    const Val<u32> tiles = token_tiles(end - start) * shape.cluster_columns;
    const Val<u32> each = steps / tiles;
    const auto edge = [&](const Val<u32>& index) {
      return min(mad(mad(index, each, min(index, steps - each * tiles)), step, start), end);
    };
    return {group, {at.row * plan_.tile[0], edge(at.column)}, edge(at.column + 1)};
  }
  at = {at.row * plan_.tile[0], at.column * plan_.tile[1]};
  Val<u32>& token = plan_.has_tokens_in_rows ? at.row : at.column;
  token = token + start;
  return {group, at, end};
}

/// The first block of a cluster draws, and leaves the number in the mailboxes of the others.
/// Each share leads to one draw, so the last of those takes the counter back to zero.
Val<u32> Groups::draw(const Val<u32>& shares) const {
  Kernel& k = team_.k;
  const auto from_counter = [&] {
    const auto counter = parameter_.field<Global<u32>>(offsetof(GroupsParameter, counter));
    return k.instruction("atom.relaxed.gpu.global.inc.u32", {counter, shares - 1})[0].as<u32>() +
           word(offsetof(GroupsParameter, workers), "workers");
  };
  if (team_.shape.blocks() == 1) return from_counter();
  const Shared<u64> mailbox = plan_.mailbox.at(team_.memory, 0).as<u64>();
  const Var<u32> drawn = k.var<u32>("drawn", 0);
  const auto tell = [&](std::string_view order) {
    const std::string swap = formatted("atom.{}.cluster.shared::cluster.cas.b32", order);
    for (int rank = 1; rank < team_.shape.blocks(); ++rank) {
      k.do_while("tell", [&] {
        return k.instruction(swap, {mapa(mailbox, rank), 0, drawn})[0].as<u32>() != 0;
      });
    }
  };
  k.if_else(
      team_.rank == 0,
      [&] {
        drawn.set(from_counter());
        // A block ends after the last number, which must be ordered. Others need not wait for that.
        k.if_else(
            drawn < shares, [&] { tell("relaxed"); }, [&] { tell("release"); });
      },
      [&] {
        k.do_while("listen", [&] {
          drawn.set(
              k.instruction("atom.acquire.cluster.shared.exch.b32", {mailbox, 0})[0].as<u32>());
          return drawn == 0;
        });
      });
  return drawn;
}

Shared<u32> Groups::entry() const {
  return named(plan_.queue.at(team_.memory, entries_ % kEntries).as<u32>(), "entry");
}

Shared<u64> Groups::barrier(bool is_full) const {
  return plan_.barriers.at(team_.memory, entries_ % kEntries).as<u64>()[is_full ? 0 : kEntries];
}

void Groups::post(std::span<const Val<u32>> words) const {
  wait_for_phase(team_.k, "room", barrier(false), (entries_ / kEntries + 1) % 2);
  const Shared<u32> to = entry();
  for (std::size_t i = 0; i < words.size(); ++i) store(to[i], words[i]);
  mbarrier_arrive(barrier(true));
}

// Tiles take different times. Workers that each took every n-th would drift apart, and L2 would
// no longer serve those with the same weights. Drawn tiles start in order, and the split ones last.
void Groups::lead(const Visit& visit) const {
  Kernel& k = team_.k;
  const WorkIterator own{team_, plan_.partition.at(team_.memory, 0), may_split_};
  entries_.set(0);
  const Var<u32> turn = k.var("turn", team_.worker);
  const auto shares = [&] { return own.partition_().shares; };
  const auto is_drawn = [&] { return draws(load(tile_starts()[plan_.capacity])); };
  k.while_(
      "share", [&] { return turn < shares(); },
      [&] {
        const Val<u32> share =
            may_split_ ? select(is_drawn(), shares() - 1 - turn, turn) : Val<u32>{turn};
        own.for_each_segment_of(share, [&](const Segment& segment) {
          const Place place = find(segment.tile);
          post(std::array{segment.share, segment.tile, segment.k_begin, segment.k_end, place.group,
                          place.origin.row, place.origin.column, place.token_end});
          visit(segment);
          entries_.set(entries_ + 1);
        });
        turn.set(turn + word(offsetof(GroupsParameter, workers), "workers"));
        if (may_split_) k.if_(is_drawn(), [&] { turn.set(draw(shares())); });
      });
  post(std::vector(kSegmentWords, k.constant<u32>(0)));
}

void Groups::follow(const Visit& visit, bool is_alone) const {
  Kernel& k = team_.k;
  entries_.set(0);
  std::vector<Val<u32>> words;
  const auto has_next = [&] {
    wait_for_phase(k, "posted", barrier(true), entries_ / kEntries % 2);
    words = load_words(entry().as<u8>(), kSegmentWords);
    // The shuffles show ptxas that the lanes agree.
    for (Val<u32>& each : words) each = is_alone ? each : shuffle(each, 0);
    return words.back() != 0;
  };
  k.while_("segment", has_next, [&] {
    visit({words[0].named("share"), words[1].named("tile"), words[2].named("k_begin"),
           words[3].named("k_end")});
    if (is_alone) {
      mbarrier_arrive(barrier(false));
    } else {
      sync_warp(k);
      k.if_(team_.lane == 0, [&] { mbarrier_arrive(barrier(false)); });
    }
    entries_.set(entries_ + 1);
  });
}

void Groups::follow_alone(const Visit& visit) const { follow(visit, true); }

WorkIterator Groups::work() const {
  WorkIterator all{team_, plan_.partition.at(team_.memory, 0), may_split_};
  if (plan_.has_leader) all.source_ = [this](const Visit& visit) { follow(visit, false); };
  return all;
}

Groups::Place Groups::place_of(const Segment& segment) const {
  if (!plan_.has_leader) return find(segment.tile);
  const std::vector<Val<u32>> words = load_words(entry()[kSegmentWords].as<u8>(), kPlaceWords);
  return {words[0].named("group"),
          {words[1].named("row"), words[2].named("column")},
          words[3].named("token_end")};
}

}  // namespace ptxgen::tile
