#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/detail/upload.hpp>

#include "device/fixture.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

/// The parts of a cluster need a K step each.
GemmProblem with_sizes(GemmProblem problem, Random& random, std::int64_t most,
                       const GemmConfig& config = {}) {
  problem.m = random.size(most);
  problem.n = random.size(most);
  problem.k = random.size(2 * most);
  if (config.reduction == GemmReduction::cluster) problem.k += (config.splits - 1) * config.tile.k;
  // cuBLASLt takes FP8 only in such sizes.
  if (random.between(0, 2) == 0) {
    for (std::int64_t* size : {&problem.m, &problem.n, &problem.k}) *size = (*size + 15) / 16 * 16;
  }
  return problem;
}

Arch any_target(Random& random) {
  return random.pick({Arch::sm_90a, Arch::sm_90a, Arch::sm_90a, Arch::sm_80, Arch::sm_89});
}

/// With any leading dimensions, addresses and scales.
void check(Rig& rig, const Gemm& gemm, Random& random) {
  const GemmProblem problem = gemm.plan().problem;
  const auto padded = [&](GemmOperand operand) {
    const std::int64_t length = stored_shape(problem, operand).length;
    const std::int64_t aligned = detail::aligned_ld(dtype_of(problem, operand), length);
    return random.pick({length, length + 3, aligned, aligned, aligned, aligned + 48});
  };
  const auto offset = [&] { return random.pick({0, 0, 0, 0, 1, 6}); };
  const HostGemm::LeadingDimensions lds{padded(GemmOperand::a), padded(GemmOperand::b),
                                        padded(GemmOperand::c)};
  const Product product{
      gemm, {problem, lds, random.bits(), gemm.epilogue()}, {offset(), offset(), offset()}};
  const double alpha = random.pick({1.0, 1.0, 1.0, -0.75, -0.75, 0.0});
  GemmArgs args = product.args(alpha, random.pick({0.0, 0.0, 1.0, 2.5}));

  const Buffer scales = detail::upload(rig.device, std::vector{0.375F, -1.25F});
  if (size_of(problem.dtype) == 1 && problem.scales == GemmScales::tensor) {
    args.a_scale = random.pick<GemmScale>({1, 0.5, scales});
    args.b_scale = random.pick<GemmScale>({1, 3, scales.span().subspan(4)});
  }
  if (size_of(dtype_of(problem, GemmOperand::d)) == 1)
    args.d_scale = random.pick<GemmScale>({1, 20, scales});
  if (random.between(0, 4) == 0) args.stride_b = 0;
  rig.expect_match(gemm, args);
}

void report(const Rig& rig, int problems) {
  if (is_simulated()) return;
  MESSAGE(problems, " problems; cuBLASLt refused ", rig.judge.refusals(),
          ", which the CPU checked");
}

/// In parts, so that several processes can share the compiling.
void check_random_configs(Rig& rig, std::uint64_t part) {
  Random random{test_seed() + 100 * part};
  const int kernels = scaled(30, 3);
  const int sizes = scaled(8, 1);
  for (int kernel = 0; kernel < kernels; ++kernel) {
    const GemmProblem kind = random.problem_kind();
    const Arch arch = any_target(random);
    const GemmConfig config = random.config_for(kind, arch);
    const GemmEpilogue epilogue = random.epilogue();
    for (int i = 0; i < sizes; ++i) {
      const GemmOptions options{
          .config = exactly(config),
          .sm_count = std::min(random.pick({8, 11, 29, 132}), rig.device.info().sm_count),
          .alignment = GemmAlignment::any,
          .arch = arch};
      check(rig,
            {rig.device, with_sizes(kind, random, scaled(700, 200), config), options, epilogue},
            random);
    }
  }
  report(rig, kernels * sizes);
}

void check_planned_configs(Rig& rig, std::uint64_t part) {
  Random random{test_seed() + 100 * part + 1};
  const int problems = scaled(25, 2);
  for (int i = 0; i < problems; ++i) {
    const GemmProblem problem = with_sizes(random.problem_kind(), random, scaled(2000, 250));
    const GemmOptions options{.alignment = GemmAlignment::any, .arch = any_target(random)};
    check(rig, {rig.device, problem, options, random.epilogue()}, random);
  }
  report(rig, problems);
}

TEST_CASE_FIXTURE(Rig, "random problems match, under random configs and under the planner's") {
  for (std::uint64_t part = 0; part < 8; ++part) {
    SUBCASE(("part " + std::to_string(part)).c_str()) {
      check_random_configs(*this, part);
      check_planned_configs(*this, part);
    }
  }
}

TEST_CASE("random problems match on the native paths") {
  Random random{test_seed() + 7};
  // Hopper can run the first two, of which the second is sm_120's kernel but for its registers.
  for (const auto& [arch, count] : {std::pair{Arch::sm_89, scaled(12, 1)},
                                    {Arch::sm_90, scaled(24, 1)},
                                    {Arch::sm_120a, scaled(24, 2)},
                                    {Arch::sm_100a, scaled(60, 10)}}) {
    const std::optional<Device> device = open_device_for(arch);
    if (!device) continue;
    Rig rig{*device};
    for (int i = 0; i < count; ++i) {
      GemmProblem kind = random.problem_kind();
      while (!gemm_detail::has_native_path(kind, arch)) kind = random.problem_kind();
      const GemmOptions options{.config = i % 4 == 3
                                              ? GemmChoices{.native = true}
                                              : exactly(random.native_config_for(kind, arch)),
                                .sm_count = random.pick({2, 5, 8}),
                                .alignment = GemmAlignment::any,
                                .arch = arch};
      check(rig,
            {rig.device, with_sizes(kind, random, scaled(700, 300)), options, random.epilogue()},
            random);
    }
  }
}

TEST_CASE_FIXTURE(Rig, "sums of small integers are exact, however long and however split") {
  const GemmProblem problem{.m = 130, .n = 72, .k = scaled(40000, 1200), .dtype = DType::f16};
  Random random{3};
  HostGemm host{problem, {}, 1};
  std::vector<int> a(problem.m * problem.k);
  std::vector<int> b(problem.n * problem.k);
  for (const auto& [matrix, values] : {std::pair{&host.a, &a}, {&host.b, &b}}) {
    for (std::int64_t i = 0; i < std::ssize(*values); ++i) {
      (*values)[i] = random.between(-2, 2);
      matrix->set(i / problem.k, i % problem.k, (*values)[i]);
    }
  }
  HostMatrix expected = host.c;
  for (std::int64_t row = 0; row < problem.m; ++row) {
    for (std::int64_t column = 0; column < problem.n; ++column) {
      int sum = 0;
      for (std::int64_t i = 0; i < problem.k; ++i)
        sum += a[row * problem.k + i] * b[column * problem.k + i];
      expected.set(row, column, sum);
    }
  }
  for (const char* config : {"schedule=data_parallel", "splits=37", "schedule=stream_k",
                             "reduction=kernel", "reduction=cluster", ""}) {
    CAPTURE(config);
    CHECK(same_bits(Product{Gemm{device, problem, with_config(config)}, host}.result(), expected));
  }
}

}  // namespace
}  // namespace ptxgen::test
