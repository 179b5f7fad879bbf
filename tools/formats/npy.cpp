#include "formats/npy.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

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
constexpr std::size_t kMostAxes = 64;

std::uint64_t read_number(std::string_view bytes) {
  std::uint64_t value = 0;
  std::memcpy(&value, bytes.data(), bytes.size());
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

Element element_of(std::string_view descr) {
  const std::string_view code = descr.substr(descr.find_first_of("<>=|") == 0 ? 1 : 0);
  if (code == "b1") return {'b', 1};
  const bool is_number = code.size() == 2 && code.find_first_of("fiu") == 0;
  const std::optional<Element> element =
      is_number ? Element::named(formatted("{}{}", code[0], 8 * (code[1] - '0'))) : std::nullopt;
  require(element.has_value(),
          "its type is '{}', but must be an integer, float16, float32 or float64",
          printable(descr));
  return element.value_or(Element{});
}

std::vector<std::int64_t> shape_of(std::string_view text) {
  std::vector<std::int64_t> shape;
  for (const std::string_view size : split(text, ", L"))
    shape.push_back(parse_integer(size).value_or(-1));
  require(std::ranges::all_of(shape, [](std::int64_t size) { return size >= 0; }),
          "its shape is ({}), but each size must be a whole number", printable(text));
  return shape;
}

std::size_t bytes_for(const Element& element, const std::vector<std::int64_t>& shape) {
  double bytes = element.bytes;
  for (const std::int64_t size : shape) bytes *= static_cast<double>(size);
  require(shape.size() <= kMostAxes &&
              std::ranges::all_of(shape, [](std::int64_t size) { return size >= 0; }) &&
              bytes <= kLargestFile,
          "its shape is ({}), but an array has at most {} axes and {} bytes",
          fmt::join(shape.begin(), shape.begin() + std::min(shape.size(), kMostAxes), ", "),
          kMostAxes, kLargestFile);
  return static_cast<std::size_t>(bytes);
}

NpyArray from_fortran_order(const NpyArray& stored) {
  NpyArray array = stored;
  for (std::int64_t from = 0; from < stored.size(); ++from) {
    std::int64_t to = 0;
    std::int64_t rest = from;
    for (const std::int64_t size : stored.shape) {
      to = to * size + rest % size;
      rest /= size;
    }
    array.set_bits(to, stored.bits_at(from));
  }
  return array;
}

/// It takes the file's bytes for the array's.
NpyArray parse_file(std::string& file) {
  require(file.starts_with(kMagic) && file.size() >= kMagic.size() + 2, "it is not a .npy file");
  const int version = static_cast<unsigned char>(file[kMagic.size()]);
  require(version >= 1 && version <= 3, "its format version is {}, but must be 1, 2 or 3", version);
  const std::size_t length_start = kMagic.size() + 2;
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  const std::size_t length = read_number(file.substr(length_start, length_bytes));
  const std::size_t data_start = length_start + length_bytes + length;
  require(data_start <= file.size(), "it ends inside its header");

  const std::string header = file.substr(length_start + length_bytes, length);
  NpyArray array{element_of(field(header, "descr")), shape_of(field(header, "shape"))};
  const std::string_view order = field(header, "fortran_order");
  require(order == "True" || order == "False", "its fortran_order is '{}'", printable(order));
  const std::size_t needed = bytes_for(array.element, array.shape);
  require(file.size() - data_start >= needed, "it has {} bytes of data, but its shape needs {}",
          file.size() - data_start, needed);

  array.data = std::move(file.erase(0, data_start).erase(needed));
  if (field(header, "descr").starts_with('>')) {
    for (auto at = array.data.begin(); at != array.data.end(); at += array.element.bytes)
      std::reverse(at, at + array.element.bytes);
  }
  if (order == "True") return from_fortran_order(array);
  return array;
}

}  // namespace

NpyArray NpyArray::parse(std::string file, std::string_view name) {
  try {
    return parse_file(file);
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", name, error.what());
  }
}

NpyArray NpyArray::read(const std::string& path) {
  return parse(detail::read_file(path, kLargestFile), path);
}

NpyArray NpyArray::zeros(Element element, std::vector<std::int64_t> shape) {
  std::string data(bytes_for(element, shape), '\0');
  return {element, std::move(shape), std::move(data)};
}

std::uint64_t NpyArray::bits_at(std::int64_t index) const {
  return read_number(std::string_view{data}.substr(index * element.bytes, element.bytes));
}

void NpyArray::set_bits(std::int64_t index, std::uint64_t bits) {
  std::memcpy(&data[index * element.bytes], &bits, element.bytes);
}

NpyArray NpyArray::converted(DType dtype) const {
  NpyArray array = zeros(Element::of(dtype), shape);
  for (std::int64_t i = 0; i < size(); ++i)
    array.set_bits(i, encode(dtype, decode(element.dtype, bits_at(i))));
  return array;
}

std::string NpyArray::to_file() const {
  if (element.is_float() && element.bytes < 4 && element.dtype != DType::f16)
    return converted(DType::f32).to_file();
  constexpr std::size_t kPrefixBytes = kMagic.size() + 4;
  std::string header =
      formatted("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}{}), }}", element.kind,
                element.bytes, fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  header.resize(round_up(kPrefixBytes + header.size() + 1, 64) - kPrefixBytes, ' ');
  header.back() = '\n';

  std::string file{kMagic};
  file += {'\1', '\0', static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  return file.append(header).append(data);
}

NpyMatrix::NpyMatrix(NpyArray array, std::string_view name) : array_{std::move(array)} {
  require(array_.element.is_float(),
          "{}: its type is '{}{}', but must be float16, float32 or float64", name,
          array_.element.kind, array_.element.bytes);
  require(array_.shape.size() == 2, "{}: its shape is ({}), but a matrix has two dimensions", name,
          fmt::join(array_.shape, ", "));
  require(std::max(rows(), columns()) <= kMaxGemmSize,
          "{}: its shape is ({}, {}), but each size must be 0 to {}", name, rows(), columns(),
          kMaxGemmSize);
}

double NpyMatrix::at(std::int64_t row, std::int64_t column) const {
  return decode(array_.element.dtype, array_.bits_at(row * columns() + column));
}

std::string to_npy(std::int64_t rows, std::int64_t columns,
                   const std::function<double(std::int64_t, std::int64_t)>& at, DType dtype) {
  NpyArray array = NpyArray::zeros(Element::of(dtype), {rows, columns});
  for (std::int64_t i = 0; i < array.size(); ++i)
    array.set_bits(i, encode(dtype, at(i / columns, i % columns)));
  return array.to_file();
}

}  // namespace ptxgen::tools
