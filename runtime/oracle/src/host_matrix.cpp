#include <ptxgen/detail/host_matrix.hpp>

#include <cmath>
#include <cstring>
#include <numbers>
#include <random>

#include <ptxgen/detail/once_map.hpp>

namespace ptxgen::detail {
namespace {

constexpr int kTableBits = 16;
constexpr std::size_t kTableSize = std::size_t{1} << kTableBits;

/// The value of every 16-bit pattern. A narrower type ignores the upper byte.
const std::vector<float>& value_table(DType dtype) {
  static OnceMap<DType, std::vector<float>> tables;
  return tables.get(dtype, [&] {
    std::vector<float> table(kTableSize);
    for (std::size_t bits = 0; bits < kTableSize; ++bits) {
      table[bits] = static_cast<float>(decode(dtype, bits));
    }
    return table;
  });
}

/// Normal samples, by the Box-Muller transform, already rounded. Drawing from them fills a gigabyte
/// in about a second.
const std::vector<std::uint64_t>& normal_table(DType dtype) {
  static OnceMap<DType, std::vector<std::uint64_t>> tables;
  return tables.get(dtype, [&] {
    constexpr double kIntegerSpread = 40;
    std::mt19937_64 random;
    const auto uniform = [&] { return std::ldexp(static_cast<double>((random() >> 11) + 1), -53); };
    std::vector<std::uint64_t> table;
    while (table.size() < kTableSize) {
      const double radius = std::sqrt(-2 * std::log(uniform()));
      const double sample = (is_integer(dtype) ? kIntegerSpread : 1) * radius *
                            std::cos(2 * std::numbers::pi * uniform());
      table.insert(table.end(), {encode(dtype, sample), encode(dtype, -sample)});
    }
    return table;
  });
}

template <class T>
T read(const std::byte* bytes) {
  T value{};
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

}  // namespace

HostMatrix::HostMatrix(DType dtype, StoredShape shape, std::int64_t ld)
    : dtype_{dtype},
      element_bytes_{size_of(dtype)},
      shape_{shape},
      ld_{ld},
      values_{element_bytes_ <= 2 ? &value_table(dtype) : nullptr} {
  if (shape.lines == 0 || shape.length == 0) return;
  bytes_.assign(offset(shape.lines - 1, shape.length), std::byte{0xff});
}

double HostMatrix::get(std::int64_t line, std::int64_t index) const {
  const std::byte* element = &bytes_[offset(line, index)];
  if (dtype_ == DType::f64) return read<double>(element);
  if (dtype_ == DType::f32) return read<float>(element);
  if (element_bytes_ == 4) return decode(dtype_, read<std::uint32_t>(element));
  return (
      *values_)[element_bytes_ == 2 ? read<std::uint16_t>(element) : read<std::uint8_t>(element)];
}

void HostMatrix::set_bits(std::int64_t line, std::int64_t index, std::uint64_t bits) {
  std::byte* element = &bytes_[offset(line, index)];
  // A copy of constant size is inlined.
  if (element_bytes_ == 2) {
    std::memcpy(element, &bits, 2);
  } else {
    std::memcpy(element, &bits, element_bytes_);
  }
}

void HostMatrix::set(std::int64_t line, std::int64_t index, double value) {
  set_bits(line, index, encode(dtype_, value));
}

void HostMatrix::get_line(std::int64_t line, std::span<double> values) const {
  for (std::int64_t i = 0; i < shape_.length; ++i) values[i] = get(line, i);
}

void HostMatrix::fill(double value) {
  const std::uint64_t bits = encode(dtype_, value);
  for (std::int64_t line = 0; line < shape_.lines; ++line) {
    for (std::int64_t i = 0; i < shape_.length; ++i) set_bits(line, i, bits);
  }
}

void HostMatrix::fill_normal(std::uint64_t seed) {
  const std::vector<std::uint64_t>& table = normal_table(dtype_);
  std::mt19937_64 random{seed};
  std::uint64_t draws = 0;
  for (std::int64_t line = 0; line < shape_.lines; ++line) {
    for (std::int64_t i = 0; i < shape_.length; ++i) {
      draws = i % (64 / kTableBits) == 0 ? random() : draws >> kTableBits;
      set_bits(line, i, table[draws % kTableSize]);
    }
  }
}

bool HostMatrix::has_same_padding(const HostMatrix& other) const {
  const std::size_t gap = offset(0, ld_ - shape_.length);
  for (std::int64_t line = 0; gap != 0 && line + 1 < shape_.lines; ++line) {
    const std::size_t start = offset(line, shape_.length);
    if (std::memcmp(&bytes_[start], &other.bytes_[start], gap) != 0) return false;
  }
  return true;
}

}  // namespace ptxgen::detail
