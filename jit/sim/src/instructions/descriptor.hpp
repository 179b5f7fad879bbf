#pragma once

#include "access.hpp"
#include "instructions/fragments.hpp"

namespace ptxgen::sim {

/// Tensor cores see shared memory as core matrices, whose rows have so many bytes.
inline constexpr int kCoreRowBytes = 16;

/// Where an operand of wgmma or tcgen05 lies in a block's shared memory.
class Descriptor {
 public:
  Descriptor(const Block& block, Bits bits, bool is_transposed);

  /// The row of a core matrix that starts at this element, which `reader` then has read.
  [[nodiscard]] std::array<std::byte, kCoreRowBytes> read_row(const Step& step, int lane,
                                                              const Accessor& reader, int mn, int k,
                                                              int element_bits) const;

  /// `count` lines along M or N, from `first` on.
  [[nodiscard]] Matrix read(const Step& step, int lane, const Accessor& reader,
                            const OperandFormat& format, int first, int count, int depth) const;

 private:
  [[nodiscard]] std::uint64_t address_of(int mn, int k, int element_bits) const;

  int rank_;
  std::uint64_t start_;
  std::uint64_t leading_;
  std::uint64_t stride_;
  int swizzle_bytes_;
  std::uint64_t base_;
  bool is_transposed_;
};

}  // namespace ptxgen::sim
