#pragma once

#include <memory>

#include <ptxgen/detail/gemm_operands.hpp>

namespace ptxgen::detail {

/// cuBLASLt, opened at run time, with a handle and a workspace of 32 MiB on one device.
class CublasLt {
 public:
  /// As in 130100. Throws `unavailable` if the library cannot be opened; needs no GPU.
  [[nodiscard]] static int version();

  explicit CublasLt(const Device& device);

  /// D = op(A) · op(B) with f32 sums, by any of the algorithms that the heuristic suggests.
  class Product {
   public:
    /// 0 if cuBLASLt refuses the case.
    [[nodiscard]] int algorithms() const;

    /// Returns false if cuBLASLt refuses after all. The matrices must be laid out and aligned as
    /// those that were planned for.
    [[nodiscard]] bool run(int algorithm, DeviceSpan a, DeviceSpan b, DeviceSpan d,
                           Stream stream) const;

   private:
    friend class CublasLt;
    struct Plan;
    std::shared_ptr<const Plan> plan_;
  };

  /// D is packed, and has type `output`.
  [[nodiscard]] Product plan(const GemmProblem& problem, const MatrixOperand& a,
                             const MatrixOperand& b, DType output, int most_algorithms) const;

 private:
  struct Session;
  std::shared_ptr<const Session> session_;
};

}  // namespace ptxgen::detail
