#pragma once

#include <ptxgen/detail/cuda.hpp>
#include <ptxgen/detail/one_call.hpp>
#include <ptxgen/detail/stream_buffer.hpp>

#include "library.hpp"

namespace ptxgen::python {

/// One operation's tensors, as its kernels see them. Those on a GPU stay where they are, and those
/// on the CPU are copied to the simulator and back.
class Call {
 public:
  Call(nb::handle first, std::string_view name);

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] Stream stream() const { return library_.stream(); }
  [[nodiscard]] bool reads_copy() const { return library_.holds_copy(); }

  /// One of its last two axes has the stride 1, and no stride is negative.
  [[nodiscard]] Tensor matrices(nb::handle object, std::string_view name);

  /// Its elements lie in C order, with no gaps.
  [[nodiscard]] Tensor packed(nb::handle object, std::string_view name);

  /// Its rows lie evenly, at multiples of `alignment` bytes.
  [[nodiscard]] Tensor rows(nb::handle object, std::string_view name, int alignment);

  /// `out`, or a new tensor if that is None. Its rows lie evenly. With `is_partial`, the kernels
  /// may leave some of `out` as it is.
  [[nodiscard]] Tensor result(nb::handle out, const Axes& shape, DType dtype,
                              bool is_partial = false);

  /// Runs `launches` without the GIL, and gives it the allocator for its scratch memory. It may run
  /// twice.
  void enqueue(const std::function<void(const detail::Allocate&)>& launches);

  /// Returns the result. It waits for the kernels only if the library cannot, or if they read a
  /// copy that ends with this call.
  [[nodiscard]] nb::object finish();

 private:
  /// `need` says what `is_usable` stands for.
  [[nodiscard]] Tensor placed(Tensor tensor, bool is_usable, std::string_view need);

  [[nodiscard]] DeviceSpan scratch(std::size_t bytes);

  Library library_;
  Device device_;
  /// The library's allocator may go to the driver for us, while another thread captures a graph.
  std::optional<detail::OutsideCaptures> outside_captures_;
  std::vector<Buffer> buffers_;
  DeviceSpan scratch_{nullptr, 0};
  std::optional<detail::StreamBuffer> graphs_scratch_;
  nb::object result_;
  std::optional<Tensor> result_view_;
  /// For the simulator, or for a library that we cannot ask for a tensor.
  Buffer result_buffer_;
};

}  // namespace ptxgen::python
