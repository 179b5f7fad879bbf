#pragma once

#include <array>
#include <cstdint>

#include <ptxgen/ptx/types.hpp>
#include <ptxgen/tensor_map.hpp>

namespace ptxgen::sim {

/// What one of the simulator's tensor maps holds.
struct EncodedMap {
  static constexpr std::uint32_t kSignature = 0x70614d54;

  std::uint64_t address = 0;
  std::array<std::int64_t, 5> sizes{};
  std::array<std::int64_t, 5> strides{};  ///< In bytes. The first is the size of an element.
  std::array<int, 5> box{};
  int rank = 0;
  int swizzle_bytes = 0;
  bool rounds_to_tf32 = false;
  ptx::Type element = ptx::Type::b8;  ///< Only a reduction needs it. b8 if it is not known.
  std::uint32_t signature = kSignature;
};

static_assert(sizeof(EncodedMap) <= sizeof(TensorMap));

/// Where the byte at a shared address really lies: the number of its line of 128 bytes flips the
/// number of its piece of 16.
constexpr std::uint64_t swizzled(std::uint64_t address, int swizzle_bytes) {
  return swizzle_bytes == 0 ? address : address ^ (address >> 3 & (swizzle_bytes - 16));
}

}  // namespace ptxgen::sim
