// Inputs that have broken other libraries.

#include <limits>

#include "device/fixture.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr std::string_view kStreamK = "tile=128x128x32,cluster=1x1,schedule=stream_k";

TEST_CASE_FIXTURE(Rig, "awkward shapes end, and match") {
  for (const GemmProblem& problem : {scaled<GemmProblem>({3088, 1, 4736}, {386, 1, 592}),
                                     scaled<GemmProblem>({512, 1024, 4096}, {128, 256, 512}),
                                     scaled<GemmProblem>({16, 2560, 8192}, {16, 160, 1024}),
                                     scaled<GemmProblem>({8, 8192, 8192}, {8, 512, 512}),
                                     {128, 128, 96},
                                     {300, 200, 1},
                                     {1, 1, 1}}) {
    for (const std::string_view config : {std::string_view{}, kStreamK}) {
      const Product product{Gemm{device, problem, with_config(config)}};
      expect_match(product, 1, 0);
      expect_match(product, 1, 1);
    }
  }
}

TEST_CASE_FIXTURE(Rig, "f16 ones over K = 11528 sum to 11528") {
  const GemmProblem problem{1, 8, 11528, DType::f16};
  HostGemm host{problem, {}, 1};
  host.a.fill(1);
  host.b.fill(1);
  for (const std::string_view config : {std::string_view{}, kStreamK}) {
    const HostMatrix d = Product{Gemm{device, problem, with_config(config)}, host}.result();
    for (int column = 0; column < 8; ++column) CHECK(d.get(0, column) == 11528);
  }
}

TEST_CASE_FIXTURE(Rig, "partial sums stay in f32: 2049 and -2048 make 1") {
  const GemmProblem problem{1, 1, 64, DType::f16};
  HostGemm host{problem, {}, 1};
  host.a.fill(0);
  host.b.fill(1);
  host.a.set(0, 0, 2048);
  host.a.set(0, 1, 1);
  host.a.set(0, 32, -2048);
  const Gemm gemm{device, problem, with_config(kStreamK)};
  REQUIRE(gemm.plan().grid_size == 2);
  CHECK(Product{gemm, host}.result().get(0, 0) == 1);
}

TEST_CASE_FIXTURE(Rig, "beta = 0 never reads C") {
  const GemmProblem problem{200, 136, 512};
  HostGemm host{problem, {}, 1};
  host.c.fill(kNan);
  expect_match(Product{Gemm{device, problem, with_config(kStreamK)}, host});
}

TEST_CASE_FIXTURE(Rig, "a tile that three blocks share scales C once") {
  const GemmProblem problem{128, 128, 96};
  HostGemm host{problem, {}, 1};
  host.a.fill(1);
  host.b.fill(1);
  host.c.fill(8);
  const Gemm gemm{device, problem, with_config(kStreamK)};
  REQUIRE(gemm.plan().grid_size == 3);
  HostMatrix expected = host.c;
  expected.fill(96 + 0.5 * 8);
  CHECK(same_bits(Product{gemm, host}.result(1, 0.5), expected));
}

TEST_CASE_FIXTURE(Rig, "C comes through one buffer per warp while wgmma keeps shared memory busy") {
  const GemmProblem problem{scaled(2048, 512), scaled(2048, 256), 16, DType::bf16, Transpose::t};
  const Product product{Gemm{
      device, problem, with_config("tile=256x32x128,stages=3,cluster=1x2,schedule=data_parallel")}};
  for (int i = 0; i < scaled(10, 1); ++i) expect_match(product, 1, -1);
}

TEST_CASE_FIXTURE(Rig, "with K = 0 or alpha = 0, D is beta times C") {
  for (const std::int64_t k : {0, 256}) {
    const GemmProblem problem{300, 264, k};
    HostGemm host{problem, {}, 1};
    host.a.fill(kNan);
    host.c.fill(3);
    HostMatrix expected = host.c;
    std::vector<std::string_view> configs{"cluster=2x1", kStreamK, "loads=elements", "swapped=yes",
                                          "splits=2,reduction=kernel"};
    if (k != 0) configs.emplace_back("splits=2,reduction=cluster");
    for (const std::string_view config : configs) {
      CAPTURE(config);
      const Product product{Gemm{device, problem, with_config(config)}, host};
      const double alpha = k == 0 ? 1 : 0;
      expected.fill(6);
      CHECK(same_bits(product.result(alpha, 2), expected));
      expected.fill(0);
      CHECK(same_bits(product.result(alpha, 0), expected));
    }
  }
}

TEST_CASE_FIXTURE(Rig, "padding is neither read nor written, and nor is what lies around D") {
  constexpr std::size_t kFence = 1 << 16;
  const GemmProblem problem{131, 77, 203};
  const HostGemm host{problem, {.a = 256, .b = 216, .c = 96}, 1};
  const Product product{Gemm{device, problem, with_config(kStreamK)}, host};
  const std::size_t bytes = host.c.bytes().size();
  const Buffer fenced = device.allocate(bytes + 2 * kFence);
  device.fill(fenced, 0x5a, fenced.size());
  GemmArgs args = product.args(1, 1);
  args.d = fenced.span().subspan(kFence, bytes);
  expect_match(product.gemm, args);

  CHECK(same_bits(product.data.download_c(), host.c));
  std::vector<char> around(2 * kFence);
  device.download(around.data(), fenced, kFence);
  device.download(around.data() + kFence, fenced.span().subspan(kFence + bytes), kFence);
  CHECK(std::count(around.begin(), around.end(), 0x5a) == std::ssize(around));
}

TEST_CASE_FIXTURE(Rig, "the last rows of operands of more than 2^31 elements match" * kNeedsGpu) {
  constexpr std::int64_t kTail = 8;
  for (const GemmProblem& problem : std::initializer_list<GemmProblem>{
           {(1 << 19) + kTail, 16, 4096}, {(1 << 19) + kTail, 4096, 16}}) {
    const GemmProblem tail{kTail, problem.n, problem.k};
    const DeviceGemm small{device, {tail, {}, 1}};
    const Buffer a = device.allocate(problem.m * problem.k * 2);
    const Buffer d = device.allocate(problem.m * problem.n * 2);
    device.fill(a, 0, a.size());
    device.fill(d, 0xff, d.size());
    GemmArgs last_rows = small.args();
    const std::size_t tail_bytes = kTail * problem.k * 2;
    device.copy(a.span().subspan(a.size() - tail_bytes), last_rows.a, tail_bytes);
    last_rows.d = d.span().subspan((problem.m - kTail) * problem.n * 2);
    CHECK(judge
              .check(tail, last_rows,
                     [&] { gemm(device, problem, {.a = a, .b = last_rows.b, .d = d}); })
              .passed());
  }
}

TEST_CASE_FIXTURE(Rig, "a row that lies 2^31 elements into A and into D matches") {
  constexpr std::int64_t kLd = 1 << 28;
  const GemmProblem problem{9, 20, 64};
  const GemmProblem last{1, problem.n, problem.k};
  const DeviceGemm small{device, {last, {}, 1}};
  const Buffer both = device.allocate((8 * kLd + 2 * problem.k) * 2);
  GemmArgs last_row = small.args();
  for (std::int64_t row = 0; row < problem.m; ++row)
    device.copy(both.span().subspan(row * kLd * 2), last_row.a, problem.k * 2);
  const DeviceSpan d = both.span().subspan(problem.k * 2);
  last_row.d = d.subspan(8 * kLd * 2);
  const auto compute = [&] {
    gemm(device, problem, {.a = both, .b = last_row.b, .d = d, .lda = kLd, .ldd = kLd});
  };
  CHECK(judge.check(last, last_row, compute).passed());
}

TEST_CASE_FIXTURE(Rig, "a refused launch leaves C untouched") {
  const GemmProblem problem{128, 128, 128};
  const HostGemm host{problem, {}, 1};
  const Product product{Gemm{device, problem, with_config(kStreamK)}, host};
  const auto launch_with = [&](const std::function<void(GemmArgs&)>& change) {
    GemmArgs args = product.args();
    change(args);
    product.gemm.launch(args);
  };
  CHECK_REFUSED("A has 32766 bytes",
                launch_with([](GemmArgs& args) { args.a = args.a.subspan(0, 32766); }));
  CHECK_REFUSED("ldb is 120", launch_with([](GemmArgs& args) { args.ldb = 120; }));
  CHECK_REFUSED("overlaps A", launch_with([](GemmArgs& args) { args.a = args.c; }));
  CHECK(same_bits(product.data.download_c(), host.c));
}

TEST_CASE_FIXTURE(Rig, "the caller's workspace may hold anything, and have any size") {
  const auto problem = scaled<GemmProblem>({256, 256, 16384}, {16, 16, 8192});
  const Product product{Gemm{device, problem, with_config(scaled("", "cluster=1x2"))}};
  REQUIRE(product.gemm.workspace_bytes() > 0);
  const Buffer memory = device.allocate(product.gemm.workspace_bytes());
  HostMatrix noise{DType::f16, {1, static_cast<std::int64_t>(memory.size() / 2)}, 0};
  noise.fill_normal(5);
  GemmArgs args = product.args(1, 1);

  device.upload(memory, noise.bytes().data(), memory.size());
  args.workspace = memory;
  expect_match(product.gemm, args);

  for (const std::size_t bytes : {memory.size(), memory.size() - 1, std::size_t{0}}) {
    device.upload(memory, noise.bytes().data(), memory.size());
    const Workspace wrapped{device, memory.span().subspan(0, bytes)};
    args.workspace = wrapped;
    expect_match(product.gemm, args);
    expect_match(product.gemm, args);
  }
  expect_match(Gemm{device, problem, {.max_workspace_bytes = 0}}, product.data.args());
}

TEST_CASE_FIXTURE(Rig, "M running from 1 to 4096 compiles at most 20 kernels") {
  GemmProblem problem{4096,       scaled(1024, 64), scaled(2048, 64),
                      DType::f16, Transpose::n,     Transpose::n};
  const DeviceGemm data{device, {problem, {}, 1}};
  const int before = device.compile_count();
  for (problem.m = 1; problem.m <= 4096;
       problem.m += scaled(1, 1 + static_cast<int>(problem.m) / 2)) {
    const auto compute = [&] { gemm(device, problem, data.args()); };
    if (is_simulated() || problem.m % 331 == 1) {
      CHECK(judge.check(problem, data.args(), compute).passed());
    } else {
      compute();
    }
  }
  device.synchronize();
  CHECK(device.compile_count() - before <= 20);
}

TEST_CASE_FIXTURE(Rig, "with few kernels, only the first product of a kind compiles") {
  const GemmOptions few{.few_kernels = true};
  const int before = device.compile_count();
  expect_match(Product{Gemm{device, {64, 64, 64, DType::f16, Transpose::t}, few}});
  const int after_first = device.compile_count();
  // The other two copy unaligned operands, and load them where there is no room for that.
  CHECK(after_first - before <= 4 + 2);

  Random random{test_seed()};
  const auto size = [&] { return random.between(1, 1 << random.between(5, scaled(12, 9))); };
  for (int i = 0; i < scaled(24, 6); ++i)
    expect_match(Product{Gemm{device, {size(), size(), size(), DType::f16, Transpose::t}, few}});
  CHECK(device.compile_count() == after_first);
}

TEST_CASE_FIXTURE(Rig,
                  "a case that cuBLASLt refuses is counted, and checked on the CPU" * kNeedsGpu) {
  const GemmProblem problem{64, 64, 64};
  const Product product{Gemm{device, problem}};
  GemmArgs args = product.args();
  const std::size_t bytes = args.a.size().value_or(0);
  const Buffer shifted = device.allocate(bytes + 1);
  device.copy(shifted.span().subspan(1), args.a, bytes);
  args.a = shifted.span().subspan(1);
  const oracle::Verdict verdict =
      judge.check(problem, args, [&] { product.gemm.launch(product.args()); });
  CHECK(verdict.passed());
  CHECK(verdict.reference == oracle::Reference::cpu);
  CHECK(judge.refusals() == 1);
}

TEST_CASE_FIXTURE(Rig,
                  "the oracle finds one wrong element, whichever reference it uses" * kNeedsGpu) {
  const GemmProblem problem{
      100, 64, 512, DType::bf16, Transpose::t, Transpose::n, Layout::column_major};
  const Product product{Gemm{device, problem}};
  const GemmArgs args = product.args();
  for (const auto reference : {oracle::Reference::cublaslt, oracle::Reference::cpu}) {
    const oracle::Verdict verdict = oracle::GemmOracle{device, reference}.check(problem, args, [&] {
      HostMatrix d = product.result();
      d.set(7, 93, d.get(7, 93) + 1);
      device.upload(args.c, d.bytes().data(), d.bytes().size());
    });
    CHECK(verdict.reference == reference);
    CHECK(verdict.wrong == 1);
    CHECK(verdict.worst.row == 93);
    CHECK(verdict.worst.column == 7);
  }
}

}  // namespace
}  // namespace ptxgen::test
