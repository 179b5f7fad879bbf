#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <ptxgen/kernels/gemm.hpp>
#include <ptxgen/weights.hpp>

namespace ptxgen {

/// A tensor in someone else's memory, little-endian and in C order.
struct TensorView {
  std::string dtype{};  ///< As safetensors names it: `I32`, `F16`, `U8` and so on.
  std::vector<std::int64_t> shape{};
  std::span<const std::byte> bytes{};
  std::string file{};  ///< For errors.
};

using TensorViews = std::map<std::string, TensorView, std::less<>>;

/// A linear layer as plain numbers.
struct DenseLayer {
  std::int64_t n = 0;
  std::int64_t k = 0;
  std::vector<float> weights{};  ///< [n][k]
  std::vector<float> bias{};     ///< [n], or none.
};

/// A linear layer of FP8 or s8, as a GEMM takes its B. Later releases add fields at the end.
struct ScaledLayer {
  DType dtype = DType::e4m3;
  std::int64_t n = 0;
  std::int64_t k = 0;
  GemmScales scales = GemmScales::tensor;
  std::vector<std::byte> weights{};    ///< [n][k]
  std::vector<float> weight_scales{};  ///< One, or [n], or [⌈n / 128⌉][⌈k / 128⌉].
  std::vector<float> bias{};           ///< [n], or none.

  /// Exactly what the checkpoint means.
  [[nodiscard]] double weight(std::int64_t row, std::int64_t input) const;
};

/// The 4-bit, FP8 and int8 layers of a quantized model, or the layers of a file that write_packed
/// made. Any thread may use it.
class Checkpoint {
 public:
  /// Hears of what was passed over or read in another way than labelled, as it comes up.
  using Warn = std::function<void(std::string_view)>;

  /// A model's folder, its index, or a safetensors file. The files are mapped, not read.
  explicit Checkpoint(const std::filesystem::path& path, Warn warn = {});

  /// `config` is the text of a config.json, or of its `quantization_config`. The tensors' memory
  /// must outlive this object.
  Checkpoint(std::string_view config, TensorViews tensors, Warn warn = {});

  /// Those of 4 bits. Expert 3 of a stacked tensor is `name[3]`.
  [[nodiscard]] const std::vector<std::string>& layers() const;

  /// The quantized tensors that are in none of those, such as the codes of an 8-bit layer.
  [[nodiscard]] const std::vector<std::string>& left_out() const;

  /// The warnings so far, each once, whether or not there is a Warn. Reading a layer may add one.
  [[nodiscard]] std::vector<std::string> warnings() const;

  /// Throws if the layer is more than its weights and bias, as when its input must be rotated.
  [[nodiscard]] QuantizedLayer read(std::string_view layer) const;

  /// A layer that is left out because it has 8 bits: one of `scaled_layers`, or one from GPTQ or
  /// compressed-tensors that is packed or has groups.
  [[nodiscard]] DenseLayer dequantize_8_bits(const std::string& layer) const;

  /// From a packed file that is for such activations, this only copies.
  [[nodiscard]] PackedWeights pack(std::string_view layer, DType activations) const;

  /// Those of FP8 or int8, named in the same way. A model may have these alone.
  [[nodiscard]] const std::vector<std::string>& scaled_layers() const;

  /// One of those. Throws if it is more than its weights, scales and bias.
  [[nodiscard]] ScaledLayer read_scaled(std::string_view layer) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

inline constexpr int kPackedFormatVersion = 1;

/// Whether write_packed wrote it, in this release or another.
[[nodiscard]] bool is_packed_file(const std::filesystem::path& path);

/// Writes a safetensors file that appears whole or not at all. It asks `pack` for one layer at a
/// time, and stores a checksum with each. It leaves out a layer for which it gets nothing.
void write_packed(const std::filesystem::path& path, const std::vector<std::string>& layers,
                  const std::function<std::optional<PackedWeights>(const std::string&)>& pack);

}  // namespace ptxgen
