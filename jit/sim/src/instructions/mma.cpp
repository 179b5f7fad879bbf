// The matrix multiplies of a warp: mma.sync and wmma.mma.

#include <algorithm>
#include <cmath>

#include "instructions/fragments.hpp"
#include "instructions/numbers.hpp"

namespace ptxgen::sim {
namespace {

constexpr int kSide = 8;

/// Where the operands after A start among the sources.
struct Sources {
  explicit Sources(const Opcode& opcode)
      : b{static_cast<std::size_t>(opcode.operands()[1].count)},
        c{b + opcode.operands()[2].count},
        rest{c + opcode.operands()[3].count} {}

  std::size_t b;
  std::size_t c;
  std::size_t rest;
};

/// A sum takes its terms one by one.
void multiply_doubles(const Step& step, const ptx::isa::Shape& shape, const Sources& at,
                      Rounding rounding) {
  const HostRounding scope{rounding};
  const auto number = [&](std::size_t first, const Position& position) {
    return std::bit_cast<double>(step.source(first + position.reg)[position.lane]);
  };
  std::vector<Lanes> results(step.instruction.results.size());
  for (int row = 0; row < shape.m; ++row) {
    for (int column = 0; column < shape.n; ++column) {
      const Position position = sum_position(shape.m, 64, row, column);
      double sum = number(at.c, position);
      for (int k = 0; k < shape.k; ++k) {
        sum = std::fma(number(0, operand_position(shape.m, 64, row, k)),
                       number(at.b, operand_position(shape.n, 64, column, k)), sum);
      }
      results[position.reg][position.lane] = std::bit_cast<Bits>(sum);
    }
  }
  for (std::size_t i = 0; i < results.size(); ++i) step.result(i) = results[i];
}

/// m8n8k4 of f16 is four multiplies, each by four lanes and the four that are 16 further on.
void multiply_quarters(const Step& step, const Product& product, const Sources& at,
                       std::array<bool, 2> lanes_are_lines) {
  const auto sum_at = [](int first, ptx::Type type, int row, int column) {
    const int half = first + row / 4 * 16;
    if (type == ptx::Type::f16) return Position{column / 2, half + row % 4, column % 2 * 16};
    return Position{(column & 5) + (row & 2), half + (column & 2) + row % 2};
  };
  std::vector<std::pair<Position, Bits>> results;
  for (int first = 0; first < kWarpSize / 2; first += 4) {
    const auto element = [&](int operand, int line, int k) {
      const int lane = first + line / 4 * 16 + (lanes_are_lines[operand] ? line % 4 : k);
      const int index = lanes_are_lines[operand] ? k : line % 4;
      return product.a_format.value(step.word(operand * at.b + index / 2, lane) >> index % 2 * 16);
    };
    for (int i = 0; i < kSide * kSide; ++i) {
      const auto [reg, lane, shift] = sum_at(first, product.addend_type, i / kSide, i % kSide);
      double sum = value_of_sum(product.addend_type, step.word(at.c + reg, lane) >> shift);
      for (int k = 0; k < product.depth; ++k)
        sum += double{element(0, i / kSide, k)} * element(1, i % kSide, k);
      results.emplace_back(sum_at(first, product.result_type, i / kSide, i % kSide),
                           FloatFormat{product.result_type}.number(sum));
    }
  }
  for (const auto& [position, bits] : results)
    set_element(step, position, bit_width(product.result_type), bits);
}

/// Each line has `count` scales along K, of which only four are ue4m3. From the source `scales` on
/// come a word, which byte of it is the first scale, and which of every four lanes hold such words.
void scale(const Step& step, Matrix& values, int lines, std::size_t scales, int count) {
  const int first_byte = static_cast<int>(step.word(scales + 1, 0) % 4) / count * count;
  const auto first_lane = static_cast<int>(step.word(scales + 2, 0) * (lines / kSide) % 4);
  const auto size = static_cast<int>(values.size());
  for (int i = 0; i < size; ++i) {
    const int line = i % lines;
    const std::uint32_t word = step.word(scales, line % kSide * 4 + first_lane + line / kSide);
    values[i] *= value_of_scale(word >> (first_byte + i * count / size) * 8, count != 4);
  }
}

/// The bits that differ number a · (1 - b) + (1 - a) · b, which is a product of twice the depth.
void prepare_for_xor(Matrix& a, Matrix& b) {
  const auto complement = [](Matrix bits) {
    for (float& bit : bits) bit = 1 - bit;
    return bits;
  };
  const Matrix not_a = complement(a);
  const Matrix not_b = complement(b);
  a.insert(a.end(), not_a.begin(), not_a.end());
  b.insert(b.begin(), not_b.begin(), not_b.end());
}

std::function<void(const Step&)> multiply(const Opcode& opcode) {
  const Sources at{opcode};
  if (opcode.has("f64")) {
    return [at, shape = opcode.shape(),
            rounding = rounding_named(opcode.which({"rz", "rm", "rp"}))](const Step& step) {
      multiply_doubles(step, shape, at, rounding);
    };
  }
  const Product product{opcode};
  if (opcode.has("m8n8k4")) {
    std::vector<std::string_view> layouts = opcode.words();
    std::erase_if(layouts, [](std::string_view word) { return word != "row" && word != "col"; });
    return [=, lanes_are_lines = std::array{layouts[0] == "row", layouts[1] == "col"}](
               const Step& step) { multiply_quarters(step, product, at, lanes_are_lines); };
  }
  const int scales = !opcode.has("block_scale")     ? 0
                     : opcode.has("kind::mxf8f6f4") ? 1
                     : opcode.has("ue4m3")          ? 4
                                                    : 2;
  return [=, is_xor = opcode.has("xor")](const Step& step) {
    Matrix a = product.read_a(step, 0);
    Matrix b = product.read_b(step, at.b);
    if (product.is_sparse) a = product.spread(step, a, at.rest);
    if (scales != 0) scale(step, a, product.rows, at.rest, scales);
    if (scales != 0) scale(step, b, product.columns, at.rest + 3, scales);
    if (is_xor) prepare_for_xor(a, b);
    product.multiply_add(step, a, b, at.c);
  };
}

}  // namespace

Bound bind_mma(const Opcode& opcode) {
  if (!opcode.is({"mma"}) && !opcode.has("mma")) return std::nullopt;
  return Semantics{.run =
                       [run = multiply(opcode)](Step& step) {
                         step.require_whole_warp();
                         run(step);
                       },
                   .gathering = Gathering::warp};
}

}  // namespace ptxgen::sim
