#include <ptxgen/tile/ring.hpp>

#include <ptxgen/ptx/blackwell.hpp>
#include <ptxgen/support/fail.hpp>

namespace ptxgen::tile {

using namespace ptx;

namespace {

/// With more, ptxas keeps so many addresses at hand that the producer's registers spill.
constexpr int kMostUnrolledPanels = 6;

struct Slice {
  int offset;  ///< In the stage, from this block's first.
  TensorPlace place;
};

/// Where this block's first slice of a tile lies in the matrix.
Coordinates corner_of(const TileSource& source, const Val<u32>& origin, const Val<u32>& step) {
  const OperandTile& tile = source.staged.tile;
  Coordinates from{origin, (step * tile.depth).named("k_origin")};
  if (tile.major == Major::mn) std::swap(from.row, from.column);
  if (tile.sharers > 1)
    from.row = mad(source.sharers.position, tile.slice().rows, from.row).named("slice_row");
  return from;
}

/// What this block loads of so many panels.
std::vector<Slice> slices_of(const TileSource& source, const Coordinates& from, int panels) {
  const OperandTile& tile = source.staged.tile;
  const Box slice = tile.slice();
  std::vector<Slice> slices;
  for (int panel = 0; panel < panels; ++panel) {
    for (int i = 0; i < tile.slices(); i += tile.sharers) {
      slices.push_back({panel * tile.panel().bytes() + i * slice.bytes(),
                        {source.map,
                         {from.row + i * slice.rows, from.column + panel * slice.columns},
                         source.plane}});
    }
  }
  return slices;
}

}  // namespace

void prefetch(const TileSource& source, const Val<u32>& origin, const Val<u32>& step) {
  const Coordinates corner = corner_of(source, origin, step);
  for (const Slice& slice : slices_of(source, corner, source.staged.tile.panels()))
    tensor_prefetch(slice.place);
}

void wait_for_phase(Kernel& k, std::string_view name, const Shared<u64>& barrier, In<u32> parity,
                    bool is_in_cluster) {
  const auto try_wait = is_in_cluster ? mbarrier_try_wait_in_cluster : mbarrier_try_wait;
  k.do_while(name, [&] { return !try_wait(barrier, parity).named("has_passed"); });
}

RingPlan::RingPlan(SharedPlan& memory, int stages, const RingUse& use)
    : use_{use},
      full_{memory.reserve_barriers("barriers: stage is full", stages)},
      empty_{memory.reserve_barriers("barriers: stage is empty", stages)} {}

RingPlan::RingPlan(SharedPlan& memory, RingPlan& whole, int filling_threads)
    : use_{.is_filled_by_threads = true, .is_read_by_threads = true},
      full_{whole.full_},
      empty_{memory.reserve_barriers("barriers: part of a stage is empty", whole.stages())},
      is_part_{true} {
  whole.fillers_of_parts_ += filling_threads;
}

StagedTile RingPlan::add(SharedPlan& memory, std::string_view name, const OperandTile& tile) {
  tile.check();
  stage_bytes_ += tile.bytes();
  has_multicast_ |= tile.sharers > 1;
  return {tile, memory.reserve(name, stages(), tile.bytes(), SharedPlan::kAlignment)};
}

Region RingPlan::add(SharedPlan& memory, std::string_view name, int bytes) {
  require(bytes % kCoreRowBytes == 0, "{} has {} bytes, but must have a multiple of {}", name,
          bytes, kCoreRowBytes);
  const Region region = memory.reserve(name, stages(), bytes, kWidestSwizzle);
  stage_bytes_ += bytes;
  return region;
}

Shared<u8> Stage::buffer(const Region& buffers) const {
  return named(buffers.at(team_.memory, index_), "buffer");
}

void Stage::load(const Shared<u8>& to, const Global<u8>& from, int bytes) const {
  bulk_load(to, from, bytes, full_);
}

void Stage::commit() const { cp_async_arrive(full_); }

void Stage::commit_stores() const { mbarrier_arrive(full_); }

void Stage::load(const TileSource& source, const Val<u32>& origin, const Val<u32>& step) const {
  const OperandTile& tile = source.staged.tile;
  Shared<u8> to = buffer(source.staged.buffers);
  if (tile.sharers > 1) to = named(to[source.sharers.position * tile.slice().bytes()], "slice");
  const auto load_panels = [&](const Shared<u8>& first, const Coordinates& from, int panels) {
    for (const auto& [offset, place] : slices_of(source, from, panels)) {
      if (is_for_pair_) {
        tensor_load_for_pair(first[offset], place, mapa(full_, 0));
      } else if (tile.sharers > 1) {
        tensor_load_multicast(first[offset], place, full_, source.sharers.ranks);
      } else {
        tensor_load(first[offset], place, full_);
      }
    }
  };
  const Coordinates corner = corner_of(source, origin, step);
  if (tile.panels() <= kMostUnrolledPanels) return load_panels(to, corner, tile.panels());
  const Box panel = tile.panel();
  const Val<u32> end = corner.column + tile.panels() * panel.columns;
  team_.k.for_("panel_column", corner.column, end, panel.columns, [&](const Val<u32>& column) {
    load_panels(to[(column - corner.column) * (panel.bytes() / panel.columns)],
                {corner.row, column}, 1);
  });
}

void Stage::load(const TileSource& source, const Val<u32>& origin, const Val<u32>& step,
                 const Val<u32>& lines, int box_lines) const {
  const OperandTile& tile = source.staged.tile;
  const Box panel = tile.panel();
  const Shared<u8> start = buffer(source.staged.buffers);
  const Val<u32> first =
      tile.sharers > 1 ? source.sharers.position * box_lines : team_.k.constant<u32>(0);
  team_.k.for_("line", first, lines, tile.sharers * box_lines, [&](const Val<u32>& line) {
    for (int i = 0; i < tile.panels(); ++i) {
      const Shared<u8> to = start[line * panel.row_bytes()][i * panel.bytes()];
      const TensorPlace from{
          source.map, {origin + line, step * tile.depth + i * panel.columns}, source.plane};
      tile.sharers > 1 ? tensor_load_multicast(to, from, full_, source.sharers.ranks)
                       : tensor_load(to, from, full_);
    }
  });
}

Ring::Ring(const Team& team, const RingPlan& plan)
    : team_{team},
      plan_{plan},
      stage_{team.k.var<u32>("next_stage", 0)},
      lap_parity_{team.k.var<u32>("lap_parity", 0)} {}

Shared<u64> Ring::barrier(const Region& barriers, In<u32> stage) const {
  const bool is_full = &barriers == &plan_.full_;
  return named(barriers.at(team_.memory, stage).as<u64>(),
               is_full ? "full_barrier" : "empty_barrier");
}

void Ring::initialise() const {
  const TeamShape& shape = team_.shape;
  const int writers =
      plan_.use_.is_filled_by_threads ? plan_.use_.filling_threads : 1 + plan_.use_.helping_threads;
  const int readers = plan_.use_.is_read_by_tcgen05   ? 1
                      : plan_.use_.is_read_by_threads ? shape.warps_per_tile()
                                                      : shape.consumers_per_tile() * shape.blocks();
  for (int stage = 0; stage < plan_.stages(); ++stage) {
    if (!plan_.is_part_)
      mbarrier_init(barrier(plan_.full_, stage), writers + plan_.fillers_of_parts_);
    mbarrier_init(barrier(plan_.empty_, stage), readers);
  }
}

void Ring::detach() const {
  stage_.set(0);
  lap_parity_.set(0);
}

Val<u32> Ring::advance() const {
  Val<u32> current = Val<u32>{stage_}.named("stage");
  const Val<pred> wraps = (current == plan_.stages() - 1).named("wraps");
  stage_.set(select(!wraps, current + 1, 0));
  team_.k.if_(wraps, [&] { lap_parity_.set(lap_parity_ ^ 1); });
  return current;
}

bool Ring::is_released_in_cluster() const {
  return team_.shape.blocks() > 1 && !plan_.use_.is_read_by_threads;
}

bool Ring::is_for_pair() const { return plan_.use_.is_read_by_tcgen05 && team_.shape.blocks() > 1; }

void Ring::wait_until_empty() const {
  // This is the previous lap's phase. On the first lap a new barrier counts it as complete.
  const Shared<u64> empty = barrier(plan_.empty_, stage_);
  wait_for_phase(team_.k, "empty", empty, (lap_parity_ ^ 1).named("last_parity"),
                 is_released_in_cluster());
}

Stage Ring::acquire() const { return acquire(0); }

Stage Ring::acquire(const In<u32>& left_out) const {
  wait_until_empty();
  if (!plan_.use_.is_filled_by_threads && plan_.use_.is_released_after_use)
    fence_proxy_async(team_.k);
  const Shared<u64> full = barrier(plan_.full_, stage_);
  if (is_for_pair()) {
    team_.k.if_(team_.rank == 0,
                [&] { mbarrier_arrive_expect_tx_in_cluster(full, 2 * plan_.stage_bytes_); });
    return {team_, advance(), full, true};
  }
  const auto expect =
      plan_.has_multicast_ ? mbarrier_arrive_expect_tx_in_cluster : mbarrier_arrive_expect_tx;
  const auto* known = std::get_if<std::int64_t>(&left_out.value);
  if (!plan_.use_.is_filled_by_threads) {
    expect(full, known != nullptr ? In<u32>{plan_.stage_bytes_ - *known}
                                  : team_.k.constant<u32>(plan_.stage_bytes_) - left_out);
  }
  return {team_, advance(), full, false};
}

Stage Ring::join() const {
  wait_until_empty();
  const Shared<u64> full = barrier(plan_.full_, stage_);
  return {team_, advance(), full, false};
}

void Ring::drain() const {
  if (!is_released_in_cluster() && !plan_.use_.is_read_by_tcgen05) return;
  team_.k.comment("Stay until the other blocks have sent their last release");
  team_.k.repeat(plan_.stages(), [&] {
    wait_until_empty();
    advance();
  });
}

// The thread that starts a pair's products reads nothing itself, so it acquires only in its block,
// as CUTLASS's does. The cluster's scope would empty L1 in every step.
Val<u32> Ring::wait() const {
  wait_for_phase(team_.k, "full", barrier(plan_.full_, stage_), lap_parity_, plan_.has_multicast_);
  return advance();
}

void Ring::skip(const Val<u32>& stages) const {
  const Val<u32> ahead = stage_ + stages;
  const Val<u32> laps = (ahead / plan_.stages()).named("laps");
  stage_.set(ahead - laps * plan_.stages());
  lap_parity_.set(lap_parity_ ^ laps % 2);
}

void Ring::release(const Val<u32>& stage) const {
  if (plan_.use_.is_read_by_tcgen05) {
    const Shared<u64> empty = barrier(plan_.empty_, stage);
    return is_for_pair() ? tcgen05_commit(CtaGroup::two, empty, team_.k.constant<u16>(0b11))
                         : tcgen05_commit(CtaGroup::one, empty);
  }
  if (plan_.use_.is_read_by_threads) {
    const Shared<u64> empty = barrier(plan_.empty_, stage);
    // An arrival does not wait for the loads before it, and TMA could overtake them.
    if (!plan_.use_.is_filled_by_threads && !plan_.use_.is_released_after_use)
      fence_proxy_async(team_.k);
    sync_warp(team_.k);
    team_.k.if_(team_.lane == 0, [&] { mbarrier_arrive(empty); });
    return;
  }
  // Thread r of the warpgroup tells block r.
  const Val<u32> block = team_.thread % kWarpgroupSize;
  const Shared<u64> empty = barrier(plan_.empty_, stage);
  team_.k.if_(block < team_.shape.blocks(), [&] {
    if (team_.shape.blocks() > 1) {
      mbarrier_arrive_in_cluster(named(mapa(empty, block), "remote_barrier"));
    } else {
      mbarrier_arrive(empty);
    }
  });
}

}  // namespace ptxgen::tile
