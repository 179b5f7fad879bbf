#include "bench/gemm_bench.hpp"

#include <algorithm>

#include <ptxgen/detail/gemm_data.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

namespace ptxgen::tools {
namespace {

constexpr std::size_t kAlignment = 256;
constexpr int kPeerChoices = 8;

std::size_t packed_bytes(const GemmProblem& problem, GemmOperand operand) {
  const StoredShape shape = stored_shape(problem, operand);
  return round_up(static_cast<std::size_t>(shape.lines * shape.length) * size_of(problem.dtype),
                  kAlignment);
}

}  // namespace

void GemmBench::check_packed(const GemmProblem& problem) {
  if (problem.m == 0 || problem.n == 0 || problem.k == 0) {
    fail(ErrorCode::unsupported, "a size is 0, so there is nothing to time");
  }
  for (const GemmOperand operand : {GemmOperand::a, GemmOperand::b, GemmOperand::d}) {
    const StoredShape shape = stored_shape(problem, operand);
    if (shape.lines == 1 || detail::aligned_ld(problem.dtype, shape.length) == shape.length)
      continue;
    fail(ErrorCode::unsupported, "lines of {} elements are not a multiple of 16 bytes",
         shape.length);
  }
}

GemmBench::GemmBench(const Device& device, const GemmProblem& problem)
    : device_{device},
      problem_{problem},
      stream_{device.create_stream()},
      a_bytes_{packed_bytes(problem, GemmOperand::a)},
      b_bytes_{packed_bytes(problem, GemmOperand::b)},
      set_bytes_{a_bytes_ + b_bytes_ + packed_bytes(problem, GemmOperand::d)},
      sets_{Replay::cold_sets(set_bytes_)},
      memory_{device.allocate(sets_ * set_bytes_)} {
  const DeviceSpan all = memory_;
  device.fill(all, 0xff, set_bytes_, stream_);
  for (const GemmOperand operand : {GemmOperand::a, GemmOperand::b}) {
    const StoredShape shape = stored_shape(problem, operand);
    detail::HostMatrix matrix{problem.dtype, shape, shape.length};
    matrix.fill_normal(static_cast<int>(operand));
    device.upload(all.subspan(operand == GemmOperand::a ? 0 : a_bytes_), matrix.bytes().data(),
                  matrix.bytes().size(), stream_);
  }
  for (std::size_t set = 1; set < sets_; ++set) {
    device.copy(all.subspan(set * set_bytes_), all, set_bytes_, stream_);
  }
  device.synchronize(stream_);
}

GemmArgs GemmBench::args(int launch, const Workspace& workspace) const {
  const DeviceSpan set = memory_.span().subspan(launch % sets_ * set_bytes_, set_bytes_);
  return {.a = set.subspan(0, a_bytes_),
          .b = set.subspan(a_bytes_, b_bytes_),
          .d = set.subspan(a_bytes_ + b_bytes_),
          .workspace = workspace,
          .stream = stream_};
}

Replay GemmBench::replay(const Gemm& gemm, const Workspace& workspace) const {
  return {device_, stream_, [&](int launch) { gemm.launch(args(launch, workspace)); }};
}

std::optional<Replay> GemmBench::replay(const detail::CublasLt& library) const {
  const detail::GemmOperands operands = detail::resolve_operands(problem_, args(0, {}));
  const auto product =
      library.plan(problem_, operands.a.value(), operands.b.value(), problem_.dtype, kPeerChoices);
  std::vector<Replay> choices;
  for (int algorithm = 0; algorithm < product.algorithms(); ++algorithm) {
    const auto run = [&](int launch) {
      const GemmArgs set = args(launch, {});
      return product.run(algorithm, set.a, set.b, set.d, stream_);
    };
    // The first call also loads the kernel, which is no part of a capture.
    if (run(0)) choices.emplace_back(device_, stream_, run);
  }
  if (choices.empty()) return std::nullopt;
  const std::vector<double> times = median_times(choices);
  return choices[std::min_element(times.begin(), times.end()) - times.begin()];
}

}  // namespace ptxgen::tools
