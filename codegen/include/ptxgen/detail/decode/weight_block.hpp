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
class WeightBlock {
 public:
  static constexpr int kRows = 64;
  static constexpr int kDepth = 128;
  static constexpr int kWordDepth = 32;
  static constexpr int kCodeBytes = kRows * kDepth / 2;

  /// An e4m3 holds every MXFP4 code at this many exponents below its highest.
  static constexpr int kWidestFold = 11;

  /// Throws unless there are kernels for both.
  WeightBlock(const WeightFormat& weight_format, DType activations);

  [[nodiscard]] bool is_folded() const { return !format.scale_type; }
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
    int k = 0;         ///< Among the 32 weights.
    int low_bits = 0;  ///< The position of its lower three bits,
    int top_bit = 0;   ///< and of its fourth.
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

}  // namespace ptxgen::decode_detail
