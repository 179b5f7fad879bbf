#pragma once

#include <vector>

#include "step.hpp"

/// A warp's part of a matrix multiply, as mma, wmma and wgmma hold it in registers.
namespace ptxgen::sim {

inline constexpr int kWarpRows = 16;

/// Where an element lies, counting registers from the first of its fragment.
struct Position {
  int reg = 0;
  int lane = 0;
  int shift = 0;
};

/// A register of A or B has 8 of their `lines`, which are rows of A and columns of B, and each 4
/// lanes go along K. The registers run through the lines first.
[[nodiscard]] constexpr Position operand_position(int lines, int bits, int line, int k) {
  const int per_register = bits < 32 ? 32 / bits : 1;
  return {k / (4 * per_register) * (lines / 8) + line / 8, line % 8 * 4 + k / per_register % 4,
          k % per_register * bits};
}

/// A lane has two neighbours of each 8 by 8 sums, and those blocks run down the rows first.
[[nodiscard]] constexpr Position sum_position(int rows, int bits, int row, int column) {
  const int element = (column / 8 * (rows / 8) + row / 8) * 2 + column % 2;
  return {bits == 16 ? element / 2 : element, row % 8 * 4 + column % 8 / 2,
          bits == 16 ? element % 2 * 16 : 0};
}

/// The type of A or B, other than f64.
class OperandFormat {
 public:
  /// With `is_in_byte`, a float of 4 or 6 bits has a byte, as in mma's `.kind::f8f6f4`.
  explicit OperandFormat(std::string_view type, bool is_in_byte = false);

  /// Of the element in the low bits. tf32 ignores its last 13.
  [[nodiscard]] float value(Bits element) const {
    return bits == 32 ? std::bit_cast<float>(static_cast<std::uint32_t>(element) >> 13 << 13)
                      : values_[low_bits(element, bits)];
  }

  int bits;

 private:
  std::span<const float> values_;
};

/// The values of A or B: a row of all their lines for each k.
using Matrix = std::vector<float>;

/// What an opcode multiplies, for one warp.
struct Product {
  explicit Product(const Opcode& opcode);

  /// From the sources from `first` on. A sparse A has only half of its depth there.
  [[nodiscard]] Matrix read_a(const Step& step, std::size_t first) const;
  [[nodiscard]] Matrix read_b(const Step& step, std::size_t first) const;

  /// Spreads a sparse A out to its whole depth, by the source `metadata` and the selector after it.
  [[nodiscard]] Matrix spread(const Step& step, const Matrix& kept, std::size_t metadata) const;

  /// Sets the step's results to `a` · `b`, plus the sources from `addends` on if that is given.
  void multiply_add(const Step& step, const Matrix& a, const Matrix& b,
                    std::optional<std::size_t> addends) const;

  int rows;
  int columns;
  int depth;
  bool is_sparse;
  int a_depth = is_sparse ? depth / 2 : depth;
  OperandFormat a_format;
  OperandFormat b_format;
  ptx::Type addend_type;
  ptx::Type result_type;
  bool saturates;
};

/// Of a sum in the low bits, whose type is f16, f32 or s32.
[[nodiscard]] double value_of_sum(ptx::Type type, Bits bits);

[[nodiscard]] Bits bits_of_sum(ptx::Type type, double sum, bool saturates);

/// Of the ue8m0 or the ue4m3 in the low byte.
[[nodiscard]] float value_of_scale(Bits bits, bool is_power_of_two);

/// Sets an element among the step's results.
void set_element(const Step& step, const Position& position, int bits, Bits element);

}  // namespace ptxgen::sim
