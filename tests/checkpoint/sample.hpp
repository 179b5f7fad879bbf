#pragma once

#include <ptxgen/checkpoint.hpp>
#include <ptxgen/detail/files.hpp>

#include "safetensors.hpp"

namespace ptxgen::test {

inline const std::filesystem::path kLayers = "tests/data/layers";

inline std::string contents(const std::filesystem::path& path) {
  return detail::read_file(path, 1 << 20);
}

inline bool have_same_weights(const QuantizedLayer& a, const QuantizedLayer& b) {
  bool are_same = a.n == b.n && a.k == b.k && a.bias == b.bias;
  for (std::int64_t i = 0; are_same && i < a.n * a.k; ++i)
    are_same = a.weight(i / a.k, i % a.k) == b.weight(i / a.k, i % a.k);
  return are_same;
}

/// One producer's tensors, to be read under other configs and names.
struct Sample {
  explicit Sample(std::string_view name) : bytes{contents(kLayers / name / "model.safetensors")} {
    checkpoint::read_safetensors(std::as_bytes(std::span{bytes}), "model.safetensors", tensors);
    original = tensors;
  }

  [[nodiscard]] QuantizedLayer read(std::string_view config,
                                    const Checkpoint::Warn& warn = {}) const {
    return Checkpoint{config, tensors, warn}.read("layer");
  }

  /// Gives the layer's tensors to another layer as well.
  void copy_to(const std::string& name) {
    for (const auto& [tensor, view] : original) tensors[name + tensor.substr(5)] = view;
  }

  std::string bytes;
  TensorViews original;
  TensorViews tensors;
};

}  // namespace ptxgen::test
