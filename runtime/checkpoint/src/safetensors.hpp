#pragma once

#include <ptxgen/checkpoint.hpp>

#include "json.hpp"

namespace ptxgen::checkpoint {

/// Adds a file's tensors to `tensors`, and returns its metadata.
Json read_safetensors(std::span<const std::byte> file, const std::string& name,
                      TensorViews& tensors);

}  // namespace ptxgen::checkpoint
