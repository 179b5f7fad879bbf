#pragma once

#include <ptxgen/checkpoint.hpp>

namespace ptxgen::checkpoint {

/// One of a layer's tensors. Its errors name it and its file.
class Tensor {
 public:
  /// Throws if it is missing, has none of the `dtypes`, or has other bytes than its shape needs.
  Tensor(const TensorViews& all, const std::string& name,
         std::initializer_list<std::string_view> dtypes);

  [[nodiscard]] std::string_view dtype() const { return dtype_; }
  [[nodiscard]] const std::vector<std::int64_t>& shape() const { return shape_; }
  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }
  [[nodiscard]] std::int64_t size() const { return std::ssize(bytes_) / element_bytes_; }

  /// Throws unless it has so many axes, none of them empty.
  [[nodiscard]] std::int64_t extent(std::size_t axis, std::size_t axes) const;
  void expect_shape(const std::vector<std::int64_t>& wanted, std::string_view because) const;

  /// One entry along its first axis.
  [[nodiscard]] Tensor at(std::int64_t index) const;

  [[nodiscard]] std::int64_t integer(std::int64_t index) const;
  [[nodiscard]] float number(std::int64_t index) const;

  [[noreturn]] void refuse(std::string_view why) const;

 private:
  [[nodiscard]] std::uint64_t bits(std::int64_t index) const;

  std::string label_;
  std::string_view dtype_;
  int element_bytes_ = 0;
  std::vector<std::int64_t> shape_;
  std::span<const std::byte> bytes_;
};

}  // namespace ptxgen::checkpoint
