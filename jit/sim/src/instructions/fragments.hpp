#pragma once

#include <vector>

#include <ptxgen/dtype.hpp>

#include "step.hpp"

/// A warp's part of a matrix multiply, as mma and wgmma both hold it in registers.
namespace ptxgen::sim {

inline constexpr int kWarpRows = 16;

/// The type of a multiply's first or second operand.
class OperandFormat {
 public:
  OperandFormat(const Opcode& opcode, int operand);

  /// Of the element in the low bits. tf32 ignores its last 13.
  [[nodiscard]] float value(Bits bits) const {
    return bytes == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits) >> 13 << 13)
                      : values_[low_bits(bits, 8 * bytes)];
  }

  int bytes;
  int depth;  ///< Of one instruction.

 private:
  std::span<const float> values_;
};

/// The values of the sources from `first` on, each of which has 8 lines by 16 bytes of K. They
/// run through the lines first. The result has a row of `lines` for each k.
[[nodiscard]] std::vector<float> read_fragment(const Step& step, const OperandFormat& format,
                                               std::size_t first, int lines);

/// Sets the step's results to `a` · `b`, plus the sources from `addends` on if that is given.
void multiply_add(const Step& step, const std::vector<float>& a, const std::vector<float>& b,
                  std::optional<std::size_t> addends);

}  // namespace ptxgen::sim
