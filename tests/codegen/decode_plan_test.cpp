#include <ptxgen/kernels/decode.hpp>

#include <set>

#include <ptxgen/detail/burn/plan.hpp>
#include <ptxgen/detail/decode/workspace.hpp>
#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/detail/limits.hpp>

#include "support/checks.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

using namespace decode_detail;

const DeviceInfo kH100 = describe_device(Arch::sm_90a);

DecodePlan plan(const DecodeProblem& problem, std::string_view config = "") {
  return plan_decode(problem, kH100, {.config = parse_decode_choices(config)});
}

DecodeProblem any_problem(Random& random) {
  DecodeProblem problem{random.size(400), 8 * random.size(4000), 32 * random.size(600)};
  problem.weights = random.pick<WeightFormat>(
      {{}, kMxfp4Format, {WeightType::int4, 32, DType::f32, true}, {WeightType::int4, 64}});
  problem.activations = random.pick<DType>({DType::bf16, DType::f16, DType::e4m3});
  problem.sorted_k = random.pick<std::int64_t>({0, 0, problem.k + 128});
  return problem;
}

TEST_CASE("decode's candidates fit the device, come fastest first, and can be asked for by name") {
  Random random{1};
  for (int i = 0; i < 60; ++i) {
    const DecodeProblem problem = any_problem(random);
    DeviceInfo device = describe_device(
        random.pick<Arch>({Arch::sm_80, Arch::sm_86, Arch::sm_90a, Arch::sm_90a, Arch::sm_121}));
    device.sm_count = random.between(1, 150);
    device.shared_bytes_per_block = random.between(48, 300) << 10;
    INFO(to_string(problem), " on ", device.name, " with ", device.shared_bytes_per_block);
    const std::vector<DecodePlan> plans = decode_candidates(problem, device);
    REQUIRE(std::ranges::is_sorted(plans, {}, &DecodePlan::estimated_us));
    for (const DecodePlan& each : plans) {
      REQUIRE(each.shared_bytes * each.config.blocks_per_sm <= device.shared_bytes_per_block);
      REQUIRE(each.shared_bytes <= max_shared_bytes(device.arch));
      REQUIRE((each.grid_size <= device.sm_count || splits_in_cluster(each.config)));
      const DecodeOptions named{.config = parse_decode_choices(to_string(each.config))};
      REQUIRE(plan_decode(problem, device, named).config == each.config);
    }
  }
}

TEST_CASE("a decode plan's workspace is enough for every smaller number of tokens") {
  Random random{2};
  for (int i = 0; i < 40; ++i) {
    const DecodeProblem problem = any_problem(random);
    for (const DecodePlan& each : decode_candidates(problem, kH100)) {
      const DecodeBlueprint blueprint{problem, each.config, each.arch};
      DecodeProblem fewer = problem;
      fewer.m = random.between<std::int64_t>(
          1, std::min(problem.m, tokens_per_launch(problem, each.config)));
      const detail::WorkspaceLayout layout = workspace_layout(
          fewer, each.config, blueprint, divide_work(fewer, each.config, each.sm_count).partition);
      INFO(to_string(fewer), " ", to_string(each.config));
      REQUIRE(layout.bytes() <= each.workspace_bytes);
      REQUIRE(layout.has_room_for_counters());
    }
  }
}

TEST_CASE("decode splits a small layer over the GPU, and leaves a large one whole") {
  CHECK(plan({1, 1024, 8192}).grid_size >= 64);
  CHECK(plan({4096, 16384, 1024}).config.splits == 1);
  CHECK(plan({8, 4096, 4096}, "splits=4,cluster=4").workspace_bytes == 0);
  CHECK(plan({8, 4096, 4096}, "splits=4,cluster=1").workspace_bytes > 0);
}

TEST_CASE("with few_kernels, all layers and prompts share at most 25 kernels, which lose little") {
  Random random{3};
  std::set<std::string> kernels;
  double loss = 0;
  constexpr int kProblems = 60;
  for (int i = 0; i < kProblems; ++i) {
    const DecodeProblem problem{64 + random.size(4000), 1024 + 64 * random.size(400),
                                2048 + 256 * random.size(60)};
    const DecodePlan few = plan_decode(problem, kH100, {.few_kernels = true});
    kernels.insert(to_string(kernel_config(few.config, true)));
    loss += few.estimated_us / plan(problem).estimated_us / kProblems;
  }
  CHECK(kernels.size() <= 25);
  CHECK(loss < 1.03);
}

TEST_CASE("decode's planner offers no Stream-K that splits nothing") {
  const DecodeProblem one_wave{88, 64 * kH100.sm_count, 2048};
  const auto plans =
      decode_candidates(one_wave, kH100, {.config = parse_decode_choices("tile=64x88x128")});
  CHECK(std::ranges::count(plans, Schedule::stream_k,
                           [](const DecodePlan& each) { return each.config.schedule; }) == 0);
  CHECK(plan(one_wave, "tile=64x88x128,schedule=stream_k").config.schedule == Schedule::stream_k);
}

TEST_CASE("decode counts on as many SMs for its clusters as a GEMM does") {
  const int usable = detail::Limits{kH100}.sms_in_clusters(6);
  const auto us_with = [](std::int64_t tiles) {
    return plan({8, 64 * tiles, 32768}, "tile=64x8x128,blocks_per_sm=1,splits=6,cluster=6")
        .estimated_us;
  };
  // One more cluster than fit takes a second wave.
  CHECK(us_with(usable / 6 + 1) > 1.5 * us_with(usable / 6));
}

TEST_CASE("decode needs no remote stores from a driver that lacks them") {
  DeviceInfo device = kH100;
  device.driver_version = 12000;
  for (const DecodePlan& each : decode_candidates({8, 4096, 4096}, device))
    CHECK_FALSE(splits_in_cluster(each.config));
}

TEST_CASE("a batch-invariant decode cuts K in the same places for any number of tokens") {
  const auto cuts = [](std::int64_t m) {
    const DecodeConfig config =
        plan_decode({m, 2048, 8192}, kH100, {.batch_invariant = true}).config;
    return std::tuple{config.schedule, config.splits, config.tile.depth};
  };
  for (const std::int64_t m : {7, 64, 200, 5000}) CHECK(cuts(m) == cuts(1));
}

TEST_CASE("a decode that cannot run is refused, naming the field and the limit") {
  const DecodeProblem problem{8, 4096, 4096};
  CHECK_REFUSED("n is 0, but must be 1 to", plan({8, 0, 128}));
  CHECK_REFUSED("k is 24, but must be a multiple of 16", plan({8, 8, 24, kNvfp4Format}));
  CHECK_REFUSED("nvfp4 needs bf16 or f16", plan({8, 8, 128, kNvfp4Format, DType::e4m3}));
  CHECK_REFUSED("must be e4m3 for nvfp4", plan({8, 8, 128, {WeightType::nvfp4, 16}}));
  CHECK_REFUSED("k is 48", plan({8, 8, 48}));
  CHECK_REFUSED("tile.rows is 100", plan(problem, "tile=100x8x128"));
  CHECK_REFUSED("k is 384, which allows only 128", plan({8, 64, 384}, "tile=64x8x256"));
  CHECK_REFUSED("must be 1 or splits", plan(problem, "splits=4,cluster=2"));
  CHECK_REFUSED("sm_count is 0", plan_decode(problem, kH100, {.sm_count = 0}));
  CHECK_REFUSED("needs sm_80", plan_decode(problem, describe_device(Arch::sm_75)));
  CHECK_REFUSED("the target is sm_90a, but the device is sm_80",
                plan_decode(problem, describe_device(Arch::sm_80), {.arch = Arch::sm_90a}));
  DeviceInfo small = kH100;
  small.shared_bytes_per_block = 48 << 10;
  CHECK_REFUSED("but the device has 49152",
                plan_decode(problem, small,
                            {parse_decode_choices("tile=64x8x128,stages=20,blocks_per_sm=1")}));
  CHECK(plan_decode(problem, kH100, {.sm_count = 1000}).sm_count == 132);
}

TEST_CASE("the burn test's products heed the device's shared memory too") {
  DeviceInfo small = kH100;
  small.shared_bytes_per_block = 64 << 10;
  for (const auto& each : burn_detail::product_shapes(BurnProfile::fp16_tensor, small))
    CHECK(gemm_detail::GemmBlueprint{each.problem, each.config, each.arch}.memory.bytes() <=
          64 << 10);
}

}  // namespace
}  // namespace ptxgen::test
