#pragma once

#include "library.hpp"

namespace ptxgen::python {

/// One operation's tensors, as its kernels see them. Those on a GPU stay where they are, and those
/// on the CPU are copied to the simulator and back.
class Call {
 public:
  Call(nb::handle first, std::string_view name);

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] Stream stream() const { return library_.stream(); }

  /// One of its last two axes has the stride 1, and no stride is negative.
  [[nodiscard]] Tensor matrices(nb::handle object, std::string_view name);

  /// Its elements lie in C order, with no gaps.
  [[nodiscard]] Tensor packed(nb::handle object, std::string_view name);

  /// Its rows lie evenly, at multiples of `alignment` bytes.
  [[nodiscard]] Tensor rows(nb::handle object, std::string_view name, int alignment);

  /// `out`, or a new tensor if that is None. Its rows lie evenly.
  [[nodiscard]] Tensor result(nb::handle out, const Axes& shape, DType dtype);

  [[nodiscard]] DeviceSpan scratch(std::size_t bytes);

  /// Returns the result. It waits for the kernels only if the library cannot.
  [[nodiscard]] nb::object finish();

 private:
  /// `need` says what `is_usable` stands for.
  [[nodiscard]] Tensor placed(Tensor tensor, bool is_usable, std::string_view need);

  Library library_;
  const Device& device_;
  std::vector<Buffer> buffers_;
  std::vector<nb::object> scratch_;
  nb::object result_;
  std::optional<Tensor> result_view_;
  /// For the simulator, or for a library that we cannot ask for a tensor.
  Buffer result_buffer_;
};

}  // namespace ptxgen::python
