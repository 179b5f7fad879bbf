#pragma once

#include <ptxgen/detail/gemm/parameters.hpp>
#include <ptxgen/detail/gemm/work.hpp>
#include <ptxgen/detail/gemm_operands.hpp>

namespace ptxgen::detail {

/// As a kernel takes it, or all zeros.
[[nodiscard]] gemm_detail::Tensor tensor_of(const std::optional<MatrixOperand>& matrix);

/// The copies that one launch makes of operands that its kernel cannot load as they are.
class OperandCopies {
 public:
  /// They will lie from `start` on.
  OperandCopies(const GemmOperands& operands, const gemm_detail::GemmBlueprint& blueprint,
                std::uint64_t start);

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  void enqueue(const Function& kernel, Stream stream, bool pdl) const;

  /// What the kernel loads as its A and its B: the caller's matrix, or the copy.
  std::array<std::optional<MatrixOperand>, 2> loaded{};

 private:
  std::array<gemm_detail::CopyJob, 2> jobs_{};
  std::size_t bytes_ = 0;
};

}  // namespace ptxgen::detail
