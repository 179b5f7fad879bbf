#pragma once

#include <ptxgen/error.hpp>

#include "input_changes.hpp"
#include "model_files.hpp"

namespace ptxgen::checkpoint {

/// The FP8 and int8 layers among a model's tensors.
class ScaledLayers {
 public:
  ScaledLayers() = default;
  ScaledLayers(const Config& config, const TensorViews& tensors);

  /// Whether the config is of a method that such layers are read from.
  [[nodiscard]] static bool knows_method(const Config& config);

  /// For layers of 4 bits, whose codes may be stored as int8 too.
  void leave_out(const std::vector<std::string>& layers);

  /// Throws, with the reason, if the model of that name has none that can be read.
  void require_some(std::string_view model) const;

  [[nodiscard]] bool has_layer(std::string_view layer) const {
    return tensor_of_layer_.contains(layer);
  }

  /// Whether a tensor holds the weights or the scales of one.
  [[nodiscard]] bool has_tensor(std::string_view tensor) const;

  /// There must be some. Afterwards, no more of its file stays in memory.
  [[nodiscard]] ScaledLayer read(std::string_view model, std::string_view layer,
                                 const TensorViews& tensors, const InputChanges& changes,
                                 const ModelFiles& files) const;

  std::vector<std::string> names;
  std::optional<Error> refusal;  ///< Of the config, if the model has such weights all the same.

 private:
  void add(const std::string& layer, const std::string& tensor);

  std::map<std::string, std::string, std::less<>> tensor_of_layer_;
  std::set<std::string, std::less<>> tensors_;
};

}  // namespace ptxgen::checkpoint
