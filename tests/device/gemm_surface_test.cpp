// Types, alignments, batches and targets.

#include <cmath>

#include "device/fixture.hpp"

namespace ptxgen::test {
namespace {

constexpr DType kInputTypes[] = {DType::bf16, DType::f16, DType::e4m3, DType::e5m2,
                                 DType::tf32, DType::f32, DType::f64};

TEST_CASE_FIXTURE(Rig, "every type takes all four transposes, on both paths") {
  for (const DType dtype : kInputTypes) {
    for (const Arch arch : {Arch::sm_90a, Arch::sm_80}) {
      for (int i = 0; i < 4; ++i) {
        const GemmProblem problem{70,
                                  37,
                                  75,
                                  dtype,
                                  i % 2 == 0 ? Transpose::n : Transpose::t,
                                  i < 2 ? Transpose::n : Transpose::t};
        const GemmOptions options{.alignment = GemmAlignment::aligned, .arch = arch};
        expect_match(Product{Gemm{device, problem, options}}, 1, 1);
      }
    }
  }
}

TEST_CASE_FIXTURE(Rig, "e4m3 ones over K = 32768 sum to 32768") {
  const GemmProblem problem{.m = 1, .n = 8, .k = 32768, .dtype = DType::e4m3, .output = DType::f32};
  HostGemm host{problem, {}, 1};
  host.a.fill(1);
  host.b.fill(1);
  for (const std::string_view config : {"", "schedule=data_parallel"})
    CHECK(Product{Gemm{device, problem, with_config(config)}, host}.result().get(0, 7) == 32768);
}

TEST_CASE_FIXTURE(Rig,
                  "f32 keeps all its bits, tf32 rounds to nearest, and f64 keeps all its own") {
  for (const auto& [dtype, given, expected] : {std::tuple{DType::f32, 1 + 0x1p-23, 1 + 0x1p-23},
                                               {DType::tf32, 1 + 0x1.8p-11, 1 + 0x1p-10},
                                               {DType::f64, 1 + 0x1p-52, 1 + 0x1p-52}}) {
    const GemmProblem problem{1, 1, 1, dtype};
    HostGemm host{{1, 1, 1, dtype_of(problem, GemmOperand::d)}, {}, 1};
    host.a.fill(given);
    host.b.fill(1);
    for (const Arch arch : {Arch::sm_90a, Arch::sm_80}) {
      const Product product{Gemm{device, problem, {.arch = arch}}, host};
      CHECK(product.result().get(0, 0) == expected);
      expect_match(product);
    }
  }
}

TEST_CASE_FIXTURE(Rig,
                  "an FP8 result is rounded to nearest, stops at its largest, and keeps a NaN") {
  for (const DType output : {DType::e4m3, DType::e5m2}) {
    const GemmProblem problem{.m = 1 << 12, .n = 1, .k = 1, .dtype = DType::f16, .output = output};
    HostGemm host{problem, {}, 1};
    for (std::int64_t i = 0; i < problem.m; ++i) host.a.set(i, 0, decode(DType::f16, i << 4));
    host.b.fill(1);
    HostMatrix expected = host.c;
    const double largest = largest_finite(output);
    for (std::int64_t i = 0; i < problem.m; ++i)
      expected.set(i, 0, std::clamp(host.a.get(i, 0), -largest, largest));
    for (const Arch arch : {Arch::sm_90a, Arch::sm_80}) {
      const HostMatrix d = Product{Gemm{device, problem, {.arch = arch}}, host}.result();
      int wrong = 0;
      for (std::int64_t i = 0; i < problem.m; ++i)
        wrong += d.get(i, 0) == expected.get(i, 0) ||
                         (std::isnan(d.get(i, 0)) && std::isnan(expected.get(i, 0)))
                     ? 0
                     : 1;
      CHECK(wrong == 0);
    }
  }
}

TEST_CASE_FIXTURE(
    Rig, "operands that start one element past an aligned address match, with any workspace") {
  for (const DType dtype : {DType::bf16, DType::e4m3, DType::f64}) {
    const GemmProblem problem{80, 96, 112, dtype};
    const Product product{
        Gemm{device, problem, {.alignment = GemmAlignment::any}}, {problem, {}, 1}, {1, 1, 1}};
    GemmArgs args = product.args(1, 1);
    expect_match(product.gemm, args);
    args.workspace = Workspace{};
    expect_match(product.gemm, args);
    args.workspace = {};
    CHECK(judge.check(problem, args, [&] { gemm(device, problem, args); }).passed());
    CHECK_REFUSED("prepare with GemmAlignment::any", Gemm{device, problem}.launch(product.args()));
  }
}

TEST_CASE_FIXTURE(Rig, "with no workspace allowed, odd sizes and transposed FP8 still match") {
  for (const GemmProblem& problem : std::initializer_list<GemmProblem>{
           {67, 45, 91}, {64, 48, 96, DType::e4m3, Transpose::t, Transpose::n}}) {
    const auto length = [&](GemmOperand operand) { return stored_shape(problem, operand).length; };
    const Gemm gemm{device, problem, {.max_workspace_bytes = 0}};
    CHECK(gemm.workspace_bytes() == 0);
    const DeviceGemm data{
        device,
        {problem, {length(GemmOperand::a), length(GemmOperand::b), length(GemmOperand::c)}, 1}};
    expect_match(gemm, data.args());
  }
}

TEST_CASE_FIXTURE(Rig, "the members of a batch may lie side by side, as attention's heads do") {
  constexpr std::int64_t kHeads = 3;
  const GemmProblem problem{.m = 70, .n = 40, .k = 64, .batch = kHeads};
  const HostGemm host{
      {problem.m, kHeads * problem.n, kHeads * problem.k}, {.c = kHeads * problem.n + 8}, 1};
  for (const Arch arch : {Arch::sm_90a, Arch::sm_80}) {
    const Product product{Gemm{device, problem, {.arch = arch}}, host};
    GemmArgs args = product.args(1, 1);
    args.stride_a = args.stride_b = problem.k;
    args.stride_c = problem.n;
    expect_match(product.gemm, args);
    args.stride_c = problem.n - 8;
    CHECK_REFUSED("the stride of C is 32", product.gemm.launch(args));
  }
}

TEST_CASE_FIXTURE(Rig, "tiles that overhang D move inwards, and write nothing twice") {
  for (const char* config :
       {"tile=128x144x64,cluster=2x2", "tile=64x288x32,schedule=stream_k",
        "tile=128x72x32,splits=2,reduction=kernel", "tile=72x128x64,swapped=yes",
        "tile=128x256x32,cluster=1x2,schedule=hybrid"}) {
    expect_match(Product{Gemm{device, {277, 301, 80}, with_config(config)}});
  }
}

TEST_CASE_FIXTURE(Rig, "skinny products that look ahead match, in clusters of up to eight") {
  for (const char* config : {"tile=64x16x64,stages=2,cluster=1x8,schedule=data_parallel",
                             "tile=32x64x32,stages=3,cluster=2x2,schedule=stream_k,swapped=yes"}) {
    expect_match(Product{Gemm{device, {40, 300, 700}, with_config(config)}});
  }
  const GemmProblem batch{
      .m = 200, .n = 40, .k = 600, .transa = Transpose::t, .transb = Transpose::n, .batch = 2};
  expect_match(Product{Gemm{device, batch, with_config("tile=64x64x64,stages=2,cluster=2x1")}});
}

TEST_CASE_FIXTURE(Rig, "consumers that take turns match, with fewer tiles than turns too") {
  for (const char* config : {"tile=64x64x32,stages=2,consumers=3,cluster=1x1,turns=yes",
                             "tile=128x64x64,cluster=2x1,schedule=stream_k,turns=yes"}) {
    for (const GemmProblem& problem : {GemmProblem{600, 280, 200}, GemmProblem{60, 50, 300}})
      expect_match(Product{Gemm{device, problem, with_config(config, 4)}}, 1, 1);
  }
}

TEST_CASE_FIXTURE(Rig,
                  "f32 and f64 with a side of 16 or less match, in the planner's narrow tiles") {
  const std::int64_t length = scaled(3000, 150);
  for (const DType dtype : {DType::f32, DType::f64}) {
    for (const Transpose transpose : {Transpose::n, Transpose::t}) {
      expect_match(Product{Gemm{device, {1, length, length, dtype, transpose, transpose}}});
      expect_match(Product{Gemm{
          device, {length, 3, length, dtype, transpose, transpose}, with_config("tile=64x8x16")}});
      expect_match(Product{Gemm{device, {length, 13, length, dtype, transpose, transpose}}}, 2, 1);
    }
  }
}

TEST_CASE_FIXTURE(Rig, "a vector with a line for each element matches, packed or not") {
  for (const DType dtype : {DType::bf16, DType::f32}) {
    const GemmProblem column{70, 1, 131, dtype, Transpose::n, Transpose::n};
    const GemmProblem row{1, 70, 131, dtype, Transpose::t, Transpose::t};
    for (const std::int64_t ld : {1, 3}) {
      expect_match(Product{Gemm{device, column}, HostGemm{column, {.b = ld}, 1}});
      expect_match(Product{Gemm{device, row}, HostGemm{row, {.a = ld}, 1}});
    }
  }
}

TEST_CASE_FIXTURE(Rig, "swapped tiles match where lanes trade their sums, and where they cannot") {
  for (const char* config : {"tile=40x128x64,swapped=yes", "tile=24x128x64,swapped=yes,consumers=1",
                             "tile=40x64x64,swapped=yes,splits=2,reduction=cluster"}) {
    for (const std::int64_t n : {204, 202})
      expect_match(Product{Gemm{device, {75, n, 128}, with_config(config)}}, 1, 1);
  }
}

TEST_CASE_FIXTURE(Rig, "parts that are discarded from L2 have been read") {
  const Product product{
      Gemm{device, {512, 400, 128}, with_config("tile=128x200x32,splits=4,reduction=kernel")}};
  for (int i = 0; i < scaled(20, 1); ++i) expect_match(product);
}

TEST_CASE_FIXTURE(Rig,
                  "many parts of few tiles meet in a second kernel, whatever the workspace held") {
  const GemmProblem problem{20, 12, scaled(30000, 2400)};
  const Product product{
      Gemm{device, problem, with_config("tile=64x16x16,splits=70,reduction=kernel")}};
  const Buffer memory = device.allocate(product.gemm.workspace_bytes());
  device.fill(memory, 0xff, memory.size());
  GemmArgs args = product.args(2, 1);
  args.workspace = memory;
  for (int i = 0; i < 2; ++i) expect_match(product.gemm, args);
}

}  // namespace
}  // namespace ptxgen::test
