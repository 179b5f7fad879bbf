#pragma once

#include <functional>

#include <ptxgen/decode.hpp>
#include <ptxgen/gemm.hpp>

/// The one-call forms for a caller with an allocator of its own. They keep no workspace.
namespace ptxgen::detail {

/// Returns memory of any content, aligned to 16 bytes, that nothing else uses until the stream has
/// passed the launch. It is called with no lock held, and never for 0 bytes.
using Allocate = std::function<DeviceSpan(std::size_t bytes)>;

/// The epilogue activation(D + bias) + residual. Unlike a GemmEpilogue, it can be compared.
struct LayerEpilogue {
  enum class Activation { none, relu, gelu, silu, swiglu };

  std::optional<DType> bias{};
  Activation activation = Activation::none;
  std::optional<DType> residual{};

  friend auto operator<=>(const LayerEpilogue&, const LayerEpilogue&) = default;
};

void gemm_with(const Allocate& allocate, const Device& device, const GemmProblem& problem,
               const GemmArgs& args, const LayerEpilogue& epilogue = {});

void decode_tokens_with(const Allocate& allocate, const Device& device,
                        const DeviceWeights& weights, const DecodeCall& call,
                        const DecodeArgs& args, const LayerEpilogue& epilogue = {});

/// Compiles what decode_tokens_with() would for `layer.m` tokens. The layer's activations say only
/// what its weights were packed for.
void prepare_decode_tokens(const Device& device, const DecodeProblem& layer, const DecodeCall& call,
                           const LayerEpilogue& epilogue = {});

}  // namespace ptxgen::detail
