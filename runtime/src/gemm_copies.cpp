#include "gemm_copies.hpp"

#include <bit>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

namespace ptxgen::detail {
namespace {

using namespace gemm_detail;

CopyJob job_for(const MatrixOperand& from, const MatrixOperand& to, bool transposes) {
  const auto [lines, bytes] = transposes ? CopyJob::kTransposedShare : CopyJob::kStraightShare;
  const std::int64_t across = ceil_div(to.shape.length * size_of(to.dtype), bytes);
  const std::int64_t blocks = across * ceil_div(to.shape.lines, lines);
  if (blocks > tile::kMaxSteps / 2 / to.batch)
    fail(ErrorCode::unsupported, "{} must be copied, but that takes more than {} blocks", from.name,
         tile::kMaxSteps / 2);
  return {.from = tensor_of(from),
          .to = tensor_of(to),
          .lines = static_cast<std::uint32_t>(to.shape.lines),
          .length = static_cast<std::uint32_t>(to.shape.length),
          .transposes = transposes ? 1U : 0U,
          .blocks = static_cast<std::uint32_t>(blocks * to.batch),
          .matrix_blocks = tile::make_divisor(blocks),
          .line_blocks = tile::make_divisor(across)};
}

}  // namespace

Tensor tensor_of(const std::optional<MatrixOperand>& matrix) {
  if (!matrix) return {};
  const std::uint64_t bytes = size_of(matrix->dtype);
  // A lone line's pitch is never used, but must not spoil its alignment.
  const std::uint64_t pitch = matrix->shape.lines == 1
                                  ? round_up(matrix->shape.length * bytes, tile::kCoreRowBytes)
                                  : matrix->ld * bytes;
  return {matrix->memory.address(), pitch, matrix->stride * bytes};
}

OperandCopies::OperandCopies(const GemmOperands& operands, const GemmBlueprint& blueprint) {
  lay_out(operands, blueprint, Padding::to_l2_lines);
  if (bytes_ != 0 && bytes_ > copy_budget(operands.problem))
    lay_out(operands, blueprint, Padding::least);
}

void OperandCopies::lay_out(const GemmOperands& operands, const GemmBlueprint& blueprint,
                            Padding padding) {
  bytes_ = 0;
  for (const std::size_t i : {0, 1}) {
    const View::Side& side = i == 0 ? blueprint.view.a : blueprint.view.b;
    const std::optional<MatrixOperand>& given =
        side.operand == GemmOperand::a ? operands.a : operands.b;
    loaded[i] = given;
    const bool transposes = blueprint.needs_transposing(side);
    if (!given || blueprint.loads == GemmLoads::elements || (given->is_aligned() && !transposes))
      continue;

    const CopyShape copy{operands.problem, side.operand, transposes, padding};
    const auto elements = [&](std::uint64_t bytes) {
      return static_cast<std::int64_t>(bytes / size_of(side.dtype));
    };
    const MatrixOperand to{given->name,
                           std::bit_cast<void*>(std::uint64_t{bytes_}),
                           side.dtype,
                           copy.shape,
                           elements(copy.pitch),
                           given->batch,
                           given->batch == 1 ? 0 : elements(copy.matrix_bytes)};
    jobs_[i] = job_for(*given, to, transposes);
    loaded[i] = to;
    bytes_ += copy.matrix_bytes * given->batch;
  }
}

void OperandCopies::place_at(std::uint64_t start) {
  for (const std::size_t i : {0, 1}) {
    if (jobs_[i].blocks == 0) continue;
    jobs_[i].to.address += start;
    loaded[i]->memory = std::bit_cast<void*>(jobs_[i].to.address);
  }
}

void OperandCopies::enqueue(const Function& kernel, Stream stream, bool pdl) const {
  kernel({std::int64_t{jobs_[0].blocks} + jobs_[1].blocks, CopyJob::kThreads, stream, pdl},
         jobs_[0], jobs_[1]);
}

}  // namespace ptxgen::detail
