// ptxas must take every kernel without a spill, a warning or a serialised wgmma.

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/kernels/decode.hpp>
#include <ptxgen/kernels/gemm.hpp>
#include <ptxgen/kernels/grouped.hpp>
#include <ptxgen/kernels/lcg.hpp>
#include <ptxgen/tile/multiply.hpp>
#include <ptxgen/tile/work.hpp>

#include "support/checks.hpp"
#include "support/process.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

void check_assembles(const GemmProblem& problem, const GemmConfig& config, Arch arch = Arch::sm_90a,
                     const GemmEpilogue& epilogue = {}) {
  INFO(to_string(problem), " ", to_string(config), " ", to_string(arch), " ", epilogue.name());
  CHECK(assembler_complaints(generate_gemm(problem, config, arch, epilogue).ptx, arch) == "");
  if (config.reduction != GemmReduction::kernel) return;
  CHECK(assembler_complaints(generate_gemm_reduction(problem, config, arch, epilogue).ptx, arch) ==
        "");
}

GemmConfig complete(const GemmProblem& problem, std::string_view choices) {
  return plan_gemm(problem, describe_device(Arch::sm_90a), {.config = parse_gemm_choices(choices)})
      .config;
}

TEST_CASE("the LCG kernel assembles for every target") {
  for (const Arch arch : all_archs())
    CHECK(assembler_complaints(generate_lcg(arch).ptx, arch) == "");
}

TEST_CASE("GEMM of 16 bits assembles in every transpose and layout") {
  for (const DType dtype : {DType::bf16, DType::f16}) {
    for (const Layout layout : {Layout::row_major, Layout::column_major}) {
      for (const Transpose a : {Transpose::n, Transpose::t}) {
        for (const Transpose b : {Transpose::n, Transpose::t}) {
          const GemmProblem problem{2048, 2048, 2048, dtype, a, b, layout};
          check_assembles(problem, complete(problem, "schedule=hybrid"));
        }
      }
    }
  }
}

TEST_CASE("GEMM assembles with the most sums that each number of consumers may hold") {
  for (const char* choices :
       {"tile=128x216x64,consumers=1", "tile=256x104x128,consumers=1",
        "tile=192x144x64,consumers=1", "tile=256x208x64,cluster=2x1", "tile=256x200x32,cluster=1x2",
        "tile=192x256x64,cluster=2x2", "tile=192x248x64", "tile=192x200x128", "tile=128x384x64"}) {
    for (const char* schedule : {",schedule=data_parallel", ",schedule=stream_k"}) {
      const GemmProblem problem{2048, 2048, 2048};
      check_assembles(problem, complete(problem, std::string{choices} + schedule));
    }
  }
}

TEST_CASE("GEMM of f64 assembles where its producer has the most copies to make") {
  const GemmProblem problem{1280, 1408, 2048, DType::f64, Transpose::t, Transpose::n};
  for (const char* choices : {"tile=128x128x16,schedule=hybrid", "tile=128x160x16,splits=5"})
    check_assembles(problem, complete(problem, choices));
}

TEST_CASE("GEMM assembles under random configs") {
  Random random{1};
  for (int i = 0; i < 40; ++i) {
    const GemmProblem problem = random.problem_kind();
    check_assembles(problem, random.config_for(problem));
  }
}

TEST_CASE("the GEMM kernels that the planner picks assemble cleanly, for every type and target") {
  constexpr std::array kOlder{Arch::sm_80, Arch::sm_86, Arch::sm_89, Arch::sm_100, Arch::sm_120};
  std::size_t turn = 0;
  for (const DType dtype : {DType::bf16, DType::e4m3, DType::tf32, DType::f32, DType::f64}) {
    for (const Transpose transb : {Transpose::n, Transpose::t}) {
      for (const Arch arch : {Arch::sm_90a, kOlder[turn++ % kOlder.size()]}) {
        const GemmProblem problem{4096, 4096, 4096, dtype, Transpose::n, transb};
        check_assembles(
            problem, plan_gemm(problem, describe_device(arch)).config, arch,
            parse_gemm_epilogue(transb == Transpose::t && dtype != DType::f64 ? "bias,gelu" : ""));
        CHECK(assembler_complaints(generate_gemm_copy(dtype, arch).ptx, arch) == "");
      }
    }
  }
}

TEST_CASE("the planner's kernels with block scales or of s8 assemble cleanly") {
  const GemmProblem exact{.m = 4096, .n = 7168, .k = 16384, .dtype = DType::s8};
  check_assembles(exact, complete(exact, "tile=256x176x128,schedule=data_parallel"));
  for (const auto& [m, arch] :
       {std::pair{4096, Arch::sm_90a}, {64, Arch::sm_90a}, {4096, Arch::sm_80}}) {
    for (const DType dtype : {DType::e4m3, DType::s8}) {
      const GemmProblem problem{.m = m,
                                .n = 7168,
                                .k = 2048,
                                .dtype = dtype,
                                .scales = is_fp8(dtype) ? GemmScales::block : GemmScales::row};
      check_assembles(problem, plan_gemm(problem, describe_device(arch)).config, arch);
    }
  }
}

TEST_CASE("the native kernels assemble cleanly") {
  for (const auto& [arch, dtype, choices] :
       {std::tuple{Arch::sm_100a, DType::bf16, "tile=128x256x64,cluster=2x1,schedule=stream_k"},
        {Arch::sm_100a, DType::tf32, "tile=128x256x32,cluster=1x1,schedule=hybrid"},
        {Arch::sm_103a, DType::e4m3, ""},
        {Arch::sm_110a, DType::f16, ""},
        {Arch::sm_120a, DType::e4m3, ""},
        {Arch::sm_120a, DType::bf16, ""},
        {Arch::sm_89, DType::e5m2, ""}}) {
    const GemmProblem problem{4096, 4096, 4096, dtype};
    GemmOptions options{.config = parse_gemm_choices(choices)};
    options.config.native = true;
    check_assembles(problem, plan_gemm(problem, describe_device(arch), options).config, arch,
                    parse_gemm_epilogue(dtype == DType::bf16 ? "bias,gelu,residual" : ""));
  }
  Random random{2};
  for (int i = 0; i < 8; ++i) {
    const GemmProblem problem = random.problem_kind();
    const Arch arch = i % 4 == 3 ? Arch::sm_120a : Arch::sm_100a;
    if (gemm_detail::has_native_path(problem, arch))
      check_assembles(problem, random.native_config_for(problem, arch), arch);
  }
}

TEST_CASE("the planner's grouped kernels assemble cleanly") {
  for (GroupedProblem problem : {GroupedProblem{},
                                 {.dtype = DType::e4m3, .scales = GemmScales::block},
                                 {.packed = WeightFormat{}}}) {
    for (const int rows : {128, 32768}) {
      std::tie(problem.m, problem.n, problem.k, problem.groups) = std::tuple{rows, 1536, 2048, 128};
      problem.gathers = rows == 128;
      const GroupedPlan plan = plan_grouped(problem, describe_device(Arch::sm_90a));
      INFO(to_string(problem), " ", to_string(plan.config));
      CHECK(assembler_complaints(
                generate_grouped(problem, plan.config, plan.arch, GemmEpilogue::swiglu()).ptx,
                plan.arch) == "");
    }
  }
}

TEST_CASE("the few kernels that serve every size assemble cleanly") {
  for (const auto& [dtype, arch] : {std::pair{DType::bf16, Arch::sm_90a},
                                    {DType::e4m3, Arch::sm_90a},
                                    {DType::f32, Arch::sm_90a},
                                    {DType::f16, Arch::sm_80}}) {
    const GemmProblem problem{.dtype = dtype};
    for (const GemmConfig& config : few_gemm_kernels(problem, describe_device(arch)))
      check_assembles(problem, config, arch);
  }
}

TEST_CASE("so does a user's kernel with a Multiplier, whose steps overlap") {
  using namespace tile;
  SharedPlan memory;
  RingPlan stages{memory, 4};
  const StagedTile both = stages.add(memory, "tiles", {DType::bf16, Major::k, 64, 64});
  ptx::Kernel k{"square", Arch::sm_90a};
  const auto out = k.param<ptx::Global<ptx::f32>>("out");
  const Team team{k, {.consumers = 1}, memory};
  const WorkIterator work{team, k.struct_param<Work>("work"), /*may_split=*/false};
  const Ring ring{team, stages};
  team.split([] {},
             [&] {
               const Accumulator sums{k, {1, 64}};
               work.for_each_segment([&](const Segment& segment) {
                 Multiplier{team, ring, both, both}.multiply(work, segment, sums);
                 store(out[team.thread], sums.all().front());
               });
             });
  CHECK(assembler_complaints(k.finish().ptx, Arch::sm_90a) == "");
}

TEST_CASE("the check does notice a spill and a serialised wgmma") {
  const GemmConfig config = parse_gemm_config("tile=256x192x64,stages=3");
  const std::string ptx = generate_gemm({}, config, Arch::sm_90a).ptx;
  const auto complaints_with = [&](std::string_view from, std::string_view to) {
    std::string changed = ptx;
    return assembler_complaints(changed.replace(changed.find(from), from.size(), to), Arch::sm_90a);
  };
  CHECK_CONTAINS(complaints_with("inc.sync.aligned.u32 240", "inc.sync.aligned.u32 168"),
                 "spill stores");
  CHECK_CONTAINS(complaints_with("wgmma.wait_group.sync.aligned 0;", ""), "C75");
}

TEST_CASE("the decode kernels that the planner picks assemble cleanly, for every target") {
  const WeightFormat formats[] = {{}, kMxfp4Format, {WeightType::int4, 32, DType::bf16, true}};
  int turn = 0;
  for (const Arch arch : {Arch::sm_90a, Arch::sm_80, Arch::sm_86, Arch::sm_89, Arch::sm_120}) {
    for (const DType activations : {DType::e4m3, DType::bf16, DType::f16}) {
      for (const std::int64_t m :
           arch == Arch::sm_90a ? std::vector{1, 16, 40, 64, 512} : std::vector{24}) {
        const DecodeProblem problem{m, turn % 2 == 0 ? 4096 : 17408, 4096, formats[turn % 3],
                                    activations};
        ++turn;
        const DecodeConfig config = plan_decode(problem, describe_device(arch)).config;
        INFO(to_string(problem), " ", to_string(config));
        CHECK(assembler_complaints(generate_decode(problem, config, arch).ptx, arch) == "");
      }
    }
    CHECK(assembler_complaints(generate_quantizer(DType::bf16, arch).ptx, arch) == "");
    CHECK(assembler_complaints(generate_gather(DType::e4m3, arch).ptx, arch) == "");
  }
}

TEST_CASE("so do the widest of the few kernels, with rounded weights and SwiGLU") {
  for (const bool rounds : {false, true}) {
    const DecodeProblem problem{.m = 3520, .n = 12288, .k = 4096, .round_weights = rounds};
    const DecodeConfig config = decode_detail::kernel_config(
        plan_decode(problem, describe_device(Arch::sm_90a), {.few_kernels = true}).config, true);
    const KernelSource kernel =
        generate_decode(problem, config, Arch::sm_90a, GemmEpilogue::swiglu());
    CHECK_MESSAGE(assembler_complaints(kernel.ptx, Arch::sm_90a) == "", to_string(config));
  }
}

TEST_CASE("so do those that round at once, with half an SM's registers or two slabs a consumer") {
  DecodeProblem problem{.m = 520, .n = 2560, .k = 2560, .round_weights = true};
  problem.weights.scale_type = DType::bf16;
  for (const char* choices : {"tile=128x88x128,consumers=2,blocks_per_sm=2,schedule=hybrid",
                              "tile=256x136x128,consumers=2,schedule=hybrid"}) {
    const DecodePlan plan = plan_decode(problem, describe_device(Arch::sm_90a),
                                        {.config = parse_decode_choices(choices)});
    const KernelSource kernel =
        generate_decode(problem, plan.config, plan.arch, GemmEpilogue::swiglu());
    CHECK_MESSAGE(assembler_complaints(kernel.ptx, plan.arch) == "", choices);
  }
}

TEST_CASE("so do those for NVFP4") {
  for (const auto& [arch, activations, m, n] : {std::tuple{Arch::sm_90a, DType::bf16, 1, 4096},
                                                {Arch::sm_90a, DType::f16, 16, 17408},
                                                {Arch::sm_90a, DType::bf16, 64, 50257},
                                                {Arch::sm_90a, DType::f16, 512, 4096},
                                                {Arch::sm_80, DType::bf16, 24, 4096},
                                                {Arch::sm_120, DType::f16, 24, 4096}}) {
    const DecodeProblem problem{m, n, 4096, kNvfp4Format, activations};
    const DecodeConfig config = plan_decode(problem, describe_device(arch)).config;
    CHECK_MESSAGE(assembler_complaints(generate_decode(problem, config, arch).ptx, arch) == "",
                  to_string(config));
  }
}

}  // namespace
}  // namespace ptxgen::test
