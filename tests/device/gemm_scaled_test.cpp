// Block-scaled FP8, s8, and the quantizer that makes their A.

#include <cmath>

#include <ptxgen/detail/upload.hpp>
#include <ptxgen/quantize.hpp>

#include "device/fixture.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

constexpr GemmProblem kBlocks{
    .m = 70, .n = 280, .k = 300, .dtype = DType::e4m3, .scales = GemmScales::block};

TEST_CASE_FIXTURE(Rig,
                  "block scales follow tiles that straddle blocks, and the parts of split ones") {
  for (const char* config :
       {"tile=128x96x128,cluster=1x2,schedule=stream_k",
        "tile=128x256x128,cluster=2x1,schedule=data_parallel",
        "tile=24x192x256,swapped=yes,stages=2,consumers=1",
        "tile=64x40x64,splits=3,reduction=cluster", "tile=64x256x128,splits=2,reduction=kernel"})
    expect_match(Product{Gemm{device, kBlocks, with_config(config, 4)}}, 0.5, 1);
}

TEST_CASE_FIXTURE(Rig, "block scales may lie either way, with gaps") {
  const Product product{Gemm{device, kBlocks, {.sm_count = 2}}};
  HostMatrix scales{DType::f32, {kBlocks.m, 80}, 80};
  scales.fill_normal(1);
  const Buffer memory = detail::upload(device, scales.bytes());
  GemmArgs args = product.args();
  args.a_scale = args.b_scale = memory;
  args.a_scale.ld = 7;
  args.b_scale.ld = 5;
  args.b_scale.layout = Layout::column_major;
  expect_match(product.gemm, args);
  args.a_scale.ld = 2;
  CHECK_REFUSED("ld is 2, but a row of a_scale has 3 elements", product.gemm.launch(args));
  args.a_scale = 1;
  CHECK_REFUSED("a_scale is null", product.gemm.launch(args));
}

TEST_CASE_FIXTURE(Rig, "random products with block scales or of s8 match, on both paths") {
  Random random{test_seed()};
  for (int i = 0; i < scaled(24, 8); ++i) {
    GemmProblem problem = random.problem_kind();
    problem.dtype = i % 2 == 0 ? random.pick({DType::e4m3, DType::e5m2}) : DType::s8;
    problem.scales =
        i % 2 == 0 ? GemmScales::block : random.pick({GemmScales::tensor, GemmScales::row});
    problem.dtype_b = problem.output = std::nullopt;
    problem.fast_accumulation = false;
    const Arch arch = i % 8 < 6 ? Arch::sm_90a : Arch::sm_80;
    const GemmConfig config = random.config_for(problem, arch);
    problem.m = random.size(scaled(700, 100));
    problem.n = random.size(scaled(700, 200));
    problem.k = random.size(scaled(1500, 300));
    if (config.reduction == GemmReduction::cluster) problem.k += config.splits * config.tile.k;
    const bool is_exact = dtype_of(problem, GemmOperand::d) == DType::s32;
    const Gemm gemm{device,
                    problem,
                    {.config = exactly(config), .sm_count = 8, .arch = arch},
                    is_exact ? GemmEpilogue{} : random.epilogue()};
    expect_match(Product{gemm}, random.pick({1, 1, 1, 0}), random.pick({0, 1}));
  }
}

TEST_CASE_FIXTURE(Rig, "s32 is written and added to, whether or not its rows are runs of four") {
  for (const std::int64_t n : {100, 102}) {
    for (const char* config : {"tile=64x48x128,turns=yes", "tile=128x64x128,consumers=1"}) {
      const GemmProblem problem{.m = 150, .n = n, .k = 130, .dtype = DType::s8};
      expect_match(Product{Gemm{device, problem, with_config(config, 2)}}, 1, 1);
    }
  }
}

TEST_CASE_FIXTURE(Rig, "sums of s8 are exact beyond the 24 bits of f32, however they are split") {
  const GemmProblem problem{.m = 3, .n = 8, .k = 1101, .dtype = DType::s8};
  HostGemm host{problem, {}, 1};
  host.a.fill(-127);
  host.b.fill(127);
  for (const Arch arch : {Arch::sm_90a, Arch::sm_80}) {
    const Gemm gemm{device, problem, {.config = parse_gemm_choices("splits=3"), .arch = arch}};
    const Product product{gemm, host};
    CHECK(product.result().get(2, 7) == -127 * 127 * 1101);
    CHECK_REFUSED("each must be 0 or 1", gemm.launch(product.args(2)));
  }
  CHECK_REFUSED("may overflow", Gemm{device, {1, 8, 1 << 17, DType::s8}});
  CHECK_REFUSED("takes no epilogue", Gemm{device, problem, {}, GemmEpilogue::relu()});
}

TEST_CASE_FIXTURE(Rig, "the quantizer gives each run its own scale, and the nearest values") {
  constexpr std::int64_t kTokens = 19;
  constexpr std::int64_t kLength = 296;
  for (const auto& [how, layout, arch] :
       {std::tuple{GemmQuantization{}, Layout::row_major, Arch::sm_90a},
        {{DType::f16, DType::e5m2, GemmScales::block, true}, Layout::column_major, Arch::sm_80},
        {{.to = DType::s8, .scales = GemmScales::row}, Layout::row_major, Arch::sm_90a}}) {
    const std::int64_t run = how.scales == GemmScales::block ? kScaleBlock : kLength;
    const std::int64_t runs = (kLength + run - 1) / run;
    HostMatrix x{how.from, {kTokens, kLength}, kLength + 8};
    x.fill_normal(1);
    for (std::int64_t i = 0; i < kLength; ++i) x.set(1, i, 0);
    x.set(2, 5, NAN);
    HostMatrix q{how.to, x.shape(), kLength};
    std::vector<float> scales(kTokens * runs);
    const std::array memory{detail::upload(device, x.bytes()), detail::upload(device, q.bytes()),
                            detail::upload(device, scales)};
    GemmQuantizerArgs args{kTokens, kLength, memory[0], memory[1], memory[2], x.ld()};
    args.scales.layout = layout;
    GemmQuantizer{device, how, {.arch = arch}}.launch(args);
    device.download(q.bytes().data(), memory[1], memory[1].size());
    device.download(scales.data(), memory[2], memory[2].size());

    int wrong = 0;
    for (std::int64_t i = 0; i < kTokens * runs; ++i) {
      const std::int64_t token = i / runs;
      const std::int64_t first = i % runs * run;
      const std::int64_t end = std::min(first + run, kLength);
      const float scale = scales[layout == Layout::row_major ? i : i % runs * kTokens + token];
      if (i == 2 * runs) {
        CHECK(std::isnan(scale));
        continue;
      }
      double largest = 0;
      for (std::int64_t j = first; j < end; ++j)
        largest = std::max(largest, std::abs(x.get(token, j)));
      const float exact = std::max(static_cast<float>(largest / largest_finite(how.to)), 0x1p-126F);
      CHECK(scale == (how.has_powers_of_two ? std::exp2(std::ceil(std::log2(exact))) : exact));
      for (std::int64_t j = first; j < end; ++j) {
        const float value = static_cast<float>(x.get(token, j)) * (1 / scale);
        wrong += q.get(token, j) == decode(how.to, encode(how.to, value)) ? 0 : 1;
      }
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE_FIXTURE(Rig, "the quantizer gathers rows, and takes zeros for those that X lacks") {
  HostMatrix x{DType::bf16, {2, 8}, 8};
  std::ranges::fill(x.bytes(), std::byte{0});
  x.set(0, 0, 127);
  x.set(1, 3, -254);
  const std::vector<std::int32_t> indices{1, -1, 0, 2};
  std::vector<std::int8_t> q(indices.size() * 8, 5);
  std::vector<float> scales(indices.size());
  const std::array memory{detail::upload(device, x.bytes()), detail::upload(device, q),
                          detail::upload(device, scales), detail::upload(device, indices)};
  GemmQuantizer{device, {.to = DType::s8, .scales = GemmScales::row}}.launch({.m = 4,
                                                                              .k = 8,
                                                                              .x = memory[0],
                                                                              .q = memory[1],
                                                                              .scales = memory[2],
                                                                              .indices = memory[3],
                                                                              .x_rows = 2});
  device.download(q.data(), memory[1], memory[1].size());
  device.download(scales.data(), memory[2], memory[2].size());
  std::vector<std::int8_t> expected(q.size());
  expected[3] = -127;
  expected[16] = 127;
  CHECK(q == expected);
  CHECK(scales == std::vector{2.0F, 0x1p-126F, 1.0F, 0x1p-126F});
}

}  // namespace
}  // namespace ptxgen::test
