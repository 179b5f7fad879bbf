// mma.sync, and the arithmetic that wgmma shares with it.

#include <algorithm>
#include <cmath>

#include "instructions/fragments.hpp"

namespace ptxgen::sim {
namespace {

constexpr int kSide = 8;

/// Where the operands of an mma with f32 sums start among its sources.
enum { kA = 0, kB = 4, kC = 6, kAScales = 10, kBScales = 13 };

std::vector<float> values_of(DType dtype) {
  std::vector<float> values(std::size_t{1} << 8 * size_of(dtype));
  for (std::size_t bits = 0; bits < values.size(); ++bits)
    values[bits] = static_cast<float>(decode(dtype, bits));
  return values;
}

/// The accumulator's type comes first among an opcode's, and then the operands'.
DType type_of(const Opcode& opcode, int operand) {
  const std::vector<std::string_view>& words = opcode.words();
  return parse_dtype(std::ranges::find(words, "f32")[1 + operand]);
}

/// Each register of A and B has 8 lines by 4 of K, and each two sums 8 rows. A sum takes its terms
/// one by one.
void multiply_doubles(Step& step) {
  step.require_whole_warp();
  const std::size_t sums = step.instruction.results.size();
  const std::size_t halves = sums / 2;
  const std::size_t b = halves * halves;
  const auto number = [&](std::size_t source, int lane) {
    return std::bit_cast<double>(step.source(source)[lane]);
  };
  std::vector<Lanes> results(sums);
  for (std::size_t i = 0; i < sums; ++i) {
    for (const int lane : Each{kAllLanes}) {
      const int column = lane % 4 * 2 + static_cast<int>(i % 2);
      double sum = number(b + halves + i, lane);
      for (int k = 0; k < 4 * static_cast<int>(halves); ++k) {
        sum = std::fma(number(k / 4 * halves + i / 2, lane / 4 * 4 + k % 4),
                       number(b + k / 4, column * 4 + k % 4), sum);
      }
      results[i][lane] = std::bit_cast<Bits>(sum);
    }
  }
  for (std::size_t i = 0; i < sums; ++i) step.result(i) = results[i];
}

/// The 64 e2m1 of each line, laid out like 32 bytes and scaled. From the source `scales` on come a
/// word, which byte of it is the first scale, and which of every four lanes hold such words.
std::vector<float> read_scaled_e2m1(const Step& step, std::size_t first, int lines,
                                    std::size_t scales) {
  constexpr int kDepth = 64;
  constexpr int kBias = 127;
  constexpr std::array<float, 8> kMagnitudes{0, 0.5, 1, 1.5, 2, 3, 4, 6};
  const int groups = lines / kSide;
  const auto first_byte = static_cast<int>(step.word(scales + 1, 0) & 2);
  const auto first_lane = static_cast<int>(step.word(scales + 2, 0) * groups % 4);
  std::vector<float> values(kDepth * lines);
  for (int k = 0; k < kDepth; ++k) {
    for (int line = 0; line < lines; ++line) {
      const int quad = line % kSide * 4;
      const std::uint32_t code =
          step.word(first + k / 32 * groups + line / kSide, quad + k / 8 % 4) >> k % 8 * 4;
      const auto exponent = static_cast<std::uint8_t>(
          step.word(scales, quad + first_lane + line / kSide) >> (first_byte + k / 32) * 8);
      const float scale = exponent == 0xff ? NAN : std::ldexp(1.0F, exponent - kBias);
      values[k * lines + line] = ((code & 8) != 0 ? -scale : scale) * kMagnitudes[code & 7];
    }
  }
  return values;
}

void multiply_e2m1(Step& step) {
  step.require_whole_warp();
  multiply_add(step, read_scaled_e2m1(step, kA, kWarpRows, kAScales),
               read_scaled_e2m1(step, kB, kSide, kBScales), kC);
}

}  // namespace

OperandFormat::OperandFormat(const Opcode& opcode, int operand)
    : bytes{size_of(type_of(opcode, operand))}, depth{32 / bytes} {
  static const std::array tables{values_of(DType::bf16), values_of(DType::f16),
                                 values_of(DType::e4m3), values_of(DType::e5m2)};
  if (bytes < 4) values_ = tables.at(static_cast<std::size_t>(type_of(opcode, operand)));
}

std::vector<float> read_fragment(const Step& step, const OperandFormat& format, std::size_t first,
                                 int lines) {
  const int per_word = 4 / format.bytes;
  std::vector<float> values(format.depth * lines);
  for (int k = 0; k < format.depth; ++k) {
    for (int line = 0; line < lines; ++line) {
      const Lanes& words = step.source(first + k / (4 * per_word) * (lines / kSide) + line / kSide);
      values[k * lines + line] = format.value(words[line % kSide * 4 + k / per_word % 4] >>
                                              k % per_word * 8 * format.bytes);
    }
  }
  return values;
}

void multiply_add(const Step& step, const std::vector<float>& a, const std::vector<float>& b,
                  std::optional<std::size_t> addends) {
  const int columns = 2 * static_cast<int>(step.instruction.results.size());
  const int depth = static_cast<int>(a.size()) / kWarpRows;
  for (int column = 0; column < columns; column += kSide) {
    for (int row = 0; row < kWarpRows; ++row) {
      std::array<double, kSide> products{};
      for (int k = 0; k < depth; ++k) {
        const double left = a[k * kWarpRows + row];
        for (int i = 0; i < kSide; ++i) products[i] += left * b[k * columns + column + i];
      }
      for (int i = 0; i < kSide; ++i) {
        const int sum = column / 2 + row / kSide * 2 + i % 2;
        const int lane = row % kSide * 4 + i / 2;
        const float before = addends ? std::bit_cast<float>(step.word(*addends + sum, lane)) : 0;
        step.result(sum)[lane] =
            std::bit_cast<std::uint32_t>(static_cast<float>(before + products[i]));
      }
    }
  }
}

Bound bind_mma(const Opcode& opcode) {
  if (!opcode.is({"mma"})) return std::nullopt;
  if (opcode.has("f64")) return Semantics{.run = multiply_doubles, .gathering = Gathering::warp};
  if (opcode.has("e2m1")) return Semantics{.run = multiply_e2m1, .gathering = Gathering::warp};
  const auto run = [format = OperandFormat{opcode, 0}](Step& step) {
    step.require_whole_warp();
    multiply_add(step, read_fragment(step, format, kA, kWarpRows),
                 read_fragment(step, format, kB, kSide), kC);
  };
  return Semantics{.run = run, .gathering = Gathering::warp};
}

}  // namespace ptxgen::sim
