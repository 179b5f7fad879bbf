#include "kernels/gemm/prefetch.hpp"

#include <ptxgen/support/math.hpp>

namespace ptxgen::gemm_detail {
namespace {

using namespace ptx;
using namespace tile;

constexpr int kIdleThreads = kWarpgroupSize - kWarpSize;

/// The part of A or B that a block reads first.
struct Strip {
  OperandTile tile;
  GlobalMatrix matrix;
  Val<u32> origin;  ///< Along M or N.
  Readers readers;
};

/// The lines of one step are dealt out to the readers' threads, which follow theirs along K.
void prefetch_strip(const Team& team, const Strip& strip, const Val<u32>& k_begin,
                    const Val<u32>& k_end) {
  const OperandTile& tile = strip.tile;
  const bool is_along_k = tile.major == Major::k;
  const int bytes = size_of(tile.dtype);
  const int rows = is_along_k ? tile.extent : tile.depth;
  const int row_lines = ceil_div((is_along_k ? tile.depth : tile.extent) * bytes, kL2LineBytes);
  const Val<u32> first = mad(team.thread - kWarpSize, strip.readers.count, strip.readers.own);
  team.k.for_(
      "line", first, rows * row_lines, strip.readers.count * kIdleThreads, [&](const auto& line) {
        const Val<u32> row = line / row_lines;
        const Val<u32> column = line % row_lines * (kL2LineBytes / bytes);
        const Val<u32> across = strip.origin + (is_along_k ? row : column);
        const Val<u32> begin = k_begin + (is_along_k ? column : row);
        const Val<u32> end = select(across < strip.matrix.extent, k_end, 0);
        team.k.for_("early", begin, end, tile.depth, [&](const Val<u32>& along) {
          const Global<u8> stored =
              strip.matrix.start[convert<u64>(is_along_k ? across : along) * strip.matrix.pitch];
          prefetch_line(stored[convert<u64>(is_along_k ? along : across) * bytes]);
        });
      });
}

}  // namespace

Readers readers_of_a(const Block& block, const TilePlace& place) {
  return {block.in.word(offsetof(Operands, a_reads.readers), "a_readers"),
          place.first().column / block.plan.b.tile.extent, block.plan.a.tile.sharers,
          block.in.word(offsetof(Operands, a_reads.lookahead), "a_lookahead")};
}

Readers readers_of_b(const Block& block, const TilePlace& place) {
  return {block.in.word(offsetof(Operands, b_reads.readers), "b_readers"),
          place.first().row / block.plan.a.tile.extent, block.plan.b.tile.sharers,
          block.in.word(offsetof(Operands, b_reads.lookahead), "b_lookahead")};
}

void prefetch_first_steps(const Block& block) {
  block.k.comment("Keep memory busy while the kernel before this one ends");
  const Segment segment = block.work.first_segment();
  const TilePlace place = block.place_of(segment);
  const auto [a, b] = block.matrices_at(place);
  const int depth = block.plan.a.tile.depth;
  const Val<u32> last_step =
      min(segment.k_begin + block.in.word(offsetof(Operands, early_steps), "early_steps"),
          segment.k_end);
  const Val<u32> k_begin = segment.k_begin * depth;
  const Val<u32> k_end = min(last_step * depth, a.depth);
  prefetch_strip(block.team, {block.plan.a.tile, a, place.origin.row, readers_of_a(block, place)},
                 k_begin, k_end);
  prefetch_strip(block.team,
                 {block.plan.b.tile, b, place.origin.column, readers_of_b(block, place)}, k_begin,
                 k_end);
}

Lookahead::Lookahead(const Block& block, const Readers& readers, const Segment& segment)
    : k_{block.k},
      distance_{readers.lookahead},
      clusters_{readers.count / readers.in_cluster},
      k_end_{segment.k_end},
      turn_{
          k_.var("turn", select(distance_ != 0, segment.k_begin + readers.own / readers.in_cluster,
                                segment.k_end))} {}

void Lookahead::at(const Val<u32>& step, const TileSource& source, const Val<u32>& origin) const {
  const Val<u32> ahead = (step + distance_).named("ahead");
  k_.if_((turn_ == step) & (ahead < k_end_), [&] {
    prefetch(source, origin, ahead);
    turn_.set(turn_ + clusters_);
  });
}

}  // namespace ptxgen::gemm_detail
