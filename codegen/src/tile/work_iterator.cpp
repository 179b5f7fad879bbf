#include <ptxgen/tile/work_iterator.hpp>

#include <string>
#include <utility>

namespace ptxgen::tile {
namespace {

using namespace ptx;
using DevicePartition = Partition<Val<u32>>;

/// Reads the words of a WorkParameter in the order in which they are declared.
class WordReader {
 public:
  WordReader(const StructParam& parameter, std::size_t offset)
      : read_{[=](std::size_t at) { return parameter.field<u32>(at); }}, offset_{offset} {}
  explicit WordReader(const Shared<u8>& start)
      : read_{[=](std::size_t at) { return load(start[at].as<u32>()); }} {}

  Val<u32> word(const std::string& name) {
    return read_(std::exchange(offset_, offset_ + sizeof(std::uint32_t))).named(name);
  }

  Divisor<Val<u32>> divisor(const std::string& name) {
    return {word(name), word(name + "_mul"), word(name + "_shift")};
  }

 private:
  std::function<Val<u32>(std::size_t)> read_;
  std::size_t offset_ = 0;
};

DevicePartition read_partition(WordReader in) {
  return {.workers = in.word("workers"),
          .shares = in.word("shares"),
          .split_shares = in.word("split_shares"),
          .split_tiles = in.word("split_tiles"),
          .long_shares = in.word("long_shares"),
          .tile_steps = in.divisor("tile_steps"),
          .group_shares = in.divisor("group_shares"),
          .group_steps = in.divisor("group_steps"),
          .short_length = in.divisor("short_length"),
          .long_length = in.divisor("long_length")};
}

TileOrder<Val<u32>> read_order(const StructParam& parameter) {
  WordReader in{parameter, offsetof(WorkParameter, order)};
  return {.transposed = in.word("transposed"),
          .columns = in.word("tile_columns"),
          .last_band = in.word("last_band"),
          .band_tiles = in.divisor("band_tiles"),
          .band_rows = in.divisor("band_rows"),
          .last_band_rows = in.divisor("last_band_rows")};
}

}  // namespace

WorkIterator::WorkIterator(const Team& team, const StructParam& parameter, bool may_split)
    : team_{team},
      may_split_{may_split},
      partition_{[read = read_partition({parameter, offsetof(WorkParameter, partition)})] {
        return read;
      }},
      order_{read_order(parameter)} {}

WorkIterator::WorkIterator(const Team& team, const Shared<u8>& partition, bool may_split)
    : team_{team}, may_split_{may_split}, partition_{[=] {
        return read_partition(WordReader{partition});
      }} {}

Segment WorkIterator::first_segment() const {
  const Val<u32>& share = team_.worker;
  if (!may_split_) return {share, share, team_.k.constant<u32>(0), partition_().tile_steps.value};
  const DevicePartition::Walk walk = partition_().walk_of(share);
  return partition_().segment_at(walk, walk.start);
}

void WorkIterator::for_each_segment(const std::function<void(const Segment&)>& body) const {
  source_ ? source_(body) : for_each_segment_before(partition_().shares, body);
}

void WorkIterator::for_each_split_segment(const std::function<void(const Segment&)>& body) const {
  const Visit if_split = [&](const Segment& segment) {
    team_.k.if_(segment.k_end - segment.k_begin != partition_().tile_steps.value,
                [&] { body(segment); });
  };
  source_ ? source_(if_split) : for_each_segment_before(partition_().split_shares, if_split);
}

void WorkIterator::for_each_segment_before(const Val<u32>& end, const Visit& body) const {
  team_.k.for_("share", team_.worker, end, partition_().workers,
               [&](const Val<u32>& share) { for_each_segment_of(share, body); });
}

void WorkIterator::for_each_segment_of(const Val<u32>& share, const Visit& body) const {
  Kernel& k = team_.k;
  if (!may_split_) return body({share, share, k.constant<u32>(0), partition_().tile_steps.value});
  const DevicePartition::Walk walk = partition_().walk_of(share);
  walk.begin.named("share_begin");
  walk.end.named("share_end");
  const Var<u32> step = k.var("step", walk.start.named("start"));
  k.do_while("segment", [&] {
    const Segment segment = partition_().segment_at(walk, step);
    body({share, segment.tile.named("tile"), segment.k_begin.named("k_begin"),
          segment.k_end.named("k_end")});
    step.set(partition_().step_after(walk, segment));
    return step != walk.start;
  });
}

void WorkIterator::for_each_k_step(const Segment& segment,
                                   const std::function<void(const Val<u32>&)>& body) const {
  // No segment is empty, so the loop needs no test at its top.
  const Var<u32> step = team_.k.var("k_step", segment.k_begin);
  team_.k.do_while("k", [&] {
    body(step);
    step.set(step + 1);
    return step < segment.k_end;
  });
}

Coordinates WorkIterator::origin_of(const Segment& segment, int rows, int columns) const {
  auto [row, column] = order_.value().position_of(segment.tile);
  const TeamShape& shape = team_.shape;
  if (shape.cluster_rows > 1) row = mad(row, shape.cluster_rows, team_.row());
  if (shape.cluster_columns > 1) column = mad(column, shape.cluster_columns, team_.column());
  return {(row.named("tile_row") * rows).named("row"),
          (column.named("tile_column") * columns).named("column")};
}

}  // namespace ptxgen::tile
