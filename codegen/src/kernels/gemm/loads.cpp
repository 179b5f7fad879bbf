// The producer: with TMA on Hopper, and with all its threads elsewhere.

#include "kernels/gemm/block.hpp"
#include "kernels/gemm/prefetch.hpp"

namespace ptxgen::gemm_detail {
namespace {

using namespace ptx;
using namespace tile;

/// One operand of one segment, for TMA.
struct Feed {
  TileSource source;
  Val<u32> origin;
  std::optional<Lookahead> lookahead{};
};

std::array<Feed, 2> feeds_of(const Block& block, const OperandMaps& maps, const Segment& segment) {
  const TilePlace place = block.place_of(segment);
  // A matrix that the whole batch shares has a map of one plane.
  const auto plane = [&](std::size_t tensor) -> std::optional<Val<u32>> {
    if (!place.member) return std::nullopt;
    return select(TensorArgument{block.operands, tensor}.batch_bytes() != 0, *place.member, 0);
  };
  // With K = 0 the maps have one element. Loading beside it gives zeros, and spares ptxas a branch
  // that clears every sum.
  const Val<pred> has_product = (block.word(offsetof(Operands, k)) != 0).named("has_product");
  const auto origin = [&](const Val<u32>& own) { return select(has_product, own, kLargestTile); };
  Feed a{{maps.a, block.plan.a, block.team.same_row(), plane(offsetof(Operands, a))},
         origin(place.origin.row)};
  Feed b{{maps.b, block.plan.b, block.team.same_column(), plane(offsetof(Operands, b))},
         origin(place.origin.column)};
  if (block.plan.waits_for_tma()) {
    a.lookahead.emplace(block, readers_of_a(block, place), segment);
    b.lookahead.emplace(block, readers_of_b(block, place), segment);
  }
  // The shared tile goes first, since other blocks wait for it too.
  return block.plan.b.tile.sharers > block.plan.a.tile.sharers ? std::array{b, a}
                                                               : std::array{a, b};
}

void load_with_tma(const Block& block, const OperandMaps& maps) {
  block.work.for_each_segment([&](const Segment& segment) {
    const std::array feeds = feeds_of(block, maps, segment);
    block.team.wait_for_earlier_kernels();
    block.work.for_each_k_step(segment, [&](const Val<u32>& step) {
      const Stage stage = block.ring.acquire();
      for (const Feed& feed : feeds) stage.load(feed.source, feed.origin, step);
      for (const Feed& feed : feeds) {
        if (feed.lookahead) feed.lookahead->at(step, feed.source, feed.origin);
      }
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
    const std::array matrices = block.matrices_at(place);
    block.work.for_each_k_step(segment, [&](const Val<u32>& step) {
      const Stage stage = block.ring.acquire();
      copy(block.team, stage, plan.a, matrices[0], place.origin.row, step);
      copy(block.team, stage, plan.b, matrices[1], place.origin.column, step);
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
  if (!plan.waits_for_tma()) return place;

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

std::array<GlobalMatrix, 2> Block::matrices_at(const TilePlace& place) const {
  const auto matrix = [&](std::size_t offset, std::size_t extent, Major major) {
    const TensorArgument tensor{operands, offset};
    return GlobalMatrix{tensor.start(place.member), tensor.pitch(), word(extent),
                        word(offsetof(Operands, k)), major};
  };
  return {matrix(offsetof(Operands, a), offsetof(Operands, rows), plan.view.a.major),
          matrix(offsetof(Operands, b), offsetof(Operands, columns), plan.view.b.major)};
}

void load_tiles(const Block& block, const std::optional<OperandMaps>& maps) {
  if (!maps) return load_with_threads(block);
  block.team.in_producer_warp(0, [&] { load_with_tma(block, *maps); });
}

}  // namespace ptxgen::gemm_detail
