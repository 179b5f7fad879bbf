#pragma once

#include <optional>

#include <ptxgen/detail/cublaslt.hpp>
#include <ptxgen/gemm.hpp>

#include "bench/timing.hpp"

namespace ptxgen::tools {

/// Packed operands for one problem, in enough copies that each launch finds L2 cold.
class GemmBench {
 public:
  GemmBench(const Device& device, const GemmProblem& problem);

  /// Throws what a launch on packed operands would, before any memory is spent on them.
  static void check_packed(const GemmProblem& problem);

  /// The arguments of a replay's launch number `launch`.
  [[nodiscard]] GemmArgs args(int launch, const Workspace& workspace) const;

  [[nodiscard]] Replay replay(const Gemm& gemm, const Workspace& workspace) const;

  /// The fastest of cuBLASLt's first eight choices, unless it refuses the problem.
  [[nodiscard]] std::optional<Replay> replay(const detail::CublasLt& library) const;

 private:
  Device device_;
  GemmProblem problem_;
  OwnedStream stream_;
  std::size_t a_bytes_;
  std::size_t b_bytes_;
  std::size_t set_bytes_;
  std::size_t sets_;
  Buffer memory_;
};

}  // namespace ptxgen::tools
