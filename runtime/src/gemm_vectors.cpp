#include "gemm_vectors.hpp"

#include <ptxgen/detail/gemm/blueprint.hpp>

namespace ptxgen::detail {
namespace {

std::optional<GemmOperand> vector_across_lines(const GemmProblem& problem) {
  for (const GemmOperand operand : {GemmOperand::b, GemmOperand::a}) {
    if (problem.k > 1 && stored_shape(problem, operand).length == 1) return operand;
  }
  return std::nullopt;
}

GemmProblem with_other_transpose(GemmProblem problem, GemmOperand operand) {
  Transpose& transpose = operand == GemmOperand::a ? problem.transa : problem.transb;
  transpose = transpose == Transpose::n ? Transpose::t : Transpose::n;
  return problem;
}

}  // namespace

std::optional<GemmPlan> plan_for_packed_vector(GemmPlan plan, const GemmOptions& options) {
  const std::optional<GemmOperand> vector = vector_across_lines(plan.problem);
  if (!vector || options.few_kernels || options.alignment == GemmAlignment::aligned ||
      plan.config.loads == GemmLoads::elements || plan.problem.scales == GemmScales::block)
    return std::nullopt;
  plan.problem = with_other_transpose(plan.problem, *vector);
  if (gemm_detail::config_fault(plan.problem, plan.config, plan.arch)) return std::nullopt;
  return plan;
}

std::optional<GemmOperands> with_vector_as_line(GemmOperands operands) {
  const GemmOperand operand = vector_across_lines(operands.problem).value();
  auto& vector = operand == GemmOperand::a ? operands.a : operands.b;
  if (!vector || vector->ld != 1) return std::nullopt;
  operands.problem = with_other_transpose(operands.problem, operand);
  std::swap(vector->shape.lines, vector->shape.length);
  vector->ld = vector->shape.length;
  return vector->is_aligned() ? std::optional{operands} : std::nullopt;
}

}  // namespace ptxgen::detail
