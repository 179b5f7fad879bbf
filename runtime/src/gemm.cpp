#include <ptxgen/gemm.hpp>

#include <algorithm>

#include <ptxgen/detail/gemm/gating.hpp>
#include <ptxgen/detail/m_ranges.hpp>
#include <ptxgen/support/fail.hpp>

#include "gemm_vectors.hpp"
#include "no_room.hpp"
#include "prepared_gemm.hpp"
#include "tuned.hpp"

namespace ptxgen {
namespace {

GemmPlan plan_without_copies(const Device& device, const GemmProblem& problem,
                             GemmOptions options) {
  options.config = exactly(gemm_detail::config_without_copies(problem));
  options.few_kernels = false;
  return plan_gemm(problem, device.info(), options);
}

/// All that a later product of this kind can need with GemmOptions::few_kernels.
void load_few_kernels(const Device& device, const GemmProblem& problem, const GemmOptions& options,
                      const GemmEpilogue& epilogue) {
  const Arch arch = options.arch.value_or(device.info().arch);
  std::vector<GemmPlan> plans{{problem, gemm_detail::config_without_copies(problem), arch}};
  for (const GemmConfig& config : few_gemm_kernels(problem, device.info(), options))
    plans.push_back({problem, config, arch});
  detail::load_products(device, plans, epilogue, /*runs_any_schedule=*/true);
  static_cast<void>(detail::load_copy_kernel(device, problem.dtype, arch));
}

}  // namespace

namespace detail {

PreparedGemm::PreparedGemm(const Device& its_device, const GemmProblem& its_problem,
                           const GemmOptions& given, const GemmEpilogue& its_epilogue)
    : device{its_device},
      problem{its_problem},
      epilogue{its_epilogue},
      min_m_{given.min_m.value_or(problem.m)} {
  gemm_detail::check_problem(problem, device.info().arch);
  const GemmOptions options = gemm_detail::options_for(epilogue, problem, given);
  require(min_m_ >= 0 && min_m_ <= problem.m, "min_m is {}, but must be 0 to m ({})", min_m_,
          problem.m);

  std::vector<GemmPlan> plans;
  GemmProblem top = problem;
  for (std::int64_t lowest = min_m_; lowest <= problem.m; lowest = top.m + 1) {
    top.m = std::min(range_around(lowest).highest, problem.m);
    plans.push_back(tuned_or_planned(device, top, lowest, options));
  }
  if (options.few_kernels) {
    load_few_kernels(device, problem, options, epilogue);
  } else {
    load_products(device, plans, epilogue, /*runs_any_schedule=*/false);
  }

  std::int64_t lowest = min_m_;
  for (const GemmPlan& plan : plans) {
    const GemmKernel& kernel = kernels_.emplace_back(prepare(plan, options));
    auto& for_vectors = for_packed_vectors_.emplace_back();
    if (const auto other = plan_for_packed_vector(kernel.plan(), options))
      for_vectors.emplace(device, *other, options, epilogue);
    const GemmChoices& chosen = options.config;
    if (kernel.may_copy() && !without_copies_ && !chosen.schedule && !chosen.splits &&
        !chosen.reduction)
      without_copies_.emplace(device, plan_without_copies(device, problem, options), options,
                              epilogue);
    const std::size_t needed =
        lowest == plan.problem.m ? kernel.plan().workspace_bytes : kernel.workspace_bound();
    workspace_bytes_ = std::max(workspace_bytes_, std::min(needed, options.max_workspace_bytes));
    lowest = plan.problem.m + 1;
  }
}

GemmKernel PreparedGemm::prepare(const GemmPlan& plan, const GemmOptions& options) const try {
  return {device, plan, options, epilogue};
} catch (const NoRoomForCluster&) {
  if (options.config.cluster || options.config.reduction == GemmReduction::cluster) throw;
  GemmOptions plain = options;
  plain.few_kernels = false;
  plain.config.cluster = ClusterShape{};
  plain.config.reduction = options.config.reduction.value_or(GemmReduction::last_block);
  return {device, plan_gemm(plan.problem, device.info(), plain), options, epilogue};
}

const GemmKernel& PreparedGemm::kernel_for(std::int64_t m) const {
  require(m == 0 || (m >= min_m_ && m <= problem.m), "m is {}, but {} to {} was prepared", m,
          min_m_, problem.m);
  return *std::find_if(kernels_.begin(), kernels_.end(),
                       [&](const auto& kernel) { return kernel.plan().problem.m >= m; });
}

void PreparedGemm::launch(const GemmOperands& operands, const ScratchSource& source,
                          Stream stream) const {
  if (!operands.d) return;
  check_element_alignment(operands);
  const GemmKernel& kernel = kernel_for(operands.problem.m);
  if (const auto& for_vectors = for_packed_vectors_[&kernel - kernels_.data()]) {
    const auto as_line = with_vector_as_line(operands);
    if (as_line && for_vectors->launch(*as_line, source, stream)) return;
  }
  if (!kernel.launch(operands, source, stream) && without_copies_)
    static_cast<void>(without_copies_->launch(operands, source, stream));
}

}  // namespace detail

Gemm::Gemm(const Device& device, const GemmProblem& problem, const GemmOptions& options,
           const GemmEpilogue& epilogue)
    : prepared_{std::make_shared<detail::PreparedGemm>(device, problem, options, epilogue)} {}

Gemm::Gemm(const GemmProblem& problem, const GemmOptions& options, const GemmEpilogue& epilogue)
    : Gemm{Device::current(), problem, options, epilogue} {}

void Gemm::launch(const GemmArgs& args) const {
  // A wrong M would otherwise be reported as a matrix of the wrong size.
  static_cast<void>(prepared_->kernel_for(args.m.value_or(prepared_->problem.m)));
  // With no workspace allowed, the caller need not pass one.
  const bool needs_none =
      args.workspace.kind() == WorkspaceRef::Kind::none && workspace_bytes() == 0;
  const detail::Scratch scratch = needs_none ? detail::Scratch{} : args.workspace;
  prepared_->launch(
      detail::resolve_operands(prepared_->problem, args, epilogue()),
      [&](std::size_t /*bytes*/) { return scratch; }, args.stream);
}

GemmPlan Gemm::plan(std::optional<std::int64_t> m) const {
  const std::int64_t size = m.value_or(prepared_->problem.m);
  return prepared_->kernel_for(size).plan_for(size);
}

std::size_t Gemm::workspace_bytes() const { return prepared_->workspace_bytes(); }
const GemmEpilogue& Gemm::epilogue() const { return prepared_->epilogue; }
const Device& Gemm::device() const { return prepared_->device; }

}  // namespace ptxgen
