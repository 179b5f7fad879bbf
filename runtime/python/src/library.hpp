#pragma once

#include <vector>

#include <nanobind/nanobind.h>

#include "tensor.hpp"

namespace ptxgen::python {

namespace nb = nanobind;

/// The array library of one call: that of its first tensor, on that tensor's device.
class Library {
 public:
  Library(nb::handle first, std::string_view name);

  [[nodiscard]] bool is_on_host() const { return place_.device_type == kDLCPU; }
  [[nodiscard]] int ordinal() const { return place_.device_id; }

  /// The library's current one, or else the default stream.
  [[nodiscard]] Stream stream() const { return stream_.value_or(nullptr); }
  [[nodiscard]] bool knows_stream() const { return stream_.has_value(); }

  /// Of a tensor of any library on the same device. It lasts as long as this object.
  [[nodiscard]] Tensor view(nb::handle object, std::string_view name, bool is_written = false);

  /// Whether one of the views is of a copy that its library made for us. That ends with this
  /// object, whatever the stream still has to do.
  [[nodiscard]] bool holds_copy() const { return holds_copy_; }

  /// Whether what its allocator gives out under graph capture stays the graph's. PyTorch's does.
  [[nodiscard]] bool allocates_for_graphs() const;

  /// From the allocator of a library that knows its stream, which gives it to no one else before
  /// the stream is done with it. It lasts as long as this object.
  [[nodiscard]] DeviceSpan scratch(std::size_t bytes);

  /// Has its allocator give the driver back what no tensor uses.
  void free_cached_memory() const;

  /// A new tensor of the library's, or None if we do not know how to ask for one.
  [[nodiscard]] nb::object allocate(const Axes& shape, DLDataType type) const;

  /// A tensor of the library's, or failing that of none, which owns `buffer`.
  [[nodiscard]] nb::object adopt(Buffer buffer, const Axes& shape, DLDataType type) const;

 private:
  [[nodiscard]] DLTensor describe(nb::handle object, std::string_view name, bool is_written);

  nb::handle first_;
  std::string_view first_name_;
  DLDataType first_type_{};  ///< Known only with `exchange_`.
  const DLPackExchangeAPI* exchange_;
  DLDevice place_{kDLCPU, 0};
  std::optional<Stream> stream_;
  std::vector<nb::object> held_;  ///< Capsules and scratch memory.
  bool holds_copy_ = false;
};

}  // namespace ptxgen::python
