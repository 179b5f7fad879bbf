// gemm(): prepared products and workspaces, kept per context.

#include <map>
#include <mutex>
#include <tuple>

#include <ptxgen/detail/backend.hpp>
#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/gemm.hpp>

#include "m_ranges.hpp"

namespace ptxgen {
namespace {

/// The kept workspaces are all of this size, so none is ever replaced while a launch uses it. It
/// holds two of the largest tiles for every SM, which is as much as the planner asks for.
std::size_t kept_workspace_bytes(const DeviceInfo& device) {
  constexpr std::size_t kLargestTileBytes = std::size_t{256} * 208 * sizeof(float);
  return gemm_detail::kWorkspaceCounterBytes + 2 * kLargestTileBytes * device.sm_count;
}

class Cache {
 public:
  const Gemm& prepared(const Device& device, GemmProblem problem) {
    const detail::MRange range = detail::range_around(problem.m);
    problem.m = range.highest;
    const Key key{problem.m,      problem.n,      problem.k,     problem.dtype,
                  problem.transa, problem.transb, problem.layout};
    return gemms_.get(key, [&] {
      return Gemm{
          device,
          problem,
          {.max_workspace_bytes = kept_workspace_bytes(device.info()), .min_m = range.lowest}};
    });
  }

  WorkspaceRef workspace(const Device& device, Stream stream) {
    const std::uint64_t id = device.backend().stream_id(stream);
    const std::lock_guard lock{mutex_};
    return workspaces_.try_emplace(id, device, kept_workspace_bytes(device.info())).first->second;
  }

  void release_workspaces() {
    const std::lock_guard lock{mutex_};
    workspaces_.clear();
  }

 private:
  using Key =
      std::tuple<std::int64_t, std::int64_t, std::int64_t, DType, Transpose, Transpose, Layout>;

  detail::OnceMap<Key, Gemm> gemms_;
  std::mutex mutex_;
  std::map<std::uint64_t, Workspace> workspaces_;
};

}  // namespace

void gemm(const Device& device, const GemmProblem& problem, const GemmArgs& args) {
  GemmProblem sized = problem;
  sized.m = args.m.value_or(problem.m);
  gemm_detail::check_problem(sized, device.info().arch);
  if (sized.m == 0 || sized.n == 0) return;

  auto& cache = device.backend().state<Cache>();
  const Gemm& product = cache.prepared(detail::borrow(device), sized);
  GemmArgs complete = args;
  complete.m = sized.m;
  if (args.workspace.kind() == WorkspaceRef::Kind::none && product.workspace_bytes() != 0) {
    // A graph may be replayed on any stream, so it cannot borrow this stream's workspace.
    complete.workspace = device.backend().is_capturing(args.stream)
                             ? WorkspaceRef{Workspace{}}
                             : cache.workspace(detail::borrow(device), args.stream);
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
