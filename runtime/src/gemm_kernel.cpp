#include "gemm_kernel.hpp"

#include <ptxgen/detail/memo.hpp>
#include <ptxgen/support/fail.hpp>

#include "workspace_memory.hpp"

namespace ptxgen::detail {

using namespace gemm_detail;

GemmKernel::GemmKernel(const Device& device, const GemmPlan& plan, const GemmOptions& options,
                       const GemmEpilogue& epilogue)
    : device_{device},
      options_{options},
      plan_{plan},
      blueprint_{plan.problem, plan.config, plan.arch},
      key_{kernel_key(plan.problem, epilogue, plan.arch)},
      product_{load_built_in(
          device, key_ + " " + to_string(plan.config),
          [&] { return generate_gemm(plan.problem, plan.config, plan.arch, epilogue); })},
      may_be_unaligned_{may_be_unaligned(plan.problem, options, GemmOperand::a),
                        may_be_unaligned(plan.problem, options, GemmOperand::b)},
      // Only the kernels for sm_90a wait for the launch before them.
      pdl_{options.pdl && blueprint_.uses_tma()} {
  if (plan.config.reduction == GemmReduction::kernel) {
    reduction_ = load_built_in(
        device, key_ + (plan.config.swapped ? " swapped reduction" : " reduction"),
        [&] { return generate_gemm_reduction(plan.problem, plan.config, plan.arch, epilogue); });
  }
  if (copy_bytes(plan.problem, options, blueprint_) != 0) {
    copy_ = load_built_in(
        device, formatted("gemm copy {} {}", size_of(plan.problem.dtype), to_string(plan.arch)),
        [&] { return generate_gemm_copy(plan.problem.dtype, plan.arch); });
  }
  // A cluster lies within one group of SMs, so some SMs may be left over.
  const int resident = product_.resident_clusters(plan_.block_size) * blueprint_.team.blocks();
  if (resident == 0) {
    fail(ErrorCode::unsupported, "the config is {}, but {} has no room for one such cluster",
         to_string(plan_.config), device.info().name);
  }
  if (resident < plan_.sm_count && !blueprint_.cluster_sums) {
    plan_.sm_count = resident;
    plan_ = plan_for(plan.problem.m);
  }
  if (has_output(plan_.problem))
    planned_.emplace(plan_.problem, plan_.config, blueprint_, plan_.sm_count);
}

GemmPlan GemmKernel::plan_for(std::int64_t m) const {
  GemmProblem problem = plan_.problem;
  problem.m = m;
  const bool has_room_to_copy = workspace_bytes({}, copy_bytes(problem, options_, blueprint_)) <=
                                options_.max_workspace_bytes;
  return plan_gemm(problem, device_.info(),
                   {.config = exactly(plan_.config),
                    .sm_count = plan_.sm_count,
                    .alignment = has_room_to_copy ? options_.alignment : GemmAlignment::aligned,
                    .arch = plan_.arch});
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
  return workspace_bytes(reduction_needs(plan_.problem, plan_.config, blueprint_, widest),
                         copy_bytes(plan_.problem, options_, blueprint_));
}

void GemmKernel::check_may_fall_back(const WorkspaceRef& workspace, std::size_t needed) const {
  require(workspace.kind() != WorkspaceRef::Kind::none,
          "workspace is missing, but the plan needs one of {} bytes", needed);
  const GemmChoices& chosen = options_.config;
  require(!chosen.schedule && !chosen.splits && !chosen.reduction,
          "workspace has {} bytes, but schedule {} needs {}", workspace.memory().size().value_or(0),
          to_string(plan_.config.schedule), needed);
}

void GemmKernel::check_prepared_for(const GemmOperands& operands) const {
  for (const std::size_t i : {0, 1}) {
    const std::optional<MatrixOperand>& matrix = i == 0 ? operands.a : operands.b;
    const View::Side& side = (blueprint_.view.a.operand == GemmOperand::a) == (i == 0)
                                 ? blueprint_.view.a
                                 : blueprint_.view.b;
    if (!matrix || may_be_unaligned_[i] || matrix->is_aligned() ||
        blueprint_.needs_transposing(side))
      continue;
    fail(ErrorCode::unsupported,
         "{} is at {:#x} with a leading dimension of {}, but was prepared for an address and "
         "strides that are multiples of 16 bytes; prepare with GemmAlignment::any",
         matrix->name, matrix->memory.address(), matrix->ld);
  }
}

GemmDivision GemmKernel::divide(const GemmOperands& operands, const WorkspaceRef& workspace,
                                std::size_t copy_bytes) const {
  GemmProblem problem = operands.problem;
  GemmConfig config = plan_.config;
  if (operands.alpha != 0 || blueprint_.cluster_sums) {
    const GemmDivision division = planned_ && problem.m == plan_.problem.m
                                      ? *planned_
                                      : GemmDivision{problem, config, blueprint_, plan_.sm_count};
    const std::size_t needed = workspace_bytes(division.needs, copy_bytes);
    if (needed <= checked_workspace_size(workspace.memory())) return division;
    check_may_fall_back(workspace, needed);
  }
  config.schedule = Schedule::data_parallel;
  if (operands.alpha == 0) problem.k = 0;
  return {problem, config, blueprint_, plan_.sm_count};
}

void GemmKernel::enqueue_product(const GemmMaps& maps, const OperandCopies& copies,
                                 const Operands& parameter, const tile::WorkParameter& work,
                                 Stream stream) const {
  std::array<Function::Argument, 2 + GemmMaps::kMost> arguments{
      std::as_bytes(std::span{&parameter, 1}), std::as_bytes(std::span{&work, 1})};
  for (std::size_t i = 0; i < maps.count; ++i) arguments[2 + i] = maps.maps[i].bytes;
  if (copy_ && copies.bytes() != 0) copies.enqueue(*copy_, stream, pdl_);
  product_.launch({std::int64_t{work.partition.workers} * blueprint_.team.blocks(),
                   plan_.block_size, stream, pdl_},
                  std::span{arguments}.first(2 + maps.count));
}

bool GemmKernel::launch(const GemmOperands& operands, const WorkspaceRef& workspace,
                        Stream stream) const {
  const std::uint64_t counters = workspace.memory().address();
  const OperandCopies copies{operands, blueprint_, counters + kWorkspaceCounterBytes};
  if (copies.bytes() != 0) {
    check_prepared_for(operands);
    const std::size_t needed = workspace_bytes({}, copies.bytes());
    if (needed > checked_workspace_size(workspace.memory())) {
      check_may_fall_back(workspace, needed);
      return false;
    }
  }
  const GemmDivision division = divide(operands, workspace, copies.bytes());
  const tile::ReductionNeeds& needs = division.needs;
  if (const std::size_t used = workspace_bytes(needs, copies.bytes()); used != 0)
    check_apart("workspace", {counters, 1, used, used}, operands);
  if (workspace.kind() == WorkspaceRef::Kind::bare && needs.counter_bytes != 0)
    device_.fill(workspace.memory(), 0, needs.counter_bytes, stream);

  Operands parameter = parameter_of(operands, copies, blueprint_, division);
  parameter.counters = counters;
  parameter.partials.address = counters + kWorkspaceCounterBytes + copies.bytes();
  const std::int64_t reducing_blocks =
      reduction_ && needs.partial_bytes != 0
          ? plan_reduction(parameter, division.work.partition, needs, plan_.sm_count)
          : 0;
  enqueue_product({device_, operands, copies, blueprint_, division}, copies, parameter,
                  division.work, stream);
  if (reduction_ && reducing_blocks != 0)
    (*reduction_)({reducing_blocks, kReductionThreads, stream, pdl_}, parameter);
  return true;
}

}  // namespace ptxgen::detail
