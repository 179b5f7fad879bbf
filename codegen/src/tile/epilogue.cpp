#include <ptxgen/tile/epilogue.hpp>

#include <algorithm>
#include <map>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

#include "tile/fragments.hpp"

namespace ptxgen::tile {
namespace {

using namespace ptx;

/// One ldmatrix or stmatrix moves up to four core matrices: a warp's 16 rows by 16 columns.
constexpr int kMoveColumns = 16;
constexpr int kSumsPerWord = 2;

Coordinates chunk_origin(const Coordinates& warp, const StagingPlan::Chunk& chunk) {
  return {(warp.row + chunk.slab * kSlabRows).named("chunk_row"),
          (warp.column + chunk.column).named("chunk_column")};
}

/// The sums that one move covers, from `column` of the chunk on.
std::span<const Var<f32>> sums_at(const Accumulator& sums, const StagingPlan::Chunk& chunk,
                                  int column) {
  return sums.columns(chunk.slab, chunk.column + column,
                      std::min(kMoveColumns, chunk.box.columns - column));
}

/// A bf16 is the upper half of its f32. ptxas compiles a whole kernel 8% sooner without `cvt`.
std::vector<Val<f32>> widened(DType dtype, const Val<u32>& word) {
  constexpr std::uint32_t kUpperHalf = 0xffff0000;
  if (dtype != DType::bf16) return unpack_widened(register_type(dtype), word);
  return {reinterpret<f32>(word << 16), reinterpret<f32>(word & kUpperHalf)};
}

}  // namespace

StagingPlan::StagingPlan(SharedPlan& memory, int limit, const TeamShape& team,
                         const AccumulatorShape& sums, DType dtype)
    : barriers_{
          memory.reserve_barriers("barriers: input chunks have arrived", team.consumer_warps())} {
  team.check();
  sums.check();
  if (!is_half(dtype))
    fail(ErrorCode::unsupported, "the output's type is {}, but must be bf16 or f16",
         to_string(dtype));
  const int widest = kWidestSwizzle / size_of(dtype);
  for (int slab = 0; slab < sums.slabs; ++slab) {
    for (int column = 0; column < sums.columns; column += widest) {
      chunks_.push_back(
          {slab, column, {dtype, kRowsPerWarp, std::min(widest, sums.columns - column)}});
    }
  }
  const int stride = round_up(box().bytes(), SharedPlan::kAlignment);
  const int room = limit - round_up(memory.bytes(), SharedPlan::kAlignment);
  buffers_per_warp_ = std::clamp(room / (stride * team.consumer_warps()), 1, chunks());
  buffers_ = memory.reserve("output chunks", buffers_per_warp_ * team.consumer_warps(), stride,
                            SharedPlan::kAlignment);
}

void Epilogue::initialise(const Team& team, const StagingPlan& plan) {
  for (int warp = 0; warp < plan.barriers_.count; ++warp) {
    mbarrier_init(plan.barriers_.at(team.memory, warp).as<u64>(), 1);
  }
}

Epilogue::Epilogue(const Team& team, const StagingPlan& plan)
    : team_{team},
      plan_{plan},
      buffers_{named(plan.buffers_.at(team.memory, team.consumer_warp() * plan.buffers_per_warp_),
                     "chunk_buffers")},
      barrier_{
          named(plan.barriers_.at(team.memory, team.consumer_warp()).as<u64>(), "chunk_barrier")},
      parity_{team.k.var<u32>("chunk_parity", 0)} {}

Shared<u8> Epilogue::buffer(int chunk) const { return buffers_[plan_.buffer_offset(chunk)]; }

/// Each lane gives a move the address of one row of one core matrix. Chunks of one width differ
/// only by a constant, so these are worked out once for each width.
class Epilogue::LaneRows {
 public:
  explicit LaneRows(const Epilogue& epilogue) : plan_{epilogue.plan_} {
    const Val<u32>& lane = epilogue.team_.lane;
    const Val<u32> row = lane % kRowsPerWarp;
    const Val<u32> half = lane / kRowsPerWarp * kCoreRowBytes;
    for (const Box& box : {plan_.box(), plan_.edge_box()}) {
      std::vector<Shared<u8>>& rows = by_width_[box.columns];
      if (!rows.empty()) continue;
      const Val<u32> first = mad(row, box.row_bytes(), half);
      for (int column = 0; column < box.columns; column += kMoveColumns) {
        rows.push_back(
            named(epilogue.buffers_[box.swizzle(first + column * size_of(box.dtype))], "lane_row"));
      }
    }
  }

  /// For the move that starts at `column` of a chunk.
  [[nodiscard]] Shared<u8> at(int chunk, int column) const {
    return by_width_.at(
        plan_.chunks_[chunk].box.columns)[column / kMoveColumns][plan_.buffer_offset(chunk)];
  }

 private:
  const StagingPlan& plan_;
  std::map<int, std::vector<Shared<u8>>> by_width_;
};

TensorPlace Epilogue::place_of(const Chunk& chunk, const ChunkMaps& maps,
                               const Coordinates& at) const {
  return {chunk.box.columns == plan_.box().columns ? maps.map : maps.edge_map, at, maps.plane};
}

Coordinates Epilogue::warp_origin(const Accumulator& sums, const Coordinates& tile) const {
  if (team_.shape.rows_follow_lanes)
    return {(tile.row + first_row_of_warp(team_, sums.shape().rows())).named("warp_row"),
            tile.column};
  const Val<u32> warpgroup_row = mad(team_.consumer_in_tile(), sums.shape().rows(), tile.row);
  return {mad(team_.warp % kWarpsPerWarpgroup, kRowsPerWarp, warpgroup_row).named("warp_row"),
          tile.column};
}

void Epilogue::wait_for_buffers(int still_in_use) const {
  // Only the elected lane has copies to wait for; the others wait for that lane.
  bulk_wait_group_read(team_.k, still_in_use);
  sync_warp(team_.k);
}

void Epilogue::fetch(int first, int last, const ChunkMaps& matrix,
                     const Coordinates& origin) const {
  Kernel& k = team_.k;
  // Without the fence, TMA can overtake an ldmatrix that is still reading the buffer.
  fence_proxy_async(k);
  wait_for_buffers(0);
  k.if_(elect(k), [&] {
    int bytes = 0;
    for (int i = first; i < last; ++i) bytes += plan_.chunks_[i].box.bytes();
    mbarrier_arrive_expect_tx(barrier_, bytes);
    for (int i = first; i < last; ++i) {
      const Chunk& chunk = plan_.chunks_[i];
      tensor_load(buffer(i), place_of(chunk, matrix, chunk_origin(origin, chunk)), barrier_);
    }
  });
  wait_for_phase(k, "chunks", barrier_, parity_);
  parity_.set(parity_ ^ 1);
}

void Epilogue::add_chunk(int index, const LaneRows& rows, const Accumulator& sums,
                         const Val<f32>& factor) const {
  const Chunk& chunk = plan_.chunks_[index];
  for (int column = 0; column < chunk.box.columns; column += kMoveColumns) {
    const std::span<const Var<f32>> part = sums_at(sums, chunk, column);
    auto sum = part.begin();
    const int words = static_cast<int>(part.size()) / kSumsPerWord;
    for (const Val<u32>& word : ldmatrix(rows.at(index, column), words)) {
      for (const Val<f32>& term : widened(chunk.box.dtype, word)) {
        sum->set(mad(term, factor, *sum));
        ++sum;
      }
    }
  }
}

/// `fetch_chunks` fills the buffers with the chunks from its first argument up to its second.
void Epilogue::add_in_rounds(const Accumulator& sums, const Val<f32>& factor,
                             const std::function<void(int, int)>& fetch_chunks) const {
  const LaneRows rows{*this};
  for (int first = 0; first < plan_.chunks(); first += plan_.buffers_per_warp_) {
    const int last = std::min(first + plan_.buffers_per_warp_, plan_.chunks());
    fetch_chunks(first, last);
    for (int i = first; i < last; ++i) add_chunk(i, rows, sums, factor);
  }
}

void Epilogue::add_scaled(const Accumulator& sums, const Val<f32>& factor, const ChunkMaps& matrix,
                          const Coordinates& origin) const {
  const Coordinates own = warp_origin(sums, origin);
  add_in_rounds(sums, factor, [&](int first, int last) { fetch(first, last, matrix, own); });
}

/// One element of a chunk, as a plain access moves it.
struct Epilogue::Element {
  Shared<Dynamic> staged;
  Global<Dynamic> in_matrix;
  Val<u32> column;
  Val<pred> is_inside;
};

/// Visits this lane's elements of the chunks from `first` up to `last`. They share one loop, since
/// each loop costs ptxas time.
void Epilogue::for_each_element(int first, int last, const OutputMatrix& matrix,
                                const Coordinates& origin,
                                const std::function<void(const Element&)>& visit) const {
  Kernel& k = team_.k;
  const Type type = register_type(plan_.box().dtype);
  const Val<u32> own_column = origin.column + team_.lane;
  k.for_("line", 0, kRowsPerWarp, 1, [&](const Val<u32>& line) {
    for (int i = first; i < last; ++i) {
      const Chunk& chunk = plan_.chunks_[i];
      const Box& box = chunk.box;
      const Val<u32> row = origin.row + line + chunk.slab * kSlabRows;
      const Global<Dynamic> own =
          matrix.start[convert<u64>(row) * matrix.pitch].as(type)[own_column];
      const Val<u32> offset = mad(line, box.columns, team_.lane) * size_of(box.dtype);
      for (int step = 0; step < box.columns; step += kWarpSize) {
        const auto visit_one = [&] {
          const Val<u32> column = own_column + (chunk.column + step);
          visit({buffer(i)[box.swizzle(offset + step * size_of(box.dtype))].as(type),
                 own[chunk.column + step], column,
                 (row < matrix.rows) & (column < matrix.columns)});
        };
        const int lanes = box.columns - step;
        lanes >= kWarpSize ? visit_one() : k.if_(team_.lane < lanes, visit_one);
      }
    }
  });
}

void Epilogue::add_matrix(const Accumulator& sums, const Val<f32>& factor,
                          const OutputMatrix& matrix, const Coordinates& origin) const {
  if (!matrix.has_maps) return add_scaled(sums, factor, matrix.maps, origin);
  const Coordinates own = warp_origin(sums, origin);
  add_in_rounds(sums, factor, [&, has_maps = *matrix.has_maps](int first, int last) {
    team_.k.if_else(
        has_maps, [&] { fetch(first, last, matrix.maps, own); },
        [&] {
          wait_for_buffers(0);
          for_each_element(first, last, matrix, own, [](const Element& element) {
            ptx::store(element.staged, load_if(element.is_inside, element.in_matrix));
          });
          sync_warp(team_.k);
        });
  });
}

void Epilogue::stage_chunk(int index, const LaneRows& rows, const Accumulator& sums) const {
  const Chunk& chunk = plan_.chunks_[index];
  for (int column = 0; column < chunk.box.columns; column += kMoveColumns) {
    const std::span<const Var<f32>> part = sums_at(sums, chunk, column);
    std::vector<Val<u32>> words;
    for (std::size_t i = 0; i < part.size(); i += kSumsPerWord) {
      words.push_back(pack_rounded(register_type(chunk.box.dtype), part[i], part[i + 1]));
    }
    stmatrix(rows.at(index, column), words);
  }
}

void Epilogue::store(const Accumulator& sums, const OutputMatrix& matrix, const Coordinates& origin,
                     const std::optional<Coordinates>& first) const {
  Kernel& k = team_.k;
  const LaneRows rows{*this};
  const Coordinates own = warp_origin(sums, origin);
  const Val<u32> whole = matrix.columns & -(kCoreRowBytes / size_of(plan_.box().dtype));
  const Val<u32> mapped =
      (matrix.has_maps ? select(*matrix.has_maps, whole, 0) : whole).named("mapped_columns");
  const Val<pred> is_ragged = (mapped != matrix.columns).named("is_ragged");
  const auto store_if_unmapped = [&](const Element& element) {
    const Value value = load(element.staged);
    k.if_(element.is_inside & (element.column >= mapped),
          [&] { ptx::store(element.in_matrix, value); });
  };
  wait_for_buffers(0);
  for (int i = 0; i < plan_.chunks(); ++i) {
    const Chunk& chunk = plan_.chunks_[i];
    if (chunk.column >= sums.shape().columns) {
      // Sums may be narrower than the plan. The waits count a group for each chunk all the same.
      k.if_(elect(k), [&] { bulk_commit_group(k); });
      continue;
    }
    const Coordinates at = chunk_origin(own, chunk);
    const auto if_wanted = [&](const Val<pred>& condition, const Kernel::Body& body) {
      k.if_(first ? condition & (at.row >= first->row) & (at.column >= first->column) : condition,
            body);
    };
    if (i >= plan_.buffers_per_warp_) wait_for_buffers(plan_.buffers_per_warp_ - 1);
    stage_chunk(i, rows, sums);
    fence_proxy_async(k);
    sync_warp(k);
    k.if_(elect(k), [&] {
      if_wanted(at.column < mapped,
                [&] { tensor_store(place_of(chunk, matrix.maps, at), buffer(i)); });
      bulk_commit_group(k);
    });
    if_wanted(is_ragged & (mapped < at.column + chunk.box.columns),
              [&] { for_each_element(i, i + 1, matrix, own, store_if_unmapped); });
  }
}

void Epilogue::finish() const { bulk_wait_group_read(team_.k, 0); }

}  // namespace ptxgen::tile
