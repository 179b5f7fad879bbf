#include "device/decode_rig.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

TEST_CASE_FIXTURE(DecodeRig,
                  "random layers match float64 under any config that the planner weighs") {
  Random random{test_seed()};
  for (int i = 0; i < scaled(72, 15); ++i) {
    const DType activations = kActivationTypes[i % 3];
    const bool is_nvfp4 = i % 6 >= 4;
    detail::LayerRecipe recipe{
        is_nvfp4 ? WeightType::nvfp4
                 : random.pick({WeightType::int4, WeightType::int4, WeightType::mxfp4}),
        random.pick({1, 8}) * random.size(scaled(1000, 40)),
        (is_nvfp4 ? 16 : 32) * random.size(scaled(200, 32))};
    if (recipe.type == WeightType::int4) {
      recipe.group = random.pick<std::int64_t>({32, 64, 128, recipe.k});
      recipe.has_zero_points = random.pick({false, true});
      recipe.has_act_order = random.pick({false, false, true});
    }
    recipe.has_bias = random.pick({false, true});
    QuantizedLayer layer = detail::random_layer(recipe, random.bits());
    if (recipe.type == WeightType::int4 && i % 5 == 0) layer.scales[0] = 1e-3F;
    const DType output = random.pick({DType::bf16, DType::f16});
    const Tokens tokens{activations, random.size(scaled(400, 100)), layer.k, random.bits(),
                        random.pick({0, 16})};

    DecodeOptions options{
        .arch = random.pick({Arch::sm_90a, Arch::sm_90a, Arch::sm_80, Arch::sm_89}),
        .weights_are_constant = i % 2 == 0};
    const std::vector<DecodePlan> plans = decode_candidates(
        pack_weights(layer, activations).problem(tokens.x.shape().lines, activations, output),
        device.info(), options);
    options.config = exactly(plans[random.bits() % plans.size()].config);
    expect_match(layer, tokens, options, output, random.pick({0, 0, 3, 8}));
  }
}

TEST_CASE_FIXTURE(DecodeRig, "so do layers with bf16 scales, rounded by any of the few kernels") {
  Random random{test_seed()};
  for (int i = 0; i < scaled(12, 3); ++i) {
    const detail::LayerRecipe recipe{.n = 8 * random.size(scaled(300, 40)),
                                     .k = 256 * random.size(scaled(16, 3)),
                                     .group = random.pick({32, 64, 128}),
                                     .has_bf16_scales = true};
    const QuantizedLayer layer = detail::random_layer(recipe, random.bits());
    const Tokens tokens{DType::bf16, 64 + random.size(scaled(900, 40)), layer.k, random.bits()};
    const DeviceWeights weights{device, prefer_bf16_scales(pack_weights(layer, DType::bf16))};
    DecodeProblem problem = weights.problem(tokens.x.shape().lines, DType::bf16, DType::bf16);
    problem.round_weights = true;
    const auto plans = decode_candidates(problem, device.info(), {.few_kernels = true});
    const DecodeConfig config = plans[random.bits() % plans.size()].config;
    const Decode product{device, problem, {.config = exactly(config), .few_kernels = true}};
    const detail::DeviceTokens data{device, tokens, DType::bf16, layer.n};
    const Workspace workspace{device, product.workspace_bytes()};
    DecodeArgs args = data.args();
    args.workspace = workspace;
    product.launch(weights, args);
    INFO(to_string(problem), " ", to_string(config));
    CHECK(detail::judge_decode(layer, tokens, data.download_y(), 1e8, {problem, {}, 1}).passed());
  }
}

TEST_CASE_FIXTURE(DecodeRig, "blocks of a cluster share their tokens, or the parts of one tile") {
  const QuantizedLayer layer = detail::random_layer({WeightType::int4, 328, 1024}, 1);
  for (const char* config :
       {"tile=128x32x256,cluster=2,schedule=stream_k", "tile=192x16x128,cluster=5,splits=5"})
    expect_match(layer, {DType::bf16, 30, layer.k, 2}, with({}, config));
}

TEST_CASE_FIXTURE(DecodeRig, "consumers that take turns match, over whole and split tiles") {
  const QuantizedLayer layer = detail::random_layer({WeightType::int4, scaled(5000, 200), 512}, 1);
  for (const char* config :
       {"tile=192x72x256,schedule=stream_k", "tile=128x64x128,schedule=data_parallel",
        "tile=128x80x128,cluster=2,splits=2"})
    expect_match(layer, {DType::bf16, scaled(700, 70), layer.k, 2}, with({}, config));
}

TEST_CASE_FIXTURE(DecodeRig,
                  "launches give the same bits while wgmma keeps shared memory busy" * kNeedsGpu) {
  const QuantizedLayer layer = detail::random_layer({WeightType::int4, 6144, 4096}, 1);
  const Layer prepared{device,
                       layer,
                       {DType::bf16, 4096, layer.k, 2},
                       with({}, "tile=192x96x128,blocks_per_sm=1,cluster=2,schedule=hybrid")};
  const HostMatrix first = prepared.result();
  for (int i = 0; i < 10; ++i) CHECK(same_bits(prepared.result(), first));
}

TEST_CASE_FIXTURE(DecodeRig, "the GEMM oracle agrees on the dequantized weights") {
  // With scales that are powers of two, the weights are exact in bf16.
  for (const WeightType type : {WeightType::int4, WeightType::mxfp4}) {
    QuantizedLayer layer = detail::random_layer({type, scaled(2048, 64), scaled(4096, 256)}, 1);
    for (float& scale : layer.scales) scale = std::copysign(std::exp2(std::logb(scale)), scale);
    const GemmProblem problem{40, layer.n, layer.k};
    HostMatrix plain{DType::bf16, {layer.n, layer.k}, layer.k};
    for (std::int64_t i = 0; i < layer.n * layer.k; ++i)
      plain.set(i / layer.k, i % layer.k, layer.weight(i / layer.k, i % layer.k));
    const Buffer b = device.allocate(plain.bytes().size());
    device.upload(b, plain.bytes().data(), b.size());
    const Layer prepared{device, layer, {DType::bf16, problem.m, layer.k, 2}, {}};
    const DecodeArgs args = prepared.args();
    CHECK(judge
              .check(problem, {.a = args.x, .b = b, .d = args.y},
                     [&] { prepared.decode.launch(prepared.weights, args); })
              .passed());
  }
}

TEST_CASE_FIXTURE(DecodeRig, "a product that expects a bare workspace clears it for each launch") {
  const QuantizedLayer layer = detail::random_layer({WeightType::int4, 200, 512}, 1);
  const Tokens tokens{DType::bf16, 20, layer.k, 2};
  const Layer prepared{device, layer, tokens,
                       with({.bare_workspace = true}, "tile=64x16x128,splits=3,cluster=1")};
  const Buffer bare = device.allocate(prepared.decode.workspace_bytes());
  DecodeArgs args = prepared.args();
  args.workspace = bare;
  for (const std::uint8_t dirt : std::array<std::uint8_t, 2>{0x5a, 0x01}) {
    device.fill(bare, dirt, bare.size());
    device.fill(args.y, 0, args.y.size().value());
    prepared.decode.launch(prepared.weights, args);
    CHECK(detail::judge_decode(layer, tokens, prepared.data.download_y()).passed());
  }
}

TEST_CASE_FIXTURE(DecodeRig,
                  "a launch takes fewer tokens and bare memory, and refuses what does not fit") {
  const QuantizedLayer layer =
      detail::random_layer({WeightType::int4, 64, 512, 128, false, true}, 1);
  const Tokens few{DType::bf16, 5, layer.k, 2};
  const Layer prepared{
      device, layer, {DType::bf16, 40, layer.k, 2}, with({}, "tile=64x16x128,schedule=stream_k")};
  const detail::DeviceTokens data{device, few, DType::bf16, layer.n};
  const Buffer bare = device.allocate(prepared.decode.workspace_bytes());
  device.fill(bare, 0x5a, bare.size());
  const auto launch = [&](const std::function<void(DecodeArgs&)>& change) {
    DecodeArgs args = data.args();
    args.workspace = bare;
    change(args);
    prepared.decode.launch(prepared.weights, args);
  };
  launch([](DecodeArgs&) {});
  launch([](DecodeArgs& args) { args = {.m = 0}; });
  CHECK_REFUSED("m is 41", launch([](DecodeArgs& args) { args.m = 41; }));
  CHECK_REFUSED("x has 5120 bytes", launch([](DecodeArgs& args) { args.m = 6; }));
  CHECK_REFUSED("ldy is 63", launch([](DecodeArgs& args) { args.ldy = 63; }));
  CHECK_REFUSED("y overlaps x", launch([](DecodeArgs& args) { args.y = args.x; }));
  CHECK_REFUSED("workspace has 0 bytes", launch([](DecodeArgs& args) { args.workspace = {}; }));
  CHECK_REFUSED("only e4m3", launch([](DecodeArgs& args) { args.token_scales = args.x; }));
  CHECK_REFUSED("packed for e4m3",
                prepared.decode.launch({device, pack_weights(layer, DType::e4m3)}, data.args()));
  CHECK_REFUSED("but the prepared one is",
                prepared.decode.launch(
                    {device, pack_weights(slice_outputs(layer, 0, 8), DType::f16)}, data.args()));
  CHECK(detail::judge_decode(layer, few, data.download_y()).passed());
}

}  // namespace
}  // namespace ptxgen::test
