#pragma once

#include <algorithm>

#include <ptxgen/detail/gemm_data.hpp>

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
  Product(const Gemm& prepared, const HostGemm& host, const std::array<int, 3>& offsets = {})
      : gemm{prepared},
        data{gemm.device(), host, offsets},
        workspace{gemm.device(), gemm.workspace_bytes()} {}
  explicit Product(const Gemm& prepared)
      : Product{prepared, {prepared.plan().problem, {}, 1, prepared.epilogue()}} {}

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

}  // namespace ptxgen::test
