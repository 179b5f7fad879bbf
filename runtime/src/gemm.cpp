#include <ptxgen/gemm.hpp>

#include <algorithm>

#include <ptxgen/detail/m_ranges.hpp>
#include <ptxgen/support/fail.hpp>

#include "gemm_kernel.hpp"
#include "tuned.hpp"

namespace ptxgen {
namespace {

/// For launches whose workspace has no room for copies. It is bound by its loads, so one small
/// tile will do for every size.
detail::GemmKernel kernel_without_copies(const Device& device, const GemmProblem& problem,
                                         GemmOptions options, const GemmEpilogue& epilogue) {
  options.config = {.tile = TileShape{128, 64, tile::kWidestSwizzle / size_of(problem.dtype)},
                    .stages = 3,
                    .schedule = Schedule::data_parallel,
                    .loads = GemmLoads::elements};
  return {device, plan_gemm(problem, device.info(), options), options, epilogue};
}

}  // namespace

struct Gemm::Prepared {
  Device device;
  GemmProblem problem;
  GemmEpilogue epilogue;
  std::int64_t min_m = 0;
  std::vector<detail::GemmKernel> kernels{};  ///< By rising M.
  std::optional<detail::GemmKernel> without_copies{};
  std::size_t workspace_bytes = 0;

  [[nodiscard]] const detail::GemmKernel& kernel_for(std::int64_t m) const {
    require(m == 0 || (m >= min_m && m <= problem.m), "m is {}, but {} to {} was prepared", m,
            min_m, problem.m);
    return *std::find_if(kernels.begin(), kernels.end(),
                         [&](const auto& kernel) { return kernel.plan().problem.m >= m; });
  }
};

Gemm::Gemm(const Device& device, const GemmProblem& problem, const GemmOptions& options,
           const GemmEpilogue& epilogue) {
  gemm_detail::check_problem(problem, device.info().arch);
  Prepared prepared{device, problem, epilogue, options.min_m.value_or(problem.m)};
  require(prepared.min_m >= 0 && prepared.min_m <= problem.m,
          "min_m is {}, but must be 0 to m ({})", prepared.min_m, problem.m);

  GemmProblem top = problem;
  for (std::int64_t lowest = prepared.min_m; lowest <= problem.m; lowest = top.m + 1) {
    top.m = std::min(detail::range_around(lowest).highest, problem.m);
    const detail::GemmKernel& kernel = prepared.kernels.emplace_back(
        device, detail::tuned_or_planned(device, top, lowest, options), options, epilogue);
    const GemmChoices& chosen = options.config;
    if (kernel.may_copy() && !prepared.without_copies && !chosen.schedule && !chosen.splits &&
        !chosen.reduction)
      prepared.without_copies = kernel_without_copies(device, problem, options, epilogue);
    const std::size_t needed =
        lowest == top.m ? kernel.plan().workspace_bytes : kernel.workspace_bound();
    prepared.workspace_bytes =
        std::max(prepared.workspace_bytes, std::min(needed, options.max_workspace_bytes));
  }
  prepared_ = std::make_shared<const Prepared>(std::move(prepared));
}

Gemm::Gemm(const GemmProblem& problem, const GemmOptions& options, const GemmEpilogue& epilogue)
    : Gemm{Device::current(), problem, options, epilogue} {}

void Gemm::launch(const GemmArgs& args) const {
  const detail::GemmKernel& kernel = prepared_->kernel_for(args.m.value_or(prepared_->problem.m));
  const detail::GemmOperands operands =
      detail::resolve_operands(prepared_->problem, args, epilogue());
  if (!operands.d) return;
  detail::check_element_alignment(operands);
  // With no workspace allowed, the caller need not pass one.
  const bool needs_none =
      args.workspace.kind() == WorkspaceRef::Kind::none && workspace_bytes() == 0;
  const WorkspaceRef workspace = needs_none ? WorkspaceRef{Workspace{}} : args.workspace;
  if (!kernel.launch(operands, workspace, args.stream) && prepared_->without_copies)
    static_cast<void>(prepared_->without_copies->launch(operands, workspace, args.stream));
}

GemmPlan Gemm::plan(std::optional<std::int64_t> m) const {
  const std::int64_t size = m.value_or(prepared_->problem.m);
  return prepared_->kernel_for(size).plan_for(size);
}

std::size_t Gemm::workspace_bytes() const { return prepared_->workspace_bytes; }
const GemmEpilogue& Gemm::epilogue() const { return prepared_->epilogue; }
const Device& Gemm::device() const { return prepared_->device; }

}  // namespace ptxgen
