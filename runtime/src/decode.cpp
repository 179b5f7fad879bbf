#include <ptxgen/decode.hpp>

#include <ptxgen/detail/upload.hpp>

#include "decode_kernel.hpp"
#include "token_kernels.hpp"

namespace ptxgen {

using namespace decode_detail;
using detail::Footprint;
using detail::kRowAlignment;
using detail::TokenRows;

DeviceWeights::DeviceWeights(const Device& device, const PackedWeights& packed)
    : backend_{&device.backend()},
      layer_{packed.problem(0, packed.is_for_e4m3 ? DType::e4m3 : DType::bf16, DType::bf16)} {
  packed.check();
  // The default stream would wait for the caller's work, and could spoil another thread's capture.
  const OwnedStream stream = device.create_stream();
  blocks_.owned = detail::upload(device, packed.blocks, stream);
  row_terms_.owned = detail::upload(device, packed.row_terms, stream);
  sources_.owned = detail::upload(device, packed.sources, stream);
}

DeviceWeights::DeviceWeights(const Device& device, const DecodeProblem& layer, DeviceSpan memory)
    : backend_{&device.backend()}, layer_{layer} {
  check_problem(layer, Arch::sm_80);
  const std::size_t blocks =
      WeightBlock{layer.weights, layer.activations}.layer_bytes(layer.n, layer.packed_k());
  const std::size_t row_terms = rows_with_terms(layer.n) * sizeof(RowTerms);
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

Decode::Decode(const Device& device, const DecodeProblem& problem, const DecodeOptions& options,
               const GemmEpilogue& epilogue)
    : kernel_{std::make_shared<detail::DecodeKernel>(
          detail::DecodeKernel::prepare(device, problem, options, epilogue))} {}

void Decode::launch(const DeviceWeights& weights, const DecodeArgs& args) const {
  kernel_->launch(weights, args, [&](std::size_t /*bytes*/) {
    // Asking for all that any M needs brings a small workspace to light at the first launch.
    const detail::Scratch scratch{args.workspace};
    const std::size_t needed = workspace_bytes();
    require(needed == 0 || scratch.checked_size() >= needed,
            "workspace has {} bytes, but the plan needs {}", scratch.memory.size().value_or(0),
            needed);
    return scratch;
  });
}

const DecodePlan& Decode::plan() const { return kernel_->plan(); }

Quantizer::Quantizer(const Device& device, DType from, const DecodeOptions& options)
    : from_{from},
      function_{detail::load_token_kernel(
          device, "quantize", from, options.arch.value_or(device.info().arch), generate_quantizer)},
      pdl_{detail::uses_pdl(options, function_.source().arch)} {}

void Quantizer::launch(const QuantizeArgs& args) const {
  require(args.m >= 0 && args.m <= kMaxSize, "m is {}, but must be 0 to {}", args.m, kMaxSize);
  require(args.k >= 32 && args.k <= kMaxSize && args.k % 32 == 0,
          "k is {}, but must be a multiple of 32 from 32 to {}", args.k, kMaxSize);
  if (args.m == 0) return;
  const Footprint x =
      TokenRows{"x", args.x, args.m, args.k, args.ldx, size_of(from_), kRowAlignment}.checked();
  const Footprint q = TokenRows{"q", args.q, args.m, args.k, args.ldq, 1, kRowAlignment}.checked();
  const Footprint scales = detail::token_scales_of(args.token_scales, args.m);
  require(!overlap(x, q) && !overlap(x, scales) && !overlap(q, scales),
          "x, q and token_scales overlap");
  function_({args.m, kTokenThreads, args.stream, pdl_}, x.address, x.pitch, q.address, q.pitch,
            scales.address, static_cast<std::uint32_t>(args.k));
}

}  // namespace ptxgen
