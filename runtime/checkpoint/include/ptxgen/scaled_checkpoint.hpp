#pragma once

#include <ptxgen/checkpoint.hpp>
#include <ptxgen/kernels/gemm.hpp>

namespace ptxgen {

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

/// The FP8 and int8 layers of a model. It opens the same files as Checkpoint, which has the 4-bit
/// ones. Any thread may use it.
class ScaledCheckpoint {
 public:
  explicit ScaledCheckpoint(const std::filesystem::path& path, const Checkpoint::Warn& warn = {});
  ScaledCheckpoint(std::string_view config, TensorViews tensors);

  /// Expert 3 of a stacked tensor is `name[3]`.
  [[nodiscard]] const std::vector<std::string>& layers() const;

  /// Throws if the layer is more than its weights, scales and bias.
  [[nodiscard]] ScaledLayer read(std::string_view layer) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace ptxgen
