#include <ptxgen/tile/multiply.hpp>

#include <ptxgen/support/fail.hpp>

#include "tile/cores.hpp"

namespace ptxgen::tile {

using namespace ptx;

void Multiplier::multiply(const WorkIterator& work, const Segment& segment,
                          const Accumulator& sums) const {
  const auto& [a, b] = std::tie(a_.tile, b_.tile);
  const int rows = sums.shape().rows() * team_.shape.consumers_per_tile();
  require(a.extent == rows && b.extent == sums.shape().columns,
          "tiles of {} x {} {} and {} x {} {} do not give the team's sums, which are {} x {}",
          a.extent, a.depth, to_string(a.dtype), b.extent, b.depth, to_string(b.dtype), rows,
          sums.shape().columns);
  Sums own{team_, sums.shape(), {}};
  for (const Var<f32>& sum : sums.all()) own.values.emplace_back(sum.handle());
  // Waiting for a stage ends the basic block. A guard would make ptxas wait for the last product.
  const std::unique_ptr<Core> core = tensor_core(team_, a_, b_, /*is_guarded=*/false);
  // The ptxas of CUDA 12 serialises wgmma whose sums start undefined.
  if (core->is_asynchronous()) own.clear();
  const bool overlaps = core->gains_by_overlap(ring_);
  const Var<u32> previous = team_.k.var<u32>("previous_stage", 0);
  work.for_each_k_step(segment, [&](const Val<u32>& step) {
    const Val<pred> follows = (step != segment.k_begin).named("follows");
    const Val<u32> stage = ring_.wait();
    core->start(own, stage, stage, follows);
    core->wait(overlaps ? 1 : 0);
    if (!overlaps) return ring_.release(stage);
    team_.k.if_(follows, [&] { ring_.release(previous); });
    previous.set(stage);
  });
  if (!overlaps) return;
  core->wait();
  ring_.release(previous);
}

}  // namespace ptxgen::tile
