#pragma once

#include <ptxgen/detail/gemm/blueprint.hpp>

#include "kernels/gemm/arguments.hpp"
#include "kernels/gemm/sums.hpp"

namespace ptxgen::gemm_detail {

/// Takes a thread's sums to D, whatever their layout. Each thread reads and writes its own
/// elements.
class Output {
 public:
  /// What is the same for every tile.
  struct Context {
    ptx::Kernel& k;
    const GemmProblem& problem;
    const View& view;
    const GemmEpilogue& epilogue;
    const ptx::StructParam& operands;

    [[nodiscard]] ptx::Value scalar(std::size_t offset) const;
  };

  /// Rows before `first_row` are not stored.
  Output(const Context& context, const Sums& sums, const ptx::Coordinates& origin,
         const ptx::Val<ptx::u32>& first_row, const std::optional<ptx::Val<ptx::u32>>& member);

  /// By alpha, and by the scales of FP8 operands.
  void scale() const;
  void add_c() const;
  void apply_epilogue() const;
  void store() const;

  /// All four.
  void finish() const;

 private:
  /// Along which of the kernel's axes a tensor's elements differ.
  enum class Spread { none, rows, columns, matrix };
  class Elements;

  [[nodiscard]] Spread spread_of(EpilogueInput::Shape shape) const;
  void scale_by(std::size_t tensor, Spread spread) const;

  const Context& in_;
  const Sums& sums_;
  std::vector<std::size_t> order_;  ///< In which the sums are visited.
  ptx::Coordinates own_;
  ptx::Val<ptx::u32> first_row_;
  std::optional<ptx::Val<ptx::u32>> member_;
};

}  // namespace ptxgen::gemm_detail
