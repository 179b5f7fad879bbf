// The decode kernel. Weights are the tensor cores' first operand and tokens their second, so few
// tokens waste little. A producer fills a ring for each, and the consumers unpack and multiply.

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/support/format.hpp>
#include <ptxgen/tile/promotion.hpp>
#include <ptxgen/tile/thread_loads.hpp>

#include "kernels/decode/output.hpp"
#include "kernels/decode/stagger.hpp"
#include "kernels/decode/unpack.hpp"
#include "kernels/preamble.hpp"
#include "tile/cores.hpp"
#include "tile/fixup.hpp"
#include "tile/gather.hpp"
#include "tile/narrowing.hpp"

namespace ptxgen {
namespace {

using namespace decode_detail;
using namespace ptx;
using namespace tile;

/// What both roles work with. Making it declares the kernel's parameters, in this order.
struct Block {
  Kernel& k;
  const DecodeProblem& problem;
  const DecodeConfig& config;
  const DecodeBlueprint& plan;
  Val<u64> x_map = map_parameter(k, "x_map");
  StructParam in = k.struct_param<Operands>("operands");
  Val<u32> rows = in.field<u32>(offsetof(Operands, n)).named("rows");
  Val<u32> tokens = in.field<u32>(offsetof(Operands, m)).named("tokens");
  Team team{k, plan.team, plan.memory};
  bool may_split = config.schedule != Schedule::data_parallel;
  std::optional<Groups> groups =
      plan.groups ? std::optional<Groups>{{team, *plan.groups,
                                           k.struct_param<GroupsParameter>("groups"), may_split}}
                  : std::nullopt;
  WorkIterator work = groups ? groups->work()
                             : WorkIterator{team, k.struct_param<WorkParameter>("work"), may_split};
  Ring weight_ring{team, plan.weight_ring};
  Ring x_ring{team, plan.x_ring};

  [[nodiscard]] TilePlace place_of(const Segment& segment) const {
    if (!groups) return {work.origin_of(segment, config.tile.rows, config.tile.tokens)};
    const Groups::Place place = groups->place_of(segment);
    return {place.origin, place.group, place.token_end};
  }
  [[nodiscard]] int width_step() const { return plan.groups ? plan.groups->width_step : 0; }
  [[nodiscard]] bool gathers() const { return plan.groups && plan.groups->gathers; }
  [[nodiscard]] GlobalMatrix x() const {
    return {pointer(offsetof(Operands, x), "x"),
            in.field<u64>(offsetof(Operands, x_pitch)).named("x_pitch"), tokens,
            in.field<u32>(offsetof(Operands, k)).named("depth")};
  }
  [[nodiscard]] Global<u8> pointer(std::size_t offset, std::string_view name) const {
    return named(in.field<Global<u8>>(offset), name);
  }
};

// The producer

/// Where the slabs of a tile start. Those beyond the matrix repeat its last, and are not stored.
std::vector<Global<u8>> find_slabs(const Block& block, const TilePlace& place) {
  const Global<u8> weights = block.pointer(offsetof(Operands, weights), "weights");
  const auto slab_bytes = block.in.field<u64>(offsetof(Operands, slab_bytes)).named("slab_bytes");
  const Val<u32> last = ((block.rows - 1) / WeightBlock::kRows).named("last_slab");
  std::vector<Global<u8>> slabs;
  for (int i = 0; i < block.plan.slabs; ++i) {
    Val<u32> slab = min(place.origin.row / WeightBlock::kRows + i, last);
    if (place.group) slab = mad(*place.group, last + 1, slab);
    slabs.push_back(named(weights[convert<u64>(slab) * slab_bytes], "slab"));
  }
  return slabs;
}

void load_weights(const Block& block) {
  const DecodeBlueprint& plan = block.plan;
  const auto are_constant = block.in.field<u32>(offsetof(Operands, weights_are_constant));
  const Var<u32> until_signal =
      block.k.var("until_signal", block.in.field<u32>(offsetof(Operands, steps_before_signal)));
  block.k.if_(until_signal == 0, [&] { block.team.let_next_kernel_start(); });
  block.k.if_(are_constant == 0, [&] { block.team.wait_for_earlier_kernels(); });
  const auto load = [&](const Segment& segment) {
    const TilePlace place = block.place_of(segment);
    block.work.for_each_k_step(segment, [&](const Val<u32>& step) {
      const Stage stage = block.weight_ring.acquire();
      Shared<u8> to = stage.buffer(plan.weights);
      for (const Global<u8>& slab : find_slabs(block, place)) {
        stage.load(to, slab[step * plan.slab_step_bytes], plan.slab_step_bytes);
        to = to[plan.slab_step_bytes];
      }
      until_signal.set(until_signal - 1);
      block.k.if_(until_signal == 0, [&] {
        // A third launch would find room only on the idle SMs, and put two blocks on each.
        block.team.wait_for_earlier_kernels();
        block.team.let_next_kernel_start();
      });
    });
  };
  block.groups ? block.groups->lead(load) : block.work.for_each_segment(load);
}

void load_x(const Block& block) {
  prefetch_tensor_map(block.x_map);
  const TileSource x{block.x_map, block.plan.x, block.team.same_column()};
  const auto load = [&](const Segment& segment) {
    const TilePlace place = block.place_of(segment);
    std::optional<NarrowedTile> part;
    if (block.width_step() != 0)
      part.emplace(x, *block.plan.groups, place.origin.column, place.token_end.value());
    block.team.wait_for_earlier_kernels();
    block.work.for_each_k_step(segment, [&](const Val<u32>& step) {
      part ? part->load(part->acquire(block.x_ring), step)
           : block.x_ring.acquire().load(x, place.origin.column, step);
    });
  };
  block.groups ? block.groups->follow_alone(load) : block.work.for_each_segment(load);
  block.x_ring.drain();
}

Gather gather_for(const Block& block, const Segment& segment, const Val<u32>& warp) {
  const Groups& groups = block.groups.value();
  return {block.team, groups, block.plan.x, block.x(), groups.place_of(segment), warp};
}

/// For the producer's odd warps.
void gather_x(const Block& block) {
  block.team.wait_for_earlier_kernels();
  block.work.for_each_segment([&](const Segment& segment) {
    const Gather gather = gather_for(block, segment, block.team.warp / 2);
    block.work.for_each_k_step(segment, [&](const Val<u32>& step) {
      const Stage stage = block.x_ring.acquire();
      gather.copy(stage, step);
      stage.commit();
    });
  });
  block.x_ring.drain();
}

/// Without TMA, the whole producer warpgroup fills both rings with cp.async.
void copy_with_threads(const Block& block) {
  const int bytes = block.plan.slab_step_bytes;
  const GlobalMatrix x = block.x();
  block.work.for_each_segment([&](const Segment& segment) {
    const TilePlace place = block.place_of(segment);
    const std::vector<Global<u8>> slabs = find_slabs(block, place);
    const auto gather =
        block.gathers() ? std::optional{gather_for(block, segment, block.team.warp)} : std::nullopt;
    block.work.for_each_k_step(segment, [&](const Val<u32>& step) {
      const Stage of_weights = block.weight_ring.acquire();
      const Shared<u8> to = of_weights.buffer(block.plan.weights);
      const auto copy = [&](const Val<u32>& offset) {
        for (int i = 0; i < block.plan.slabs; ++i)
          cp_async(to[offset][i * bytes], slabs[i][mad(step, bytes, offset)], kCoreRowBytes);
      };
      block.k.for_("piece", block.team.thread * kCoreRowBytes, bytes,
                   kWarpgroupSize * kCoreRowBytes, copy);
      of_weights.commit();
      const Stage of_x = block.x_ring.acquire();
      gather ? gather->copy(of_x, step)
             : copy_vectors(block.team, of_x, block.plan.x, x, place.origin.column, step);
      of_x.commit();
    });
  });
}

void produce(const Block& block, const Fixup& fixup) {
  if (!block.plan.is_hopper) return copy_with_threads(block);
  block.k.comment("Weights have a thread of their own, so that they need not wait for X");
  // One after another, the roles would each keep registers for those that follow, and spill.
  block.k.if_else(
      block.team.warp == 0, [&] { block.k.if_(elect(block.k), [&] { load_weights(block); }); },
      [&] {
        block.k.if_else((block.gathers() ? block.team.warp % 2 : block.team.warp) == 1,
                        [&] {
                          block.gathers() ? gather_x(block)
                                          : block.k.if_(elect(block.k), [&] { load_x(block); });
                        },
                        [&] {
                          if (fixup.courier)
                            block.k.if_(block.team.warp == 2,
                                        [&] { fixup.courier->run(block.work); });
                        });
      });
}

// The consumers

/// The K loop. It unpacks each piece of the weights while the piece before is multiplied.
void multiply(const Block& block, const tile::Core& core, const Promotion& promotion,
              const Stagger& stagger, const Fixup& fixup, const Segment& segment) {
  const DecodeBlueprint& plan = block.plan;
  const OwnWeights own{block.team, plan};
  const auto call =
      fixup.courier ? std::optional{fixup.courier->step_to_call(segment)} : std::nullopt;
  const int depth = block.config.tile.depth;
  // The length along K whose products follow one another with no pause.
  const int run = promotion.is_on() ? plan.promoted_depth() : depth;
  block.work.for_each_k_step(segment, [&](const Val<u32>& step) {
    const Val<u32> stage = block.weight_ring.wait();
    const StageWeights weights{block.k, plan, block.problem.activations, own, stage};
    // This overlaps the wait for X, and ptxas cannot put it off until the consumer's turn.
    const auto early = plan.is_hopper ? std::optional{weights.unpack(0, plan.piece)} : std::nullopt;
    const Val<u32> x_stage = block.x_ring.wait();
    if (block.gathers() && plan.is_hopper) fence_proxy_async(block.k);
    if (call) fixup.courier->call_if(step == *call);
    std::vector<Val<f32>> scales;
    const auto finish_group = [&] {
      core.wait();
      promotion.add({}, scales);
    };
    for (int k = 0; k < depth; k += plan.piece) {
      const Fragments piece = k == 0 && early ? *early : weights.unpack(k, plan.piece);
      const bool starts_group = promotion.is_on() && k % run == 0;
      if (starts_group && k != 0) finish_group();
      if (starts_group) scales = weights.scales(k);
      if (k % run == 0) stagger.wait();
      core.start(promotion.target(), piece, x_stage, !starts_group, {.k = k});
      // The next consumer has the run's last piece to get going in.
      if ((k + 2 * plan.piece) % run == 0) stagger.pass();
      if (k + plan.piece < depth) core.wait(1);
    }
    // ptxas serialises every wgmma if one with A in registers runs across the loop's end.
    finish_group();
    block.x_ring.release(x_stage);
    block.weight_ring.release(stage);
  });
}

void multiply_tiles(const Block& block, const Fixup& fixup, const GemmEpilogue& epilogue) {
  const DecodeBlueprint& plan = block.plan;
  const std::unique_ptr<tile::Core> core =
      plan.is_hopper ? warpgroup_core(block.team, {}, plan.x)
                     : warp_core(block.team, {}, plan.x, {.leaves_unit = true});
  const Stagger stagger{block.team, plan.is_staggered};
  if (block.groups) {
    block.weight_ring.detach();
    block.x_ring.detach();
    if (fixup.courier) fixup.courier->detach();
  }
  // The weights are packed so that a thread's two rows of a slab are neighbours in Y.
  Sums sums = core->make_sums(plan.sums, "acc");
  sums.first.row = sums.first.row + block.team.lane / 4;
  for (Offset& offset : sums.offsets) offset.row -= offset.row % kSlabRows == 0 ? 0 : kCoreRows - 1;

  block.work.for_each_segment([&](const Segment& segment) {
    const TilePlace place = block.place_of(segment);
    const Sums y = sums.at(place.origin);
    block.team.wait_for_earlier_kernels();
    const TileOutput output{block.problem, epilogue, block.in, y, place};
    block.k.comment("Multiply");
    sums.clear();
    const auto multiply_into = [&](const Sums& wanted) {
      const Promotion promotion{wanted, plan.has_partial_sums ? wanted.shape : std::nullopt};
      multiply(block, *core, promotion, stagger, fixup, segment);
    };
    block.width_step() == 0 ? multiply_into(sums)
                            : with_narrowed(sums, place.token_end.value() - place.origin.column,
                                            block.width_step(), multiply_into);
    fixup.combine(segment, sums, [&] {
      output.write(core->unit() * StageWeights::unit_of(plan, block.problem.activations));
    });
  });
  stagger.finish();
}

}  // namespace

KernelSource decode_detail::generate_product(std::string_view name, const DecodeProblem& problem,
                                             const DecodeConfig& config,
                                             const DecodeBlueprint& plan, Arch arch,
                                             const GemmEpilogue& epilogue) {
  check_epilogue(problem, epilogue);
  Kernel k{name, arch};
  k.add_header_line(formatted("{}: Y = X * W' + bias, summed in f32", name));
  describe(k, to_string(config), plan.memory);

  const Block block{k, problem, config, plan};
  Fixup fixup{block.team,
              block.work,
              plan.cluster_sums,
              block.in,
              offsetof(Operands, counters),
              offsetof(Operands, partials)};
  if (plan.courier && config.schedule != Schedule::data_parallel)
    fixup.courier.emplace(block.team, *plan.courier, fixup.through_workspace());
  if (block.groups) block.groups->count();
  block.team.start_early([&] {
    block.weight_ring.initialise();
    block.x_ring.initialise();
    fixup.initialise();
    if (block.groups)
      block.groups->initialise(plan.team.consumer_warps() + (fixup.courier ? 1 : 0) +
                               (block.gathers() ? 2 : 1));
  });
  if (block.groups) block.groups->await_count();
  block.team.split_warpgroups([&] { produce(block, fixup); },
                              [&] { multiply_tiles(block, fixup, epilogue); });
  return k.finish();
}

KernelSource generate_decode(const DecodeProblem& problem, const DecodeConfig& config, Arch arch,
                             const GemmEpilogue& epilogue) {
  check_problem(problem, arch);
  if (const auto fault = config_fault(problem, config, arch)) throw Error{*fault};
  return generate_product(kernel_name(problem), problem, config, {problem, config, arch}, arch,
                          epilogue);
}

}  // namespace ptxgen
