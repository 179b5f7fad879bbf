#pragma once

#include "config.hpp"
#include "patterns.hpp"

namespace ptxgen::checkpoint {

/// How a layer's tensors are named and laid out.
enum class Layout { gptq, awq, compressed_int4, compressed_mxfp4, gpt_oss, quark };

/// What a config says about one layer.
struct LayerSettings {
  Layout layout = Layout::gptq;
  std::int64_t group = -1;  ///< -1 for a whole row.
  bool is_symmetric = true;
  bool has_lowered_zeros = false;  ///< As in GPTQ v1.
};

/// A model's quantization config.
class Quantization {
 public:
  /// Throws, with the format's name, if it is one that ptxgen does not read.
  explicit Quantization(Config config);

  /// The ending of the name of the tensor that holds a layer's codes.
  [[nodiscard]] std::string_view codes_suffix() const;

  [[nodiscard]] LayerSettings settings_of(const std::string& layer) const;

 private:
  void read_method();
  void read_auto_round();
  void read_rules();
  [[nodiscard]] const Json& overrides_of(const std::string& layer) const;

  std::string name_;
  Json config_;
  LayerSettings usual_;
  std::vector<std::pair<LayerTest, Json>>
      rules_;                                     ///< The patterns of `extra_config` and `dynamic`.
  std::vector<std::pair<Targets, Json>> groups_;  ///< From `config_groups`.
};

}  // namespace ptxgen::checkpoint
