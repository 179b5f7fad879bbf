// gemm() and decode_tokens(): products that are prepared on first use, and kept per context.

#include <ptxgen/detail/one_call.hpp>

#include <tuple>

#include <ptxgen/detail/decode/defaults.hpp>
#include <ptxgen/detail/m_ranges.hpp>
#include <ptxgen/detail/parallel.hpp>

#include "decode_kernel.hpp"
#include "prepared_gemm.hpp"
#include "stream_workspace.hpp"
#include "tuned.hpp"

namespace ptxgen {
namespace {

using detail::LayerEpilogue;
using detail::Scratch;
using detail::ScratchSource;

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

GemmEpilogue make_epilogue(const LayerEpilogue& layer) {
  const std::array activations{GemmEpilogue{}, GemmEpilogue::relu(), GemmEpilogue::gelu(),
                               GemmEpilogue::silu(), GemmEpilogue::swiglu()};
  GemmEpilogue all = activations.at(static_cast<std::size_t>(layer.activation));
  if (layer.bias) all = GemmEpilogue::bias(EpilogueInput::Shape::per_column, layer.bias).then(all);
  return layer.residual ? all.then(GemmEpilogue::residual(layer.residual)) : all;
}

class Gemms {
 public:
  const GemmEpilogue& epilogue_of(const LayerEpilogue& layer) {
    return epilogues_.get(layer, [&] { return make_epilogue(layer); });
  }

  const detail::PreparedGemm& find(const Device& device, GemmProblem problem,
                                   GemmAlignment alignment, const LayerEpilogue& layer) {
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
                  layer,
                  detail::tuning_generation(device)};
    return prepared_.get(key, [&] {
      return detail::PreparedGemm{detail::borrow(device),
                                  problem,
                                  {.min_m = range.lowest, .alignment = alignment},
                                  epilogue_of(layer)};
    });
  }

 private:
  using Key = std::tuple<std::int64_t, std::int64_t, std::int64_t, DType, Transpose, Transpose,
                         Layout, std::optional<DType>, std::optional<DType>, GemmScales, bool,
                         std::int64_t, GemmAlignment, LayerEpilogue, int>;

  detail::OnceMap<LayerEpilogue, GemmEpilogue> epilogues_;
  detail::OnceMap<Key, detail::PreparedGemm> prepared_;
};

/// Scales of another type than the activations take one more instruction for each pair of weights.
/// Rounding then pays only with the wide tiles that it allows.
bool gains_by_rounding(const Device& device, DecodeProblem problem, const DecodeOptions& options) {
  if (problem.weights.scale_type == problem.activations) return true;
  const auto time_if = [&](bool rounds) {
    problem.round_weights = rounds;
    return detail::tuned_or_planned(device, problem, options).estimated_us;
  };
  return time_if(true) < time_if(false);
}

class Decodes {
 public:
  const detail::DecodeKernel& find(const Device& device, DecodeProblem problem,
                                   const DecodeCall& call, const LayerEpilogue& epilogue,
                                   bool has_bare_workspace) {
    problem.m = detail::tokens_to_prepare(problem.m);
    problem.round_weights = call.round_weights &&
                            (call.batch_invariant || problem.m > decode_detail::kMostDecodeTokens);
    const WeightFormat& format = problem.weights;
    const Key key{problem.m,
                  problem.n,
                  problem.k,
                  problem.sorted_k,
                  format.type,
                  format.group,
                  format.scale_type,
                  format.has_zero_points,
                  problem.activations,
                  call.activations,
                  problem.output,
                  call.batch_invariant,
                  call.weights_are_constant,
                  problem.round_weights,
                  has_bare_workspace,
                  epilogue,
                  detail::tuning_generation(device)};
    return prepared_.get(key, [&] {
      const bool rounds = call.activations != problem.activations;
      const DecodeOptions options{
          .batch_invariant = call.batch_invariant,
          .weights_are_constant = call.weights_are_constant,
          .quantize_from = rounds ? std::optional{call.activations} : std::nullopt,
          .few_kernels = true,
          .bare_workspace = has_bare_workspace};
      if (problem.round_weights && !call.batch_invariant)
        problem.round_weights = gains_by_rounding(device, problem, options);
      return detail::DecodeKernel::prepare(detail::borrow(device), problem, options,
                                           make_epilogue(epilogue));
    });
  }

 private:
  using Key = std::tuple<std::int64_t, std::int64_t, std::int64_t, std::int64_t, WeightType, int,
                         std::optional<DType>, bool, DType, DType, DType, bool, bool, bool, bool,
                         LayerEpilogue, int>;

  detail::OnceMap<Key, detail::DecodeKernel> prepared_;
};

void run_gemm(const Device& device, GemmProblem problem, const GemmArgs& args,
              const LayerEpilogue& layer, const ScratchSource& source) {
  problem.m = args.m.value_or(problem.m);
  gemm_detail::check_problem(problem, device.info().arch);
  if (!gemm_detail::has_output(problem)) return;
  Gemms& gemms = device.backend().state<Gemms>();
  const detail::GemmOperands operands =
      detail::resolve_operands(problem, args, gemms.epilogue_of(layer));
  gemms.find(device, problem, alignment_of(operands), layer).launch(operands, source, args.stream);
}

/// Null where there is nothing to do.
const detail::DecodeKernel* decode_kernel(const Device& device, DecodeProblem layer,
                                          const DecodeCall& call, const LayerEpilogue& epilogue,
                                          bool has_bare_workspace) {
  const bool rounds = layer.activations == DType::e4m3 && is_half(call.activations);
  layer.activations = rounds ? DType::e4m3 : call.activations;
  layer.output = call.output.value_or(decode_detail::default_output(call.activations));
  decode_detail::check_problem(layer, device.info().arch);
  return layer.m == 0 ? nullptr
                      : &device.backend().state<Decodes>().find(device, layer, call, epilogue,
                                                                has_bare_workspace);
}

/// Its activations say only what the weights were packed for.
DecodeProblem layer_of(const DeviceWeights& weights, std::int64_t m) {
  return weights.problem(m, weights.is_for_e4m3() ? DType::e4m3 : DType::bf16, DType::bf16);
}

void run_decode(const Device& device, const DeviceWeights& weights, const DecodeCall& call,
                const DecodeArgs& args, const LayerEpilogue& epilogue, bool has_bare_workspace,
                const ScratchSource& source) {
  require(args.m.has_value(), "m is missing, but the one-call form has no prepared one");
  if (const auto* kernel =
          decode_kernel(device, layer_of(weights, *args.m), call, epilogue, has_bare_workspace))
    kernel->launch(weights, args, source);
}

ScratchSource source_of(const detail::Allocate& allocate) {
  return [&](std::size_t bytes) {
    return bytes == 0 ? Scratch{} : Scratch{WorkspaceRef::Kind::bare, allocate(bytes)};
  };
}

}  // namespace

void gemm(const Device& device, const GemmProblem& problem, const GemmArgs& args) {
  detail::StreamWorkspace kept{device, args.stream};
  run_gemm(device, problem, args, {}, [&](std::size_t bytes) -> Scratch {
    if (args.workspace.kind() != WorkspaceRef::Kind::none) return args.workspace;
    // A graph that allocates can be neither cloned nor nested, and a GEMM can do without.
    if (bytes == 0 || device.backend().is_capturing(args.stream)) return {};
    return kept.take(bytes);
  });
}

void gemm(const GemmProblem& problem, const GemmArgs& args) {
  gemm(Device::current(), problem, args);
}

void decode_tokens(const Device& device, const DeviceWeights& weights, const DecodeCall& call,
                   const DecodeArgs& args) {
  detail::StreamWorkspace kept{device, args.stream};
  run_decode(device, weights, call, args, {}, false, [&](std::size_t bytes) {
    return args.workspace.kind() == WorkspaceRef::Kind::none ? kept.take(bytes) : args.workspace;
  });
}

void prepare_decode_tokens(const Device& device, const DeviceWeights& weights,
                           const DecodeCall& call, std::int64_t most_tokens) {
  require(most_tokens >= 0 && most_tokens <= decode_detail::kMaxSize,
          "most_tokens is {}, but must be 0 to {}", most_tokens, decode_detail::kMaxSize);
  const std::vector<std::int64_t> sizes = detail::all_tokens_to_prepare(most_tokens);
  detail::for_each_on_all_cores(sizes.size(), [&](std::size_t i) {
    static_cast<void>(decode_kernel(device, layer_of(weights, sizes[i]), call, {}, false));
  });
}

void release_workspaces(const Device& device) { detail::StreamWorkspace::release_all(device); }

void detail::gemm_with(const Allocate& allocate, const Device& device, const GemmProblem& problem,
                       const GemmArgs& args, const LayerEpilogue& epilogue) {
  run_gemm(device, problem, args, epilogue, source_of(allocate));
}

void detail::decode_tokens_with(const Allocate& allocate, const Device& device,
                                const DeviceWeights& weights, const DecodeCall& call,
                                const DecodeArgs& args, const LayerEpilogue& epilogue) {
  run_decode(device, weights, call, args, epilogue, true, source_of(allocate));
}

void detail::prepare_decode_tokens(const Device& device, const DecodeProblem& layer,
                                   const DecodeCall& call, const LayerEpilogue& epilogue) {
  static_cast<void>(decode_kernel(device, layer, call, epilogue, true));
}

}  // namespace ptxgen
