// mma.sync, and the arithmetic that wgmma shares with it.

#include "instructions/fragments.hpp"

namespace ptxgen::sim {
namespace {

constexpr int kSide = 8;

std::vector<float> values_of(DType dtype) {
  std::vector<float> values(std::size_t{1} << 8 * size_of(dtype));
  for (std::size_t bits = 0; bits < values.size(); ++bits)
    values[bits] = static_cast<float>(decode(dtype, bits));
  return values;
}

}  // namespace

OperandFormat::OperandFormat(const Opcode& opcode)
    : bytes{opcode.has("e4m3") ? 1 : 2}, depth{32 / bytes} {
  static const std::array tables{values_of(DType::e4m3), values_of(DType::f16),
                                 values_of(DType::bf16)};
  values_ = tables[bytes == 1 ? 0 : opcode.has("f16") ? 1 : 2];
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
  const auto run = [format = OperandFormat{opcode}](Step& step) {
    enum { kA = 0, kB = 4, kC = 6 };
    step.require_whole_warp();
    multiply_add(step, read_fragment(step, format, kA, kWarpRows),
                 read_fragment(step, format, kB, kSide), kC);
  };
  return Semantics{.run = run, .gathering = Gathering::warp};
}

}  // namespace ptxgen::sim
