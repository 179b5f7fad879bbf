#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace ptxgen {

struct TensorAxis {
  std::int64_t size = 0;
  int box = 0;                    ///< How much of it one TMA instruction moves: 1 to 256.
  std::int64_t stride_bytes = 0;  ///< A multiple of 16. The first axis has none.
};

/// A tensor in global memory, and the box that TMA moves to or from it.
struct TensorMapSpec {
  const void* start = nullptr;  ///< Aligned to 16 bytes.
  int element_bytes = 0;
  /// The contiguous axis comes first. The first with a size of 0 ends the list.
  std::array<TensorAxis, 5> axes{};
  int swizzle_bytes = 0;            ///< 32, 64 or 128, or 0 for none.
  bool rounds_to_tf32 = false;      ///< The elements are f32, and a load rounds them to nearest.
  bool fetches_line_pairs = false;  ///< L2 then fetches 256 bytes on a miss, and not 128.

  [[nodiscard]] int rank() const;
};

/// A kernel's argument, from Device::tensor_map. Only the device that made it understands it.
struct alignas(64) TensorMap {
  std::array<std::byte, 128> bytes{};
};

}  // namespace ptxgen
