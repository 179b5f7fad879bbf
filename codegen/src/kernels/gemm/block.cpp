#include "kernels/gemm/block.hpp"

namespace ptxgen::gemm_detail {

using namespace ptx;
using namespace tile;

Block::Block(Kernel& kernel, const GemmProblem& whole, const GemmBlueprint& blueprint,
             bool may_split, bool has_e2m1, bool is_gated)
    : k{kernel},
      problem{whole},
      plan{blueprint},
      is_e2m1{has_e2m1},
      in{k},
      team{k, plan.team, plan.memory},
      groups{plan.groups
                 ? std::optional<Groups>{{team, *plan.groups,
                                          k.struct_param<GroupsParameter>("groups"), may_split}}
                 : std::nullopt},
      work{groups ? groups->work()
                  : WorkIterator{team, k.struct_param<WorkParameter>("work"), may_split}},
      ring{team, plan.ring} {
  if (plan.scales) scales.emplace(team, *plan.scales, is_gated);
  if (plan.uses_tma()) maps = {map_parameter(k, "a_map"), map_parameter(k, "b_map")};
  if (plan.tensor_memory) tensor_memory.emplace(team, *plan.tensor_memory, plan.a, plan.b, is_e2m1);
}

void Block::start_early(const Kernel::Body& initialise) const {
  const auto initialise_all = [&] {
    initialise();
    ring.initialise();
    if (scales) scales->ring.initialise();
  };
  tensor_memory ? tensor_memory->start_team(initialise_all) : team.start_early(initialise_all);
}

TilePlace Block::place_of(Segment segment) const {
  if (groups) {
    const auto [group, origin, end] = groups->place_of(segment);
    return {origin,
            {},
            group,
            plan.view.swapped ? Coordinates{in.rows, end} : Coordinates{end, in.columns}};
  }
  std::optional<Val<u32>> member;
  if (problem.batch != 1) {
    const auto tiles = divisor_at(in.all, offsetof(Operands, matrix_tiles));
    member = tiles.divide(segment.tile).named("member");
    segment.tile = segment.tile - *member * tiles.value;
  }
  const Coordinates first = work.origin_of(segment, plan.a.tile.extent, plan.sums.columns);
  if (!plan.can_move_tiles()) return {first, {}, member};

  // A tile moves by whole chunks of the output, so that those can be left out.
  const Val<u32> may_shift = in.word(offsetof(Operands, may_shift), "may_shift");
  const auto moved = [&](const Val<u32>& origin, int extent, const Val<u32>& size, int chunk) {
    const Val<u32> end = origin + extent;
    const Val<u32> overhang = (end - min(end, size)).named("overhang");
    return origin - min(overhang, origin) / chunk * chunk * may_shift;
  };
  Coordinates origin{moved(first.row, plan.a.tile.extent, in.rows, kRowsPerWarp).named("moved_row"),
                     first.column};
  if (plan.staging && plan.b.tile.extent >= kWidestSwizzle / 2) {
    origin.column = moved(first.column, plan.b.tile.extent, in.columns, plan.staging->box().columns)
                        .named("moved_column");
  }
  return {origin, first, member};
}

std::array<GlobalMatrix, 2> Block::matrices_at(const TilePlace& place) const {
  return {{{in.a.start(place.member), in.a.pitch(), in.rows, in.depth, plan.view.a.major},
           {in.b.start(place.member), in.b.pitch(), in.columns, in.depth, plan.view.b.major}}};
}

std::array<BlockScales::Source, 2> Block::scales_at(const TilePlace& place) const {
  const Val<u32> transposed = in.word(offsetof(Operands, transposed_scales), "transposed_scales");
  const auto source = [&](const TensorArgument& given, int bit, const Val<u32>& extent,
                          const Val<u32>& origin) {
    const Val<pred> is_transposed = (transposed & bit) != 0;
    const Val<u64> pitch = given.pitch();
    return BlockScales::Source{given.start(place.member),
                               select(!is_transposed, pitch, sizeof(float)),
                               select(is_transposed, pitch, sizeof(float)), extent, origin};
  };
  return {source(in.a_scale, 1, in.rows, place.origin.row),
          source(in.b_scale, 2, in.columns, place.origin.column)};
}

}  // namespace ptxgen::gemm_detail
