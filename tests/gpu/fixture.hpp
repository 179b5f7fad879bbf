#pragma once

#include <algorithm>

#include <ptxgen/detail/gemm_data.hpp>
#include <ptxgen/oracle.hpp>

#include "support/checks.hpp"

namespace ptxgen::test {

using detail::DeviceGemm;
using detail::HostGemm;
using detail::HostMatrix;

inline GemmOptions with_config(std::string_view config, std::optional<int> sm_count = {}) {
  return {.config = parse_gemm_choices(config), .sm_count = sm_count};
}

inline bool same_bits(const HostMatrix& a, const HostMatrix& b) {
  return std::ranges::equal(a.bytes(), b.bytes());
}

/// A prepared product with its matrices and its workspace.
struct Product {
  Product(const Gemm& prepared, const HostGemm& host)
      : gemm{prepared},
        data{gemm.device(), host},
        workspace{gemm.device(), gemm.workspace_bytes()} {}
  explicit Product(const Gemm& prepared) : Product{prepared, {prepared.plan().problem, {}, 1}} {}

  [[nodiscard]] GemmArgs args(double alpha = 1, double beta = 0, Stream stream = nullptr) const {
    GemmArgs all = data.args(alpha, beta);
    all.workspace = workspace;
    all.stream = stream;
    return all;
  }

  [[nodiscard]] HostMatrix result(double alpha = 1, double beta = 0) const {
    gemm.launch(args(alpha, beta));
    return data.download_c();
  }

  Gemm gemm;
  DeviceGemm data;
  Workspace workspace;
};

struct Gpu {
  Device device = Device::cuda();
  oracle::GemmOracle judge{device};

  void expect_match(const Gemm& gemm, const GemmArgs& args) {
    const oracle::Verdict verdict = judge.check(gemm, args);
    const GemmPlan plan = gemm.plan(args.m);
    INFO(to_string(plan.problem), " ", to_string(plan.config), " on ", plan.sm_count,
         " SMs, alpha ", args.alpha, ", beta ", args.beta, ": ", to_string(verdict));
    CHECK(verdict.passed());
  }

  void expect_match(const Product& product, double alpha = 1, double beta = 0) {
    expect_match(product.gemm, product.args(alpha, beta));
  }
};

}  // namespace ptxgen::test
