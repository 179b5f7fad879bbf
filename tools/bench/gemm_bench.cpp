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
  const auto [lines, length] = stored_shape(problem, operand);
  return round_up(static_cast<std::size_t>(lines * length * problem.batch) *
                      size_of(dtype_of(problem, operand)),
                  kAlignment);
}

detail::HostGemm::LeadingDimensions packed(const GemmProblem& problem) {
  return {stored_shape(problem, GemmOperand::a).length,
          stored_shape(problem, GemmOperand::b).length,
          stored_shape(problem, GemmOperand::d).length};
}

std::optional<detail::CublasLt::Fusion> fusion_for(const GemmProblem& problem,
                                                   std::string_view name, DeviceSpan first_input) {
  detail::CublasLt::Fusion fusion;
  if (name.starts_with("bias") && problem.layout == Layout::row_major) {
    fusion.bias = first_input;
    name.remove_prefix(std::min(name.size(), std::string_view{"bias+"}.size()));
  }
  fusion.has_relu = name == "relu";
  fusion.has_gelu = name == "gelu";
  return name.empty() || fusion.has_relu || fusion.has_gelu ? std::optional{fusion} : std::nullopt;
}

}  // namespace

detail::HostGemm bench_data(const DeviceInfo& device, const GemmProblem& problem,
                            const GemmEpilogue& epilogue) {
  if (problem.m == 0 || problem.n == 0 || problem.k == 0 || problem.batch == 0)
    fail(ErrorCode::unsupported, "a size is 0, so there is nothing to time");
  detail::check_fits(problem, {}, device);
  return {problem, packed(problem), 0, epilogue};
}

GemmBench::GemmBench(const Device& device, const GemmProblem& problem, const GemmEpilogue& epilogue,
                     const detail::HostGemm& data)
    : device_{device},
      problem_{problem},
      epilogue_{epilogue},
      stream_{device.create_stream()},
      a_bytes_{packed_bytes(problem, GemmOperand::a)},
      b_bytes_{packed_bytes(problem, GemmOperand::b)},
      set_bytes_{a_bytes_ + b_bytes_ + packed_bytes(problem, GemmOperand::d)},
      sets_{Replay::cold_sets(set_bytes_)},
      memory_{device.allocate(sets_ * set_bytes_)},
      first_{device, data} {
  const DeviceSpan all = memory_;
  const GemmArgs given = first_.args();
  device.fill(all, 0xff, set_bytes_, stream_);
  device.copy(all, given.a, given.a.size().value_or(0), stream_);
  device.copy(all.subspan(a_bytes_), given.b, given.b.size().value_or(0), stream_);
  for (std::size_t set = 1; set < sets_; ++set) {
    device.copy(all.subspan(set * set_bytes_), all, set_bytes_, stream_);
  }
  device.synchronize(stream_);
}

GemmArgs GemmBench::args(int launch, const Workspace& workspace) const {
  const DeviceSpan set = memory_.span().subspan(launch % sets_ * set_bytes_, set_bytes_);
  GemmArgs all = first_.args();
  all.a = set.subspan(0, a_bytes_);
  all.b = set.subspan(a_bytes_, b_bytes_);
  all.d = set.subspan(a_bytes_ + b_bytes_);
  all.workspace = workspace;
  all.stream = stream_;
  return all;
}

Replay GemmBench::replay(const Gemm& gemm, const Workspace& workspace, double about_us) const {
  return {device_, stream_, [&](int launch) { gemm.launch(args(launch, workspace)); }, about_us};
}

std::optional<Replay> GemmBench::replay(const detail::CublasLt& library) const {
  const GemmArgs first = args(0, {});
  const auto fusion = fusion_for(problem_, epilogue_.name(), first.inputs[0].memory);
  if (!fusion || problem_.scales != GemmScales::tensor) return std::nullopt;
  const detail::GemmOperands operands = detail::resolve_operands(problem_, first, epilogue_);
  const auto product = library.plan(problem_, operands.a.value(), operands.b.value(), kPeerChoices,
                                    epilogue_.is_empty() ? std::nullopt : fusion);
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
  return fastest_of(std::move(choices));
}

}  // namespace ptxgen::tools
