// gemm(): prepared products and workspaces, kept per context.

#include <map>
#include <mutex>
#include <tuple>

#include <ptxgen/detail/backend.hpp>
#include <ptxgen/detail/gemm/work.hpp>
#include <ptxgen/detail/gemm_operands.hpp>
#include <ptxgen/detail/m_ranges.hpp>

#include "tuned.hpp"

namespace ptxgen {
namespace {

/// It holds two of the largest tiles for every SM, which is as much as the planner asks for unless
/// operands are copied.
std::size_t least_kept_bytes(const DeviceInfo& device) {
  constexpr std::size_t kLargestTileBytes = std::size_t{256} * 208 * sizeof(float);
  return gemm_detail::kWorkspaceCounterBytes + 2 * kLargestTileBytes * device.sm_count;
}

/// The least that allows these operands.
GemmAlignment alignment_of(const detail::GemmOperands& operands) {
  GemmAlignment alignment = GemmAlignment::aligned;
  for (const GemmOperand operand : {GemmOperand::a, GemmOperand::b}) {
    const auto& matrix = operand == GemmOperand::a ? operands.a : operands.b;
    if (!matrix || matrix->is_aligned()) continue;
    if (!gemm_detail::may_be_unaligned(operands.problem, {}, operand)) return GemmAlignment::any;
    alignment = GemmAlignment::packed;
  }
  return alignment;
}

class Cache {
 public:
  const Gemm& prepared(const Device& device, GemmProblem problem, GemmAlignment alignment) {
    const detail::MRange range = detail::range_around(problem.m);
    problem.m = range.highest;
    const Key key{problem.m,
                  problem.n,
                  problem.k,
                  problem.dtype,
                  problem.transa,
                  problem.transb,
                  problem.layout,
                  problem.dtype_b,
                  problem.output,
                  problem.scales,
                  problem.fast_accumulation,
                  problem.batch,
                  alignment,
                  detail::tuning_generation(device)};
    return gemms_.get(key, [&] {
      return Gemm{device, problem, {.min_m = range.lowest, .alignment = alignment}};
    });
  }

  /// One that is too small may still be in use, so it is kept, and the next is twice its size.
  WorkspaceRef workspace(const Device& device, Stream stream, std::size_t bytes) {
    const std::uint64_t id = device.backend().stream_id(stream);
    const std::lock_guard lock{mutex_};
    std::vector<Workspace>& kept = workspaces_[id];
    if (kept.empty() || kept.back().size() < bytes)
      kept.emplace_back(device, std::max(bytes, kept.empty() ? least_kept_bytes(device.info())
                                                             : 2 * kept.back().size()));
    return kept.back();
  }

  void release_workspaces() {
    const std::lock_guard lock{mutex_};
    workspaces_.clear();
  }

 private:
  using Key = std::tuple<std::int64_t, std::int64_t, std::int64_t, DType, Transpose, Transpose,
                         Layout, std::optional<DType>, std::optional<DType>, GemmScales, bool,
                         std::int64_t, GemmAlignment, int>;

  detail::OnceMap<Key, Gemm> gemms_;
  std::mutex mutex_;
  std::map<std::uint64_t, std::vector<Workspace>> workspaces_;
};

}  // namespace

void gemm(const Device& device, const GemmProblem& problem, const GemmArgs& args) {
  GemmProblem sized = problem;
  sized.m = args.m.value_or(problem.m);
  gemm_detail::check_problem(sized, device.info().arch);
  if (!gemm_detail::has_output(sized)) return;

  auto& cache = device.backend().state<Cache>();
  const Gemm& product = cache.prepared(detail::borrow(device), sized,
                                       alignment_of(detail::resolve_operands(sized, args)));
  GemmArgs complete = args;
  complete.m = sized.m;
  if (args.workspace.kind() == WorkspaceRef::Kind::none && product.workspace_bytes() != 0) {
    // A graph may be replayed on any stream, so it cannot borrow this stream's workspace.
    complete.workspace =
        device.backend().is_capturing(args.stream)
            ? WorkspaceRef{Workspace{}}
            : cache.workspace(detail::borrow(device), args.stream, product.workspace_bytes());
  }
  product.launch(complete);
}

void gemm(const GemmProblem& problem, const GemmArgs& args) {
  gemm(Device::current(), problem, args);
}

void release_workspaces(const Device& device) {
  device.backend().state<Cache>().release_workspaces();
}

}  // namespace ptxgen
