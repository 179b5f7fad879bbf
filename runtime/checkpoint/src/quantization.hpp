#pragma once

#include <set>

#include "rules.hpp"

namespace ptxgen::checkpoint {

/// How a layer's tensors are named and laid out.
enum class Layout {
  gptq,
  awq,
  compressed_int4,
  compressed_bytes,  ///< One code to a byte, however few its bits.
  compressed_mxfp4,
  compressed_nvfp4,
  modelopt,
  gpt_oss,
  quark
};

/// What a config says about one layer.
struct LayerSettings {
  Layout layout = Layout::gptq;
  std::int64_t group = -1;  ///< -1 for a whole row, or for the only size that the format has.
  bool is_symmetric = true;
  bool has_lowered_zeros = false;  ///< As in GPTQ v1.
};

/// A model's quantization config.
class Quantization {
 public:
  /// Throws, with the format's name, if it is one that ptxgen does not read.
  Quantization(const std::vector<Config>& configs, const TensorViews& tensors);

  /// The name that a quantized layer's tensors start with, if this tensor shows one to be there.
  [[nodiscard]] std::optional<std::string> stem_of(std::string_view tensor) const;

  /// Throws `unsupported` if the config gives the layer other bits, or a format that ptxgen does
  /// not read.
  [[nodiscard]] LayerSettings settings_of(const std::string& layer, int wanted_bits = 4) const;

 private:
  void read_method(const TensorViews& tensors);
  void read_auto_round();
  void read_compressed(const std::string& format, const TensorViews& tensors);
  [[nodiscard]] std::vector<std::string_view> marks() const;
  [[nodiscard]] Layout layout_of(const std::string& layer, const Json& own) const;

  std::string name_;
  Json config_;
  Rules rules_;
  bool is_auto_round_ = false;
  LayerSettings usual_;
  std::set<std::string, std::less<>> codes_in_bytes_;  ///< The names of such tensors.
};

}  // namespace ptxgen::checkpoint
