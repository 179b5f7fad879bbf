#pragma once

#include <ptxgen/checkpoint.hpp>
#include <ptxgen/error.hpp>

#include "packed_file.hpp"
#include "safetensors.hpp"

namespace ptxgen::test {

/// Reads a line of config and then a safetensors file. Returns how many layers it could pack, and
/// lets out no error but ptxgen's own.
inline int read_all(std::string_view bytes) try {
  const std::string_view config = bytes.substr(0, bytes.find('\n'));
  TensorViews tensors;
  const checkpoint::Json metadata = checkpoint::read_safetensors(
      std::as_bytes(std::span{bytes.substr(std::min(config.size() + 1, bytes.size()))}), "file",
      tensors);
  int count = 0;
  if (checkpoint::is_of_packed_file(metadata, "file")) {
    for (const std::string& layer : checkpoint::list_packed(metadata, tensors))
      count += unpack_weights(checkpoint::read_packed(metadata, tensors, layer)).n > 0 ? 1 : 0;
    return count;
  }
  const Checkpoint model{config, tensors};
  for (const std::string& layer : model.layers())
    count += model.pack(layer, count % 2 == 0 ? DType::bf16 : DType::e4m3).n > 0 ? 1 : 0;
  return count;
} catch (const Error&) {
  return 0;
}

}  // namespace ptxgen::test
