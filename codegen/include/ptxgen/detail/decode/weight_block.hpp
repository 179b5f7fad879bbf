#pragma once

#include <array>
#include <cstdint>

#include <ptxgen/kernels/decode.hpp>

namespace ptxgen::decode_detail {

/// The zero point of int4 weights that have none of their own.
inline constexpr int kSymmetricZero = 8;

/// How 64 rows by 128 weights are stored. Files hold these blocks, so this is a released format.
/// A matrix is its slabs of 64 rows one after another, and a slab is its blocks along K.
///
/// A block starts with its codes, as the 128 threads of a warpgroup multiply by them. Thread t has
/// rows 2·(t/4) and the next, and of each 32 weights in a row a word of eight. Its words for the
/// first 64 weights are 16 bytes at 16·t, in the order row 0, row 1, row 0, row 1; those for the
/// second 64 come 2048 bytes later.
///
/// Scales follow, as [group][row], and then zero points likewise, a byte each. Folded MXFP4 has
/// instead [row][group] bytes that say by how many powers of two a scale is below its row's.
/// NVFP4 has [row][group] bytes too: see kNvfp4Shift.
class WeightBlock {
 public:
  static constexpr int kRows = 64;
  static constexpr int kDepth = 128;
  static constexpr int kWordDepth = 32;
  static constexpr int kCodeBytes = kRows * kDepth / 2;

  /// An e4m3 holds every MXFP4 code at this many exponents below its highest.
  static constexpr int kWidestFold = 11;

  /// An NVFP4 scale's byte is bits 7 to 14 of the f16 that is 2⁷ times the scale, which is never
  /// subnormal. It has no sign, and a group whose scale is 0 has codes of 0.
  static constexpr int kNvfp4Shift = 7;
  static constexpr int kNvfp4Gain = 1 << 7;

  /// int4 has bf16 scales only if they are below this. Rounding multiplies them by 2¹²⁷ over it.
  static constexpr float kBf16ScaleLimit = 0x1p31F;

  /// Throws unless there are kernels for both.
  WeightBlock(const WeightFormat& weight_format, DType activations);

  [[nodiscard]] bool is_nvfp4() const { return format.type == WeightType::nvfp4; }
  /// Whether the scales go into the weights before the multiply.
  [[nodiscard]] bool is_folded() const { return !format.scale_type || is_nvfp4(); }
  [[nodiscard]] int groups() const { return kDepth / format.group; }
  [[nodiscard]] int scale_bytes() const {
    return format.scale_type ? size_of(*format.scale_type) : 1;
  }
  [[nodiscard]] int bytes() const {
    return zero_point_offset(format.has_zero_points ? groups() : 0, 0);
  }

  [[nodiscard]] std::int64_t slab_bytes(std::int64_t k) const {
    return (k + kDepth - 1) / kDepth * bytes();
  }
  [[nodiscard]] std::int64_t layer_bytes(std::int64_t n, std::int64_t k) const {
    return (n + kRows - 1) / kRows * slab_bytes(k);
  }

  /// Of the word for the 32 weights from 32·`part` on, in thread's row 0 or 1.
  [[nodiscard]] static int word_offset(int thread, int part, int row) {
    return part / 2 * (kCodeBytes / 2) + 16 * thread + 4 * (part % 2 * 2 + row);
  }
  [[nodiscard]] int scale_offset(int group, int row) const {
    return kCodeBytes +
           (is_folded() ? row * groups() + group : (group * kRows + row) * scale_bytes());
  }
  [[nodiscard]] int zero_point_offset(int group, int row) const {
    return kCodeBytes + groups() * kRows * scale_bytes() + group * kRows + row;
  }

  /// Where one of a word's eight codes comes from and goes to.
  struct Place {
    int k = 0;                  ///< Among the 32 weights.
    std::array<int, 4> bits{};  ///< The position of each of its bits, from the lowest up.
  };
  [[nodiscard]] std::array<Place, 8> places(int thread) const;

  WeightFormat format;
  bool is_for_e4m3;
};

/// What the kernel reads for each row of the weights.
struct RowTerms {
  float factor = 1;
  float bias = -0.0F;
};

/// A thread reads the terms of two rows at once, so an odd number of them is padded.
inline std::int64_t rows_with_terms(std::int64_t n) { return n + n % 2; }

}  // namespace ptxgen::decode_detail
