#include <ptxgen/detail/tile/groups.hpp>

#include <bit>

#include "tile/warp_scan.hpp"

namespace ptxgen::tile {
namespace {

using namespace ptx;

/// The tiles of a long group are numbered in bands of so many along its tokens, so that those in
/// flight together share both operands in L2.
constexpr int kBand = 16;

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

Groups::Plan::Plan(SharedPlan& memory, std::int64_t groups, int rows, int columns,
                   bool rows_are_tokens)
    : capacity{capacity_for(groups)},
      tile{rows, columns},
      has_tokens_in_rows{rows_are_tokens},
      partition{memory.reserve("how the tiles are dealt", 1, sizeof(HostPartition), sizeof(int))},
      starts{memory.reserve("where groups start: tokens, tiles", 2,
                            (capacity + 1) * int{sizeof(int)}, sizeof(int))} {}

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
  team_.k.if_(team_.warp == 0, [&] {
    team_.wait_for_earlier_kernels();
    deal(count_tiles());
  });
  team_.k.sync_threads();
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

/// With at least two workers for each tile this is split-K, and otherwise the hybrid schedule.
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
  const Val<pred> is_even = ((2 * tiles <= workers) | !splits).named("is_even");
  const Val<u32> parts =
      min(workers / max(tiles, 1), word(offsetof(GroupsParameter, most_parts), "most_parts"));
  const Val<u32> split_tiles = select(splits, min(tiles, workers + left_over), 0);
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

WorkIterator Groups::work() const {
  return {team_, plan_.partition.at(team_.memory, 0), may_split_};
}

Groups::Place Groups::place_of(const Segment& segment) const {
  // The last group that starts at or before the tile. Empty ones start where the next does.
  Val<u32> group = team_.k.constant<u32>(0);
  for (int half = plan_.capacity / 2; half != 0; half /= 2)
    group = select(load(tile_starts()[group][half]) <= segment.tile, group + half, group);
  const Val<u32> start = load(token_starts()[group]).named("first_token");
  const Val<u32> end = load(token_starts()[group][1]).named("token_end");

  const Val<u32> tile = segment.tile - load(tile_starts()[group]);
  const Val<u32> band_tiles = word(offsetof(GroupsParameter, weight_tiles), "weight_tiles") * kBand;
  const Val<u32> band = (tile / band_tiles).named("band");
  const Val<u32> in_band = tile - band * band_tiles;
  const Val<u32> height = min(token_tiles(end - start) - band * kBand, kBand);
  const Val<u32> of_weights = in_band / height;
  Coordinates at{mad(band, kBand, in_band - of_weights * height), of_weights};
  if (!plan_.has_tokens_in_rows) std::swap(at.row, at.column);

  const TeamShape& shape = team_.shape;
  if (shape.cluster_rows > 1) at.row = mad(at.row, shape.cluster_rows, team_.row());
  if (shape.cluster_columns > 1) at.column = mad(at.column, shape.cluster_columns, team_.column());
  at = {at.row * plan_.tile[0], at.column * plan_.tile[1]};
  Val<u32>& token = plan_.has_tokens_in_rows ? at.row : at.column;
  token = token + start;
  return {group.named("group"), {at.row.named("row"), at.column.named("column")}, end};
}

}  // namespace ptxgen::tile
