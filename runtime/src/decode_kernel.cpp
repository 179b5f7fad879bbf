#include "decode_kernel.hpp"

#include <bit>

#include <ptxgen/detail/decode/clear.hpp>
#include <ptxgen/support/math.hpp>

#include "no_room.hpp"
#include "token_kernels.hpp"
#include "tuned.hpp"

namespace ptxgen::detail {

using namespace decode_detail;

namespace {

Function load_product(const Device& device, const DecodePlan& plan, const DecodeOptions& options,
                      const GemmEpilogue& epilogue) {
  check_epilogue(plan.problem, epilogue);
  const DecodeConfig config =
      kernel_config(plan.config, options.few_kernels && plan.problem.m > kMostDecodeTokens);
  return load_built_in(device,
                       kernel_key(plan.problem, epilogue, plan.arch) + " " + to_string(config),
                       [&] { return generate_decode(plan.problem, config, plan.arch, epilogue); });
}

/// From the token `first` on.
Operands::Input input_at(const MatrixOperand& input, EpilogueInput::Shape shape,
                         std::int64_t first) {
  const std::uint64_t bytes = size_of(input.dtype);
  const std::uint64_t pitch = shape == EpilogueInput::Shape::matrix    ? input.ld * bytes
                              : shape == EpilogueInput::Shape::per_row ? bytes
                                                                       : 0;
  return {input.memory.address() + first * pitch, pitch};
}

}  // namespace

DecodeKernel DecodeKernel::prepare(const Device& device, const DecodeProblem& problem,
                                   const DecodeOptions& options, const GemmEpilogue& epilogue) try {
  return {device, tuned_or_planned(device, problem, options), options, epilogue};
} catch (const NoRoomForCluster&) {
  if (options.config.cluster) throw;
  DecodeOptions plain = options;
  plain.config.cluster = 1;
  return {device, plan_decode(problem, device.info(), plain), options, epilogue};
}

DecodeKernel::DecodeKernel(const Device& device, const DecodePlan& plan,
                           const DecodeOptions& options, const GemmEpilogue& epilogue)
    : plan_{plan},
      device_{device},
      blueprint_{plan.problem, plan.config, plan.arch},
      epilogue_{epilogue},
      product_{load_product(device, plan, options, epilogue)},
      x_type_{options.quantize_from.value_or(plan.problem.activations)},
      pdl_{uses_pdl(options, plan.arch)},
      weights_are_constant_{options.weights_are_constant} {
  if (plan.config.cluster > 1 && product_.resident_clusters(plan.block_size) == 0)
    throw NoRoomForCluster{device, to_string(plan.config)};
  if (options.bare_workspace && pdl_) {
    clear_ = load_beside_product(device, formatted("clear {}", to_string(plan.arch)),
                                 [&] { return generate_clear(plan.arch); });
  }
  if (plan.problem.sorted_k != 0)
    gather_ =
        load_token_kernel(device, "gather", plan.problem.activations, plan.arch, generate_gather);
  if (options.quantize_from) quantizer_.emplace(device, x_type_, options);
}

void DecodeKernel::launch(const DeviceWeights& weights, const DecodeArgs& args,
                          const ScratchSource& source) const {
  const DecodeProblem& problem = plan_.problem;
  const std::int64_t m = args.m.value_or(problem.m);
  require(m >= 0 && m <= problem.m, "m is {}, but must be 0 to the prepared {}", m, problem.m);
  check_weights(device_, problem, weights);
  if (m == 0) return;
  const Matrices matrices = checked_matrices(args, m);
  const auto& [x, y, token_scales, inputs] = matrices;

  // The last chunk has fewer tokens, but may split more of its tiles.
  const Chunk full = chunk_of(std::min(m, tokens_per_launch(problem, plan_.config)));
  const Chunk last = m % full.tokens == 0 ? full : chunk_of(m % full.tokens);
  const auto& [one, other] = std::tie(full.layout.reduction, last.layout.reduction);
  const WorkspaceLayout layout{{std::max(one.counter_bytes, other.counter_bytes),
                                std::max(one.partial_bytes, other.partial_bytes)},
                               full.layout.operand_bytes};
  const Scratch scratch = source(layout.bytes());
  const std::uint64_t start = scratch.memory.address();
  if (const std::size_t needed = layout.bytes(); needed != 0) {
    const std::size_t offered = scratch.checked_size();
    require(offered >= needed, "workspace has {} bytes, but the plan needs {}", offered, needed);
    const Footprint used{start, 1, needed, needed};
    require(!overlap(used, y), "workspace overlaps y");
    matrices.check_apart("workspace", used);
  }

  const bool clears = clear_ && scratch.kind == WorkspaceRef::Kind::bare;
  const WorkspaceLock lock{
      device_, clears ? Scratch{WorkspaceRef::Kind::workspace, scratch.memory} : scratch, layout,
      args.stream};
  if (const std::size_t bytes = layout.reduction.counter_bytes; clears && bytes != 0) {
    (*clear_)({1, kTokenThreads, args.stream, pdl_}, start,
              static_cast<std::uint32_t>(bytes / sizeof(std::uint32_t)));
  }
  for (std::int64_t first = 0; first < m; first += full.tokens) {
    const Chunk& chunk = m - first >= full.tokens ? full : last;
    Operands operands{
        .weights = weights.blocks_.span().address(),
        .slab_bytes = static_cast<std::uint64_t>(blueprint_.block.slab_bytes(problem.packed_k())),
        .row_terms = weights.row_terms_.span().address(),
        .x = x.address + first * x.pitch,
        .x_pitch = x.pitch,
        .token_scales = args.token_scales.address() + first * sizeof(float),
        .y = y.address + first * y.pitch,
        .y_pitch = y.pitch,
        .counters = start,
        .partials = start + layout.partials_offset(),
        .first_token = static_cast<std::uint32_t>(first),
        .m = static_cast<std::uint32_t>(chunk.tokens),
        .n = static_cast<std::uint32_t>(problem.n),
        .k = static_cast<std::uint32_t>(problem.packed_k()),
        .weights_are_constant = weights_are_constant_ ? 1U : 0U,
        .steps_before_signal = steps_before_signal(plan_.config, blueprint_, chunk.work.partition)};
    for (std::size_t i = 0; i < epilogue_.inputs().size(); ++i)
      operands.inputs[i] = input_at(*inputs[i], epilogue_.inputs()[i].shape, first);
    const std::uint64_t rounded = start + WorkspaceLayout::kOperandsOffset;
    if (quantizer_) round_tokens(operands, rounded, args.stream);
    if (gather_)
      sort_tokens(operands, rounded + full.quantized_bytes, weights.sources_.span(), args.stream);
    multiply(operands, chunk.work, args.stream);
  }
}

void DecodeKernel::check_weights(const Device& device, const DecodeProblem& wanted,
                                 const DeviceWeights& weights) {
  const DecodeProblem& given = weights.layer_;
  require(weights.backend_ == &device.backend() && weights.blocks().data() != nullptr,
          "the weights are not on this device");
  require(is_fp8(given.activations) == is_fp8(wanted.activations),
          "the weights are packed for {} activations, but these are {}",
          given.activations == DType::e4m3 ? "e4m3" : "16-bit", to_string(wanted.activations));
  if (given.n == wanted.n && given.k == wanted.k && given.sorted_k == wanted.sorted_k &&
      given.weights == wanted.weights)
    return;
  fail(ErrorCode::invalid_argument, "the weights make the problem {}, but the prepared one is {}",
       to_string(weights.problem(wanted.m, wanted.activations, wanted.output)), to_string(wanted));
}

DecodeKernel::Matrices DecodeKernel::checked_matrices(const DecodeArgs& args,
                                                      std::int64_t m) const {
  const DecodeProblem& problem = plan_.problem;
  const std::int64_t outputs = epilogue_.is_gated() ? problem.n / 2 : problem.n;
  const Matrices all{
      TokenRows{"x", args.x, m, problem.k, args.ldx, size_of(x_type_), kRowAlignment}.checked(),
      TokenRows{"y", args.y, m, outputs, args.ldy, size_of(problem.output)}.checked(),
      is_fp8(x_type_) ? std::optional{token_scales_of(args.token_scales, m)} : std::nullopt,
      resolve_inputs({.m = m, .n = problem.n, .output = problem.output}, args.inputs, epilogue_)};
  require(all.token_scales || args.token_scales.data() == nullptr,
          "token_scales is given, but only e4m3 activations have them");
  check_element_alignment({.problem = {}, .inputs = all.inputs});
  all.check_apart("y", all.y);
  return all;
}

void DecodeKernel::Matrices::check_apart(std::string_view name, const Footprint& written) const {
  require(!overlap(written, x), "{} overlaps x", name);
  require(!token_scales || !overlap(written, *token_scales), "{} overlaps token_scales", name);
  for (const std::optional<MatrixOperand>& input : inputs) {
    if (input) require(!overlap(written, input->footprint()), "{} overlaps {}", name, input->name);
  }
}

DecodeKernel::Chunk DecodeKernel::chunk_of(std::int64_t tokens) const {
  DecodeProblem problem = plan_.problem;
  problem.m = tokens;
  const tile::WorkParameter work = divide_work(problem, plan_.config, plan_.sm_count);
  WorkspaceLayout layout = workspace_layout(problem, plan_.config, blueprint_, work.partition);
  const std::size_t quantized = quantizer_ ? quantized_x_bytes(problem, plan_.config) : 0;
  layout.operand_bytes += quantized;
  return {tokens, work, quantized, layout};
}

void DecodeKernel::round_tokens(Operands& operands, std::uint64_t to, Stream stream) const {
  const std::int64_t k = plan_.problem.k;
  operands.token_scales = to + operands.m * k;
  quantizer_->launch({.m = operands.m,
                      .k = k,
                      .x = std::bit_cast<void*>(operands.x),
                      .q = std::bit_cast<void*>(to),
                      .token_scales = std::bit_cast<void*>(operands.token_scales),
                      .ldx = static_cast<std::int64_t>(operands.x_pitch) / size_of(x_type_),
                      .stream = stream});
  operands.x = to;
  operands.x_pitch = k;
}

void DecodeKernel::sort_tokens(Operands& operands, std::uint64_t to, DeviceSpan sources,
                               Stream stream) const {
  const std::uint64_t pitch = plan_.problem.sorted_k * size_of(plan_.problem.activations);
  (*gather_)({operands.m, kTokenThreads, stream, pdl_}, operands.x, operands.x_pitch, to, pitch,
             sources.data(), operands.k);
  operands.x = to;
  operands.x_pitch = pitch;
}

TensorMap DecodeKernel::map_of_x(const Device& device, const DecodeBlueprint& blueprint,
                                 const Operands& operands) {
  if (!blueprint.is_hopper) return {};
  tile::Box box = blueprint.x.tile.slice();
  if (blueprint.groups && blueprint.groups->width_step != 0)
    box.rows = blueprint.groups->box_tokens;
  return device.tensor_map(
      {.start = std::bit_cast<const void*>(operands.x),
       .element_bytes = size_of(box.dtype),
       .axes = {{{operands.k, box.columns},
                 {operands.m, box.rows, static_cast<std::int64_t>(operands.x_pitch)}}},
       .swizzle_bytes = box.swizzle_bytes()});
}

void DecodeKernel::multiply(const Operands& operands, const tile::WorkParameter& work,
                            Stream stream) const {
  product_({std::int64_t{work.partition.workers} * sharers_of(plan_.config), plan_.block_size,
            stream, pdl_},
           map_of_x(device_, blueprint_, operands), operands, work);
}

}  // namespace ptxgen::detail
