#pragma once

#include <span>

#include <ptxgen/device.hpp>

namespace ptxgen::detail {

/// A new buffer with the bytes of a contiguous range.
template <class Range>
[[nodiscard]] Buffer upload(const Device& device, const Range& values, Stream stream = nullptr) {
  const std::span bytes = std::as_bytes(std::span{values});
  Buffer buffer = device.allocate(bytes.size());
  device.upload(buffer, bytes.data(), bytes.size(), stream);
  return buffer;
}

}  // namespace ptxgen::detail
