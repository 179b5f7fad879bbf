// The oracle's CPU reference, judging a product that the test computes on the host.

#include <ptxgen/oracle.hpp>

#include <cmath>
#include <limits>

#include <ptxgen/detail/gemm_data.hpp>

#include "support/checks.hpp"
#include "support/random.hpp"
#include "support/recording_backend.hpp"

namespace ptxgen::test {
namespace {

using detail::HostGemm;
using detail::HostMatrix;

/// The textbook product, in the type of its sums, over the first `depth` of K.
HostMatrix multiply(const GemmProblem& problem, const HostGemm& host, const GemmArgs& args,
                    std::int64_t depth) {
  const bool by_rows = problem.layout == Layout::row_major;
  const auto rounded = [&](double x) {
    return problem.dtype == DType::f64 ? x : static_cast<float>(x);
  };
  HostMatrix d = host.c;
  for (std::int64_t member = 0; member < problem.batch; ++member) {
    const auto place = [&](const HostMatrix& matrix, Transpose transpose, std::int64_t i,
                           std::int64_t j) {
      if ((transpose == Transpose::n) != by_rows) std::swap(i, j);
      return std::pair{member * matrix.shape().lines / problem.batch + i, j};
    };
    const auto at = [&](const HostMatrix& matrix, Transpose transpose, std::int64_t i,
                        std::int64_t j) {
      const auto [line, index] = place(matrix, transpose, i, j);
      return matrix.get(line, index);
    };
    for (std::int64_t i = 0; i < problem.m; ++i) {
      for (std::int64_t j = 0; j < problem.n; ++j) {
        double sum = 0;
        for (std::int64_t k = 0; k < depth; ++k)
          sum = rounded(sum + at(host.a, problem.transa, i, k) * at(host.b, problem.transb, k, j));
        if (!host.scales.empty())
          sum *= host.scales[0].get(member, i) * host.scales[1].get(member, j);
        const auto [line, index] = place(d, Transpose::n, i, j);
        d.set(line, index, args.alpha * sum + args.beta * at(host.c, Transpose::n, i, j));
      }
    }
  }
  return d;
}

struct Fixture : RecordingDevice {
  /// The verdict on the textbook product, once `spoil` has had its way with it.
  oracle::Verdict judge(
      const GemmProblem& problem, const HostGemm& host, std::int64_t depth,
      const std::function<void(HostMatrix&)>& spoil = [](HostMatrix&) {}) {
    const detail::DeviceGemm data{device, host};
    const GemmArgs args = data.args(-1.5, 0.5);
    return oracle::GemmOracle{device, oracle::Reference::cpu}.check(problem, args, [&] {
      HostMatrix d = multiply(problem, host, args, depth);
      spoil(d);
      device.upload(args.c, d.bytes().data(), d.bytes().size());
    });
  }
};

TEST_CASE_FIXTURE(Fixture, "a right product passes, in every type, transpose and layout") {
  Random random{1};
  for (int i = 0; i < 100; ++i) {
    GemmProblem problem = random.problem_kind();
    problem.m = random.size(24);
    problem.n = random.size(24);
    problem.k = random.size(200) - 1;
    const oracle::Verdict verdict = judge(problem, {problem, {}, random.bits()}, problem.k);
    INFO(to_string(problem), ": ", to_string(verdict));
    REQUIRE(verdict.passed());
    REQUIRE(verdict.checked == problem.m * problem.n * problem.batch);
  }
}

TEST_CASE_FIXTURE(Fixture, "one missing term of 4096 is noticed") {
  for (const DType dtype : {DType::bf16, DType::e4m3, DType::tf32, DType::f32, DType::f64}) {
    const GemmProblem problem{16, 16, 4096, dtype};
    CHECK(judge(problem, {problem, {}, 1}, problem.k - 1).wrong > 0);
  }
}

TEST_CASE_FIXTURE(Fixture, "in long fast FP8 sums, a missing step or an error of one is noticed") {
  const GemmProblem problem{
      .m = 8, .n = 8, .k = 16384, .dtype = DType::e4m3, .fast_accumulation = true};
  HostGemm host{problem, {}, 1};
  host.make_sums_exact(problem.k, 1);
  CHECK(judge(problem, host, problem.k).passed());
  CHECK(judge(problem, host, problem.k - 32).wrong > 8);
  CHECK(judge(problem, host, 0).wrong > 56);
  CHECK(judge(problem, host, problem.k, [](HostMatrix& d) {
          d.set(2, 3, d.get(2, 3) + 1.5);
        }).wrong == 1);
}

TEST_CASE_FIXTURE(Fixture, "FP8 sums of whole numbers may still drift if they are large") {
  const GemmProblem problem{.m = 1,
                            .n = 1,
                            .k = 16384,
                            .dtype = DType::e4m3,
                            .output = DType::f32,
                            .fast_accumulation = true};
  HostGemm host{problem, {}, 1};
  host.a.fill(1);
  host.b.fill(1);
  CHECK(judge(problem, host, problem.k - 32).passed());
}

TEST_CASE_FIXTURE(Fixture,
                  "f32 with the precision of tf32, and f64 with that of f32, are noticed") {
  for (const auto& [dtype, narrower] :
       {std::pair{DType::f32, DType::tf32}, {DType::f64, DType::f32}}) {
    const GemmProblem problem{4, 4, 64, dtype};
    const auto spoil = [narrower = narrower](HostMatrix& d) {
      for (int i = 0; i < 4; ++i) d.set(i, i, decode(narrower, encode(narrower, d.get(i, i))));
    };
    CHECK(judge(problem, {problem, {}, 1}, problem.k, spoil).wrong > 0);
  }
}

TEST_CASE_FIXTURE(Fixture, "a wrong element, a NaN and overwritten padding are each reported") {
  const GemmProblem problem{9, 13, 40};
  const HostGemm host{problem, {}, 1};
  for (const double value : {100.0, std::nan(""), std::numeric_limits<double>::infinity()}) {
    const oracle::Verdict verdict =
        judge(problem, host, problem.k, [&](HostMatrix& d) { d.set(4, 11, value); });
    CHECK(verdict.wrong == 1);
    CHECK_CONTAINS(to_string(verdict),
                   "FAILED against cpu: 1 of 117 elements are wrong; the worst, D[4, 11]");
  }
  CHECK_FALSE(
      judge(problem, host, problem.k, [](HostMatrix& d) { d.set(4, 13, 0); }).padding_intact);
}

TEST_CASE_FIXTURE(Fixture, "a NaN or an overflow that the inputs call for is right") {
  const GemmProblem problem{2, 2, 8, DType::f16};
  HostGemm host{problem, {}, 1};
  host.a.fill(300);
  host.b.fill(300);
  host.a.set(1, 0, std::nan(""));
  CHECK(judge(problem, host, problem.k).passed());
  CHECK(judge(problem, host, problem.k, [](HostMatrix& d) { d.fill(-65504); }).wrong == 4);
}

TEST_CASE_FIXTURE(Fixture, "cuBLASLt needs a real GPU") {
  CHECK_REFUSED("needs a real GPU", oracle::GemmOracle{device});
}

}  // namespace
}  // namespace ptxgen::test
