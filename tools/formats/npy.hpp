#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/element.hpp"

namespace ptxgen::tools {

/// A NumPy array of numbers, in C order and little-endian whatever its file had.
struct NpyArray {
  Element element{};
  std::vector<std::int64_t> shape{};
  std::string data{};

  /// `name` is for errors.
  [[nodiscard]] static NpyArray parse(std::string file, std::string_view name);
  [[nodiscard]] static NpyArray read(const std::string& path);

  /// Throws if the shape is negative or too large.
  [[nodiscard]] static NpyArray zeros(Element element, std::vector<std::int64_t> shape);

  [[nodiscard]] std::int64_t size() const { return std::ssize(data) / element.bytes; }
  [[nodiscard]] std::uint64_t bits_at(std::int64_t index) const;
  void set_bits(std::int64_t index, std::uint64_t bits);

  /// With its floating-point numbers rounded to another type.
  [[nodiscard]] NpyArray converted(DType dtype) const;

  /// The bytes of a `.npy` file. A type that NumPy lacks is widened to float32.
  [[nodiscard]] std::string to_file() const;
};

/// A two-dimensional array of float16, float32 or float64.
class NpyMatrix {
 public:
  NpyMatrix(std::string bytes, std::string_view name)
      : NpyMatrix{NpyArray::parse(std::move(bytes), name), name} {}

  [[nodiscard]] static NpyMatrix read(const std::string& path) {
    return {NpyArray::read(path), path};
  }

  [[nodiscard]] std::int64_t rows() const { return array_.shape[0]; }
  [[nodiscard]] std::int64_t columns() const { return array_.shape[1]; }
  [[nodiscard]] double at(std::int64_t row, std::int64_t column) const;

 private:
  NpyMatrix(NpyArray array, std::string_view name);

  NpyArray array_;
};

/// The bytes of a `.npy` file of f32 or f64.
[[nodiscard]] std::string to_npy(std::int64_t rows, std::int64_t columns,
                                 const std::function<double(std::int64_t, std::int64_t)>& at,
                                 DType dtype = DType::f32);

}  // namespace ptxgen::tools
