#pragma once

#include <cmath>

#include <ptxgen/detail/decode_data.hpp>

#include "device/fixture.hpp"

namespace ptxgen::test {

using detail::Tokens;

inline constexpr std::array kActivationTypes{DType::e4m3, DType::bf16, DType::f16};

/// Calls `test` with each type of activations, on wgmma and on mma.sync.
inline void on_every_path(const std::function<void(DType, const DecodeOptions&)>& test) {
  for (const DType activations : kActivationTypes) {
    for (const Arch arch : {Arch::sm_90a, Arch::sm_80}) {
      INFO(to_string(activations), " on ", to_string(arch));
      test(activations, {.arch = arch});
    }
  }
}

/// The same, for weights that need 16-bit activations.
inline void on_16_bit_paths(const std::function<void(DType, const DecodeOptions&)>& test) {
  on_every_path([&](DType activations, const DecodeOptions& options) {
    if (is_half(activations)) test(activations, options);
  });
}

inline DecodeOptions with(DecodeOptions options, std::string_view config) {
  options.config = parse_decode_choices(config);
  return options;
}

/// A prepared product with its weights, its tokens and its workspace.
struct Layer {
  Layer(const Device& device, const QuantizedLayer& layer, const Tokens& tokens,
        const DecodeOptions& options, DType output = DType::bf16, std::int64_t padding = 0)
      : weights{device, pack_weights(layer, tokens.x.dtype())},
        decode{device, weights.problem(tokens.x.shape().lines, tokens.x.dtype(), output), options},
        data{device, tokens, output, layer.n, padding},
        workspace{device, decode.workspace_bytes()} {}

  [[nodiscard]] DecodeArgs args() const {
    DecodeArgs all = data.args();
    all.workspace = workspace;
    return all;
  }

  [[nodiscard]] HostMatrix result() const {
    decode.launch(weights, args());
    return data.download_y();
  }

  DeviceWeights weights;
  Decode decode;
  detail::DeviceTokens data;
  Workspace workspace;
};

struct DecodeRig : Rig {
  void expect_match(const QuantizedLayer& layer, const Tokens& tokens, const DecodeOptions& options,
                    DType output = DType::bf16, std::int64_t padding = 0) const {
    const Layer prepared{device, layer, tokens, options, output, padding};
    const oracle::Verdict verdict = detail::judge_decode(layer, tokens, prepared.result(), 1e8);
    INFO(to_string(prepared.decode.plan().problem), " ", to_string(prepared.decode.plan().config),
         ": ", to_string(verdict));
    CHECK(verdict.passed());
  }

  /// With a token for each input, Y must be the weights, each rounded once.
  void expect_weights(const QuantizedLayer& layer, DType activations,
                      const DecodeOptions& options) const {
    Tokens tokens{activations, layer.k, layer.k, 1};
    tokens.x.fill(0);
    for (std::int64_t i = 0; i < layer.k; ++i) tokens.x.set(i, i, 1);
    std::ranges::fill(tokens.scales, 1);
    const HostMatrix y = Layer{device, layer, tokens, options}.result();
    int wrong = 0;
    for (std::int64_t i = 0; i < layer.n * layer.k; ++i) {
      const double expected =
          decode(DType::bf16, encode(DType::bf16, layer.weight(i / layer.k, i % layer.k)));
      const double value = y.get(i % layer.k, i / layer.k);
      wrong += value == expected || (std::isnan(value) && std::isnan(expected)) ? 0 : 1;
    }
    CHECK(wrong == 0);
  }
};

}  // namespace ptxgen::test
