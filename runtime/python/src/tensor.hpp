#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include <dlpack/dlpack.h>

#include <ptxgen/device.hpp>
#include <ptxgen/dtype.hpp>
#include <ptxgen/support/format.hpp>

namespace ptxgen::python {

/// A number for each axis of a tensor.
class Axes {
 public:
  static constexpr int kMost = 16;

  Axes() = default;
  Axes(std::initializer_list<std::int64_t> values);

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] const std::int64_t* begin() const { return values_.data(); }
  [[nodiscard]] const std::int64_t* end() const { return begin() + size_; }
  [[nodiscard]] std::int64_t product() const;

  /// As in Python, -1 is the last.
  [[nodiscard]] std::int64_t& operator[](int axis) { return values_[place_of(axis)]; }
  [[nodiscard]] std::int64_t operator[](int axis) const { return values_[place_of(axis)]; }

  void insert(int before, std::int64_t value);
  void push_back(std::int64_t value) { insert(size_, value); }

  friend bool operator==(const Axes&, const Axes&) = default;

 private:
  [[nodiscard]] int place_of(int axis) const { return axis < 0 ? axis + size_ : axis; }

  std::array<std::int64_t, kMost> values_{};
  int size_ = 0;
};

inline constexpr DLDataType kBytes{kDLUInt, 8, 1};
inline constexpr DLDataType kInt64{kDLInt, 64, 1};

inline bool operator==(DLDataType a, DLDataType b) {
  return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

[[nodiscard]] DLDataType dlpack_type_of(DType dtype);

/// NumPy's and PyTorch's name for it.
[[nodiscard]] std::string name_of(DLDataType type);

/// A view of someone else's elements. Its strides count elements.
struct Tensor {
  Tensor(std::string_view its_name, const DLTensor& description);

  /// Throws unless it is a type that some kernel takes.
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] int element_bytes() const { return type.bits / 8; }

  /// The distance from each index to the next when axes `first` to `last - 1` count as one, if
  /// that is always the same. It is 0 where there is no next.
  [[nodiscard]] std::optional<std::int64_t> common_stride(int first, int last) const;

  [[nodiscard]] bool is_packed() const;

  /// From its first element to its last. No stride may be negative.
  [[nodiscard]] DeviceSpan memory() const;

  /// Adds an axis of size 1.
  void widen(int before);

  /// Makes its strides those of C order.
  void pack_strides();

  std::string_view name;
  std::byte* data;
  DLDataType type;
  Axes shape;
  Axes strides;
};

}  // namespace ptxgen::python

// With these, a check that passes spends no time on its message.

template <>
struct fmt::formatter<ptxgen::python::Axes> : formatter<string_view> {
  appender format(const ptxgen::python::Axes& axes, format_context& context) const;
};

template <>
struct fmt::formatter<DLDataType> : formatter<string_view> {
  appender format(DLDataType type, format_context& context) const;
};
