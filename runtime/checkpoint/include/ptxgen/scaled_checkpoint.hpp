#pragma once

#include <ptxgen/checkpoint.hpp>

namespace ptxgen {

/// A model's FP8 and int8 layers alone, whatever else it has. Checkpoint reads them too. Any thread
/// may use it.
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
