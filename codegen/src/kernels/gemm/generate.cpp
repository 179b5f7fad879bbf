// The Stream-K GEMM. In each block, a producer loads tiles of A and B into a ring, while the
// consumer warpgroups multiply them, add up the parts of split tiles, and write the results.

#include <ptxgen/detail/tile/core_shapes.hpp>
#include <ptxgen/support/fail.hpp>

#include "kernels/gemm/output.hpp"
#include "kernels/gemm/prefetch.hpp"
#include "tile/cores.hpp"
#include "tile/fixup.hpp"
#include "tile/gather.hpp"
#include "tile/narrowing.hpp"

namespace ptxgen {
namespace gemm_detail {

using namespace ptx;
using namespace tile;

// The producer

namespace {

/// One operand of one segment, for TMA.
struct Feed {
  TileSource source;
  Val<u32> origin;
  std::optional<Lookahead> lookahead{};
};

std::array<Feed, 2> feeds_of(const Block& block, const Segment& segment) {
  const TilePlace place = block.place_of(segment);
  // A matrix that the whole batch shares has a map of one plane.
  const auto plane = [&](const TensorArgument& tensor) -> std::optional<Val<u32>> {
    if (!place.member) return std::nullopt;
    return select(tensor.batch_bytes() != 0, *place.member, 0).named("plane");
  };
  // With K = 0 the maps have one element. Loading beside it gives zeros, and spares ptxas a branch
  // that clears every sum.
  const Val<pred> has_product = (block.in.depth != 0).named("has_product");
  Feed a{{block.maps[0], block.plan.a, block.team.same_row(), plane(block.in.a)},
         select(has_product, place.origin.row, kLargestTile).named("a_origin")};
  Feed b{{block.maps[1], block.plan.b, block.team.same_column(), plane(block.in.b)},
         select(has_product, place.origin.column, kLargestTile).named("b_origin")};
  if (block.tensor_memory) b.origin = mad(block.team.rank, block.plan.b.tile.extent, b.origin);
  if (block.plan.waits_for_tma()) {
    a.lookahead.emplace(block, readers_of_a(block, place), segment);
    b.lookahead.emplace(block, readers_of_b(block, place), segment);
  }
  // The shared tile goes first, since other blocks wait for it too.
  return block.plan.b.tile.sharers > block.plan.a.tile.sharers ? std::array{b, a}
                                                               : std::array{a, b};
}

/// Where the tokens are narrowed or gathered.
void load_in_group(const Block& block, const Segment& segment) {
  const GemmBlueprint& plan = block.plan;
  const TilePlace place = block.place_of(segment);
  const bool is_swapped = plan.view.swapped;
  const TileSource weights{
      block.maps[is_swapped ? 0 : 1], is_swapped ? plan.a : plan.b,
      is_swapped ? block.team.same_row() : block.team.same_column(),
      select((is_swapped ? block.in.a : block.in.b).batch_bytes() != 0, place.member.value(), 0)};
  const Val<u32>& origin = is_swapped ? place.origin.row : place.origin.column;
  if (block.gathers()) {
    return block.work.for_each_k_step(segment, [&](const Val<u32>& step) {
      block.ring.acquire((is_swapped ? plan.b : plan.a).tile.bytes()).load(weights, origin, step);
    });
  }
  const NarrowedTile tokens{
      {block.maps[1], plan.b, block.team.same_column(), block.k.constant<u32>(0)},
      plan.groups.value(),
      place.origin.column,
      place.end.value().column};
  block.work.for_each_k_step(segment, [&](const Val<u32>& step) {
    const Stage stage = tokens.acquire(block.ring);
    stage.load(weights, origin, step);
    tokens.load(stage, step);
  });
}

auto scales_for(const Block& block, const Segment& segment, const TilePlace& place) {
  return block.scales
             ? std::optional{block.scales->shares_of(block.scales_at(place), segment.k_begin)}
             : std::nullopt;
}

/// It is empty unless the kernel gathers its tokens.
std::optional<Gather> gather_for(const Block& block, const Segment& segment) {
  if (!block.gathers()) return std::nullopt;
  const int side = block.plan.view.swapped ? 1 : 0;
  const Groups& groups = block.groups.value();
  return Gather{block.team,
                groups,
                side == 0 ? block.plan.a : block.plan.b,
                block.matrices_at(block.place_of(segment))[side],
                groups.place_of(segment),
                block.team.warp % groups.plan().gathering_warps()};
}

void load_with_tma(const Block& block) {
  const auto load = [&](const Segment& segment) {
    if (block.gathers() || block.width_step() != 0) return load_in_group(block, segment);
    const std::array feeds = feeds_of(block, segment);
    block.team.wait_for_earlier_kernels();
    block.work.for_each_k_step(segment, [&](const Val<u32>& step) {
      const Stage stage = block.ring.acquire();
      for (const Feed& feed : feeds) stage.load(feed.source, feed.origin, step);
      for (const Feed& feed : feeds) {
        if (feed.lookahead) feed.lookahead->at(step, feed.source, feed.origin);
      }
    });
  };
  block.groups ? block.groups->lead(load) : block.work.for_each_segment(load);
  block.ring.drain();
}

void load_with_threads(const Block& block) {
  const bool has_vectors = block.plan.loads == GemmLoads::vectors;
  const auto copy = has_vectors ? copy_vectors : copy_elements;
  block.work.for_each_segment([&](const Segment& segment) {
    const TilePlace place = block.place_of(segment);
    const std::array matrices = block.matrices_at(place);
    const auto shares = scales_for(block, segment, place);
    const std::optional<Gather> gather = gather_for(block, segment);
    block.work.for_each_k_step(segment, [&](const Val<u32>& step) {
      const Stage stage = block.ring.acquire();
      if (gather) gather->copy(stage, step);
      if (!gather || block.plan.view.swapped)
        copy(block.team, stage, block.plan.a, matrices[0], place.origin.row, step);
      if (!gather || !block.plan.view.swapped)
        copy(block.team, stage, block.plan.b, matrices[1], place.origin.column, step);
      has_vectors ? stage.commit() : stage.commit_stores();
      if (shares) block.scales->load(*shares, block.in.depth, step);
    });
  });
}

/// Block scales, and tokens that are gathered.
void load_beside_tma(const Block& block) {
  block.team.wait_for_earlier_kernels();
  block.work.for_each_segment([&](const Segment& segment) {
    const std::optional<Gather> gather = gather_for(block, segment);
    const auto shares = scales_for(block, segment, block.place_of(segment));
    block.work.for_each_k_step(segment, [&](const Val<u32>& step) {
      if (gather) {
        const Stage stage = block.ring.join();
        gather->copy(stage, step);
        stage.commit();
      }
      if (shares) block.scales->load(*shares, block.in.depth, step);
    });
  });
}

}  // namespace

void load_tiles(const Block& block) {
  if (!block.plan.uses_tma()) return load_with_threads(block);
  block.team.in_producer_warp(0, [&] { load_with_tma(block); });
}

void issue_products(const Block& block) {
  const TensorMemoryCore& core = block.tensor_memory.value();
  block.work.for_each_segment([&](const Segment& segment) {
    const TensorAddress sums = core.acquire();
    block.work.for_each_k_step(segment, [&](const Val<u32>& step) {
      const Val<u32> stage = block.ring.wait();
      core.start(sums, stage, (step != segment.k_begin).named("follows"));
      block.ring.release(stage);
    });
    core.commit();
  });
}

// The consumers

namespace {

/// The most FP8 products that the tensor cores sum before that is added in f32.
constexpr int kLongestFp8Sum = 128;

Val<u32> wait_for_stage(const Block& block) {
  Val<u32> stage = block.ring.wait();
  // Without it, wgmma need not see what cp.async has written.
  if (block.gathers() && block.plan.uses_tma()) fence_proxy_async(block.k);
  return stage;
}

std::unique_ptr<tile::Core> core_for(const Block& block) {
  const Team& team = block.team;
  const GemmBlueprint& plan = block.plan;
  if (plan.core == Core::tensor_memory) return nullptr;
  if (plan.core == Core::warpgroup) return warpgroup_core(team, plan.a, plan.b);
  if (plan.core == Core::thread) return thread_core(team, plan.a, plan.b);
  return warp_core(team, plan.a, plan.b,
                   {.is_square = plan.partial_columns == 0 && warps_stand_square(plan.sums.columns),
                    .leaves_unit = true,
                    .is_e2m1 = block.is_e2m1,
                    .multiplies_fp8 = plan.multiplies_fp8});
}

std::optional<AccumulatorShape> partial_sums_for(const GemmBlueprint& plan) {
  if (plan.partial_columns == 0) return std::nullopt;
  return AccumulatorShape{1, plan.partial_columns};
}

/// While a consumer promotes a product, the tensor cores have only another's to work on, and they
/// finish that sooner. So it does all else while its own product runs.
void multiply_and_promote(const Consumer& consumer, const Segment& segment,
                          const std::function<void(const Val<u32>&)>& on_stage) {
  constexpr int kShortestRingToWaitEarly = 4;
  const Block& block = consumer.block;
  const tile::Core& core = *consumer.core;
  const Promotion& promotion = consumer.promotion;
  Kernel& k = block.k;
  const Ring& ring = block.ring;
  const std::vector<ProductPart> parts = promotion.parts(block.plan.a.tile.depth, kLongestFp8Sum);
  const bool waits_early = core.is_asynchronous() && ring.stages() >= kShortestRingToWaitEarly;
  k.comment(waits_early ? "Multiply. Each step waits for the next one's stage" : "Multiply");
  consumer.sums.clear();
  const auto next =
      waits_early ? std::optional{k.var("coming_stage", wait_for_stage(block))} : std::nullopt;

  block.work.for_each_k_step(segment, [&](const Val<u32>& step) {
    const Val<u32> stage = next ? Val<u32>{*next}.named("stage") : wait_for_stage(block);
    std::vector<BlockScales::Factors> factors;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const bool is_last = i + 1 == parts.size();
      core.start(promotion.target(), stage, stage, false, parts[i]);
      if (i == 0) on_stage(step);
      if (block.scales && factors.size() == i) {
        const bool reads_all = core.is_asynchronous() && block.plan.scales->are_few();
        const auto some = std::span{parts}.subspan(i, reads_all ? parts.size() : 1);
        std::ranges::copy(block.scales->factors(stage, promotion.target(), some),
                          std::back_inserter(factors));
      }
      if (is_last && next)
        k.if_(step + 1 < segment.k_end, [&] { next->set(wait_for_stage(block)); });
      if (is_last && block.scales) block.scales->ring.release(stage);
      core.wait();
      if (is_last) ring.release(stage);
      block.scales ? promotion.add(parts[i], factors[i]) : promotion.add(parts[i]);
    }
  });
  if (core.unit() != 1) consumer.sums.scale(core.unit());
}

}  // namespace

Consumer::Consumer(const Block& own_block)
    : block{own_block},
      core{core_for(block)},
      sums{block.tensor_memory ? block.tensor_memory->make_sums("acc")
                               : core->make_sums(block.plan.sums, "acc")},
      promotion{sums, partial_sums_for(block.plan)} {}

void Consumer::multiply(const Segment& segment,
                        const std::function<void(const Val<u32>&)>& on_stage) const {
  block.tensor_memory ? block.tensor_memory->take(sums) : multiply(sums, segment, on_stage);
}

void Consumer::multiply(const Sums& wanted, const Segment& segment,
                        const std::function<void(const Val<u32>&)>& on_stage) const {
  Kernel& k = block.k;
  const Ring& ring = block.ring;
  if (promotion.is_on()) return multiply_and_promote(*this, segment, on_stage);
  const bool first_step_sets = core->is_asynchronous();
  const bool overlaps = first_step_sets && core->gains_by_overlap(ring);
  k.comment(overlaps ? "Multiply. Each step is issued before the one before it has finished"
                     : "Multiply");
  // ptxas would keep sums of s32 for the next tile, beside the floats that are made of them.
  if (!first_step_sets || sums.values.front().type() == Type::s32) sums.clear();
  const auto previous = overlaps ? std::optional{k.var<u32>("previous_stage", 0)} : std::nullopt;

  block.work.for_each_k_step(segment, [&](const Val<u32>& step) {
    const In<pred> adds =
        first_step_sets ? In<pred>{(step != segment.k_begin).named("follows")} : In<pred>{true};
    const Val<u32> stage = wait_for_stage(block);
    on_stage(step);
    core->start(wanted, stage, stage, adds);
    core->wait(overlaps ? 1 : 0);
    if (!overlaps) return ring.release(stage);
    k.if_(adds, [&] { ring.release(*previous); });
    previous->set(stage);
  });
  if (overlaps) {
    core->wait();
    ring.release(*previous);
  }
  if (core->unit() != 1) sums.scale(core->unit());
}

void Consumer::pass_over(const Segment& segment,
                         const std::function<void(const Val<u32>&)>& on_stage) const {
  sums.clear();
  block.work.for_each_k_step(segment, [&](const Val<u32>& step) {
    const Val<u32> stage = block.ring.wait();
    on_stage(step);
    // One thread releases for all, and no warp may fall a lap behind.
    sync_warpgroup(block.k, block.team.consumer() + 1);
    block.ring.release(stage);
    if (block.scales) block.scales->ring.release(stage);
  });
}

namespace {

/// Leaves out the columns, or the whole consumers, that lie past the end of the tile's group.
void multiply_in_group(const Consumer& consumer, const Segment& segment,
                       const std::function<void(const Val<u32>&)>& on_stage) {
  const Block& block = consumer.block;
  const GemmBlueprint& plan = block.plan;
  if (const int step = block.width_step(); step != 0) {
    const TilePlace place = block.place_of(segment);
    return with_narrowed(consumer.sums, place.end.value().column - place.origin.column, step,
                         [&](const Sums& wanted) { consumer.multiply(wanted, segment, on_stage); });
  }
  if (plan.view.swapped || plan.team.consumers_per_tile() * plan.team.cluster_rows == 1)
    return consumer.multiply(segment, on_stage);
  const TilePlace place = block.place_of(segment);
  const Val<u32> end = place.end.value().row;
  const Val<u32> row = mad(block.team.consumer_in_tile(), plan.sums.rows(), place.origin.row);
  block.k.if_else(
      shuffle(end - min(row, end), 0) != 0, [&] { consumer.multiply(segment, on_stage); },
      [&] { consumer.pass_over(segment, on_stage); });
}

/// Finding a tile's place before its K loop hides that behind the wait for a block's first stage,
/// but takes registers.
bool places_early(const GemmBlueprint& plan) {
  constexpr int kSpareRegisters = 16;
  return plan.core == Core::warpgroup && !plan.groups && plan.partial_columns == 0 &&
         plan.registers_needed() + kSpareRegisters <= plan.team.consumer_registers();
}

void multiply_tiles(const Block& block, const Output& output, const Fixup& fixup,
                    bool has_reduction_kernel) {
  const Consumer consumer{block};
  const Turns turns{block.team, block.plan.turns};
  const std::optional<Epilogue> staging = output.staging(block);
  const auto do_segment = [&](const Segment& segment) {
    const auto early =
        places_early(block.plan) ? std::optional{block.place_of(segment)} : std::nullopt;
    const auto call =
        fixup.courier ? std::optional{fixup.courier->step_to_call(segment)} : std::nullopt;
    const auto on_stage = [&](const Val<u32>& step) {
      turns.pass(segment, step);
      if (call) fixup.courier->call_if(step == *call);
    };
    block.groups ? multiply_in_group(consumer, segment, on_stage)
                 : consumer.multiply(segment, on_stage);
    const auto write = [&] {
      const TilePlace place = early ? *early : block.place_of(segment);
      block.plan.transposing ? output.write(consumer.sums, place,
                                            TransposedWriter{block.team, *block.plan.transposing})
                             : output.write(consumer.sums, place, staging);
    };
    if (!has_reduction_kernel) return fixup.combine(segment, consumer.sums, write);
    const KernelReduction later = block.in.reduction();
    block.k.if_else(later.parts == 1, write, [&] {
      const TilePlace place = early ? *early : block.place_of(segment);
      later.store(block.team, consumer.sums, segment.share - segment.tile * later.parts,
                  place.origin, place.first().row, place.member);
    });
  };
  if (block.groups) block.ring.detach();
  if (block.groups && fixup.courier) fixup.courier->detach();
  // The columns that a narrow product leaves alone are finished too, though never written. And the
  // ptxas of CUDA 12 serialises wgmma whose sums start undefined.
  if (block.plan.core == Core::warpgroup || block.width_step() != 0) consumer.sums.clear();
  // With tcgen05, a consumer does nothing until it has sums, and those follow the producer's wait.
  if (!block.tensor_memory) block.team.wait_for_earlier_kernels();
  block.work.for_each_segment([&](const Segment& segment) {
    turns.take(block.ring, segment, [&] { do_segment(segment); });
  });
  if (staging) staging->finish();
  if (block.tensor_memory) block.tensor_memory->free();
}

/// The producer's first warp loads. The others would be idle, and help where the plan has work.
void produce(const Block& block, const Fixup& fixup) {
  if (block.tensor_memory) {
    return block.k.if_else(
        block.team.warp == 0, [&] { load_tiles(block); },
        [&] { block.tensor_memory->in_issuer([&] { issue_products(block); }); });
  }
  const bool has_helpers = (block.scales || block.gathers()) && block.plan.uses_tma();
  if (!block.plan.waits_for_tma() && !fixup.courier && !has_helpers) return load_tiles(block);
  // As two ifs, this costs the loads their uniform registers, and deep products 3%.
  block.k.if_else(
      block.team.warp == 0, [&] { load_tiles(block); },
      [&] {
        if (block.plan.waits_for_tma()) prefetch_first_steps(block);
        if (fixup.courier)
          block.k.if_(block.team.warp == 1, [&] { fixup.courier->run(block.work); });
        if (has_helpers) block.k.if_(block.team.warp >= 2, [&] { load_beside_tma(block); });
      });
}

void check(const GemmProblem& problem, const GemmConfig& config, Arch arch) {
  check_problem(problem, arch);
  if (const auto fault = config_fault(problem, config, arch)) throw Error{*fault};
}

}  // namespace

KernelSource generate_product(std::string_view name, const GemmProblem& problem,
                              const GemmConfig& config, const GemmBlueprint& plan,
                              const GemmEpilogue& epilogue) {
  Kernel k{name, plan.target};
  k.add_header_line(formatted("{}: D = alpha * op(A) * op(B) + beta * C, summed in {}", name,
                              to_string(plan.sum_type)));
  if (plan.view.a.operand != GemmOperand::a)
    k.add_header_line("It computes the transpose, so the caller's A and B change places below.");
  describe(k, to_string(config), plan.memory);

  const bool may_split = config.schedule != Schedule::data_parallel;
  const Block block{k, problem, plan, may_split, /*has_e2m1=*/false, epilogue.is_gated()};
  const Team& team = block.team;
  const Output output{
      k, problem, plan.view, epilogue, block.in, plan.staging, plan.transposing.has_value()};
  Fixup fixup{team,
              block.work,
              plan.cluster_sums,
              block.in.all,
              offsetof(Operands, counters),
              offsetof(Operands, partials.address)};
  if (may_split && plan.courier)
    fixup.courier.emplace(team, *plan.courier, fixup.through_workspace());
  if (block.groups) block.groups->count();
  block.start_early([&] {
    for (const Val<u64>& map : block.maps) prefetch_tensor_map(map);
    Turns::initialise(team, plan.turns);
    fixup.initialise();
    if (block.groups) {
      block.groups->initialise(plan.team.consumer_warps() + (fixup.courier ? 1 : 0) +
                               (plan.scales || block.gathers() ? kWarpsPerWarpgroup / 2 : 0));
    }
    output.initialise(block);
  });
  team.let_next_kernel_start();
  if (block.groups) block.groups->await_count();
  team.split_warpgroups(
      [&] { produce(block, fixup); },
      [&] { multiply_tiles(block, output, fixup, config.reduction == GemmReduction::kernel); });
  return k.finish();
}

}  // namespace gemm_detail

KernelSource generate_gemm(const GemmProblem& problem, const GemmConfig& config, Arch arch,
                           const GemmEpilogue& epilogue) {
  using namespace gemm_detail;
  check(problem, config, arch);
  return generate_product(kernel_name(problem), problem, config, {problem, config, arch}, epilogue);
}

KernelSource generate_gemm_reduction(const GemmProblem& problem, const GemmConfig& config,
                                     Arch arch, const GemmEpilogue& epilogue) {
  using namespace gemm_detail;
  check(problem, config, arch);
  require(config.reduction == GemmReduction::kernel,
          "the config is {}, which has no reduction kernel", to_string(config));

  Kernel k{kernel_name(problem) + "_reduction", arch};
  k.add_header_line("Adds up the parts that the product has left, and finishes D");
  k.set_block_size(kReductionThreads);
  const Arguments in{k};
  const Output output{k, problem, {problem, config.swapped}, epilogue, in};
  griddepcontrol_launch_dependents(k);
  in.reduction().add_up(k, in.word(offsetof(Operands, vectors), "vectors"),
                        in.word(offsetof(Operands, lane_shift), "lane_shift"),
                        in.word(offsetof(Operands, discards), "discards") != 0,
                        [&](const Sums& sums, const Val<u32>& member) {
                          output.write(sums,
                                       problem.batch == 1 ? std::nullopt : std::optional{member});
                        });
  return k.finish();
}

}  // namespace ptxgen
