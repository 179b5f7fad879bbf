#pragma once

#include <optional>

#include <ptxgen/detail/cublaslt.hpp>
#include <ptxgen/detail/gemm_data.hpp>

#include "bench/timing.hpp"

namespace ptxgen::tools {

/// Throws if there is nothing to time, or no room for it. It does not use the GPU.
[[nodiscard]] detail::HostGemm bench_data(const DeviceInfo& device, const GemmProblem& problem,
                                          const GemmEpilogue& epilogue);

/// Packed operands for one problem, in enough copies that each launch finds L2 cold.
class GemmBench {
 public:
  GemmBench(const Device& device, const GemmProblem& problem, const GemmEpilogue& epilogue = {})
      : GemmBench{device, problem, epilogue, bench_data(device.info(), problem, epilogue)} {}
  GemmBench(const Device& device, const GemmProblem& problem, const GemmEpilogue& epilogue,
            const detail::HostGemm& data);

  /// The arguments of a replay's launch number `launch`.
  [[nodiscard]] GemmArgs args(int launch, const Workspace& workspace) const;

  [[nodiscard]] Replay replay(const Gemm& gemm, const Workspace& workspace,
                              double about_us = Replay::kUsualUs) const;

  /// The fastest of cuBLASLt's first eight choices, unless it refuses the problem or lacks the
  /// epilogue.
  [[nodiscard]] std::optional<Replay> replay(const detail::CublasLt& library) const;

 private:
  Device device_;
  GemmProblem problem_;
  GemmEpilogue epilogue_;
  OwnedStream stream_;
  std::size_t a_bytes_;
  std::size_t b_bytes_;
  std::size_t set_bytes_;
  std::size_t sets_;
  Buffer memory_;
  detail::DeviceGemm first_;  ///< Its scales and epilogue inputs serve all launches.
};

}  // namespace ptxgen::tools
