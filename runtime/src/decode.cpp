#include <ptxgen/decode.hpp>

#include <ptxgen/detail/backend.hpp>
#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/detail/gemm/work.hpp>
#include <ptxgen/detail/memo.hpp>
#include <ptxgen/detail/upload.hpp>
#include <ptxgen/support/math.hpp>

#include "token_rows.hpp"
#include "tuned.hpp"
#include "workspace_memory.hpp"

namespace ptxgen {
namespace {

using namespace decode_detail;
using detail::Footprint;
using detail::TokenRows;
using detail::upload;
using Named = std::pair<std::string_view, Footprint>;

constexpr int kRowAlignment = 16;

/// Only the kernels for sm_90a wait for the launch before them.
bool uses_pdl(const DecodeOptions& options, Arch arch) {
  return options.pdl && arch == Arch::sm_90a;
}

Function load(const Device& device, std::string_view name, DType dtype, Arch arch,
              KernelSource (*generate)(DType, Arch)) {
  return detail::load_built_in(device,
                               formatted("{} {} {}", name, to_string(dtype), to_string(arch)),
                               [&] { return generate(dtype, arch); });
}

Footprint token_scales_of(DeviceSpan scales, std::int64_t m) {
  return TokenRows{"token_scales", scales, m, 1, {}, sizeof(float)}.checked();
}

}  // namespace

DeviceWeights::DeviceWeights(const Device& device, const PackedWeights& packed)
    : backend_{&device.backend()},
      layer_{packed.problem(0, packed.is_for_e4m3 ? DType::e4m3 : DType::bf16, DType::bf16)} {
  packed.check();
  blocks_.owned = upload(device, packed.blocks);
  row_terms_.owned = upload(device, packed.row_terms);
  sources_.owned = upload(device, packed.sources);
}

DeviceWeights::DeviceWeights(const Device& device, const DecodeProblem& layer, DeviceSpan memory)
    : backend_{&device.backend()}, layer_{layer} {
  check_problem(layer, Arch::sm_80);
  const std::size_t blocks =
      WeightBlock{layer.weights, layer.activations}.layer_bytes(layer.n, layer.packed_k());
  const std::size_t row_terms = layer.n * sizeof(RowTerms);
  const std::size_t sources = layer.sorted_k * sizeof(std::int32_t);
  const std::size_t bytes = blocks + row_terms + sources;
  require(memory.size().value_or(bytes) == bytes, "the weights have {} bytes, but need {}",
          memory.size().value_or(0), bytes);
  require(memory.data() != nullptr && memory.address() % kRowAlignment == 0,
          "the weights are at {:#x}, but must be aligned to {} bytes", memory.address(),
          kRowAlignment);
  blocks_.wrapped = memory.subspan(0, blocks);
  row_terms_.wrapped = memory.subspan(blocks, row_terms);
  sources_.wrapped = memory.subspan(blocks + row_terms, sources);
}

DecodeProblem DeviceWeights::problem(std::int64_t m, DType activations, DType output) const {
  return {m, layer_.n, layer_.k, layer_.weights, activations, output, layer_.sorted_k};
}

class Decode::Kernels {
 public:
  Kernels(const Device& device, const DecodeProblem& problem, const DecodeOptions& options)
      : plan{detail::tuned_or_planned(device, problem, options)},
        device_{device},
        blueprint_{problem, plan.config, plan.arch},
        product_{detail::load_built_in(
            device,
            formatted("{} {} {}", kernel_name(problem), to_string(plan.config),
                      to_string(plan.arch)),
            [&] { return generate_decode(problem, plan.config, plan.arch); })},
        pdl_{uses_pdl(options, plan.arch)},
        weights_are_constant_{options.weights_are_constant} {
    if (problem.sorted_k != 0)
      gather_ = load(device, "gather", problem.activations, plan.arch, generate_gather);
  }

  void launch(const DeviceWeights& weights, const DecodeArgs& args) const {
    const DecodeProblem& problem = plan.problem;
    const std::int64_t m = args.m.value_or(problem.m);
    require(m >= 0 && m <= problem.m, "m is {}, but must be 0 to the prepared {}", m, problem.m);
    check_weights(weights);
    if (m == 0) return;

    const Footprint x =
        TokenRows{"x", args.x, m, problem.k, args.ldx, size_of(problem.activations), kRowAlignment}
            .checked();
    const Footprint y =
        TokenRows{"y", args.y, m, problem.n, args.ldy, size_of(problem.output)}.checked();
    const bool has_scales = blueprint_.block.is_for_e4m3;
    const std::array<Named, 3> all{
        {{"y", y},
         {"x", x},
         {"token_scales", has_scales ? token_scales_of(args.token_scales, m) : x}}};
    const std::span<const Named> operands = std::span{all}.first(has_scales ? 3 : 2);
    require(has_scales || args.token_scales.data() == nullptr,
            "token_scales is given, but only e4m3 activations have them");
    for (const auto& [name, input] : operands.subspan(1))
      require(!overlap(y, input), "y overlaps {}", name);
    const std::uint64_t counters = take_workspace(args, operands);

    const std::int64_t each = tokens_per_launch(problem, plan.config);
    for (std::int64_t first = 0; first < m; first += each) {
      enqueue({.weights = weights.blocks_.span().address(),
               .slab_bytes =
                   static_cast<std::uint64_t>(blueprint_.block.slab_bytes(problem.packed_k())),
               .row_terms = weights.row_terms_.span().address(),
               .x = x.address + first * x.pitch,
               .x_pitch = x.pitch,
               .token_scales = args.token_scales.address() + first * sizeof(float),
               .y = y.address + first * y.pitch,
               .y_pitch = y.pitch,
               .counters = counters,
               .partials = counters + gemm_detail::kWorkspaceCounterBytes +
                           sorted_x_bytes(problem, plan.config),
               .m = static_cast<std::uint32_t>(std::min(each, m - first)),
               .n = static_cast<std::uint32_t>(problem.n),
               .k = static_cast<std::uint32_t>(problem.packed_k()),
               .weights_are_constant = weights_are_constant_ ? 1U : 0U},
              weights.sources_.span(), args.stream);
    }
  }

  const DecodePlan plan;

 private:
  void check_weights(const DeviceWeights& weights) const {
    const DecodeProblem& wanted = plan.problem;
    const DecodeProblem& given = weights.layer_;
    require(weights.backend_ == &device_.backend() && weights.blocks().data() != nullptr,
            "the weights are not on this device");
    require(size_of(given.activations) == size_of(wanted.activations),
            "the weights are packed for {} activations, but these are {}",
            given.activations == DType::e4m3 ? "e4m3" : "16-bit", to_string(wanted.activations));
    if (given.n == wanted.n && given.k == wanted.k && given.sorted_k == wanted.sorted_k &&
        given.weights == wanted.weights)
      return;
    fail(ErrorCode::invalid_argument, "the weights make the problem {}, but the prepared one is {}",
         to_string(weights.problem(wanted.m, wanted.activations, wanted.output)),
         to_string(wanted));
  }

  /// Returns its address, once it is ready for use.
  [[nodiscard]] std::uint64_t take_workspace(const DecodeArgs& args,
                                             std::span<const Named> operands) const {
    const DeviceSpan memory = args.workspace.memory();
    const std::size_t needed = plan.workspace_bytes;
    if (needed == 0) return 0;
    const std::size_t given = detail::checked_workspace_size(memory);
    require(given >= needed, "workspace has {} bytes, but the plan needs {}", given, needed);
    for (const auto& [name, operand] : operands)
      require(!overlap({memory.address(), 1, needed, needed}, operand), "workspace overlaps {}",
              name);
    if (args.workspace.kind() == WorkspaceRef::Kind::bare)
      device_.fill(memory, 0, gemm_detail::kWorkspaceCounterBytes, args.stream);
    return memory.address();
  }

  void enqueue(Operands operands, DeviceSpan sources, Stream stream) const {
    DecodeProblem problem = plan.problem;
    problem.m = operands.m;
    const int element_bytes = size_of(problem.activations);
    if (gather_) {
      const std::uint64_t sorted = operands.counters + gemm_detail::kWorkspaceCounterBytes;
      const std::uint64_t pitch = problem.sorted_k * element_bytes;
      (*gather_)({problem.m, kTokenThreads, stream, pdl_}, operands.x, operands.x_pitch, sorted,
                 pitch, sources.data(), operands.k);
      operands.x = sorted;
      operands.x_pitch = pitch;
    }
    TensorMap x_map;
    if (blueprint_.is_hopper) {
      const tile::Box box = blueprint_.x.tile.slice();
      x_map = device_.tensor_map(
          {.start = std::bit_cast<const void*>(operands.x),
           .element_bytes = element_bytes,
           .axes = {{{operands.k, box.columns},
                     {problem.m, box.rows, static_cast<std::int64_t>(operands.x_pitch)}}},
           .swizzle_bytes = box.swizzle_bytes()});
    }
    const tile::WorkParameter work = divide_work(problem, plan.config, plan.sm_count);
    product_({std::int64_t{work.partition.workers} * sharers_of(plan.config), plan.block_size,
              stream, pdl_},
             x_map, operands, work);
  }

  Device device_;
  DecodeBlueprint blueprint_;
  Function product_;
  std::optional<Function> gather_;
  bool pdl_;
  bool weights_are_constant_;
};

Decode::Decode(const Device& device, const DecodeProblem& problem, const DecodeOptions& options)
    : kernels_{std::make_shared<Kernels>(device, problem, options)} {}

void Decode::launch(const DeviceWeights& weights, const DecodeArgs& args) const {
  kernels_->launch(weights, args);
}

const DecodePlan& Decode::plan() const { return kernels_->plan; }

Quantizer::Quantizer(const Device& device, DType from, const DecodeOptions& options)
    : from_{from},
      function_{load(device, "quantize", from, options.arch.value_or(device.info().arch),
                     generate_quantizer)},
      pdl_{uses_pdl(options, function_.source().arch)} {}

void Quantizer::launch(const QuantizeArgs& args) const {
  require(args.m >= 0 && args.m <= kMaxSize, "m is {}, but must be 0 to {}", args.m, kMaxSize);
  require(args.k >= 32 && args.k <= kMaxSize && args.k % 32 == 0,
          "k is {}, but must be a multiple of 32 from 32 to {}", args.k, kMaxSize);
  if (args.m == 0) return;
  const Footprint x =
      TokenRows{"x", args.x, args.m, args.k, args.ldx, size_of(from_), kRowAlignment}.checked();
  const Footprint q = TokenRows{"q", args.q, args.m, args.k, args.ldq, 1, kRowAlignment}.checked();
  const Footprint scales = token_scales_of(args.token_scales, args.m);
  require(!overlap(x, q) && !overlap(x, scales) && !overlap(q, scales),
          "x, q and token_scales overlap");
  function_({args.m, kTokenThreads, args.stream, pdl_}, x.address, x.pitch, q.address, q.pitch,
            scales.address, static_cast<std::uint32_t>(args.k));
}

}  // namespace ptxgen
