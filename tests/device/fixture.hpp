#pragma once

#include <ptxgen/oracle.hpp>

#include "support/checks.hpp"
#include "support/product.hpp"

namespace ptxgen::test {

// The tests of this folder run on a GPU and on the simulator. Each suite's main defines these.
bool is_simulated();
std::uint64_t test_seed();
Device open_test_device(bool runs_all_that_fits = false);
/// One that runs code for this target, if there is any.
std::optional<Device> open_device_for(Arch target);

/// The second is for the simulator.
template <class T>
T scaled(T full, std::type_identity_t<T> small) {
  return is_simulated() ? small : full;
}

inline const doctest::skip kNeedsGpu{is_simulated()};

struct Rig {
  Device device = open_test_device();
  oracle::GemmOracle judge{device, scaled(oracle::Reference::cublaslt, oracle::Reference::cpu)};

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
