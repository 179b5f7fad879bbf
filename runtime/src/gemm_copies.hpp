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
  OperandCopies(const GemmOperands& operands, const gemm_detail::GemmBlueprint& blueprint);

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  /// Gives them their addresses, which until then count from 0.
  void place_at(std::uint64_t start);

  void enqueue(const Function& kernel, Stream stream, bool pdl) const;

  /// What the kernel loads as its A and its B: the caller's matrix, or the copy.
  std::array<std::optional<MatrixOperand>, 2> loaded{};

 private:
  void lay_out(const GemmOperands& operands, const gemm_detail::GemmBlueprint& blueprint,
               gemm_detail::Padding padding);

  std::array<gemm_detail::CopyJob, 2> jobs_{};
  std::size_t bytes_ = 0;
};

}  // namespace ptxgen::detail
