// gemm() and decode_tokens(), and the workspaces that they keep.

#include <future>

#include <ptxgen/detail/cuda.hpp>

#include "device/decode_rig.hpp"

namespace ptxgen::test {
namespace {

HostGemm packed(const GemmProblem& problem, std::uint64_t seed) {
  const auto length = [&](GemmOperand operand) { return stored_shape(problem, operand).length; };
  return {problem, {length(GemmOperand::a), length(GemmOperand::b), length(GemmOperand::c)}, seed};
}

/// Runs `compute(0)` and `compute(1)` many times over in two threads. Each returns its result.
int results_that_change(int calls, const std::function<HostMatrix(int)>& compute) {
  const HostMatrix first[] = {compute(0), compute(1)};
  const auto count = [&](int own) {
    int changed = 0;
    for (int i = 0; i < calls; ++i) changed += same_bits(compute(own), first[own]) ? 0 : 1;
    return changed;
  };
  std::future<int> other = std::async(std::launch::async, count, 1);
  const int own = count(0);
  return own + other.get();
}

TEST_CASE_FIXTURE(Rig, "two threads on one stream each get their own product") {
  for (const GemmProblem& problem :
       {GemmProblem{8, 8, 33}, scaled<GemmProblem>({16, 512, 16384}, {8, 8, 2049})}) {
    const DeviceGemm data[] = {{device, packed(problem, 1)}, {device, packed(problem, 2)}};
    CHECK(judge.check(problem, data[0].args(), [&] { gemm(device, problem, data[0].args()); })
              .passed());
    CHECK(results_that_change(scaled(5000, 3), [&](int own) {
            gemm(device, problem, data[own].args());
            return data[own].download_c();
          }) == 0);
  }
}

TEST_CASE_FIXTURE(Rig, "two threads on one stream each get their own tokens decoded") {
  const QuantizedLayer layer = detail::random_layer({.n = 8, .k = 256, .has_act_order = true}, 1);
  const DeviceWeights weights{device, pack_weights(layer, DType::e4m3)};
  const detail::DeviceTokens data[] = {
      {device, {DType::bf16, 2, layer.k, 1}, DType::bf16, layer.n},
      {device, {DType::bf16, 2, layer.k, 2}, DType::bf16, layer.n}};
  CHECK(results_that_change(scaled(5000, 3), [&](int own) {
          DecodeArgs args = data[own].args();
          args.m = 2;
          decode_tokens(device, weights, {}, args);
          return data[own].download_y();
        }) == 0);
}

TEST_CASE_FIXTURE(Rig, "a workspace is outgrown while earlier launches still need it") {
  const OwnedStream stream = device.create_stream();
  std::vector<std::pair<GemmProblem, DeviceGemm>> products;
  for (const std::int64_t m : {1, 8, 16}) {
    const GemmProblem problem{m, 8, scaled(400'001, 2001)};
    gemm(device, problem,
         products.emplace_back(problem, DeviceGemm{device, packed(problem, 1)}).second.args());
  }
  std::vector<HostMatrix> expected;
  expected.reserve(products.size());
  for (const auto& [problem, data] : products) expected.push_back(data.download_c());
  for (const auto& [problem, data] : products) {
    GemmArgs args = data.args();
    args.stream = stream;
    device.fill(args.c, 0, args.c.size().value(), stream);
    gemm(device, problem, args);
  }
  release_workspaces(device);
  for (std::size_t i = 0; i < products.size(); ++i)
    CHECK(same_bits(products[i].second.download_c(stream), expected[i]));
}

TEST_CASE_FIXTURE(Rig, "short lines match, whether they are padded little or not copied at all") {
  judge = oracle::GemmOracle{device, oracle::Reference::cpu};
  for (const auto& [problem, loads] : std::initializer_list<std::pair<GemmProblem, GemmLoads>>{
           {{9000, 3, 7}, GemmLoads::vectors},
           {{9000, 8, 7, DType::e4m3, Transpose::t}, GemmLoads::vectors},
           {{.m = 225, .n = 1, .k = 4, .dtype = DType::f16, .batch = scaled(65536, 300)},
            GemmLoads::elements}}) {
    const Product product{Gemm{device, problem}, packed(problem, 1)};
    CHECK(product.gemm.plan().config.loads == loads);
    expect_match(product);
  }
}

TEST_CASE_FIXTURE(DecodeRig,
                  "the one-call decode matches, and rounds tokens as the quantizer does") {
  constexpr std::int64_t kTokens = 5;
  const QuantizedLayer layer = detail::random_layer({.n = 72, .k = 384, .has_act_order = true}, 1);
  const Tokens wide{DType::f16, kTokens, layer.k, 2, 8};
  const detail::DeviceTokens data{device, wide, DType::f16, layer.n};
  DecodeArgs args = data.args();
  args.m = kTokens;
  decode_tokens(device, {device, pack_weights(layer, DType::f16)}, {DType::f16}, args);
  CHECK(detail::judge_decode(layer, wide, data.download_y()).passed());

  const DeviceWeights for_e4m3{device, pack_weights(layer, DType::e4m3)};
  decode_tokens(device, for_e4m3, {DType::f16}, args);
  Tokens narrow{DType::e4m3, kTokens, layer.k, 1};
  const detail::DeviceTokens rounded{device, narrow, DType::f16, layer.n};
  const DecodeArgs to = rounded.args();
  Quantizer{device, DType::f16}.launch({kTokens, layer.k, args.x, to.x, to.token_scales, args.ldx});
  device.download(narrow.x.bytes().data(), to.x, narrow.x.bytes().size());
  device.download(narrow.scales.data(), to.token_scales, kTokens * sizeof(float));
  CHECK(detail::judge_decode(layer, narrow, data.download_y()).passed());
}

TEST_CASE_FIXTURE(DecodeRig, "once the one-call decode is prepared, no number of tokens compiles") {
  const QuantizedLayer layer =
      detail::random_layer({.n = scaled(4096, 64), .k = scaled(2048, 128)}, 1);
  const DeviceWeights weights{device, pack_weights(layer, DType::bf16)};
  prepare_decode_tokens(device, weights, {}, scaled(4096, 300));
  const int compiled = device.compile_count();
  for (const int m : {1, 47, 65, 270, scaled(3333, 129)}) {
    const Tokens tokens{DType::bf16, m, layer.k, 2};
    const detail::DeviceTokens data{device, tokens, DType::bf16, layer.n};
    decode_tokens(device, weights, {}, data.args());
    CHECK(detail::judge_decode(layer, tokens, data.download_y(), 1e8).passed());
  }
  CHECK(device.compile_count() == compiled);
}

TEST_CASE_FIXTURE(Rig,
                  "graphs of the one-call decode have scratch memory of their own" * kNeedsGpu) {
  const QuantizedLayer layer =
      detail::random_layer({.n = 512, .k = 4096, .has_act_order = true}, 1);
  const DeviceWeights weights{device, pack_weights(layer, DType::bf16)};
  const Tokens tokens[] = {{DType::bf16, 9, layer.k, 1}, {DType::bf16, 9, layer.k, 2}};
  const detail::DeviceTokens data[] = {{device, tokens[0], DType::bf16, layer.n},
                                       {device, tokens[1], DType::bf16, layer.n}};
  const OwnedStream streams[] = {device.create_stream(), device.create_stream()};
  const auto capture = [&](int i) {
    DecodeArgs args = data[i].args();
    args.m = 9;
    args.stream = streams[0];
    return detail::Graph{device, streams[0], [&] { decode_tokens(device, weights, {}, args); }};
  };
  const detail::Graph graphs[] = {capture(0), capture(1)};
  for (int i = 0; i < 200; ++i) graphs[i % 2].launch(streams[i % 2]);
  for (const int i : {0, 1})
    CHECK(detail::judge_decode(layer, tokens[i], data[i].download_y(streams[i])).passed());
}

TEST_CASE_FIXTURE(Rig, "a capture holds while another thread prepares, allocates and frees" *
                           kNeedsGpu) {
  const GemmProblem problem{77, 91, 12345, DType::f16};
  const OwnedStream recorder = device.create_stream();
  const Buffer word = device.allocate(1);
  const auto first_calls = [&] {
    const OwnedStream stream = device.create_stream();
    const Buffer memory = device.allocate(16 << 20);
    const Workspace workspace{device, 1 << 20};
    const DeviceWeights weights{
        device, pack_weights(detail::random_layer({.n = 8, .k = 1152}, 1), DType::e4m3)};
    const DeviceSpan in = memory;
    const DeviceSpan out = in.subspan(8 << 20);
    for (const std::int64_t m : {problem.m, 4 * problem.m})
      gemm(device, problem, {.a = in, .b = in, .d = out, .m = m, .stream = stream});
    decode_tokens(device, weights, {}, {.x = in, .y = out, .m = 3, .stream = stream});
    device.synchronize(stream);
    release_workspaces(device);
  };
  const detail::Graph graph{device, recorder, [&] {
                              device.fill(word, 7, 1, recorder);
                              std::async(std::launch::async, first_calls).get();
                            }};
  graph.launch(recorder);
  char value = 0;
  device.download(&value, word, 1, recorder);
  CHECK(value == 7);
}

TEST_CASE_FIXTURE(Rig, "the last of 2^30 rows of two elements match" * kNeedsGpu) {
  const GemmProblem problem{1 << 30, 2, 2};
  const GemmProblem tail{8, problem.n, problem.k};
  constexpr std::size_t kTailBytes = 32;
  const DeviceGemm small{device, packed(tail, 1)};
  const Buffer a = device.allocate(problem.m * 4);
  const Buffer d = device.allocate(problem.m * 4);
  GemmArgs last_rows = small.args();
  device.copy(a.span().subspan(a.size() - kTailBytes), last_rows.a, kTailBytes);
  last_rows.d = d.span().subspan(d.size() - kTailBytes);
  const auto compute = [&] { gemm(device, problem, {.a = a, .b = last_rows.b, .d = d}); };
  CHECK(
      oracle::GemmOracle{device, oracle::Reference::cpu}.check(tail, last_rows, compute).passed());
}

}  // namespace
}  // namespace ptxgen::test
