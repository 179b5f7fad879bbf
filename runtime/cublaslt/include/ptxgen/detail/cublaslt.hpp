#pragma once

#include <functional>
#include <memory>

#include <ptxgen/detail/gemm_operands.hpp>

namespace ptxgen::detail {

/// cuBLASLt, opened at run time, with a handle and a workspace of 32 MiB on one device.
class CublasLt {
 public:
  /// As in 130100. Throws `unavailable` if the library cannot be opened; needs no GPU.
  [[nodiscard]] static int version();

  explicit CublasLt(const Device& device);

  /// For callers that can do without it. If it is missing or fails to start, `on_failure` gets the
  /// reason.
  [[nodiscard]] static std::optional<CublasLt> try_open(
      const Device& device, const std::function<void(std::string_view)>& on_failure);

  /// D = op(A) · op(B) with sums in f32 or f64, by any of the algorithms that the heuristic
  /// suggests.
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

  /// The epilogues that it has too. The bias runs along D's lines.
  struct Fusion {
    DeviceSpan bias{};
    bool has_relu = false;
    bool has_gelu = false;
  };

  /// D is packed, and there are no scales.
  [[nodiscard]] Product plan(const GemmProblem& problem, const MatrixOperand& a,
                             const MatrixOperand& b, int most_algorithms,
                             const std::optional<Fusion>& fusion = {}) const;

  /// The same where each byte of a packed A and B holds two e2m1 along K. Every 16 of those are
  /// scaled by an e4m3 from `scales`, which serves both. It has not run on a GPU that has e2m1.
  [[nodiscard]] Product plan_e2m1(const GemmProblem& problem_in_bytes, const MatrixOperand& a,
                                  const MatrixOperand& b, DeviceSpan scales) const;

 private:
  [[nodiscard]] Product plan(const GemmProblem& problem, const MatrixOperand& a,
                             const MatrixOperand& b, int most_algorithms,
                             const std::optional<Fusion>& fusion, DeviceSpan e2m1_scales) const;

  struct Session;
  std::shared_ptr<const Session> session_;
};

}  // namespace ptxgen::detail
