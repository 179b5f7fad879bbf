#include "gemm_parameters.hpp"

#include <bit>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

namespace ptxgen::detail {
namespace {

using namespace gemm_detail;

constexpr std::uint64_t kTmaStrideLimit = std::uint64_t{1} << 40;

static_assert(sizeof(TensorMap) == kTensorMapBytes);

std::uint32_t word(std::int64_t value) { return static_cast<std::uint32_t>(value); }

bool has_maps(const std::optional<MatrixOperand>& matrix) { return matrix && matrix->is_aligned(); }

/// A moved tile would read C where its neighbour may be writing D. A gated one would move by half a
/// chunk of D.
bool may_shift(const GemmOperands& operands) { return !operands.c && !operands.is_gated; }

TensorMap map_of(const Device& device, const std::optional<MatrixOperand>& matrix,
                 const tile::Box& box, bool is_batch, bool fetches_line_pairs = false) {
  if (!matrix || !matrix->is_aligned()) return {};
  const Tensor tensor = tensor_of(matrix);
  require(tensor.pitch < kTmaStrideLimit && tensor.batch_bytes < kTmaStrideLimit,
          "the strides of {} are {} and {} bytes, but must be below {}", matrix->name, tensor.pitch,
          tensor.batch_bytes, kTmaStrideLimit);
  const auto pitch = static_cast<std::int64_t>(tensor.pitch);
  const auto stride = static_cast<std::int64_t>(tensor.batch_bytes);
  return device.tensor_map({.start = matrix->memory.data(),
                            .element_bytes = size_of(matrix->dtype),
                            .axes = {{{matrix->shape.length, box.columns},
                                      {matrix->shape.lines, box.rows, pitch},
                                      {is_batch ? matrix->batch : 0, 1, stride}}},
                            .swizzle_bytes = box.swizzle_bytes(),
                            .rounds_to_tf32 = matrix->dtype == DType::tf32,
                            .fetches_line_pairs = fetches_line_pairs});
}

/// D less the ragged end of its lines, which TMA must not store. If that leaves nothing, the kernel
/// does not use the map.
MatrixOperand mapped_part(MatrixOperand d) {
  const std::int64_t ragged = d.shape.length % (tile::kCoreRowBytes / size_of(d.dtype));
  if (ragged != d.shape.length) d.shape.length -= ragged;
  return d;
}

/// Takes the place of an A or B that must not be read. A map needs some address, so it has D's.
MatrixOperand stand_in(const MatrixOperand& d, DType dtype) {
  const std::uint64_t address = d.memory.address() / tile::kCoreRowBytes * tile::kCoreRowBytes;
  return {d.name, DeviceSpan{std::bit_cast<void*>(address)}, dtype, {1, 1}, 1};
}

}  // namespace

GemmDivision::GemmDivision(const GemmProblem& problem, const GemmConfig& config,
                           const GemmBlueprint& blueprint, const Limits& limits)
    : tiling{problem, config},
      work{divide_work(problem, config, limits.sm_count)},
      needs{reduction_needs(problem, config, blueprint, work.partition)},
      reading{problem, tiling, config, blueprint, work.partition, limits.l2_bytes},
      matrix_tiles{tile::make_divisor(tiling.grid.rows * tiling.grid.columns)},
      boxes{blueprint.a.tile.slice(), blueprint.b.tile.slice()} {}

Operands parameter_of(const GemmOperands& operands, const OperandCopies& copies,
                      const GemmBlueprint& blueprint, const GemmDivision& division) {
  const GemmProblem& problem = operands.problem;
  const bool a_is_first = blueprint.view.a.operand == GemmOperand::a;
  const Reading& reading = division.reading;
  const auto bits = [&](double number) -> std::uint64_t {
    if (blueprint.sum_type == DType::f64) return std::bit_cast<std::uint64_t>(number);
    return std::bit_cast<std::uint32_t>(static_cast<float>(number));
  };
  Operands parameter{.a = tensor_of(copies.loaded[0]),
                     .b = tensor_of(copies.loaded[1]),
                     .c = tensor_of(operands.c),
                     .d = tensor_of(operands.d),
                     .a_scale = tensor_of(a_is_first ? operands.a_scale : operands.b_scale),
                     .b_scale = tensor_of(a_is_first ? operands.b_scale : operands.a_scale),
                     .d_scale = tensor_of(operands.d_scale),
                     .alpha = bits(operands.alpha),
                     .beta = bits(operands.beta),
                     .d_factor = static_cast<float>(operands.d_factor),
                     .rows = word(a_is_first ? problem.m : problem.n),
                     .columns = word(a_is_first ? problem.n : problem.m),
                     .k = operands.alpha == 0 ? 0 : word(problem.k),
                     .matrix_tiles = division.matrix_tiles,
                     .c_has_maps = has_maps(operands.c) ? 1U : 0U,
                     .d_has_maps = has_maps(operands.d) ? 1U : 0U,
                     .early_steps = reading.early_steps,
                     .may_shift = reading.moves_tiles && may_shift(operands) ? 1U : 0U,
                     .a_reads = reading.operands[0],
                     .b_reads = reading.operands[1]};
  for (const int i : {0, 1}) {
    if (operands.scale_layouts[a_is_first ? i : 1 - i] != Layout::row_major)
      parameter.transposed_scales |= 1U << i;
  }
  std::ranges::transform(operands.inputs, parameter.inputs.begin(), tensor_of);
  return parameter;
}

std::int64_t plan_reduction(Operands& parameter, const tile::HostPartition& partition,
                            const tile::ReductionNeeds& needs, int sm_count) {
  constexpr std::uint32_t kPartsPerLane = 4;
  constexpr std::uint32_t kLeastShift = 2;
  parameter.parts = partition.group_shares.value;
  parameter.partials.batch_bytes = needs.partial_bytes / parameter.parts;
  parameter.vectors = static_cast<std::uint32_t>(parameter.partials.batch_bytes / kVectorBytes);
  // More lanes share a vector while that shortens their work and there are idle SMs.
  std::uint32_t sharers = 1;
  while (tile::kWarpSize / sharers > 1U << kLeastShift &&
         parameter.parts > kPartsPerLane * sharers &&
         std::int64_t{parameter.vectors} * sharers < std::int64_t{sm_count} * kReductionThreads) {
    sharers *= 2;
  }
  parameter.lane_shift = std::countr_zero(tile::kWarpSize / sharers);
  // L2 would write many parts back to memory, for nothing. A line must be one warp's alone.
  constexpr std::size_t kManyBytes = std::size_t{3} << 20;
  parameter.discards = needs.partial_bytes >= kManyBytes &&
                       parameter.partials.address % kL2LineBytes == 0 &&
                       tile::kWarpSize / sharers * kVectorBytes >= kL2LineBytes;
  return ceil_div(std::int64_t{parameter.vectors} * sharers, kReductionThreads);
}

GemmMaps::GemmMaps(const Device& device, const GemmOperands& operands, const OperandCopies& copies,
                   const GemmBlueprint& blueprint, const GemmDivision& division) {
  const bool is_batch = operands.problem.batch != 1 || blueprint.groups;
  if (!blueprint.uses_tma() || !operands.d) return;
  for (const std::size_t i : {0, 1}) {
    const tile::Box& box = division.boxes[i];
    maps[count++] =
        map_of(device, copies.loaded[i] ? copies.loaded[i] : stand_in(*operands.d, box.dtype), box,
               is_batch, division.reading.fetches_line_pairs[i]);
  }
  if (!blueprint.staging) return;
  const tile::StagingPlan& staging = *blueprint.staging;
  const std::optional d{mapped_part(*operands.d)};
  for (const auto* matrix : {&operands.c, &d}) {
    maps[count++] = map_of(device, *matrix, staging.box(), is_batch);
    if (staging.has_edge()) maps[count++] = map_of(device, *matrix, staging.edge_box(), is_batch);
  }
}

}  // namespace ptxgen::detail
