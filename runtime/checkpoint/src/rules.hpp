#pragma once

#include "config.hpp"
#include "patterns.hpp"

namespace ptxgen::checkpoint {

/// The settings that a config has for some of its layers. Where several fit a layer, it gets those
/// that the producer's own loader would give it.
class Rules {
 public:
  Rules(const std::vector<Config>& configs, const TensorViews& tensors);

  /// Null if the layer has none of its own.
  [[nodiscard]] const Json& of(const std::string& layer) const;

 private:
  void add_dynamic(const Config& config);
  void add_extra_config(const Config& config, const TensorViews& tensors);
  void add_config_groups(const Config& config);
  void add_layer_quant_config(const Config& config);
  [[nodiscard]] const Json* by_class(const std::string& layer) const;

  /// Many layers may share one.
  using Rule = std::shared_ptr<const Json>;

  // In order of precedence.
  std::map<std::string, Rule> names_;
  std::vector<std::pair<LayerTest, Rule>> patterns_;
  std::map<std::string, Rule> classes_;
};

}  // namespace ptxgen::checkpoint
