#pragma once

#include <memory>
#include <optional>

#include <ptxgen/device.hpp>
#include <ptxgen/gemm.hpp>
#include <ptxgen/weights.hpp>
#include <ptxgen/workspace.hpp>

namespace ptxgen {

class DeviceWeights;

namespace detail {
class DecodeKernel;

/// Enqueues a kernel that writes the N × K weights, packed, in bf16, f16 or f32.
void dequantize(const Device& device, const DeviceWeights& weights, DType dtype, DeviceSpan out,
                Stream stream);
}  // namespace detail

/// Packed weights in a device's memory.
class DeviceWeights {
 public:
  DeviceWeights(const Device& device, const PackedWeights& packed);

  /// Wraps the caller's memory, aligned to 16 bytes, which holds the `blocks`, `row_terms` and
  /// `sources` of packed weights one after another. `layer` is their problem, for any M.
  DeviceWeights(const Device& device, const DecodeProblem& layer, DeviceSpan memory);

  [[nodiscard]] DecodeProblem problem(std::int64_t m, DType activations, DType output) const;

  /// Or else for bf16 and f16 activations alike.
  [[nodiscard]] bool is_for_e4m3() const { return layer_.activations == DType::e4m3; }

  /// The bytes of PackedWeights::blocks: codes, scales and zero points.
  [[nodiscard]] DeviceSpan blocks() const { return blocks_.span(); }

 private:
  friend class detail::DecodeKernel;
  friend void detail::dequantize(const Device&, const DeviceWeights&, DType, DeviceSpan, Stream);

  struct Part {
    Buffer owned{};
    DeviceSpan wrapped{nullptr, 0};

    [[nodiscard]] DeviceSpan span() const { return owned.size() != 0 ? owned.span() : wrapped; }
  };

  const detail::Backend* backend_;
  DecodeProblem layer_;
  Part blocks_;
  Part row_terms_;
  Part sources_;
};

/// X and Y are row-major, with a token in each row.
struct DecodeArgs {
  DeviceSpan x{};             ///< Its address and its rows' distance must be multiples of 16 bytes.
  DeviceSpan token_scales{};  ///< For e4m3 alone: an f32 for each token.
  DeviceSpan y{};
  std::optional<std::int64_t> m{};    ///< At most the prepared one, which is the default.
  std::optional<std::int64_t> ldx{};  ///< By default K.
  std::optional<std::int64_t> ldy{};  ///< By default N, or N / 2 if the epilogue is gated.
  WorkspaceRef workspace{};
  Stream stream = nullptr;
  std::array<GemmInput, GemmEpilogue::kMostInputs> inputs{};  ///< The epilogue's.
};

/// A prepared product with 4-bit weights. It serves every layer that has its problem, and any
/// thread.
class Decode {
 public:
  /// Plans and compiles. To the epilogue, Y is a GEMM's row-major D, which has the bias already.
  Decode(const Device& device, const DecodeProblem& problem, const DecodeOptions& options = {},
         const GemmEpilogue& epilogue = {});

  /// Enqueues Y = X · Wᵀ + bias. It does not allocate, synchronise or compile.
  void launch(const DeviceWeights& weights, const DecodeArgs& args) const;

  [[nodiscard]] const DecodePlan& plan() const;
  [[nodiscard]] std::size_t workspace_bytes() const { return plan().workspace_bytes; }

 private:
  std::shared_ptr<const detail::DecodeKernel> kernel_;
};

/// What the one-call form must know beside the weights. Fill it by name.
struct DecodeCall {
  /// The type of X. If that has 16 bits and the weights are packed for e4m3, the tokens are first
  /// rounded as Quantizer does it.
  DType activations = DType::bf16;
  std::optional<DType> output{};  ///< By default f16 for f16 activations, and otherwise bf16.
  bool batch_invariant = false;   ///< These two are as in DecodeOptions.
  bool weights_are_constant = false;
  /// As in DecodeProblem, but only above 64 tokens and where that is faster, unless the call is
  /// batch-invariant.
  bool round_weights = false;
};

/// The one-call form: enqueues Y = X · Wᵀ + bias for `args.m` tokens. It prepares on first use, and
/// layers of one shape and format share that work.
///
/// Unless `args` has a workspace, it uses the one that gemm() keeps for the stream, which
/// release_workspaces() frees. Under graph capture, the graph allocates and frees its own. Any
/// number of threads may call it, on the same stream too.
void decode_tokens(const Device& device, const DeviceWeights& weights, const DecodeCall& call,
                   const DecodeArgs& args);

/// Compiles, on several threads, all that decode_tokens() needs for 1 to `most_tokens` tokens.
void prepare_decode_tokens(const Device& device, const DeviceWeights& weights,
                           const DecodeCall& call, std::int64_t most_tokens);

/// Rows of X and of Q must start at multiples of 16 bytes.
struct QuantizeArgs {
  std::int64_t m = 0;
  std::int64_t k = 0;  ///< A multiple of 32.
  DeviceSpan x{};
  DeviceSpan q{};
  DeviceSpan token_scales{};
  std::optional<std::int64_t> ldx{};
  std::optional<std::int64_t> ldq{};
  Stream stream = nullptr;
};

/// Rounds tokens of bf16 or f16 to e4m3, each scaled so that its largest value becomes 448.
class Quantizer {
 public:
  /// Of the options, it heeds `arch` and `pdl`.
  Quantizer(const Device& device, DType from, const DecodeOptions& options = {});

  void launch(const QuantizeArgs& args) const;

 private:
  DType from_;
  Function function_;
  bool pdl_;
};

}  // namespace ptxgen
