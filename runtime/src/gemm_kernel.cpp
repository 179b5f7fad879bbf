#include "gemm_kernel.hpp"

#include <mutex>

#include <ptxgen/detail/memo.hpp>
#include <ptxgen/detail/parallel.hpp>
#include <ptxgen/support/fail.hpp>

#include "no_room.hpp"

namespace ptxgen::detail {

using namespace gemm_detail;

namespace {

/// The caller's epilogue runs while a kernel is written, so `writing` lets one thread at a time.
Function load_product(const Device& device, const GemmPlan& plan, const std::string& key,
                      const GemmEpilogue& epilogue, bool runs_any_schedule,
                      std::mutex* writing = nullptr) {
  const GemmConfig config = kernel_config(plan.config, runs_any_schedule);
  return load_built_in(device, key + " " + to_string(config), [&] {
    const auto lock =
        writing != nullptr ? std::unique_lock{*writing} : std::unique_lock<std::mutex>{};
    return generate_gemm(plan.problem, config, plan.arch, epilogue);
  });
}

}  // namespace

void load_products(const Device& device, std::span<const GemmPlan> plans,
                   const GemmEpilogue& epilogue, bool runs_any_schedule) {
  if (plans.size() < 2) return;
  const std::string key = kernel_key(plans.front().problem, epilogue, plans.front().arch);
  std::mutex writing;
  for_each_on_all_cores(plans.size(), [&](std::size_t i) {
    static_cast<void>(load_product(device, plans[i], key, epilogue, runs_any_schedule, &writing));
  });
}

Function load_copy_kernel(const Device& device, DType dtype, Arch arch) {
  return load_built_in(device, formatted("gemm copy {} {}", size_of(dtype), to_string(arch)),
                       [&] { return generate_gemm_copy(dtype, arch); });
}

GemmKernel::GemmKernel(const Device& device, const GemmPlan& plan, const GemmOptions& options,
                       const GemmEpilogue& epilogue)
    : device_{device},
      options_{options},
      plan_{plan},
      limits_{device.info(), plan.arch, plan.sm_count},
      blueprint_{plan.problem, plan.config, plan.arch},
      key_{kernel_key(plan.problem, epilogue, plan.arch)},
      product_{load_product(device, plan, key_, epilogue, options.few_kernels)},
      may_be_unaligned_{may_be_unaligned(plan.problem, options, GemmOperand::a),
                        may_be_unaligned(plan.problem, options, GemmOperand::b)},
      // Only the kernels that use TMA wait for the launch before them.
      pdl_{options.pdl && blueprint_.uses_tma()} {
  if (plan.config.reduction == GemmReduction::kernel) {
    reduction_ = load_built_in(
        device, key_ + (plan.config.swapped ? " swapped reduction" : " reduction"),
        [&] { return generate_gemm_reduction(plan.problem, plan.config, plan.arch, epilogue); });
  }
  if (copy_bytes(plan.problem, options, blueprint_) != 0)
    copy_ = load_copy_kernel(device, plan.problem.dtype, plan.arch);
  // A cluster lies within one group of SMs, so some SMs may be left over.
  const int resident = product_.resident_clusters(plan_.block_size) * blueprint_.team.blocks();
  if (resident == 0) throw NoRoomForCluster{device, to_string(plan_.config)};
  if (resident < plan_.sm_count && !blueprint_.cluster_sums) {
    plan_.sm_count = limits_.sm_count = resident;
    plan_ = plan_for(plan.problem.m);
  }
  if (has_output(plan_.problem)) planned_.emplace(plan_.problem, plan_.config, blueprint_, limits_);
}

GemmPlan GemmKernel::plan_for(std::int64_t m) const {
  GemmProblem problem = plan_.problem;
  problem.m = m;
  const bool has_room_to_copy =
      WorkspaceLayout{.operand_bytes = copy_bytes(problem, options_, blueprint_)}.bytes() <=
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
  return WorkspaceLayout{reduction_needs(plan_.problem, plan_.config, blueprint_, widest),
                         copy_bytes(plan_.problem, options_, blueprint_)}
      .bytes();
}

void GemmKernel::check_may_fall_back(const Scratch& scratch, std::size_t needed) const {
  require(scratch.kind != WorkspaceRef::Kind::none,
          "workspace is missing, but the plan needs one of {} bytes", needed);
  const GemmChoices& chosen = options_.config;
  require(!chosen.schedule && !chosen.splits && !chosen.reduction,
          "workspace has {} bytes, but schedule {} needs {}", scratch.memory.size().value_or(0),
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

GemmDivision GemmKernel::divide(const GemmOperands& operands) const {
  GemmProblem problem = operands.problem;
  if (operands.alpha == 0 && !blueprint_.cluster_sums) {
    problem.k = 0;
    return into_whole_tiles(problem);
  }
  return planned_ && problem.m == plan_.problem.m
             ? *planned_
             : GemmDivision{problem, plan_.config, blueprint_, limits_};
}

GemmDivision GemmKernel::into_whole_tiles(const GemmProblem& problem) const {
  GemmConfig config = plan_.config;
  config.schedule = Schedule::data_parallel;
  return {problem, config, blueprint_, limits_};
}

void GemmKernel::enqueue_product(const GemmMaps& maps, const OperandCopies& copies,
                                 const Operands& parameter, const tile::WorkParameter& work,
                                 Stream stream) const {
  std::array<Function::Argument, 2 + GemmMaps::kMost> arguments{
      std::as_bytes(std::span{&parameter, 1}), std::as_bytes(std::span{&work, 1})};
  for (std::size_t i = 0; i < maps.count; ++i) arguments[2 + i] = maps.maps[i].bytes;
  if (copy_ && copies.bytes() != 0) copies.enqueue(*copy_, stream, pdl_ && has_wgmma(plan_.arch));
  product_.launch({std::int64_t{work.partition.workers} * blueprint_.team.blocks(),
                   plan_.block_size, stream, pdl_},
                  std::span{arguments}.first(2 + maps.count));
}

bool GemmKernel::launch(const GemmOperands& operands, const ScratchSource& source,
                        Stream stream) const {
  OperandCopies copies{operands, blueprint_};
  if (copies.bytes() != 0) check_prepared_for(operands);
  GemmDivision division = divide(operands);
  WorkspaceLayout layout{division.needs, copies.bytes()};
  const Scratch scratch = source(layout.bytes());
  if (const std::size_t offered = scratch.checked_size(); offered < layout.bytes()) {
    check_may_fall_back(scratch, layout.bytes());
    layout.reduction = {};
    if (offered < layout.bytes()) return false;
    division = into_whole_tiles(operands.problem);
  }
  const std::uint64_t start = scratch.memory.address();
  if (const std::size_t used = layout.bytes(); used != 0)
    check_apart("workspace", {start, 1, used, used}, operands);

  copies.place_at(start + WorkspaceLayout::kOperandsOffset);
  Operands parameter = parameter_of(operands, copies, blueprint_, division);
  parameter.counters = start;
  parameter.partials.address = start + layout.partials_offset();
  const std::int64_t reducing_blocks =
      reduction_ && layout.reduction.partial_bytes != 0
          ? plan_reduction(parameter, division.work.partition, layout.reduction, plan_.sm_count)
          : 0;
  const GemmMaps maps{device_, operands, copies, blueprint_, division};

  const WorkspaceLock lock{device_, scratch, layout, stream};
  enqueue_product(maps, copies, parameter, division.work, stream);
  if (reduction_ && reducing_blocks != 0)
    (*reduction_)({reducing_blocks, kReductionThreads, stream, pdl_}, parameter);
  return true;
}

}  // namespace ptxgen::detail
