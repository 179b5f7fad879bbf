#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <ptxgen/kernels/gemm.hpp>

namespace ptxgen::detail {

/// A matrix on the host, byte for byte as it lies on the device. It ends with its last element.
class HostMatrix {
 public:
  HostMatrix() = default;

  /// Every byte starts as 0xff, which is a NaN in every type but integers.
  HostMatrix(DType dtype, StoredShape shape, std::int64_t ld);

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] StoredShape shape() const { return shape_; }
  [[nodiscard]] std::int64_t ld() const { return ld_; }
  [[nodiscard]] std::span<std::byte> bytes() { return bytes_; }
  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }

  [[nodiscard]] double get(std::int64_t line, std::int64_t index) const;
  void set(std::int64_t line, std::int64_t index, double value);

  void get_line(std::int64_t line, std::span<double> values) const;

  void fill(double value);

  /// Values from the standard normal distribution, times 40 for integers. The same seed gives the
  /// same ones everywhere.
  void fill_normal(std::uint64_t seed);

  /// Whether the bytes between the lines are the same in both.
  [[nodiscard]] bool has_same_padding(const HostMatrix& other) const;

 private:
  [[nodiscard]] std::size_t offset(std::int64_t line, std::int64_t index) const {
    return static_cast<std::size_t>((line * ld_ + index) * element_bytes_);
  }
  void set_bits(std::int64_t line, std::int64_t index, std::uint64_t bits);

  DType dtype_ = DType::bf16;
  int element_bytes_ = 0;
  StoredShape shape_;
  std::int64_t ld_ = 0;
  const std::vector<float>* values_ = nullptr;  ///< By their bits, for types of up to 16.
  std::vector<std::byte> bytes_;
};

}  // namespace ptxgen::detail
