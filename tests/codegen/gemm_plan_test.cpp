#include <ptxgen/kernels/gemm.hpp>

#include <map>

#include <ptxgen/detail/gemm/reading.hpp>

#include "support/checks.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

GemmPlan plan(const GemmProblem& problem, std::string_view config, std::optional<int> sms = {}) {
  return plan_gemm(problem, describe_device(Arch::sm_90a),
                   {.config = parse_gemm_choices(config), .sm_count = sms});
}

gemm_detail::Reading reading_of(const GemmProblem& problem, std::string_view choices) {
  const GemmConfig config = plan(problem, choices).config;
  const gemm_detail::Tiling tiling{problem, config};
  return {problem,
          tiling,
          config,
          {problem, config, Arch::sm_90a},
          gemm_detail::partition_of(tiling, config, 132)};
}

TEST_CASE("Stream-K deals 192 steps to 10 blocks: two take 20 and eight take 19") {
  for (const char* config :
       {"tile=128x128x32,schedule=stream_k", "tile=128x128x32,schedule=stream_k,cluster=1x1"}) {
    std::map<std::int64_t, int> blocks_by_steps;
    for (const BlockWork& block : work_by_block(plan({384, 512, 512}, config, 10))) {
      ++blocks_by_steps[block.steps];
    }
    CHECK(blocks_by_steps == std::map<std::int64_t, int>{{19, 8}, {20, 2}});
  }
}

TEST_CASE("hybrid cuts few tiles into equal parts, unless that leaves many blocks idle") {
  const auto blocks_for = [](std::int64_t tiles) {
    return plan({128, 256 * tiles, 8192}, "tile=128x256x64,cluster=1x1,schedule=hybrid").grid_size;
  };
  CHECK(blocks_for(60) == 120);
  CHECK(blocks_for(50) == 132);
  CHECK(blocks_for(120) == 132);
}

TEST_CASE("a large tile moves inwards only if TMA would hold it up") {
  const auto moves = [](std::int64_t n, std::string_view choices) {
    return reading_of({1024, n, 4096}, choices).moves_tiles;
  };
  CHECK(moves(1152, "tile=128x256x64,cluster=1x1"));
  CHECK(!moves(1216, "tile=128x256x64,cluster=1x1"));
  CHECK(!moves(1152, "tile=128x256x64,cluster=2x1"));
  CHECK(moves(1216, "tile=128x128x64,cluster=2x1"));
}

TEST_CASE("a skinny product asks ahead only for lines that L2 serves at once") {
  const auto asks_ahead = [](std::int64_t n, std::int64_t k, Transpose transb) {
    const auto reading = reading_of({.m = 200, .n = n, .k = k, .transb = transb},
                                    "tile=128x64x64,cluster=2x1,schedule=data_parallel");
    return reading.operands[1].lookahead != 0 || reading.fetches_line_pairs[1];
  };
  CHECK(asks_ahead(4096, 4096, Transpose::n));
  CHECK(!asks_ahead(4112, 4096, Transpose::n));
  CHECK(asks_ahead(4096, 4112, Transpose::t));
  CHECK(!asks_ahead(4096, 4104, Transpose::t));
}

TEST_CASE("a product that does little but write D goes along its rows") {
  const auto rows_in_band = [](std::int64_t k) {
    const GemmPlan chosen =
        plan({8192, 8192, k}, "tile=128x128x64,cluster=1x1,schedule=data_parallel");
    return gemm_detail::divide_work(chosen.problem, chosen.config, 132).order.band_rows.value;
  };
  CHECK(rows_in_band(128) == 1);
  CHECK(rows_in_band(4096) > 1);
}

TEST_CASE("the blocks of a plan cover the problem between them") {
  Random random{1};
  for (int i = 0; i < 200; ++i) {
    GemmProblem problem = random.problem_kind();
    problem.m = random.size(2000);
    problem.n = random.size(2000);
    problem.k = random.size(4000) + (i % 2 == 0 ? 1600 : 0);
    const GemmOptions options{
        .config = i % 2 == 0 ? exactly(random.config_for(problem)) : GemmChoices{},
        .sm_count = random.between(8, 132)};
    const GemmPlan chosen = plan_gemm(problem, describe_device(Arch::sm_90a), options);
    const TileShape tile = chosen.config.tile;
    const StoredShape d = stored_shape(problem, GemmOperand::d);
    const std::int64_t cluster_rows = tile.m * chosen.config.cluster.m;
    const std::int64_t member_rows =
        (d.lines + cluster_rows - 1) / cluster_rows * chosen.config.cluster.m;
    const auto inside = [](std::int64_t begin, std::int64_t end, std::int64_t limit) {
      return std::min(end, limit) - std::min(begin, limit);
    };
    std::int64_t volume = 0;
    const std::vector<BlockWork> blocks = work_by_block(chosen);
    for (const BlockWork& block : blocks) {
      for (const auto& [row, column, k_begin, k_end] : block.items) {
        volume += inside(row % member_rows * tile.m, (row % member_rows + 1) * tile.m, d.lines) *
                  inside(column * tile.n, (column + 1) * tile.n, d.length) *
                  inside(k_begin * tile.k, k_end * tile.k, problem.k);
      }
    }
    REQUIRE(volume == problem.m * problem.n * problem.k * problem.batch);
    REQUIRE(std::ssize(blocks) == chosen.grid_size);
    REQUIRE((chosen.grid_size <= options.sm_count ||
             chosen.config.reduction == GemmReduction::cluster));
  }
}

TEST_CASE("a config prints and parses as one line") {
  Random random{2};
  for (int i = 0; i < 200; ++i) {
    const GemmConfig config = random.config_for({});
    REQUIRE(parse_gemm_config(to_string(config)) == config);
    REQUIRE(plan({512, 512, 1024}, to_string(config)).config == config);
  }
  CHECK(parse_gemm_choices("Schedule=Hybrid; TILE=64X8X16").tile == TileShape{64, 8, 16});
  CHECK_REFUSED("tile is '128x128', but must look like 128x256x64",
                parse_gemm_choices("tile=128x128"));
  CHECK_REFUSED("key is 'tiles'", parse_gemm_choices("tiles=1x1x1"));
  CHECK_REFUSED("gives stages twice", parse_gemm_choices("stages=2,stages=3"));
  CHECK_REFUSED("stages is '99999999999'", parse_gemm_choices("stages=99999999999"));
  CHECK_REFUSED("the config has 'hybrid'", parse_gemm_choices("hybrid"));
}

TEST_CASE("a config that cannot run is refused, naming the field and the limit") {
  const GemmProblem problem{1024, 1024, 1024};
  CHECK_REFUSED("tile.m is 0, but must be 64 to 256 in steps of 64",
                plan(problem, "tile=0x128x32"));
  CHECK_REFUSED("tile.n is 0", plan(problem, "tile=128x0x32"));
  CHECK_REFUSED("tile.n is 100", plan(problem, "tile=128x100x32"));
  CHECK_REFUSED("tile.k is 0", plan(problem, "tile=128x128x0"));
  CHECK_REFUSED("stages is 1", plan(problem, "stages=1"));
  CHECK_REFUSED("but the limit is 232448", plan(problem, "tile=128x256x64,stages=5"));
  CHECK_REFUSED("takes 256 registers", plan(problem, "tile=256x256x64"));
  CHECK_REFUSED("2 consumers need a multiple of 128", plan(problem, "tile=192x64x64,consumers=2"));
  CHECK_REFUSED("cluster is 4x4", plan(problem, "cluster=4x4"));
  CHECK_REFUSED("cannot be cut into 2", plan(problem, "tile=128x104x64,cluster=2x1"));
  CHECK_REFUSED("cluster is 2x1, but sm_count is 1", plan(problem, "cluster=2x1", 1));
  CHECK_REFUSED("splits is 0", plan(problem, "splits=0"));
  CHECK_REFUSED("splits is 3, but must be 1 with schedule hybrid",
                plan(problem, "schedule=hybrid,splits=3"));
  CHECK_REFUSED("that reduction needs split_k", plan(problem, "schedule=hybrid,reduction=kernel"));
  CHECK_REFUSED("splits is 9, but must be 2 to 8", plan(problem, "splits=9,reduction=cluster"));
  CHECK_REFUSED("there are 2 K steps",
                plan({64, 64, 128}, "tile=64x64x64,splits=3,reduction=cluster"));
  CHECK_REFUSED("tile.n is 8, but must be 64 to 256", plan(problem, "tile=64x8x64,swapped=yes"));
  CHECK_REFUSED("cluster is chosen, but that needs wgmma",
                plan({64, 64, 64, DType::f32}, "cluster=2x1"));
  CHECK_REFUSED("bytes of counters", plan({16384, 16384, 128}, "tile=64x64x64,splits=2"));
  CHECK_REFUSED("sm_count is 0", plan(problem, "", 0));
  CHECK_REFUSED("sm_count is 133, but must be 1 to 132", plan(problem, "", 133));
  CHECK_REFUSED("the device's sm_count is 0", plan_gemm(problem, DeviceInfo{}));
  CHECK_REFUSED("tile.m is 0", generate_gemm(problem, {.tile = {0, 0, 0}}, Arch::sm_90a));
}

TEST_CASE("a problem that has no kernel is refused") {
  CHECK_REFUSED("invalid_argument: k is -1", plan({1, 1, -1}, ""));
  CHECK_REFUSED("m is 1073741825", plan({kMaxGemmSize + 1, 1, 1}, ""));
  CHECK_REFUSED("K steps in all its tiles", plan({kMaxGemmSize, kMaxGemmSize, kMaxGemmSize}, ""));
  CHECK_REFUSED("unsupported: arch is sm_75", plan_gemm({1, 1, 1}, describe_device(Arch::sm_75)));
  CHECK_REFUSED("the target is sm_90a, but the device is sm_120",
                plan_gemm({1, 1, 1}, describe_device(Arch::sm_120), {.arch = Arch::sm_90a}));
  CHECK_REFUSED("only FP8 types can be mixed", plan({.dtype_b = DType::f16}, ""));
  CHECK_REFUSED("the output is tf32", plan({.output = DType::tf32}, ""));
  CHECK_REFUSED("only FP8 and s8 have scales", plan({.scales = GemmScales::row}, ""));
  CHECK_REFUSED("it is only for FP8", plan({.fast_accumulation = true}, ""));
  CHECK_REFUSED("batch is -1", plan({.batch = -1}, ""));
  CHECK_REFUSED("s8 has those of tensor or row",
                plan({.dtype = DType::s8, .scales = GemmScales::block}, ""));
  CHECK_REFUSED("transpose is 7", plan({.transa = static_cast<Transpose>(7)}, ""));
}

TEST_CASE("the planner fills the GPU, and splits only where that pays") {
  const GemmPlan square = plan({4096, 4096, 4096}, "");
  CHECK(square.config.tile.m * square.config.tile.n >= 128 * 256);
  CHECK(square.workspace_bytes == 0);

  const GemmProblem deep{256, 256, 65536};
  CHECK(plan(deep, "").grid_size > 100);
  CHECK(plan(deep, "").workspace_bytes > 0);
  CHECK(
      plan_gemm(deep, describe_device(Arch::sm_90a), {.max_workspace_bytes = 0}).workspace_bytes ==
      0);

  DeviceInfo with_old_driver = describe_device(Arch::sm_90a);
  with_old_driver.driver_version = 12000;
  for (const GemmPlan& each : gemm_candidates({16, 4096, 4096}, with_old_driver, {}, 20))
    CHECK(each.config.reduction != GemmReduction::cluster);

  CHECK_REFUSED("can be listed", work_by_block(plan({1 << 22, 1 << 22, 8}, "")));
  CHECK(plan({0, 8, 8}, "").grid_size == 0);
  CHECK(work_by_block(plan({8, 8, 0}, "")).front().steps == 0);
}

TEST_CASE("every candidate has a kernel") {
  // Its tile of 192 x 256 has the registers to stage its output, but not to store its parts.
  const GemmProblem problem{576, 768, 61440};
  const DeviceInfo device = describe_device(Arch::sm_90a);
  for (const GemmPlan& each : gemm_candidates(problem, device, {}, 2000))
    CHECK_NOTHROW(static_cast<void>(plan_gemm(problem, device, {.config = exactly(each.config)})));
}

TEST_CASE("every type has a plan on every target, within that one's shared memory") {
  Random random{3};
  for (const Arch arch :
       {Arch::sm_80, Arch::sm_86, Arch::sm_89, Arch::sm_90a, Arch::sm_100, Arch::sm_120}) {
    for (int i = 0; i < 60; ++i) {
      GemmProblem problem = random.problem_kind();
      for (std::int64_t* size : {&problem.m, &problem.n, &problem.k})
        *size = random.size(20000) - 1;
      const std::size_t limit = random.pick<std::size_t>({0, 1 << 20, std::size_t{1} << 40});
      const DeviceInfo device = describe_device(arch);
      const std::vector<GemmPlan> plans =
          gemm_candidates(problem, device, {.max_workspace_bytes = limit}, 50);
      REQUIRE(plans.front().shared_bytes <= max_shared_bytes(arch));
      REQUIRE(plans.front().workspace_bytes <= limit);
      // The search for one cuts more candidates short, but not the best.
      REQUIRE(plan_gemm(problem, device, {.max_workspace_bytes = limit}).estimated_us ==
              plans.front().estimated_us);
    }
  }
}

TEST_CASE("copies for alignment stay within the size of the operands, unless the caller insists") {
  const GemmProblem batch{.m = 225, .n = 1, .k = 4, .dtype = DType::f16, .batch = 65536};
  for (const GemmProblem& problem : {batch, GemmProblem{1 << 30, 2, 2}}) {
    CHECK(plan(problem, "").workspace_bytes == 0);
    CHECK(plan(problem, "").config.loads == GemmLoads::elements);
  }
  // Each row of A then takes 16 bytes and no more.
  for (const char* config : {"loads=vectors", "tile=64x24x64"})
    CHECK(plan(batch, config).workspace_bytes == (256 << 10) + 16 * 226 * 65536);
  CHECK(plan({66000, 64, 4097}, "").config.loads == GemmLoads::vectors);
}

TEST_CASE("few kernels serve every size of one kind") {
  Random random{18};
  for (const Arch arch : {Arch::sm_90a, Arch::sm_80, Arch::sm_120a}) {
    const DeviceInfo device = describe_device(arch);
    for (const DType dtype : {DType::bf16, DType::e4m3, DType::tf32, DType::f32, DType::f64}) {
      GemmProblem problem{.dtype = dtype,
                          .transa = random.pick({Transpose::n, Transpose::t}),
                          .transb = random.pick({Transpose::n, Transpose::t})};
      const std::vector<GemmConfig> kernels = few_gemm_kernels(problem, device);
      CHECK(kernels.size() <= 4);
      for (int i = 0; i < 30; ++i) {
        for (std::int64_t* size : {&problem.m, &problem.n, &problem.k})
          *size = 64 + random.between(0, 1 << random.between(1, 13));
        const GemmConfig config = plan_gemm(problem, device, {.few_kernels = true}).config;
        INFO(to_string(problem), " ", to_string(config));
        CHECK(std::ranges::count(kernels, gemm_detail::kernel_config(config, true)) == 1);
      }
    }
  }
  CHECK_REFUSED("few_kernels is set",
                plan_gemm({64, 64, 64}, describe_device(Arch::sm_90a),
                          {.config = parse_gemm_choices("tile=64x64x64"), .few_kernels = true}));
}

TEST_CASE("a Hopper with faster memory is planned as such") {
  const auto estimate_with = [](double bandwidth) {
    DeviceInfo device = describe_device(Arch::sm_90a);
    device.memory_bandwidth = bandwidth;
    return plan_gemm({16, 16384, 8192}, device).estimated_us;
  };
  CHECK(estimate_with(4.8e12) < 0.85 * estimate_with(3.35e12));
  CHECK(estimate_with(2.0e12) > 1.4 * estimate_with(3.35e12));
}

TEST_CASE("the planner takes turns where K is short, and narrow tiles for vectors") {
  CHECK(plan({.m = 64, .n = 64, .k = 64, .batch = 4096}, "").config.takes_turns);
  CHECK(plan({1, 8192, 8192, DType::f32}, "").config.tile.m <= 16);
  CHECK(plan({6144, 1, 6144, DType::f64}, "").config.tile.n <= 16);
  CHECK_REFUSED("consumers is 1", plan({512, 512, 64}, "turns=yes,consumers=1"));
  CHECK_REFUSED("needs reduction=last_block", plan({512, 512, 512}, "turns=yes,reduction=kernel"));
}

TEST_CASE("a device's shared memory narrows a plan, and its bandwidth only the estimate") {
  const GemmProblem problem{16, 8192, 8192};
  DeviceInfo device = describe_device(Arch::sm_120);
  const GemmPlan nominal = plan_gemm(problem, device);
  device.shared_bytes_per_block *= 3;
  device.memory_bandwidth = 1e11;
  CHECK(plan_gemm(problem, device).config == nominal.config);
  CHECK(plan_gemm(problem, device).estimated_us > 2.0 * 8192 * 8192 / 1e5);
  device.shared_bytes_per_block = 48 << 10;
  CHECK(plan_gemm(problem, device).shared_bytes <= 48 << 10);
}

TEST_CASE("a kernel says what it is, and does not depend on the sizes") {
  const GemmConfig config = parse_gemm_config("tile=128x128x32,schedule=stream_k");
  const KernelSource kernel = generate_gemm({384, 512, 512}, config, Arch::sm_90a);
  CHECK(kernel.name == "stream_k_gemm_bf16_n_t");
  CHECK(
      kernel.ptx ==
      generate_gemm({1, 2, 3, DType::bf16, Transpose::n, Transpose::c}, config, Arch::sm_90a).ptx);
  CHECK_CONTAINS(kernel.ptx, "// " + to_string(config) + "\n");
  CHECK_CONTAINS(kernel.ptx, "tiles of A\n");
  CHECK_CONTAINS(kernel.ptx, ".version 8.0\n");
  CHECK_CONTAINS(kernel.ptx, "$k_loop:");
  CHECK(kernel.shared_bytes == plan({384, 512, 512}, to_string(config)).shared_bytes);
  CHECK(generate_gemm({1, 1, 1, DType::f16, Transpose::c, Transpose::n, Layout::column_major},
                      config, Arch::sm_90a)
            .name == "stream_k_gemm_f16_t_n_col");
}

TEST_CASE("large products with block scales get tiles that need few scales, in a long ring") {
  for (const auto& [n, k] : {std::pair{6144, 4096}, {28672, 4096}, {8192, 28672}, {9216, 1024}}) {
    const GemmConfig config =
        plan({.m = 8192, .n = n, .k = k, .dtype = DType::e4m3, .scales = GemmScales::block}, "")
            .config;
    CAPTURE(to_string(config));
    CHECK(config.tile.n % 64 == 0);
    CHECK(config.stages >= 4);
  }
}

TEST_CASE("a native path is taken only when it is asked for, and says what it needs") {
  const auto plan_for = [](Arch arch, std::string_view choices, DType dtype = DType::bf16) {
    return plan_gemm({4096, 4096, 4096, dtype}, describe_device(arch),
                     {.config = parse_gemm_choices(choices)});
  };
  const auto ptx_for = [&](Arch arch, std::string_view choices, DType dtype) {
    const GemmPlan plan = plan_for(arch, choices, dtype);
    CHECK(parse_gemm_config(to_string(plan.config)) == plan.config);
    return generate_gemm(plan.problem, plan.config, arch).ptx;
  };
  for (const auto& [arch, own] : {std::pair{Arch::sm_100a, "tcgen05.mma"},
                                  {Arch::sm_120a, "cp.async.bulk.tensor"},
                                  {Arch::sm_120a, "m16n8k32"},
                                  {Arch::sm_89, "m16n8k32"}}) {
    CHECK_CONTAINS(ptx_for(arch, "native=yes", DType::e4m3), own);
    CHECK(ptx_for(arch, "", DType::e4m3).find(own) == std::string::npos);
  }
  CHECK_REFUSED("sm_90a has only one path for bf16", plan_for(Arch::sm_90a, "native=yes"));
  CHECK_REFUSED("sm_89 has only one path for bf16", plan_for(Arch::sm_89, "native=yes"));
  for (const auto& [choices, message] :
       {std::pair{"tile=64x64x64", "tcgen05 needs 128 with 2"},
        {"tile=128x48x64,cluster=2x1", "tile.n is 48, but must be 32 to 256 in steps of 32"},
        {"cluster=1x2", "tcgen05 needs one block, or two along m"},
        {"turns=yes", "turns=no"},
        {"loads=elements", "needs loads=vectors"}})
    CHECK_REFUSED(message, plan_for(Arch::sm_100a, std::string{"native=yes,"} + choices));
}

}  // namespace
}  // namespace ptxgen::test
