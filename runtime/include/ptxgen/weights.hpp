#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <ptxgen/kernels/decode.hpp>

/// 4-bit weights on the host.
namespace ptxgen {

/// A linear layer of `n` outputs and `k` inputs, whichever checkpoint it came from.
struct QuantizedLayer {
  WeightType type = WeightType::int4;
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::int64_t groups = 0;
  std::vector<std::uint8_t> codes{};        ///< [n][k / 2]. The low nibble is the even input's.
  std::vector<std::int32_t> group_of{};     ///< [k]. Act-order scatters them.
  std::vector<float> scales{};              ///< [n][groups]. For MXFP4, powers of two or NaN.
  std::vector<std::uint8_t> zero_points{};  ///< [n][groups] for int4, or none if all are 8.
  std::vector<float> bias{};                ///< [n], or none.
  /// [n] for NVFP4, or none if all are 1. A row's weights are multiplied by its own, so that fused
  /// layers keep theirs. The `scales` of NVFP4 must be numbers that e4m3 has.
  std::vector<float> global_scales{};

  /// With codes of 0, scales of 1, and a group for each `group` inputs in turn.
  [[nodiscard]] static QuantizedLayer make(WeightType type, std::int64_t n, std::int64_t k,
                                           std::int64_t group);

  /// Throws unless its parts agree with one another.
  void check() const;

  [[nodiscard]] int code(std::int64_t row, std::int64_t input) const;
  void set_code(std::int64_t row, std::int64_t input, int code);

  /// Exactly what the checkpoint means.
  [[nodiscard]] double weight(std::int64_t row, std::int64_t input) const;
};

/// One layer with the outputs of all, in order. They must have the same inputs and groups.
[[nodiscard]] QuantizedLayer fuse(std::span<const QuantizedLayer> layers);

/// The same for two layers of one size, with their outputs in turn, as a gated epilogue takes them.
[[nodiscard]] QuantizedLayer interleave(const QuantizedLayer& gate, const QuantizedLayer& up);

/// Undoes that: the gate is the even outputs, and up the odd ones.
[[nodiscard]] std::array<QuantizedLayer, 2> deinterleave(const QuantizedLayer& layer);

[[nodiscard]] QuantizedLayer slice_outputs(const QuantizedLayer& layer, std::int64_t first,
                                           std::int64_t count);

/// Only the slice that starts at input 0 keeps the bias, so that the slices' results add up.
[[nodiscard]] QuantizedLayer slice_inputs(const QuantizedLayer& layer, std::int64_t first,
                                          std::int64_t count);

/// A layer as the kernels read it. Take its vectors as opaque.
struct PackedWeights {
  std::int64_t n = 0;
  std::int64_t k = 0;
  WeightFormat format{};
  bool is_for_e4m3 = false;  ///< Or else for bf16 and f16 activations alike.
  std::vector<std::byte> blocks{};
  std::vector<float> row_terms{};
  std::vector<std::int32_t> sources{};  ///< For act-order: the input at each packed place.

  /// Throws unless its parts agree with one another.
  void check() const;

  [[nodiscard]] DecodeProblem problem(std::int64_t m, DType activations, DType output) const;
};

/// Loses nothing: scales keep their precision, and MXFP4 is folded only where that is exact.
[[nodiscard]] PackedWeights pack_weights(const QuantizedLayer& layer, DType activations);

/// Stores int4's f16 scales as bf16 if that holds them all, as it does those of a bf16 model. The
/// weights keep their values. `round_weights` is then faster with bf16 activations, and no longer
/// applies to f16.
[[nodiscard]] PackedWeights prefer_bf16_scales(PackedWeights packed);

/// A layer with the same weights, though perhaps in more groups.
[[nodiscard]] QuantizedLayer unpack_weights(const PackedWeights& packed);

}  // namespace ptxgen
