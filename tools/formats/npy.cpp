#include "formats/npy.hpp"

#include <algorithm>
#include <bit>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/kernels/gemm.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::tools {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kLargestFile = std::size_t{16} << 30;

std::uint64_t read_number(std::string_view bytes, bool big_endian) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8 | static_cast<unsigned char>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  }
  return value;
}

/// The value under `key` in the header's Python dictionary, less its quotes or parentheses.
std::string_view field(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  require(colon != std::string_view::npos, "its header has no '{}'", key);
  std::string_view value = trim(header.substr(colon + 1));
  const bool enclosed = value.find_first_of("('\"") == 0;
  if (enclosed) value.remove_prefix(1);
  return value.substr(0, value.find_first_of(enclosed ? ")'\"" : ",} "));
}

}  // namespace

NpyMatrix::NpyMatrix(std::string bytes, std::string_view name) : bytes_{std::move(bytes)} {
  try {
    read_header();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", name, error.what());
  }
}

NpyMatrix NpyMatrix::read(const std::string& path) {
  return {detail::read_file(path, kLargestFile), path};
}

void NpyMatrix::read_header() {
  const std::string_view file = bytes_;
  require(file.starts_with(kMagic) && file.size() >= kMagic.size() + 2, "it is not a .npy file");
  const int version = static_cast<unsigned char>(file[kMagic.size()]);
  require(version >= 1 && version <= 3, "its format version is {}, but must be 1, 2 or 3", version);
  const std::size_t length_start = kMagic.size() + 2;
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  const std::size_t length = read_number(file.substr(length_start, length_bytes), false);
  data_start_ = length_start + length_bytes + length;
  require(data_start_ <= file.size(), "it ends inside its header");

  const std::string_view header = file.substr(length_start + length_bytes, length);
  read_type(field(header, "descr"));
  read_shape(field(header, "shape"));
  const std::string_view order = field(header, "fortran_order");
  require(order == "True" || order == "False", "its fortran_order is '{}'", printable(order));
  fortran_order_ = order == "True";

  const std::size_t needed = static_cast<std::size_t>(rows_ * columns_) * size_of(dtype_);
  require(file.size() - data_start_ >= needed, "it has {} bytes of data, but its shape needs {}",
          file.size() - data_start_, needed);
}

void NpyMatrix::read_type(std::string_view descr) {
  big_endian_ = descr.starts_with('>');
  const std::string_view kind = descr.substr(descr.find_first_of("<>=|") == 0 ? 1 : 0);
  require(kind == "f2" || kind == "f4" || kind == "f8",
          "its type is '{}', but must be float16, float32 or float64", printable(descr));
  dtype_ = kind == "f2" ? DType::f16 : kind == "f4" ? DType::f32 : DType::f64;
}

void NpyMatrix::read_shape(std::string_view shape) {
  const std::vector<std::string_view> sizes = split(shape, ", L");
  require(sizes.size() == 2, "its shape is ({}), but a matrix has two dimensions",
          printable(shape));
  rows_ = parse_integer(sizes[0]).value_or(-1);
  columns_ = parse_integer(sizes[1]).value_or(-1);
  require(std::min(rows_, columns_) >= 0 && std::max(rows_, columns_) <= kMaxGemmSize,
          "its shape is ({}), but each size must be 0 to {}", printable(shape), kMaxGemmSize);
}

double NpyMatrix::at(std::int64_t row, std::int64_t column) const {
  const std::int64_t index = fortran_order_ ? column * rows_ + row : row * columns_ + column;
  const int size = size_of(dtype_);
  return decode(
      dtype_,
      read_number(std::string_view{bytes_}.substr(data_start_ + index * size, size), big_endian_));
}

std::string to_npy(std::int64_t rows, std::int64_t columns,
                   const std::function<double(std::int64_t, std::int64_t)>& at) {
  constexpr std::size_t kPrefixBytes = kMagic.size() + 4;
  std::string header =
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}), }}", rows, columns);
  header.resize(round_up(kPrefixBytes + header.size() + 1, 64) - kPrefixBytes, ' ');
  header.back() = '\n';

  std::string file{kMagic};
  file += {'\1', '\0', static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  file += header;
  file.reserve(file.size() + rows * columns * sizeof(float));
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      const auto value = static_cast<float>(at(row, column));
      file.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
  }
  return file;
}

}  // namespace ptxgen::tools
