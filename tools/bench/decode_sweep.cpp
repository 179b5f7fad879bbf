#include "bench/decode_sweep.hpp"

#include <map>
#include <thread>

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/detail/decode/defaults.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

#include "bench/ahead.hpp"
#include "bench/decode_bench.hpp"
#include "bench/sweep.hpp"
#include "costs/decode_variant.hpp"
#include "formats/csv.hpp"

namespace ptxgen::tools {
namespace {

using namespace decode_detail;

struct Job {
  Job(const Suite& suite, const SuiteRow& row) {
    const auto cell = [&](std::string_view name) -> const std::string& {
      const std::size_t index = std::ranges::find(suite.columns, name) - suite.columns.begin();
      require(index < row.cells.size(), "a row of the suite has no {}", name);
      return row.cells[index];
    };
    const DType activations = parse_dtype(cell("act"));
    problem = {.m = row.problem.m,
               .n = row.problem.n,
               .k = row.problem.k,
               .weights = default_format(parse_weight_type(cell("weights"))),
               .activations = activations,
               .output = default_output(activations)};
    variant = apply_variant(cell("variant"), problem, options);
    require(problem.m >= 1, "m is {}, so there is nothing to time", problem.m);
    check_problem(problem, Arch::sm_90a);
  }

  std::string_view variant;
  DecodeProblem problem;
  DecodeOptions options{.weights_are_constant = true};
};

/// Its kernels are in the disk cache when this returns.
std::vector<DecodeConfig> choose(const Job& job, const DeviceInfo& device, std::size_t count,
                                 const jit::Options& compiling) {
  // With a prompt, the one-call form picks among fewer, which the model must order too.
  const std::size_t most_shared = job.problem.m > kMostDecodeTokens ? count / 4 : 0;
  std::vector<DecodeConfig> configs = configs_to_time(
      decode_candidates(job.problem, device, job.options), count - most_shared,
      [](const DecodeConfig& config) {
        return formatted("{} {} {} {} {}", config.consumers, config.blocks_per_sm,
                         config.tile.depth, to_string(config.schedule), config.cluster > 1);
      });
  DecodeOptions few = job.options;
  few.few_kernels = true;
  const auto shared =
      most_shared == 0 ? std::vector<DecodePlan>{} : decode_candidates(job.problem, device, few);
  for (std::size_t i = 0; i < std::min(most_shared, shared.size()); ++i) {
    if (std::ranges::find(configs, shared[i].config) == configs.end())
      configs.push_back(shared[i].config);
  }
  for (const DecodeConfig& config : configs) {
    const KernelSource kernel = generate_decode(job.problem, kernel_config(config), device.arch);
    static_cast<void>(
        jit::compile({jit::Language::ptx, kernel.ptx, kernel.name}, device.arch, compiling));
  }
  return configs;
}

/// Random operands for problems of any size. Making each its own would take longer than timing it.
class Pools {
 public:
  explicit Pools(const Device& device) : device_{device} {}

  /// Enough to find L2 cold. Their row terms are more blocks, so the products mean nothing.
  std::vector<DeviceWeights> weights(const DecodeProblem& problem) {
    const WeightBlock block{problem.weights, problem.activations};
    const std::size_t bytes =
        block.layer_bytes(problem.n, problem.k) + rows_with_terms(problem.n) * sizeof(RowTerms);
    const std::size_t stride = round_up(bytes, block.bytes());
    const std::size_t copies = Replay::cold_sets(stride);
    const DeviceSpan pool =
        repeated(kernel_name({.weights = problem.weights, .activations = problem.activations}),
                 copies * stride, [&] { return random_blocks(problem); });
    std::vector<DeviceWeights> all;
    all.reserve(copies);
    for (std::size_t i = 0; i < copies; ++i)
      all.emplace_back(device_, problem, pool.subspan(i * stride, bytes));
    return all;
  }

  DeviceSpan numbers(DType dtype, std::int64_t count) {
    return repeated(std::string{to_string(dtype)}, count * size_of(dtype), [&] {
      const detail::Tokens tokens{dtype, 64, kSeedLength, 1};
      return std::vector(tokens.x.bytes().begin(), tokens.x.bytes().end());
    });
  }

 private:
  static constexpr int kSeedLength = 4096;

  static std::vector<std::byte> random_blocks(const DecodeProblem& problem) {
    const detail::LayerRecipe recipe{.type = problem.weights.type,
                                     .n = 512,
                                     .k = kSeedLength,
                                     .has_bf16_scales = problem.weights.scale_type == DType::bf16};
    const PackedWeights packed = pack_weights(detail::random_layer(recipe, 1), problem.activations);
    return recipe.has_bf16_scales ? prefer_bf16_scales(packed).blocks : packed.blocks;
  }

  DeviceSpan repeated(const std::string& name, std::size_t bytes,
                      const std::function<std::vector<std::byte>()>& make_seed) {
    Buffer& pool = pools_[name];
    if (pool.size() >= bytes) return pool;
    const std::vector<std::byte> seed = make_seed();
    const std::size_t size = std::bit_ceil(ceil_div(bytes, seed.size())) * seed.size();
    pool = device_.allocate(size);
    device_.upload(pool, seed.data(), seed.size());
    for (std::size_t done = seed.size(); done < size; done *= 2)
      device_.copy(pool.span().subspan(done), pool, done);
    device_.synchronize();
    return pool;
  }

  Device device_;
  std::map<std::string, Buffer> pools_;
};

void time_job(const Device& device, const Job& job, std::span<const DecodeConfig> configs,
              Pools& pools, const std::function<void(std::string)>& report) {
  const DecodeProblem& problem = job.problem;
  const OwnedStream stream = device.create_stream();
  const std::vector<DeviceWeights> copies = pools.weights(problem);
  const Replay floor = replay_floor(device, stream, copies, false);
  const double floor_us = std::min(floor.sample(), floor.sample());
  const DType x_type = job.options.quantize_from.value_or(problem.activations);
  const Buffer y = device.allocate(problem.m * problem.n * size_of(problem.output));
  DecodeArgs args{.x = pools.numbers(x_type, problem.m * problem.k), .y = y, .stream = stream};
  if (is_fp8(x_type)) args.token_scales = pools.numbers(DType::f16, 2 * problem.m);

  std::vector<Decode> products;
  std::size_t workspace_bytes = 0;
  for (const DecodeConfig& config : configs) {
    DecodeOptions options = job.options;
    options.config = exactly(config);
    workspace_bytes = std::max(workspace_bytes,
                               products.emplace_back(device, problem, options).workspace_bytes());
  }
  const Workspace workspace{device, workspace_bytes};
  const Buffer bare = device.allocate(workspace_bytes);
  args.workspace = job.options.bare_workspace ? WorkspaceRef{bare} : WorkspaceRef{workspace};
  const auto text = [](auto value) { return std::string{to_string(value)}; };
  for (const Decode& decode : products) {
    const Replay replay{device, stream,
                        [&](int launch) { decode.launch(copies[launch % copies.size()], args); },
                        kSweepReplayUs / 2};
    const DecodePlan& plan = decode.plan();
    report(csv_line({text(problem.weights.type), text(problem.activations),
                     std::string{job.variant}, std::to_string(problem.m), std::to_string(problem.n),
                     std::to_string(problem.k), text(plan.arch), std::to_string(plan.sm_count),
                     std::to_string(std::llround(device.info().memory_bandwidth / 1e9)),
                     text(plan.config), formatted("{:.2f}", floor_us),
                     formatted("{:.2f}", std::min(replay.sample(), replay.sample()))}));
  }
}

}  // namespace

void sweep_decode(const Device& device, const Suite& suite, std::size_t count,
                  const jit::Options& compiling, const std::function<void(std::string)>& report) {
  std::vector<Job> jobs;
  jobs.reserve(suite.rows.size());
  for (const SuiteRow& row : suite.rows) jobs.emplace_back(suite, row);
  Ahead<std::vector<DecodeConfig>> choices{
      jobs.size(), std::max(std::thread::hardware_concurrency(), 1U),
      [&](std::size_t i) { return choose(jobs[i], device.info(), count, compiling); }};
  Pools pools{device};
  for (const Job& job : jobs) time_job(device, job, choices.next().get(), pools, report);
}

}  // namespace ptxgen::tools
