#include <ptxgen/detail/grouped/blueprint.hpp>

#include <cmath>

#include <ptxgen/detail/decode/defaults.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

namespace ptxgen {
namespace grouped_detail {
namespace {

// Rough figures of an H100. They decide only whether the tiles of the last wave are split.
constexpr double kMemoryBytesPerUs = 3e6;
constexpr double kLoneSmBytesPerUs = 60e3;
constexpr double kUnpackedBytesPerUs = 28e3;
constexpr double kHalfProductsPerUs = 3e6;
constexpr double kFixupUs = 3;
constexpr double kShortestPartUs = 1.5;
constexpr double kMostParts = 8;
constexpr double kDrawnPartUs = 12;
constexpr std::int64_t kMostDrawnParts = 3;

std::string kernel_name(const GroupedProblem& problem) {
  return formatted("grouped_{}{}_{}", tile::Groups::Plan::capacity_for(problem.groups),
                   problem.gathers ? "_gathered" : "",
                   problem.packed ? decode_detail::kernel_name(as_decode(problem))
                                  : gemm_detail::kernel_name(as_gemm(problem)));
}

void check_schedule(Schedule schedule) {
  require(schedule == Schedule::data_parallel || schedule == Schedule::hybrid,
          "schedule is {}, but a grouped product has data_parallel or hybrid", to_string(schedule));
}

}  // namespace

GemmProblem as_gemm(const GroupedProblem& problem) {
  return {.m = problem.m,
          .n = problem.n,
          .k = problem.k,
          .dtype = problem.dtype,
          .transb = problem.transw,
          .output = problem.output,
          .scales = problem.scales};
}

DecodeProblem as_decode(const GroupedProblem& problem) {
  return {problem.m,     problem.n,
          problem.k,     problem.packed.value(),
          problem.dtype, problem.output.value_or(decode_detail::default_output(problem.dtype))};
}

void check_problem(const GroupedProblem& problem, Arch arch) {
  require(problem.groups >= 1 && problem.groups <= kMostGroups, "groups is {}, but must be 1 to {}",
          problem.groups, kMostGroups);
  require(problem.n >= 1 && problem.k >= 1, "n is {} and k is {}, but each must be at least 1",
          problem.n, problem.k);
  if (problem.transw != Transpose::t && (problem.packed || !is_half(problem.dtype)))
    fail(ErrorCode::unsupported, "transw is {}, but only 16-bit weights can be stored as K x N",
         to_string(problem.transw));
  const int vector = tile::kCoreRowBytes / size_of(problem.dtype);
  require(!problem.gathers || problem.k % vector == 0,
          "k is {}, but must be a multiple of {} for rows to be gathered", problem.k, vector);
  if (!problem.packed) {
    if (size_of(problem.dtype) > 2)
      fail(ErrorCode::unsupported, "dtype is {}, but a grouped product takes bf16, f16, FP8 or s8",
           to_string(problem.dtype));
    return gemm_detail::check_problem(as_gemm(problem), arch);
  }
  decode_detail::check_problem(as_decode(problem), arch);
  require(problem.scales != GemmScales::block,
          "scales is block, but with packed weights each row of X has one");
  constexpr int kRows = decode_detail::WeightBlock::kRows;
  require(problem.n % kRows == 0 && problem.n * problem.groups <= decode_detail::kMaxSize,
          "n is {}, but packed weights need a multiple of {}, and at most {} in all groups",
          problem.n, kRows, decode_detail::kMaxSize);
}

std::string kernel_key(const GroupedPlan& plan, const GemmEpilogue& epilogue) {
  const GroupedProblem& problem = plan.problem;
  return formatted("{} {} {}", kernel_name(problem), to_string(plan.config),
                   problem.packed
                       ? decode_detail::kernel_key(as_decode(problem), epilogue, plan.arch)
                       : gemm_detail::kernel_key(as_gemm(problem), epilogue, plan.arch));
}

GroupedBlueprint::GroupedBlueprint(const GroupedProblem& problem, const GroupedConfig& config,
                                   Arch arch) {
  require(problem.packed.has_value() == std::holds_alternative<DecodeConfig>(config),
          "the config is {}, but must be {}", to_string(config),
          problem.packed ? "decode's" : "a GEMM's");
  const Schedule schedule = std::visit([](const auto& each) { return each.schedule; }, config);
  check_schedule(schedule);
  may_split = schedule == Schedule::hybrid;
  const auto take = [&](const auto& blueprint) {
    team = blueprint.team;
    shared_bytes = blueprint.memory.bytes();
    sum_registers = blueprint.sums.registers();
    groups = blueprint.groups.value();
  };
  if (const auto* own = std::get_if<DecodeConfig>(&config)) {
    if (const auto fault =
            decode_detail::shape_fault(as_decode(problem), *own, arch, grouping_of(problem)))
      throw Error{*fault};
    require(round_up(problem.k, decode_detail::WeightBlock::kDepth) % own->tile.depth == 0,
            "tile.depth is {}, but k is {}, which allows only {}", own->tile.depth, problem.k,
            decode_detail::WeightBlock::kDepth);
    take(decode.emplace(as_decode(problem), *own, arch, grouping_of(problem)));
    std::tie(outputs, tokens, depth) = std::tie(own->tile.rows, own->tile.tokens, own->tile.depth);
    weight_bytes = decode->weights.stride;
    return;
  }
  const auto& own = std::get<GemmConfig>(config);
  require(own.loads == GemmLoads::vectors, "loads is elements, but a grouped product has vectors");
  if (own.native)
    fail(ErrorCode::unsupported, "native is chosen, but a grouped product has no such path");
  if (const auto fault = gemm_detail::config_fault(as_gemm(problem), own, arch))
    throw Error{*fault};
  take(gemm.emplace(as_gemm(problem), own, arch, grouping_of(problem)));
  if (const auto fault = gemm_detail::register_fault(own, *gemm)) throw Error{*fault};
  std::tie(tokens, outputs, depth) = std::tie(own.tile.m, own.tile.n, own.tile.k);
  weight_bytes = outputs * depth * size_of(problem.dtype);
  has_tokens_in_rows = !own.swapped;
}

tile::GroupsParameter GroupedBlueprint::work(const GroupedProblem& problem, int sm_count) const {
  const int along_tokens = has_tokens_in_rows ? team.cluster_rows : team.cluster_columns;
  const std::int64_t weight_tiles = ceil_div(problem.n, outputs * (team.blocks() / along_tokens));
  const std::int64_t token_tiles =
      problem.m / tokens / along_tokens + std::min(problem.groups, problem.m);
  const std::int64_t steps = ceil_div(problem.k, depth);
  if (token_tiles > tile::kMaxSteps / weight_tiles / steps) {
    fail(ErrorCode::unsupported,
         "there may be {} x {} tiles of {} K steps, but the limit is {} steps", token_tiles,
         weight_tiles, steps, tile::kMaxSteps);
  }
  require(team.blocks() <= sm_count, "a cluster has {} blocks, but there are {} SMs", team.blocks(),
          sm_count);

  const double tile_bytes = 1.0 * weight_bytes * static_cast<double>(steps);
  const double products = 1.0 * tokens * outputs * depth * static_cast<double>(steps);
  const double lone_us = std::max(tile_bytes / (decode ? kUnpackedBytesPerUs : kLoneSmBytesPerUs),
                                  products * size_of(problem.dtype) / 2 / kHalfProductsPerUs);
  const auto parts =
      static_cast<std::int64_t>(std::clamp(lone_us / kShortestPartUs, 1.0, kMostParts));
  const std::int64_t most_parts = may_split ? std::min(parts, steps) : 1;
  const std::int64_t workers = std::clamp<std::int64_t>(token_tiles * weight_tiles * most_parts, 1,
                                                        sm_count / team.blocks());

  // Splitting a wave gains nothing once its tiles keep the memory busy by themselves.
  const auto gains = [&](std::int64_t tiles) {
    const double share = static_cast<double>(tiles) / static_cast<double>(workers);
    const double memory_us = tokens > tile::kSlabRows ? 0
                                                      : static_cast<double>(tiles) * team.blocks() *
                                                            tile_bytes / kMemoryBytesPerUs;
    return std::max(lone_us * share, memory_us) + kFixupUs < lone_us;
  };
  std::int64_t left_over = most_parts > 1 ? workers - 1 : 0;
  while (left_over > 0 && !gains(left_over)) --left_over;

  // A tile's parts leave SMs idle for less long at the end, but each costs a fix-up.
  const std::int64_t drawn_parts =
      may_split && groups->has_leader && tokens > tile::kSlabRows &&
              token_tiles * weight_tiles > tile::Groups::kFewestDrawnWaves * workers
          ? std::clamp<std::int64_t>(std::lround(std::sqrt(lone_us / kDrawnPartUs)), 1,
                                     std::min(kMostDrawnParts, steps))
          : 0;

  const auto word = [](std::int64_t number) { return static_cast<std::uint32_t>(number); };
  return {0,
          word(problem.groups),
          word(problem.m),
          word(weight_tiles),
          word(steps),
          word(workers),
          word(left_over),
          word(most_parts),
          word(drawn_parts)};
}

detail::WorkspaceLayout GroupedBlueprint::workspace(const tile::GroupsParameter& work) const {
  if (work.most_left_over == 0 && work.drawn_parts == 0) return {};
  tile::HostPartition widest{};
  widest.split_shares = widest.split_tiles = work.workers;
  detail::WorkspaceLayout layout{tile::reduction_needs(widest, team, sum_registers)};
  layout.reduction.counter_bytes += sizeof(std::uint32_t);
  return layout;
}

}  // namespace grouped_detail

std::string to_string(const GroupedProblem& problem) {
  using namespace grouped_detail;
  return formatted("{} groups{}, {}", problem.groups, problem.gathers ? " gathered" : "",
                   problem.packed ? to_string(as_decode(problem)) : to_string(as_gemm(problem)));
}

std::string to_string(const GroupedConfig& config) {
  return std::visit([](const auto& each) { return to_string(each); }, config);
}

KernelSource generate_grouped(const GroupedProblem& problem, const GroupedConfig& config, Arch arch,
                              const GemmEpilogue& epilogue) {
  using namespace grouped_detail;
  check_problem(problem, arch);
  const GroupedBlueprint plan{problem, config, arch};
  require(plan.shared_bytes <= max_shared_bytes(arch),
          "the config takes {} bytes of shared memory, but the limit is {}", plan.shared_bytes,
          max_shared_bytes(arch));
  return plan.decode ? decode_detail::generate_product(kernel_name(problem), as_decode(problem),
                                                       std::get<DecodeConfig>(config), *plan.decode,
                                                       arch, epilogue)
                     : gemm_detail::generate_product(kernel_name(problem), as_gemm(problem),
                                                     std::get<GemmConfig>(config),
                                                     plan.gemm.value(), epilogue);
}

}  // namespace ptxgen
