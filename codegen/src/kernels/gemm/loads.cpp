// The producer: with TMA on Hopper, and with all its threads elsewhere.

#include "kernels/gemm/block.hpp"
#include "tile/thread_loads.hpp"

namespace ptxgen::gemm_detail {
namespace {

using namespace ptx;
using namespace tile;

/// A tile's two sources, for TMA.
class Sources {
 public:
  Sources(const Block& block, const OperandMaps& maps, const Segment& segment)
      : place_{block.place_of(segment)},
        a_{maps.a, block.plan.a, block.team.same_row(), plane(block, offsetof(Operands, a))},
        b_{maps.b, block.plan.b, block.team.same_column(), plane(block, offsetof(Operands, b))} {}

  template <class Visit>
  void for_both(const Visit& visit) const {
    // The shared tile goes first, since two blocks wait for it.
    const bool b_first = b_.staged.tile.sharers > a_.staged.tile.sharers;
    if (b_first) visit(b_, place_.origin.column);
    visit(a_, place_.origin.row);
    if (!b_first) visit(b_, place_.origin.column);
  }

 private:
  /// A matrix that the whole batch shares has a map of one plane.
  [[nodiscard]] std::optional<Val<u32>> plane(const Block& block, std::size_t tensor) const {
    if (!place_.member) return std::nullopt;
    return select(TensorArgument{block.operands, tensor}.batch_bytes() != 0, *place_.member, 0);
  }

  TilePlace place_;
  TileSource a_;
  TileSource b_;
};

void load_with_tma(const Block& block, const OperandMaps& maps) {
  block.work.for_each_segment([&](const Segment& segment) {
    const Sources sources{block, maps, segment};
    block.team.wait_for_earlier_kernels();
    block.work.for_each_k_step(segment, [&](const Val<u32>& step) {
      const Stage stage = block.ring.acquire();
      sources.for_both([&](auto& source, auto& origin) { stage.load(source, origin, step); });
    });
  });
  block.ring.drain();
}

void load_with_threads(const Block& block) {
  const GemmBlueprint& plan = block.plan;
  const bool has_vectors = plan.loads == GemmLoads::vectors;
  const auto copy = has_vectors ? copy_vectors : copy_elements;
  block.work.for_each_segment([&](const Segment& segment) {
    const TilePlace place = block.place_of(segment);
    const auto matrix = [&](std::size_t offset, std::size_t extent, Major major) {
      const TensorArgument tensor{block.operands, offset};
      return GlobalMatrix{tensor.start(place.member), tensor.pitch(), block.word(extent),
                          block.word(offsetof(Operands, k)), major};
    };
    const GlobalMatrix a =
        matrix(offsetof(Operands, a), offsetof(Operands, rows), plan.view.a.major);
    const GlobalMatrix b =
        matrix(offsetof(Operands, b), offsetof(Operands, columns), plan.view.b.major);
    block.work.for_each_k_step(segment, [&](const Val<u32>& step) {
      const Stage stage = block.ring.acquire();
      copy(block.team, stage, plan.a, a, place.origin.row, step);
      copy(block.team, stage, plan.b, b, place.origin.column, step);
      has_vectors ? stage.commit() : stage.commit_stores();
    });
  });
}

}  // namespace

TilePlace Block::place_of(Segment segment) const {
  std::optional<Val<u32>> member;
  if (problem.batch != 1) {
    const auto tiles = divisor_at(operands, offsetof(Operands, matrix_tiles));
    member = tiles.divide(segment.tile).named("member");
    segment.tile = segment.tile - *member * tiles.value;
  }
  const Coordinates first = work.origin_of(segment, plan.a.tile.extent, plan.b.tile.extent);
  TilePlace place{first, first, member};
  if (plan.core != Core::warpgroup) return place;

  // A tile moves by whole chunks of the output, so that those can be left out.
  const auto moved = [&](const Val<u32>& origin, int extent, std::size_t size, int chunk) {
    const Val<u32> overhang = origin + extent - min(origin + extent, word(size));
    return origin - min(overhang, origin) / chunk * chunk * word(offsetof(Operands, may_shift));
  };
  place.origin.row = moved(first.row, plan.a.tile.extent, offsetof(Operands, rows), kRowsPerWarp);
  if (plan.staging && plan.b.tile.extent >= kWidestSwizzle / 2) {
    place.origin.column = moved(first.column, plan.b.tile.extent, offsetof(Operands, columns),
                                plan.staging->box().columns);
  }
  return place;
}

void prefetch_first_steps(const Block& block, const OperandMaps& maps) {
  block.team.k.comment("Keep memory busy while the kernel before this one ends");
  const Segment segment = block.work.first_segment();
  const Sources sources{block, maps, segment};
  const Val<u32> end =
      min(segment.k_begin + block.word(offsetof(Operands, prefetch_steps)), segment.k_end);
  block.team.k.for_("early", segment.k_begin, end, 1, [&](const Val<u32>& step) {
    sources.for_both([&](auto& source, auto& origin) { prefetch(source, origin, step); });
  });
}

void load_tiles(const Block& block, const std::optional<OperandMaps>& maps) {
  if (!maps) return load_with_threads(block);
  block.team.in_producer_warp(0, [&] { load_with_tma(block, *maps); });
}

}  // namespace ptxgen::gemm_detail
