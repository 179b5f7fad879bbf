#include "gemm_kernel.hpp"

#include <ptxgen/detail/backend.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

#include "workspace_memory.hpp"

namespace ptxgen::detail {
namespace {

using namespace gemm_detail;

constexpr std::int64_t kTmaAlignment = 16;
constexpr std::int64_t kTmaPitchLimit = std::int64_t{1} << 40;

static_assert(sizeof(TensorMap) == kTensorMapBytes);

Function load_kernel(const Device& device, const GemmPlan& plan) {
  return device.load(kernel_name(plan.problem) + " " + to_string(plan.config),
                     [&] { return generate_gemm(plan.problem, plan.config, plan.arch); });
}

/// The matrix's tensor map, or a blank one if the launch does not use the matrix.
TensorMap map_of(const Device& device, const std::optional<MatrixOperand>& matrix,
                 const tile::Box& box) {
  if (!matrix) return {};
  if (matrix->memory.address() % kTmaAlignment != 0) {
    fail(ErrorCode::unsupported, "{} is at {:#x}, but must be aligned to {} bytes", matrix->name,
         matrix->memory.address(), kTmaAlignment);
  }
  // The distance to a next line does not matter where there is none.
  const std::int64_t pitch =
      matrix->shape.lines == 1
          ? round_up(matrix->shape.length * matrix->element_bytes, kTmaAlignment)
          : matrix->ld * matrix->element_bytes;
  if (pitch % kTmaAlignment != 0) {
    fail(ErrorCode::unsupported, "{} is {}, but must be a multiple of {} ({} bytes)",
         matrix->ld_name, matrix->ld, kTmaAlignment / matrix->element_bytes, kTmaAlignment);
  }
  require(pitch < kTmaPitchLimit, "{} is {}, but must be below {}", matrix->ld_name, matrix->ld,
          kTmaPitchLimit / matrix->element_bytes);
  return device.tensor_map(
      {.start = matrix->memory.data(),
       .element_bytes = matrix->element_bytes,
       .axes = {{{matrix->shape.length, box.columns}, {matrix->shape.lines, box.rows, pitch}}},
       .swizzle_bytes = box.swizzle_bytes()});
}

/// D less the ragged end of its lines, which TMA must not store. If that leaves nothing, the kernel
/// does not use the map.
MatrixOperand mapped_part(MatrixOperand d) {
  const std::int64_t ragged = d.shape.length % (kTmaAlignment / d.element_bytes);
  if (ragged != d.shape.length) d.shape.length -= ragged;
  return d;
}

}  // namespace

GemmKernel::GemmKernel(const Device& device, const GemmProblem& problem, const GemmOptions& options)
    : device_{device},
      plan_{plan_gemm(problem, device.info(), options)},
      blueprint_{problem, plan_.config, max_shared_bytes(plan_.arch)},
      function_{load_kernel(device, plan_)},
      caller_chose_schedule_{options.config.schedule || options.config.splits},
      pdl_{options.pdl} {
  // A cluster lies within one group of SMs, so some SMs may be left over.
  const int resident = function_.resident_clusters(plan_.block_size) * blueprint_.team.blocks();
  if (resident == 0) {
    fail(ErrorCode::unsupported, "the config is {}, but {} has no room for one such cluster",
         to_string(plan_.config), device.info().name);
  }
  if (resident < plan_.sm_count) {
    plan_.sm_count = resident;
    plan_ = plan_for(problem.m);
  }
}

GemmPlan GemmKernel::plan_for(std::int64_t m) const {
  GemmProblem problem = plan_.problem;
  problem.m = m;
  return plan_gemm(problem, device_.info(),
                   {.config = exactly(plan_.config), .sm_count = plan_.sm_count});
}

tile::ReductionNeeds GemmKernel::needs_of(const tile::HostPartition& partition) const {
  return tile::reduction_needs(partition, blueprint_.team, blueprint_.sums.registers());
}

std::size_t GemmKernel::workspace_bound() const {
  const Schedule schedule = plan_.config.schedule;
  if (schedule == Schedule::data_parallel || schedule == Schedule::split_k ||
      plan_.grid_size == 0) {
    return plan_.workspace_bytes;
  }
  // A smaller M can split more tiles than a larger one, but never has more shares.
  tile::HostPartition widest{};
  widest.split_shares = widest.split_tiles = plan_.sm_count / blueprint_.team.blocks();
  return workspace_bytes(needs_of(widest));
}

tile::WorkParameter GemmKernel::divide(const GemmOperands& operands,
                                       const WorkspaceRef& workspace) const {
  GemmConfig config = plan_.config;
  if (operands.alpha != 0) {
    const tile::WorkParameter work = divide_work(operands.problem, config, plan_.sm_count);
    const std::size_t needed = workspace_bytes(needs_of(work.partition));
    const std::size_t given = checked_workspace_size(workspace.memory());
    if (needed <= given) return work;
    require(workspace.kind() != WorkspaceRef::Kind::none,
            "workspace is missing, but the plan needs one of {} bytes", needed);
    require(!caller_chose_schedule_, "workspace has {} bytes, but schedule {} needs {}", given,
            to_string(config.schedule), needed);
  }
  config.schedule = Schedule::data_parallel;
  return divide_work(operands.problem, config, plan_.sm_count);
}

void GemmKernel::launch(const GemmOperands& operands, const WorkspaceRef& workspace,
                        Stream stream) const {
  const bool swapped = operands.problem.layout == Layout::column_major;
  const tile::StagingPlan& staging = blueprint_.staging;
  const TensorMap a = map_of(device_, swapped ? operands.b : operands.a, blueprint_.a.tile.slice());
  const TensorMap b = map_of(device_, swapped ? operands.a : operands.b, blueprint_.b.tile.slice());
  const TensorMap c = map_of(device_, operands.c, staging.box());
  const MatrixOperand& output = operands.d.value();
  const TensorMap d = map_of(device_, mapped_part(output), staging.box());
  const bool has_edge = staging.edge_box().columns != staging.box().columns;
  const TensorMap c_edge = has_edge ? map_of(device_, operands.c, staging.edge_box()) : c;
  const TensorMap d_edge = has_edge ? map_of(device_, mapped_part(output), staging.edge_box()) : d;

  const tile::WorkParameter work = divide(operands, workspace);
  const tile::ReductionNeeds needs = needs_of(work.partition);
  const std::uint64_t counters = workspace.memory().address();
  if (const std::size_t used = workspace_bytes(needs); used != 0) {
    check_apart("workspace", {counters, 1, used, used}, operands);
    if (workspace.kind() == WorkspaceRef::Kind::bare) {
      device_.fill(workspace.memory(), 0, needs.counter_bytes, stream);
    }
  }
  function_({.grid = std::int64_t{work.partition.workers} * blueprint_.team.blocks(),
             .block = plan_.block_size,
             .stream = stream,
             .pdl = pdl_},
            a, b, c, c_edge, d, d_edge, output.memory.address(), output.footprint().pitch,
            static_cast<std::uint32_t>(output.shape.lines),
            static_cast<std::uint32_t>(output.shape.length), work, operands.alpha, operands.beta,
            counters, counters + kWorkspaceCounterBytes);
}

}  // namespace ptxgen::detail
