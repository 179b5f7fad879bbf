#include <ptxgen/support/fail.hpp>

#include "tile/cores.hpp"
#include "tile/fragments.hpp"

namespace ptxgen::tile {

using namespace ptx;

std::vector<Var<Dynamic>> Core::make_registers(const AccumulatorShape& shape,
                                               std::string_view name) const {
  shape.check();
  const DType dtype = b_.tile.dtype;
  const Type type = dtype == DType::f64 ? Type::f64 : dtype == DType::s8 ? Type::s32 : Type::f32;
  return registers(team_.k, name, type, shape.registers());
}

Sums Core::make_sums(const AccumulatorShape& shape, std::string_view name) const {
  return {team_, shape, make_registers(shape, name)};
}

void Core::clear_unless(const In<pred>& accumulates, const Sums& sums) {
  const auto* known = std::get_if<std::int64_t>(&accumulates.value);
  if (known == nullptr) return sums.k.if_(!accumulates, [&] { sums.clear(); });
  if (*known == 0) sums.clear();
}

void Core::start(const Sums& sums, const First& a, const Val<u32>& b_stage,
                 const In<pred>& accumulates, ProductPart part) const {
  const OperandTile& b = b_.tile;
  const auto* fragments = std::get_if<Fragments>(&a);
  require(fragments != nullptr ? !fragments->slabs.empty() : a_.has_value(),
          "A is missing: this core takes Fragments, with at least one slab");
  const DType dtype = fragments != nullptr ? fragments->dtype : a_->tile.dtype;
  require(dtype == b.dtype || (is_fp8(dtype) && is_fp8(b.dtype)),
          "A is {} and B is {}, but only FP8 types can differ", to_string(dtype),
          to_string(b.dtype));
  const int a_depth = fragments != nullptr
                          ? static_cast<int>(fragments->slabs[0].size()) * fragment_depth(dtype)
                          : a_->tile.depth - part.k;
  const int depth = part.depth.value_or(a_depth);
  const int step = k_multiple(dtype);
  require(part.k >= 0 && depth > 0 && (part.k | depth) % step == 0 && depth <= a_depth &&
              (part.k + depth == b.depth ||
               (part.k + depth < b.depth && (fragments != nullptr || part.depth))),
          "the product takes {} of K from {} on, in steps of {}, but A has {} and B has {}", depth,
          part.k, step, a_depth, b.depth);
  const int slabs = fragments != nullptr
                        ? static_cast<int>(fragments->slabs.size())
                        : a_->tile.extent / team_.shape.consumers_per_tile() / kSlabRows;
  const AccumulatorShape shape = sums.shape.value_or(AccumulatorShape{slabs, b.extent});
  require(std::ssize(sums.values) == shape.registers() && part.slab >= 0 && part.column >= 0 &&
              part.column % kCoreRows == 0 && part.slab + shape.slabs <= slabs &&
              part.column + shape.columns <= b.extent,
          "the sums have {} slabs from {} on and {} columns from {} on, but A has {} and B has {}",
          shape.slabs, part.slab, shape.columns, part.column, slabs, b.extent);
  part.depth = depth;
  issue(sums, a, b_stage, accumulates, part);
}

bool Core::gains_by_overlap(const Ring& ring) const {
  const int consumers = team_.shape.consumers_per_tile();
  return is_asynchronous() && (consumers == 1 || ring.stages() > 2 * consumers + 1);
}

std::unique_ptr<Core> tensor_core(const Team& team, const std::optional<StagedTile>& a,
                                  const StagedTile& b, bool is_guarded) {
  if (b.tile.dtype == DType::f32)
    fail(ErrorCode::unsupported, "the type is f32, but tensor cores take it only as tf32");
  if (is_integer(b.tile.dtype))
    fail(ErrorCode::unsupported, "the type is {}, but make_core takes no integers",
         to_string(b.tile.dtype));
  return has_wgmma(team.k.arch()) && b.tile.dtype != DType::f64
             ? warpgroup_core(team, a, b, is_guarded)
             : warp_core(team, a, b, {});
}

std::unique_ptr<Core> make_core(const Team& team, const std::optional<StagedTile>& a,
                                const StagedTile& b) {
  return tensor_core(team, a, b, /*is_guarded=*/true);
}

}  // namespace ptxgen::tile
