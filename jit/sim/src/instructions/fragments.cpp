#include "instructions/fragments.hpp"

#include <algorithm>
#include <cmath>

#include <ptxgen/dtype.hpp>
#include <ptxgen/support/text.hpp>

#include "instructions/numbers.hpp"

namespace ptxgen::sim {
namespace {

using ptx::Type;

constexpr int kSide = 8;

/// Of a float such as `e2m3`, which has neither infinity nor NaN.
float small_float(std::string_view type, Bits bits) {
  const int exponent_bits = type[1] - '0';
  const int fraction_bits = type[3] - '0';
  const auto exponent = static_cast<int>(low_bits(bits >> fraction_bits, exponent_bits));
  const Bits digits = low_bits(bits, fraction_bits) | (exponent == 0 ? 0 : 1 << fraction_bits);
  const float size =
      std::ldexp(static_cast<float>(digits),
                 std::max(exponent, 1) + 1 - (1 << (exponent_bits - 1)) - fraction_bits);
  return (bits >> (exponent_bits + fraction_bits) & 1) != 0 ? -size : size;
}

std::vector<float> values_of(std::string_view type, bool is_in_byte) {
  const int bits = ptx::isa::bits_of_type(type);
  std::vector<float> values(std::size_t{1} << std::max(bits, 8));
  const bool is_integer = type == "b1" || type[0] == 'u' || type[0] == 's';
  for (Bits i = 0; i < values.size(); ++i) {
    values[i] = is_integer ? static_cast<float>(IntegerFormat{bits, type[0] == 's'}(i))
                : bits < 8 ? small_float(type, is_in_byte ? i >> 2 : i)
                           : static_cast<float>(decode(parse_dtype(type), i));
  }
  return values;
}

bool has_bytes(const Opcode& opcode) { return opcode.has_any({"kind::f8f6f4", "kind::mxf8f6f4"}); }

Matrix read_fragment(const Step& step, const OperandFormat& format, std::size_t first, int lines,
                     int depth) {
  Matrix values(depth * lines);
  for (int k = 0; k < depth; ++k) {
    for (int line = 0; line < lines; ++line) {
      const auto [reg, lane, shift] = operand_position(lines, format.bits, line, k);
      values[k * lines + line] = format.value(step.source(first + reg)[lane] >> shift);
    }
  }
  return values;
}

/// With only two types, wmma's are those of D and C.
std::string_view operand_type(const Opcode& opcode, std::size_t index) {
  return opcode.type_names().size() == 2 ? "f16" : opcode.type_names()[1 + index];
}

Type addend_type_of(const Opcode& opcode) {
  const std::vector<std::string_view> names = opcode.type_names();
  return ptx::isa::find_type(names[names.size() == 2 ? 1 : names.size() == 3 ? 0 : 3]).value();
}

}  // namespace

OperandFormat::OperandFormat(std::string_view type, bool is_in_byte)
    : bits{is_in_byte ? 8 : ptx::isa::bits_of_type(type)} {
  static const auto tables = [] {
    std::map<std::string_view, std::vector<float>> all;
    for (const std::string_view name :
         split("bf16 f16 e4m3 e5m2 e2m3 e3m2 e2m1 u8 s8 u4 s4 b1", " "))
      all[name] = values_of(name, false);
    return all;
  }();
  // It lies in the middle of its byte.
  static const std::vector<float> padded_e2m1 = values_of("e2m1", true);
  if (bits < 32) values_ = is_in_byte && type == "e2m1" ? padded_e2m1 : tables.at(type);
}

Product::Product(const Opcode& opcode)
    : rows{opcode.is({"wgmma"}) ? kWarpRows : opcode.shape().m},
      columns{opcode.shape().n},
      depth{opcode.shape().k},
      is_sparse{opcode.has_any({"sp", "sp::ordered_metadata"})},
      a_format{operand_type(opcode, 0), has_bytes(opcode)},
      b_format{operand_type(opcode, 1), has_bytes(opcode)},
      addend_type{addend_type_of(opcode)},
      result_type{opcode.type()},
      saturates{opcode.has("satfinite")} {}

Matrix Product::read_a(const Step& step, std::size_t first) const {
  return read_fragment(step, a_format, first, rows, a_depth);
}

Matrix Product::read_b(const Step& step, std::size_t first) const {
  return read_fragment(step, b_format, first, columns, depth);
}

// A row is cut into chunks of four pieces, of which two are kept. Four bits say which. A tf32 takes
// two pieces, and two 4-bit integers share one.
Matrix Product::spread(const Step& step, const Matrix& kept, std::size_t metadata) const {
  const int bits = a_format.bits;
  const int piece_bits = bits >= 16 ? 16 : 8;
  const int chunk_depth = 4 * piece_bits / bits;
  const int lanes_used = depth / chunk_depth / 4;
  Matrix whole(depth * rows);
  for (int row = 0; row < rows; ++row) {
    const int first_lane =
        row % kSide * 4 + static_cast<int>(step.word(metadata + 1, 0)) * lanes_used;
    for (int k = 0; k < a_depth; ++k) {
      const int chunk = 2 * k / chunk_depth;
      // With 16-bit pieces a word serves two rows, and otherwise one.
      const std::uint32_t indices =
          bits >= 16
              ? step.word(metadata, first_lane + chunk / 4) >> (row / kSide * 16 + chunk % 4 * 4)
              : step.word(metadata, first_lane + chunk / 8 * 2 + row / kSide) >> chunk % 8 * 4;
      const int bit = k * bits % (2 * piece_bits);
      const auto piece = static_cast<int>(indices >> bit / piece_bits * 2 & 3);
      const int to = chunk * chunk_depth + (piece * piece_bits + bit % piece_bits) / bits;
      whole[to * rows + row] = kept[k * rows + row];
    }
  }
  return whole;
}

double value_of_sum(Type type, Bits bits) {
  if (type == Type::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  return type == Type::f16 ? FloatFormat{type}.value(bits)
                           : static_cast<double>(sign_extended(bits, 32));
}

Bits bits_of_sum(Type type, double sum, bool saturates) {
  if (type == Type::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(sum));
  if (type == Type::f16) return FloatFormat{type}.number(sum);
  return static_cast<std::int64_t>(saturates ? std::clamp(sum, -0x1p31, 0x1p31 - 1) : sum);
}

float value_of_scale(Bits bits, bool is_power_of_two) {
  constexpr int kBias = 127;
  static const OperandFormat e4m3{"e4m3"};
  if (!is_power_of_two) return e4m3.value(low_bits(bits, 7));
  const auto exponent = static_cast<std::uint8_t>(bits);
  return exponent == 0xff ? NAN : std::ldexp(1.0F, exponent - kBias);
}

void set_element(const Step& step, const Position& position, int bits, Bits element) {
  Bits& word = step.result(position.reg)[position.lane];
  const Bits mask = low_bits(~Bits{0}, bits) << position.shift;
  word = (word & ~mask) | (element << position.shift & mask);
}

void Product::multiply_add(const Step& step, const Matrix& a, const Matrix& b,
                           std::optional<std::size_t> addends) const {
  const int terms = static_cast<int>(a.size()) / rows;
  const int addend_bits = bit_width(addend_type);
  const int result_bits = bit_width(result_type);
  // The results may be the addends' registers in another order.
  std::vector<double> sums(rows * columns);
  for (int column = 0; column < columns; column += kSide) {
    for (int row = 0; row < rows; ++row) {
      std::array<double, kSide> products{};
      for (int k = 0; k < terms; ++k) {
        const double left = a[k * rows + row];
        for (int i = 0; i < kSide; ++i) products[i] += left * b[k * columns + column + i];
      }
      for (int i = 0; i < kSide; ++i) {
        const auto [reg, lane, shift] = sum_position(rows, addend_bits, row, column + i);
        sums[row * columns + column + i] =
            products[i] +
            (addends ? value_of_sum(addend_type, step.source(*addends + reg)[lane] >> shift) : 0);
      }
    }
  }
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      set_element(step, sum_position(rows, result_bits, row, column), result_bits,
                  bits_of_sum(result_type, sums[row * columns + column], saturates));
    }
  }
}

}  // namespace ptxgen::sim
