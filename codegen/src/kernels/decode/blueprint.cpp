#include <ptxgen/detail/decode/blueprint.hpp>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

#include "kernels/config_faults.hpp"

namespace ptxgen::decode_detail {
namespace {

using namespace config_faults;

constexpr int kMostRows = 512;
constexpr int kLongPiece = 64;

/// Without partial sums two pieces are always in registers. Short ones leave room for a second
/// block on the SM, which matters more than the extra waits until the tile is wide.
int piece_for(const DecodeBlueprint& plan, const DecodeTile& tile) {
  const WeightBlock& block = plan.block;
  if (!block.is_folded() && plan.has_partial_sums) return std::min(block.format.group, kLongPiece);
  const bool is_wide = tile.tokens > (plan.rounds_at_once && tile.rows <= 128 ? 128 : 64);
  return plan.has_partial_sums || block.is_for_e4m3 || is_wide ? kLongPiece
                                                               : WeightBlock::kWordDepth;
}

/// With narrow tiles the consumers hardly wait for the tensor cores, and turns only hold them up.
/// Exact int4 in long groups gains soonest.
bool gains_by_turns(const DecodeBlueprint& plan, int tokens) {
  constexpr int kWidestForNoGain = 16;
  const bool gains_soon = plan.has_partial_sums && !plan.block.is_for_e4m3 &&
                          plan.promoted_depth() == WeightBlock::kDepth;
  return tokens > (gains_soon ? kWidestForNoGain : kMostDecodeTokens);
}

std::optional<Error> range_fault(const DecodeConfig& config, Arch arch) {
  const auto& [rows, tokens, depth] = config.tile;
  const int token_step = tile::kCoreRows * std::clamp(sharers_of(config), 1, tile::kLargestCluster);
  const int row_step = WeightBlock::kRows * std::clamp(config.consumers, 1, tile::kMostConsumers);
  if (auto error = first_outside({
          Range{"consumers", config.consumers, 1, tile::kMostConsumers},
          Range{"cluster", config.cluster, 1, has_wgmma(arch) ? tile::kLargestCluster : 1},
          Range{"tile.rows", rows, row_step, kMostRows / row_step * row_step, row_step},
          Range{"tile.tokens", tokens, token_step, tile::kLargestTile / token_step * token_step,
                token_step},
          Range{"tile.depth", depth, WeightBlock::kDepth, 2 * WeightBlock::kDepth,
                WeightBlock::kDepth},
          Range{"stages", config.stages, 2, kMostStages},
          Range{"x_stages", config.x_stages, 2, kMostStages},
          Range{"blocks_per_sm", config.blocks_per_sm, 1, 2},
          Range{"splits", config.splits, 1,
                config.schedule == Schedule::split_k ? tile::kMaxSharesPerTile : 1},
      })) {
    return error;
  }
  if (splits_in_cluster(config) && config.cluster != config.splits)
    return fault("cluster is {}, but with split_k must be 1 or splits, which is {}", config.cluster,
                 config.splits);
  return std::nullopt;
}

/// What ptxas needs for a consumer without spilling, as far as it can be told beforehand.
int registers_needed(const DecodeBlueprint& plan, const DecodeConfig& config) {
  const int fixed = plan.block.is_for_e4m3                             ? 18
                    : plan.has_partial_sums || plan.piece < kLongPiece ? 24
                                                                       : 40;
  constexpr int kPerSlab = 16;
  // Between the instructions of mma.sync, ptxas works ahead on all of a step's groups.
  const int for_groups =
      plan.is_hopper || plan.block.is_folded() ? 0 : 8 * (plan.block.groups() - 1);
  const int per_block = (plan.block.is_nvfp4() ? 12 : 10) + for_groups;
  const int blocks = config.tile.depth / WeightBlock::kDepth;
  const int for_place = plan.groups ? 8 : 0;
  return fixed + for_place + plan.sums.registers() * (plan.has_partial_sums ? 2 : 1) +
         plan.sums.slabs * (kPerSlab + per_block * blocks);
}

bool fits_in_registers(const DecodeBlueprint& plan, const DecodeConfig& config) {
  // ptxas wants each wgmma to fit in the registers at entry, whatever setmaxnreg adds later.
  constexpr int kBesideMultiply = 30;
  return config.tile.tokens / 2 + kBesideMultiply <= plan.team.registers_at_entry() &&
         registers_needed(plan, config) <=
             (plan.is_hopper ? plan.team.consumer_registers() : plan.team.registers_at_entry());
}

}  // namespace

bool rounds_weights(const DecodeProblem& problem) {
  const std::optional<DType>& scales = problem.weights.scale_type;
  return problem.round_weights && problem.weights.type == WeightType::int4 &&
         is_half(problem.activations) && (scales == problem.activations || scales == DType::f16);
}

void check_epilogue(const DecodeProblem& problem, const GemmEpilogue& epilogue) {
  require(!epilogue.is_gated() || problem.n % 2 == 0,
          "n is {}, but must be even with a gated epilogue", problem.n);
}

DecodeConfig kernel_config(DecodeConfig config, bool runs_any_schedule) {
  if (splits_in_cluster(config)) return config;
  // Deep tiles are for short launches, which the code for splits would slow down by up to 7%.
  if ((runs_any_schedule && config.tile.depth == WeightBlock::kDepth) ||
      config.schedule != Schedule::data_parallel)
    config.schedule = Schedule::hybrid;
  config.splits = 1;
  return config;
}

void check_problem(const DecodeProblem& problem, Arch arch) {
  if (!can_run(arch, Arch::sm_80))
    fail(ErrorCode::unsupported, "the target is {}, but decode needs sm_80 or later",
         to_string(arch));
  const WeightBlock checked{problem.weights, problem.activations};
  if (!is_half(problem.output))
    fail(ErrorCode::unsupported, "the output is {}, but must be bf16 or f16",
         to_string(problem.output));
  require(problem.m >= 0 && problem.m <= kMaxSize, "m is {}, but must be 0 to {}", problem.m,
          kMaxSize);
  require(problem.n >= 1 && problem.n <= kMaxSize, "n is {}, but must be 1 to {}", problem.n,
          kMaxSize);
  const int step = std::min(problem.weights.group, WeightBlock::kWordDepth);
  require(problem.k >= step && problem.k <= kMaxSize && problem.k % step == 0,
          "k is {0}, but must be a multiple of {1} from {1} to {2}", problem.k, step, kMaxSize);
  require(
      problem.packed_k() >= problem.k && problem.sorted_k <= kMaxSize && problem.sorted_k % 32 == 0,
      "sorted_k is {}, but must be 0, or a multiple of 32 from k to {}", problem.sorted_k,
      kMaxSize);
}

std::string kernel_name(const DecodeProblem& problem) {
  const WeightFormat& format = problem.weights;
  const std::string scales =
      format.scale_type ? formatted("_g{}_{}", format.group, to_string(*format.scale_type)) : "";
  return formatted("decode_{}{}{}{}_x_{}_y_{}{}", to_string(format.type), scales,
                   format.has_zero_points ? "_zp" : "", rounds_weights(problem) ? "_rounded" : "",
                   to_string(problem.activations), to_string(problem.output),
                   problem.n % 2 == 0 ? "" : "_odd_n");
}

int shared_limit(Arch arch, int blocks_per_sm) {
  constexpr int kReservedPerBlock = 1024;
  return (max_shared_bytes(arch) + kReservedPerBlock) / blocks_per_sm - kReservedPerBlock;
}

DecodeBlueprint::DecodeBlueprint(const DecodeProblem& problem, const DecodeConfig& config,
                                 Arch arch, const tile::Groups::Spec& grouping)
    : is_hopper{has_wgmma(arch)},
      block{problem.weights, problem.activations},
      rounds{rounds_weights(problem)},
      rounds_at_once{rounds && problem.weights.scale_type == DType::bf16 &&
                     !problem.weights.has_zero_points},
      has_partial_sums{(!block.is_folded() && !rounds) || (is_hopper && block.is_for_e4m3)},
      piece{piece_for(*this, config.tile)},
      slabs{config.tile.rows / WeightBlock::kRows},
      slab_step_bytes{config.tile.depth / WeightBlock::kDepth * block.bytes()},
      team{config.consumers, sharers_of(config), 1, config.blocks_per_sm,
           config.cluster / sharers_of(config)},
      sums{slabs / config.consumers, config.tile.tokens},
      weight_ring{memory,
                  config.stages,
                  {.is_filled_by_threads = !is_hopper,
                   .is_read_by_threads = true,
                   .is_released_after_use = true}},
      x_ring{
          memory,
          config.x_stages,
          {!is_hopper || grouping.gathers, !is_hopper, tile::kWarpgroupSize / (is_hopper ? 2 : 1)}},
      x{x_ring.add(memory, "tiles of X",
                   {problem.activations, tile::Major::k, config.tile.tokens, config.tile.depth,
                    team.blocks()})},
      weights{weight_ring.add(memory, "weights and scales", slabs * slab_step_bytes)} {
  if (splits_in_cluster(config)) cluster_sums.emplace(memory, team, sums.registers());
  if (grouping.groups != 0) {
    constexpr int kBusyProducerRegisters = 32;
    groups.emplace(memory, grouping, config.tile.rows, config.tile.tokens, false, is_hopper);
    groups->narrow(tile::kCoreRows * (config.tile.tokens > kMostDecodeTokens / 2 ? 2 : 1));
    team.producer_registers = kBusyProducerRegisters;
  }
  if (is_hopper && !cluster_sums) courier.emplace(memory, sums.registers());
  is_staggered = is_hopper && config.consumers > 1 && gains_by_turns(*this, config.tile.tokens);
  // A quantizer can then get ready beside the launch before it, and run beside the one after it.
  if (is_hopper && block.is_for_e4m3 && config.blocks_per_sm == 1) {
    team.spare_registers = kTokenThreads * kQuantizerRegisters;
    if (!fits_in_registers(*this, config)) team.spare_registers = 0;
  }
}

std::optional<Error> shape_fault(const DecodeProblem& problem, const DecodeConfig& config,
                                 Arch arch, const tile::Groups::Spec& grouping) {
  if (auto error = range_fault(config, arch)) return error;
  const DecodeBlueprint plan{problem, config, arch, grouping};
  if (fits_in_registers(plan, config)) return std::nullopt;
  const int needed = registers_needed(plan, config);
  const int room = plan.is_hopper ? plan.team.consumer_registers() : plan.team.registers_at_entry();
  return fault(
      "tile is {}x{}x{}, which takes about {} registers a thread with {} consumers, but the limit "
      "is {}",
      config.tile.rows, config.tile.tokens, config.tile.depth, needed, config.consumers,
      needed > room ? room : plan.team.registers_at_entry());
}

std::optional<Error> config_fault(const DecodeProblem& problem, const DecodeConfig& config,
                                  Arch arch) {
  if (auto error = shape_fault(problem, config, arch)) return error;
  const int bytes = DecodeBlueprint{problem, config, arch}.memory.bytes();
  const int limit = shared_limit(arch, config.blocks_per_sm);
  if (bytes <= limit) return std::nullopt;
  return fault(
      "stages is {} and x_stages is {}, which take {} bytes of shared memory, but the limit is {}",
      config.stages, config.x_stages, bytes, limit);
}

std::int64_t tokens_per_launch(const DecodeProblem& problem, const DecodeConfig& config) {
  constexpr std::int64_t kMostTokens = 1 << 16;
  constexpr std::int64_t kMostPartialSums = 1 << 23;
  const std::int64_t most =
      config.splits == 1 || splits_in_cluster(config)
          ? kMostTokens
          : kMostPartialSums / config.splits / round_up(problem.n, config.tile.rows);
  return std::max<std::int64_t>(most / config.tile.tokens, 1) * config.tile.tokens;
}

std::size_t sorted_x_bytes(const DecodeProblem& problem, const DecodeConfig& config) {
  return std::min(problem.m, tokens_per_launch(problem, config)) * problem.sorted_k *
         size_of(problem.activations);
}

std::size_t quantized_x_bytes(const DecodeProblem& problem, const DecodeConfig& config) {
  constexpr std::size_t kL2LineBytes = 128;
  const std::int64_t tokens = std::min(problem.m, tokens_per_launch(problem, config));
  return round_up(tokens * (problem.k + sizeof(float)), kL2LineBytes);
}

std::uint32_t steps_before_signal(const DecodeConfig& config, const DecodeBlueprint& plan,
                                  const tile::HostPartition& partition) {
  // Blocks with uneven work end at different times, and an SM that is idle by then would get two of
  // the next launch's.
  const bool is_even =
      config.schedule == Schedule::data_parallel ||
      (config.schedule == Schedule::split_k && partition.shares == partition.workers);
  if (!is_even) return 0;
  // Otherwise it is nearly all of them, so that the next launch's weights follow these with no gap.
  // Its blocks take about as long to start as an SM takes to get so many bytes.
  constexpr int kLeadBytes = 48 << 10;
  const auto steps = static_cast<int>(
      partition.shares / partition.workers *
      (partition.split_tiles == 0 ? partition.tile_steps : partition.short_length).value);
  return std::max(std::min(steps, config.stages), steps - kLeadBytes / plan.weights.stride);
}

tile::WorkParameter divide_work(const DecodeProblem& problem, const DecodeConfig& config,
                                int sm_count) {
  const int height = config.tile.rows * sharers_of(config);
  // A token has four times the bytes of a row of weights, which is what the order should weigh.
  const tile::TileGrid grid{ceil_div(problem.n, height), ceil_div(problem.m, config.tile.tokens),
                            height, 4 * config.tile.tokens};
  const std::int64_t tiles = grid.rows * grid.columns;
  // Parts that meet in their cluster have a block each.
  const std::int64_t workers =
      splits_in_cluster(config) ? tiles * config.splits : sm_count / config.cluster;
  const tile::Workload load{tiles, ceil_div(problem.packed_k(), config.tile.depth), workers};
  if (load.tiles > tile::kMaxSteps / load.tile_steps)
    fail(ErrorCode::unsupported, "there are {} tiles of {} K steps, but the limit is {} steps",
         load.tiles, load.tile_steps, tile::kMaxSteps);
  return {tile::partition_work(load, config.schedule, config.splits),
          tile::order_tiles(grid, sm_count / config.cluster, false)};
}

}  // namespace ptxgen::decode_detail
