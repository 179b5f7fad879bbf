#pragma once

#include <ptxgen/oracle.hpp>

#include "support/checks.hpp"
#include "support/product.hpp"

namespace ptxgen::test::conformance {

/// Fast FP8 sums at K = 16384, on data for which the oracle notices any term that is left out.
inline void expect_long_fast_sums_exact(const Device& device, std::int64_t m, std::int64_t n,
                                        std::initializer_list<const char*> configs) {
  const GemmProblem problem{.m = m,
                            .n = n,
                            .k = 16384,
                            .dtype = DType::e4m3,
                            .output = DType::f32,
                            .fast_accumulation = true};
  HostGemm host{problem, {}, 1};
  host.make_sums_exact(problem.k, 1);
  for (const char* config : configs) {
    const Product product{Gemm{device, problem, with_config(config)}, host};
    const oracle::Verdict verdict =
        oracle::GemmOracle{device, oracle::Reference::cpu}.check(product.gemm, product.args());
    INFO(config, ": ", to_string(verdict));
    CHECK(verdict.passed());
    CHECK(verdict.worst.bound < 1);
  }
}

}  // namespace ptxgen::test::conformance
