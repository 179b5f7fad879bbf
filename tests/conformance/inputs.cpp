#include <array>
#include <cmath>
#include <limits>

#include <ptxgen/dtype.hpp>

#include "conformance/conformance.hpp"
#include "support/random.hpp"

namespace ptxgen::test::conformance {
namespace {

using ptx::Type;

constexpr int kEdges = 32;
constexpr int kTypes = static_cast<int>(Type::f64) + 1;

std::uint64_t integer_edge(int bits, int index) {
  const std::uint64_t top = std::uint64_t{1} << (bits - 1);
  const std::array<std::uint64_t, kEdges> edges{0,
                                                1,
                                                2,
                                                3,
                                                7,
                                                8,
                                                15,
                                                16,
                                                31,
                                                32,
                                                33,
                                                63,
                                                64,
                                                65,
                                                255,
                                                256,
                                                0x1f03,
                                                0x7fff,
                                                0x800000,
                                                0xffffff,
                                                0x1000001,
                                                0x20000000000001,
                                                top - 1,
                                                top,
                                                top + 1,
                                                ~0ULL,
                                                ~1ULL,
                                                ~6ULL,
                                                ~0xffULL,
                                                0x5555555555555555,
                                                0xfedcba9876543210,
                                                0x0123456789abcdef};
  return edges[index];
}

std::uint64_t float_edge(DType dtype, int index) {
  const std::uint64_t sign = encode(dtype, -0.0);
  const std::uint64_t infinity = encode(dtype, std::numeric_limits<double>::infinity());
  const std::uint64_t normal = infinity & -infinity;
  const std::uint64_t one = encode(dtype, 1);
  const auto of = [&](double value) { return encode(dtype, value); };
  const std::array<std::uint64_t, kEdges> edges{0,
                                                sign,
                                                1,
                                                sign | 3,
                                                normal - 1,
                                                normal,
                                                sign | (normal + 1),
                                                one - 1,
                                                one,
                                                one + 1,
                                                sign | one,
                                                infinity - 1,
                                                sign | (infinity - 1),
                                                infinity,
                                                sign | infinity,
                                                infinity | normal / 2 | 5,
                                                sign | infinity | 1,
                                                of(0.5),
                                                of(-0.5),
                                                of(1.5),
                                                of(2.5),
                                                of(-3),
                                                of(1.0 / 3),
                                                of(255.5),
                                                of(-32768),
                                                of(65520),
                                                of(0x1p31),
                                                of(0x1p32),
                                                of(-0x1p63),
                                                of(0x1p-25),
                                                of(0x1.fffffffp-127),
                                                of(1 + 0x1p-8)};
  return edges[index];
}

std::optional<DType> float_of(Type type) {
  if (!is_float(type)) return std::nullopt;
  const std::string_view name = to_string(type);
  return parse_dtype(name.substr(0, name.find('x')));
}

std::uint64_t edge(Type type, int index) {
  const std::optional<DType> dtype = float_of(type);
  if (!dtype) return integer_edge(std::max(bit_width(type), 8), index);
  const bool is_pair = bit_width(type) > 8 * size_of(*dtype);
  return float_edge(*dtype, index) | (is_pair ? float_edge(*dtype, kEdges - 1 - index) << 16 : 0);
}

/// Numbers of one size, whose sums cancel and round.
std::uint64_t moderate(Type type, Random& random) {
  const std::optional<DType> dtype = float_of(type);
  if (!dtype) return random.bits() % 70;
  const auto number = [&] {
    return encode(*dtype,
                  std::ldexp(static_cast<double>(static_cast<std::int64_t>(random.bits())), -60));
  };
  const std::uint64_t low = number();
  return size_of(*dtype) == 2 ? low | number() << 16 : low;
}

std::vector<std::uint64_t> make_inputs() {
  Random random{1};
  std::vector<std::uint64_t> all;
  for (int row = 0; row < kTypes * kOperands; ++row) {
    const auto type = static_cast<Type>(row / kOperands);
    const int operand = row % kOperands;
    for (int i = 0; i < kEdges * kEdges; ++i)
      all.push_back(edge(type, operand == 0   ? i % kEdges
                               : operand == 1 ? i / kEdges
                                              : random.between(0, kEdges - 1)));
    for (int i = 0; i < 384; ++i) all.push_back(random.bits());
    for (int i = 0; i < 512; ++i) all.push_back(moderate(type, random));
    // Warps whose lanes all agree.
    for (int i = 0; i < 128; ++i) all.push_back(edge(type, i / 32));
  }
  return all;
}

const std::vector<std::uint64_t>& inputs() {
  static const std::vector<std::uint64_t> all = make_inputs();
  return all;
}

}  // namespace

std::size_t input_offset(Type type, int operand) {
  return (static_cast<std::size_t>(type) * kOperands + operand % kOperands) * kThreads *
         sizeof(std::uint64_t);
}

std::uint64_t input(Type type, int operand, int thread) {
  return inputs()[input_offset(type, operand) / sizeof(std::uint64_t) + thread];
}

Buffer upload_inputs(const Device& device) {
  Buffer buffer = device.allocate(inputs().size() * sizeof(std::uint64_t));
  device.upload(buffer, inputs().data(), buffer.size());
  return buffer;
}

}  // namespace ptxgen::test::conformance
