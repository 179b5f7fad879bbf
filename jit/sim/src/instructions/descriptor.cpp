#include "instructions/descriptor.hpp"

#include <algorithm>
#include <cstring>

#include "tensor_map.hpp"

namespace ptxgen::sim {
namespace {

constexpr int kCore = 8;  ///< The rows of a core matrix.

std::uint64_t field(Bits bits, int position) {
  return low_bits(bits >> position, 14) * kCoreRowBytes;
}

}  // namespace

Descriptor::Descriptor(const Block& block, Bits bits, bool is_transposed)
    : rank_{block.rank},
      start_{field(bits, 0)},
      leading_{field(bits, 16)},
      stride_{field(bits, 32)},
      swizzle_bytes_{bits >> 62 == 0 ? 0 : 256 >> (bits >> 62)},
      base_{(bits >> 49) % 8 * 128},
      is_transposed_{is_transposed} {}

std::uint64_t Descriptor::address_of(int mn, int k, int element_bits) const {
  const int row_bytes = std::max(swizzle_bytes_, kCoreRowBytes);
  const int row = is_transposed_ ? k : mn;
  const int along = element_bits * (is_transposed_ ? mn : k) / 8;
  const bool is_swapped = is_transposed_ && swizzle_bytes_ == 0;
  const std::uint64_t plain = start_ + row % kCore * row_bytes + along % row_bytes +
                              row / kCore * (is_swapped ? leading_ : stride_) +
                              along / row_bytes * (is_swapped ? stride_ : leading_);
  return swizzled(plain - base_, swizzle_bytes_) + base_;
}

std::array<std::byte, kCoreRowBytes> Descriptor::read_row(const Step& step, int lane,
                                                          const Accessor& reader, int mn, int k,
                                                          int element_bits) const {
  const Target row = locate(step, lane, Space::shared_cluster,
                            in_block(address_of(mn, k, element_bits), rank_), kCoreRowBytes, 1);
  record(step, lane, row, reader);
  std::array<std::byte, kCoreRowBytes> bytes{};
  std::memcpy(bytes.data(), row.data, kCoreRowBytes);
  return bytes;
}

Matrix Descriptor::read(const Step& step, int lane, const Accessor& reader,
                        const OperandFormat& format, int first, int count, int depth) const {
  const int per_row = 8 * kCoreRowBytes / format.bits;
  Matrix values(depth * count);
  for (int mn = 0; mn < count; mn += is_transposed_ ? per_row : 1) {
    const int elements = is_transposed_ ? std::min(per_row, count - mn) : per_row;
    for (int k = 0; k < depth; k += is_transposed_ ? 1 : per_row) {
      const auto words = std::bit_cast<std::array<std::uint32_t, kCoreRowBytes / 4>>(
          read_row(step, lane, reader, first + mn, k, format.bits));
      for (int i = 0; i < elements; ++i) {
        const int bit = i * format.bits;
        values[k * count + mn + i * (is_transposed_ ? 1 : count)] =
            format.value(words[bit / 32] >> bit % 32);
      }
    }
  }
  return values;
}

}  // namespace ptxgen::sim
