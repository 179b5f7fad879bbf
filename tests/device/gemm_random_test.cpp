#include <future>

#include "device/fixture.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

struct Case {
  GemmProblem problem;
  GemmOptions options;
};

/// Compiling takes most of the time, so several threads do it.
std::vector<Gemm> prepare_all(const Device& device, const std::vector<Case>& cases) {
  constexpr std::size_t kThreads = 13;
  std::vector<std::future<void>> threads;
  threads.reserve(kThreads);
  for (std::size_t first = 0; first < kThreads; ++first) {
    threads.push_back(std::async(std::launch::async, [&, first] {
      for (std::size_t i = first; i < cases.size(); i += kThreads) {
        const Gemm compiled{device, cases[i].problem, cases[i].options};
      }
    }));
  }
  for (std::future<void>& thread : threads) thread.get();
  std::vector<Gemm> gemms;
  gemms.reserve(cases.size());
  for (const Case& each : cases) gemms.emplace_back(device, each.problem, each.options);
  return gemms;
}

GemmProblem with_sizes(GemmProblem problem, Random& random, std::int64_t most) {
  problem.m = random.size(most);
  problem.n = random.size(most);
  problem.k = random.size(2 * most);
  return problem;
}

void check_all(Rig& rig, const std::vector<Case>& cases, Random& random) {
  for (const Gemm& gemm : prepare_all(rig.device, cases)) {
    const GemmProblem problem = gemm.plan().problem;
    const auto padded = [&](GemmOperand operand) {
      return detail::aligned_ld(problem.dtype, stored_shape(problem, operand).length) +
             random.pick({0, 0, 8, 40});
    };
    const HostGemm::LeadingDimensions lds{padded(GemmOperand::a), padded(GemmOperand::b),
                                          padded(GemmOperand::c)};
    const Product product{gemm, {problem, lds, random.bits()}};
    const double alpha = random.pick({1.0, 1.0, -0.75});
    rig.expect_match(product, alpha, random.pick({0.0, 0.0, 1.0, 2.5}));
  }
  if (is_simulated()) return;
  MESSAGE(cases.size(), " problems; cuBLASLt refused ", rig.judge.refusals(),
          ", which the CPU checked");
}

TEST_CASE_FIXTURE(Rig, "random problems match cuBLASLt under random configs") {
  Random random{test_seed()};
  std::vector<Case> cases;
  for (int kernel = 0; kernel < scaled(80, 12); ++kernel) {
    const GemmProblem kind = random.problem_kind();
    const GemmChoices config = exactly(random.config_for(kind));
    for (int i = 0; i < scaled(6, 1); ++i) {
      cases.push_back(
          {with_sizes(kind, random, scaled(1100, 300)),
           {.config = config,
            .sm_count = std::min(random.pick({8, 11, 29, 132}), device.info().sm_count)}});
    }
  }
  check_all(*this, cases, random);
}

TEST_CASE_FIXTURE(Rig, "random problems match cuBLASLt under the planner's configs") {
  Random random{test_seed() + 1};
  std::vector<Case> cases(scaled(60, 8));
  for (Case& each : cases)
    each.problem = with_sizes(random.problem_kind(), random, scaled(3500, 300));
  check_all(*this, cases, random);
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
  for (const char* config : {"schedule=data_parallel", "splits=37", "schedule=stream_k", ""}) {
    CAPTURE(config);
    CHECK(same_bits(Product{Gemm{device, problem, with_config(config)}, host}.result(), expected));
  }
}

}  // namespace
}  // namespace ptxgen::test
