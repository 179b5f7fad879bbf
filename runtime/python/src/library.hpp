#pragma once

#include <vector>

#include "tensor.hpp"

namespace ptxgen::python {

namespace nb = nanobind;

/// The array library of one call: that of its first tensor, on that tensor's device.
class Library {
 public:
  Library(nb::handle first, std::string_view name);

  [[nodiscard]] bool is_on_host() const { return place_.device_type == dlpack::kCpu; }
  [[nodiscard]] int ordinal() const { return place_.device_id; }

  /// The library's current one, or else the default stream.
  [[nodiscard]] Stream stream() const { return stream_.value_or(nullptr); }
  [[nodiscard]] bool knows_stream() const { return stream_.has_value(); }

  /// Of a tensor of any library on the same device. It lasts as long as this object.
  [[nodiscard]] Tensor view(nb::handle object, std::string_view name, bool is_written = false);

  /// A new tensor of the library's, or None if we do not know how to ask for one.
  [[nodiscard]] nb::object allocate(const Axes& shape, dlpack::Type type) const;

  /// A tensor of the library's, or failing that of none, which owns `buffer`.
  [[nodiscard]] nb::object adopt(Buffer buffer, const Axes& shape, dlpack::Type type) const;

 private:
  [[nodiscard]] dlpack::Description describe(nb::handle object, std::string_view name,
                                             bool is_written);

  nb::handle first_;
  std::string_view first_name_;
  const dlpack::Exchange* exchange_;
  dlpack::Place place_{};
  std::optional<Stream> stream_;
  std::vector<nb::object> capsules_;
};

}  // namespace ptxgen::python
