#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <ptxgen/dtype.hpp>

namespace ptxgen::tools {

/// A two-dimensional NumPy array of float16, float32 or float64, in either order of bytes and of
/// elements.
class NpyMatrix {
 public:
  /// `name` is for errors.
  NpyMatrix(std::string bytes, std::string_view name);

  [[nodiscard]] static NpyMatrix read(const std::string& path);

  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t columns() const { return columns_; }
  [[nodiscard]] double at(std::int64_t row, std::int64_t column) const;

 private:
  void read_header();
  void read_type(std::string_view descr);
  void read_shape(std::string_view shape);

  std::string bytes_;
  std::size_t data_start_ = 0;
  DType dtype_ = DType::f32;
  bool big_endian_ = false;
  bool fortran_order_ = false;
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
};

/// The bytes of a `.npy` file of float32.
[[nodiscard]] std::string to_npy(std::int64_t rows, std::int64_t columns,
                                 const std::function<double(std::int64_t, std::int64_t)>& at);

}  // namespace ptxgen::tools
