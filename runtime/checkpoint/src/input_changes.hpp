#pragma once

#include <map>

#include "config.hpp"
#include "patterns.hpp"

namespace ptxgen::checkpoint {

/// What a producer's own loader does to a layer's input or output at run time: rotations and
/// per-channel scales. The weights were fitted to that, so without it the product is far off.
class InputChanges {
 public:
  InputChanges(const std::vector<Config>& configs, const TensorViews& tensors);

  /// Throws, naming the key or the tensor, if there is one for the layer, which is `n` x `k`.
  void refuse_any_for(const std::string& layer, std::int64_t n, std::int64_t k) const;

  /// A rotation may be for a module that is not quantized, which no refusal would bring up.
  void warn_of_all(const Checkpoint::Warn& warn) const;

 private:
  struct Change {
    std::string source;  ///< The key, and its file.
    LayerTest is_for;
  };

  struct ActivationScales {
    std::string tensor;
    std::int64_t channels = 0;
  };

  void add_settings(const Json& settings, const std::string& file);
  void add_transforms(const Json& transforms, const std::string& source);
  void add_spinquant(const Json& rotations, bool is_r1_online, const std::string& source);

  const TensorViews& tensors_;
  std::vector<Change> changes_;
  std::multimap<std::string, ActivationScales, std::less<>> scales_by_parent_;
};

}  // namespace ptxgen::checkpoint
