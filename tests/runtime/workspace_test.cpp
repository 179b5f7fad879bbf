// Where launches get their scratch memory, and how threads share it.

#include <bit>
#include <set>
#include <utility>

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/detail/decode_data.hpp>
#include <ptxgen/detail/gemm/parameters.hpp>
#include <ptxgen/detail/one_call.hpp>

#include "support/checks.hpp"
#include "support/random.hpp"
#include "support/recording_backend.hpp"

namespace ptxgen::test {
namespace {

constexpr GemmProblem kCopied{8, 8, 33};
constexpr GemmProblem kSplit{128, 128, 32768};

/// Matrices are far enough apart for any problem here. Nothing reads them.
DeviceSpan imaginary(std::uintptr_t index) { return std::bit_cast<void*>(index << 36); }

struct Fixture : RecordingDevice {
  [[nodiscard]] DeviceWeights weights(DType activations, bool has_act_order) const {
    const detail::LayerRecipe recipe{.n = 64, .k = 2048, .has_act_order = has_act_order};
    return {device, pack_weights(detail::random_layer(recipe, 1), activations)};
  }

  /// What the device is asked to do, but for compiling.
  [[nodiscard]] std::string calls_of(const std::function<void()>& action) const {
    backend->calls.clear();
    action();
    std::string calls = backend->calls;
    for (std::size_t at = 0; (at = calls.find("compile ")) != std::string::npos;)
      calls.erase(at, 8);
    return calls;
  }

  void expect_calls_stay_whole(const std::function<void()>& call) const {
    constexpr std::size_t kThreads = 3;
    constexpr std::size_t kCalls = 20;
    backend->launches.clear();
    call();
    const std::size_t in_call = std::exchange(backend->launches, {}).size();
    REQUIRE(in_call > 1);
    backend->launch_time = std::chrono::microseconds{50};
    {
      std::vector<std::jthread> threads(kThreads);
      for (std::jthread& thread : threads) {
        thread = std::jthread{[&] {
          for (std::size_t i = 0; i < kCalls; ++i) call();
        }};
      }
    }
    const auto& all = backend->launches;
    REQUIRE(all.size() == kThreads * kCalls * in_call);
    int strays = 0;
    for (std::size_t i = 0; i < all.size(); ++i)
      strays += all[i].thread == all[i - i % in_call].thread ? 0 : 1;
    CHECK(strays == 0);
  }

  GemmArgs args{.a = imaginary(1), .b = imaginary(2), .d = imaginary(3)};
  DecodeArgs tokens{.x = imaginary(1), .y = imaginary(2), .m = 3};
};

TEST_CASE_FIXTURE(Fixture, "no thread's kernels come between those of another's one-call product") {
  for (const GemmProblem& problem : {kCopied, kSplit})
    expect_calls_stay_whole([&] { gemm(device, problem, args); });
  const DeviceWeights layer = weights(DType::e4m3, true);
  expect_calls_stay_whole([&] { decode_tokens(device, layer, {}, tokens); });
}

TEST_CASE_FIXTURE(Fixture, "threads can share a workspace of the caller's on one stream") {
  const Buffer bare = device.allocate(32 << 20);
  const Workspace cleared{device, bare.size()};
  const DeviceWeights layer = weights(DType::bf16, true);
  const Decode decode{device, layer.problem(3, DType::bf16, DType::bf16)};
  for (const WorkspaceRef workspace : {WorkspaceRef{bare}, WorkspaceRef{cleared}}) {
    args.workspace = tokens.workspace = workspace;
    for (const Gemm& product : {Gemm{device, kCopied}, Gemm{device, kSplit}})
      expect_calls_stay_whole([&] { product.launch(args); });
    expect_calls_stay_whole([&] { decode.launch(layer, tokens); });
  }
}

TEST_CASE_FIXTURE(Fixture,
                  "the one-call GEMM keeps a workspace per stream, and uses none under capture") {
  const OwnedStream streams[] = {device.create_stream(), device.create_stream()};
  std::set<std::uint64_t> workspaces;
  for (int i = 0; i < 6; ++i) {
    args.stream = streams[i % 2];
    args.m = kSplit.m - i;
    gemm(device, kSplit, args);
    workspaces.insert(
        backend->launches.back().argument<gemm_detail::Operands>("operands").counters);
  }
  CHECK(workspaces.size() == 2);
  CHECK(device.compile_count() == 2);

  CHECK(calls_of([&] { release_workspaces(device); }) == "free free ");
  backend->capturing = true;
  CHECK(calls_of([&] { gemm(device, kSplit, args); }) == "launch ");
  CHECK(backend->launches.back().argument<tile::WorkParameter>("work").partition.split_tiles == 0);
}

TEST_CASE_FIXTURE(Fixture,
                  "a stream's workspace follows its needs, in stream order and with no wait") {
  CHECK(calls_of([&] { gemm(device, kCopied, args); }).starts_with("allocate_on fill launch "));
  const std::size_t small = backend->allocated_bytes();
  CHECK(small < 300'000);

  for (const std::int64_t m : {4000, 8000, 16000, 32000, 64000}) {
    const GemmProblem problem{m, 64, 4097};
    CHECK(calls_of([&] {
            gemm(device, problem, args);
          }).starts_with("free_on allocate_on fill launch "));
    CHECK(backend->allocated_bytes() < 1.3 * static_cast<double>(m * problem.k * 2));
  }

  const std::size_t large = backend->allocated_bytes();
  for (int i = 0; i < 255; ++i) gemm(device, kCopied, args);
  CHECK(backend->allocated_bytes() == large);
  gemm(device, kCopied, args);
  CHECK(backend->allocated_bytes() == small);
}

TEST_CASE_FIXTURE(Fixture, "ever new streams do not fill the device with workspaces") {
  const auto use_new_streams = [&] {
    for (int i = 0; i < 200; ++i) {
      const OwnedStream stream = device.create_stream();
      args.stream = stream;
      gemm(device, kCopied, args);
    }
    return backend->allocated_bytes();
  };
  const std::size_t held = use_new_streams();
  CHECK(use_new_streams() == held);
}

TEST_CASE_FIXTURE(Fixture,
                  "with the caller's allocator nothing is kept, and a graph splits tiles") {
  const DeviceWeights layer = weights(DType::e4m3, true);
  const Buffer memory = device.allocate(32 << 20);
  int allocations = 0;
  const detail::Allocate allocate = [&](std::size_t bytes) {
    ++allocations;
    return memory.span().subspan(0, bytes);
  };
  backend->capturing = true;
  CHECK(calls_of([&] { detail::gemm_with(allocate, device, kSplit, args); }) == "launch launch ");
  CHECK(
      !contains(calls_of([&] { detail::decode_tokens_with(allocate, device, layer, {}, tokens); }),
                "allocate"));
  detail::gemm_with(allocate, device, {256, 256, 64}, args);
  CHECK(allocations == 2);
}

TEST_CASE_FIXTURE(Fixture,
                  "no launch's copies are much larger than its operands, or than its plan") {
  Random random{1};
  for (int i = 0; i < 40; ++i) {
    GemmProblem problem{
        .m = 1 << 16, .n = random.size(8), .k = random.size(150), .dtype = DType::f16};
    if (i == 0) problem = {.m = 225, .n = 1, .k = 4, .dtype = DType::f16, .batch = 1 << 16};
    if (i == 1) problem = {1 << 30, 2, 2};
    const auto& [m, n, k, batch] = std::tie(problem.m, problem.n, problem.k, problem.batch);
    const auto operands = static_cast<std::size_t>(2 * (m * k + n * k + m * n) * batch);
    std::size_t asked = 0;
    detail::gemm_with([&](std::size_t bytes) { return imaginary(4).subspan(0, asked = bytes); },
                      device, problem, args);
    INFO(to_string(problem));
    CHECK(asked <=
          (i < 2 ? operands : std::max<std::size_t>(operands / 8 * 9, 1 << 20) + (1 << 18)));
    CHECK(asked <= Gemm{device, problem, {.min_m = m - 1}}.workspace_bytes());
  }
}

TEST_CASE_FIXTURE(Fixture, "decode clears only the counters that it uses") {
  const Buffer bare = device.allocate(32 << 20);
  const DeviceWeights layer = weights(DType::bf16, true);
  tokens.workspace = bare;
  const auto calls_with = [&](std::string_view config) {
    const Decode decode{
        device, layer.problem(3, DType::bf16, DType::bf16), {parse_decode_choices(config)}};
    return calls_of([&] { decode.launch(layer, tokens); });
  };
  CHECK(calls_with("schedule=data_parallel") == "launch launch ");
  CHECK(calls_with("splits=4,cluster=4") == "launch launch ");
  CHECK(calls_with("tile=64x8x128,splits=4,cluster=1") == "fill launch launch ");
  // The one tile has a counter for each of its four warps.
  CHECK(backend->last_fill_bytes == 4 * sizeof(std::uint32_t));
}

TEST_CASE_FIXTURE(Fixture,
                  "the one-call decode prepares once for a shape, and a graph owns its scratch") {
  const DeviceWeights layers[] = {weights(DType::e4m3, false), weights(DType::e4m3, false)};
  decode_tokens(device, layers[0], {}, tokens);
  const int compiled = device.compile_count();
  tokens.m = 8;
  CHECK(!contains(calls_of([&] { decode_tokens(device, layers[1], {}, tokens); }), "synchronize"));
  CHECK(device.compile_count() == compiled);

  backend->capturing = true;
  const std::string captured = calls_of([&] { decode_tokens(device, layers[1], {}, tokens); });
  CHECK((captured.starts_with("allocate_on ") && captured.ends_with("launch launch free_on ")));
}

TEST_CASE_FIXTURE(Fixture, "the one-call decode refuses bad input before it rounds any token") {
  const DeviceWeights layer = weights(DType::e4m3, false);
  CHECK_REFUSED("m is missing", decode_tokens(device, layer, {}, {.x = tokens.x, .y = tokens.y}));
  CHECK_REFUSED("m is -1",
                decode_tokens(device, layer, {}, {.x = tokens.x, .y = tokens.y, .m = -1}));
  CHECK_REFUSED("y is null", decode_tokens(device, layer, {}, {.x = tokens.x, .m = 1}));
  CHECK_REFUSED("token_scales is null", decode_tokens(device, layer, {DType::e4m3}, tokens));
  CHECK_REFUSED("f32", decode_tokens(device, layer, {DType::f32}, tokens));
  CHECK_REFUSED("packed for 16-bit",
                decode_tokens(device, weights(DType::f16, false), {DType::e4m3}, tokens));
  tokens.workspace = Workspace{};
  CHECK_REFUSED("workspace has 0 bytes", decode_tokens(device, layer, {}, tokens));
  CHECK(backend->launches.empty());
}

TEST_CASE_FIXTURE(Fixture, "decode is planned again where its clusters have no room") {
  const DecodeProblem problem{8, 4096, 4096};
  REQUIRE(Decode{device, problem}.plan().config.cluster > 1);
  backend->largest_cluster = 1;
  CHECK(Decode{device, problem}.plan().config.cluster == 1);
  CHECK_REFUSED("no room for one such cluster",
                Decode{device, problem, {.config = {.cluster = 2}}});
}

}  // namespace
}  // namespace ptxgen::test
