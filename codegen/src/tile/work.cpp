#include <ptxgen/tile/work.hpp>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/tile/reduction.hpp>

namespace ptxgen::tile {
namespace {

WorkParameter deal(const Work::Spec& spec) {
  require(std::min({spec.tile_rows, spec.tile_columns, spec.k_steps}) >= 1 &&
              spec.tile_rows <= kMaxSteps / spec.tile_columns / spec.k_steps,
          "there are {} x {} tiles of {} K steps, but each must be at least 1, and the product at "
          "most {}",
          spec.tile_rows, spec.tile_columns, spec.k_steps, kMaxSteps);
  require(spec.most_workers >= 1 && spec.most_workers <= kMaxSharesPerTile,
          "most_workers is {}, but must be 1 to {}", spec.most_workers, kMaxSharesPerTile);
  const int most_splits = spec.schedule == Schedule::split_k ? kMaxSharesPerTile : 1;
  require(spec.splits >= 1 && spec.splits <= most_splits,
          "splits is {}, but must be 1 to {} with schedule {}", spec.splits, most_splits,
          to_string(spec.schedule));
  const Workload load{spec.tile_rows * spec.tile_columns, spec.k_steps, spec.most_workers};
  return {partition_work(load, spec.schedule, spec.splits),
          order_tiles({spec.tile_rows, spec.tile_columns, 1, 1}, spec.most_workers, false)};
}

}  // namespace

Work::Work(const Spec& spec) : parameter_{deal(spec)} {}

ReductionNeeds reduction_needs(const Work& work, const TeamShape& team, int registers) {
  return reduction_needs(work.parameter_.partition, team, registers);
}

}  // namespace ptxgen::tile
