#include "call.hpp"

#include <algorithm>
#include <cstring>

#include <ptxgen/detail/upload.hpp>
#include <ptxgen/sim.hpp>
#include <ptxgen/support/fail.hpp>

namespace ptxgen::python {
namespace {

/// A GPU's is looked up for each call, as its context may have been reset or changed.
Device device_of(const Library& library) {
  if (!library.is_on_host()) return detail::device_of_stream(library.ordinal(), library.stream());
  static const Device& simulator = *new Device{sim::make_device()};
  return simulator;
}

/// Passes each element's address to `visit`, in C order.
template <class Visit>
void for_each_element(const Tensor& tensor, std::byte* start, const Visit& visit, int axis = 0) {
  if (axis == tensor.shape.size()) return visit(start);
  for (std::int64_t i = 0; i < tensor.shape[axis]; ++i)
    for_each_element(tensor, start + i * tensor.strides[axis] * tensor.element_bytes(), visit,
                     axis + 1);
}

/// Whether the elements along `axis` are neighbours, and the lines that they form do not overlap.
bool has_lines_along(const Tensor& tensor, int axis, int across) {
  return (tensor.shape[axis] <= 1 || tensor.strides[axis] == 1) &&
         (tensor.shape[across] <= 1 || tensor.strides[across] >= tensor.shape[axis]);
}

bool has_even_rows(const Tensor& tensor) {
  if (tensor.is_packed()) return true;
  const int last = tensor.shape.size() - 1;
  const std::optional<std::int64_t> pitch = tensor.common_stride(0, last);
  return (tensor.shape[last] == 1 || tensor.strides[last] == 1) && pitch >= tensor.shape[last];
}

[[noreturn]] void refuse_strides(const Tensor& tensor, std::string_view need) {
  fail(ErrorCode::unsupported,
       "{} has the shape {} and the strides {}, but {}; pass a contiguous copy", tensor.name,
       tensor.shape, tensor.strides, need);
}

}  // namespace

Call::Call(nb::handle first, std::string_view name)
    : library_{first, name}, device_{device_of(library_)} {
  if (!library_.is_on_host()) outside_captures_.emplace();
}

Tensor Call::matrices(nb::handle object, std::string_view name) {
  const Tensor given = library_.view(object, name);
  require(given.shape.size() != 0, "{} is a scalar, but needs at least one axis", name);
  const bool has_lines = given.shape.size() == 1 || given.shape.product() == 0 ||
                         has_lines_along(given, -1, -2) || has_lines_along(given, -2, -1);
  const bool goes_forward = std::ranges::min(given.strides) >= 0;
  const bool repeats = given.shape.size() == 1 && given.shape[0] > 1 && given.strides[0] == 0;
  return placed(given, has_lines && goes_forward && !repeats,
                "its rows or its columns must be contiguous and apart, and no stride negative");
}

Tensor Call::packed(nb::handle object, std::string_view name) {
  const Tensor given = library_.view(object, name);
  return placed(given, given.is_packed(), "it must be contiguous");
}

Tensor Call::rows(nb::handle object, std::string_view name, int alignment) {
  const Tensor given = library_.view(object, name);
  if (given.shape.size() == 0) return placed(given, /*is_usable=*/true, "");
  const std::int64_t pitch = given.common_stride(0, given.shape.size() - 1).value_or(0);
  return placed(given, has_even_rows(given) && pitch * given.element_bytes() % alignment == 0,
                "its rows must be contiguous, evenly spaced and aligned");
}

Tensor Call::placed(Tensor tensor, bool is_usable, std::string_view need) {
  if (!library_.is_on_host()) {
    if (!is_usable) refuse_strides(tensor, need);
    return tensor;
  }
  std::vector<std::byte> gathered;
  if (!is_usable) {
    for_each_element(tensor, tensor.data, [&](const std::byte* element) {
      gathered.insert(gathered.end(), element, element + tensor.element_bytes());
    });
    tensor.data = gathered.data();
    tensor.pack_strides();
  }
  const std::span bytes{tensor.data, tensor.memory().size().value()};
  tensor.data =
      static_cast<std::byte*>(buffers_.emplace_back(detail::upload(device_, bytes)).data());
  return tensor;
}

Tensor Call::result(nb::handle out, const Axes& shape, DType dtype, bool is_partial) {
  const DLDataType type = dlpack_type_of(dtype);
  result_ = out.is_none() ? library_.allocate(shape, type) : nb::borrow(out);
  Axes sizes = shape;
  Tensor tensor =
      result_.is_none()
          ? Tensor{"out", {nullptr, {kDLCPU, 0}, sizes.size(), type, &sizes[0], nullptr, 0}}
          : library_.view(result_, "out", /*is_written=*/true);
  if (tensor.shape != shape || tensor.type != type) {
    fail(ErrorCode::invalid_argument, "out is {} of {}, but the result is {} of {}", tensor.shape,
         tensor.type, shape, type);
  }
  if (!has_even_rows(tensor))
    refuse_strides(tensor, "its rows must be contiguous and evenly spaced");
  result_view_ = tensor;
  if (is_partial && library_.is_on_host()) {
    tensor = placed(tensor, /*is_usable=*/false, "");
    result_buffer_ = std::move(buffers_.back());
  } else if (library_.is_on_host() || result_.is_none()) {
    tensor.pack_strides();
    result_buffer_ = device_.allocate(tensor.memory().size().value());
    tensor.data = static_cast<std::byte*>(result_buffer_.data());
  }
  return tensor;
}

void Call::enqueue(const std::function<void(const detail::Allocate&)>& launches) {
  const auto run = [&] {
    const nb::gil_scoped_release others_may_run;
    launches([this](std::size_t bytes) { return scratch(bytes); });
  };
  try {
    run();
  } catch (const Error& error) {
    // A new kernel's code takes memory from the driver, and the library may have cached it all.
    if (error.code() != ErrorCode::out_of_memory || !library_.knows_stream()) throw;
    library_.free_cached_memory();
    run();
  }
}

DeviceSpan Call::scratch(std::size_t bytes) {
  // A call's launches follow one another on one stream, so they can all have the same memory.
  if (bytes <= scratch_.size()) return scratch_;
  if (!library_.knows_stream()) return scratch_ = buffers_.emplace_back(device_.allocate(bytes));
  const nb::gil_scoped_acquire in_python;
  // CuPy would hand the memory on after this call, though every replay of the graph writes it.
  if (!library_.allocates_for_graphs() && device_.backend().is_capturing(stream()))
    return scratch_ = graphs_scratch_.emplace(device_, stream(), bytes).span();
  return scratch_ = library_.scratch(bytes);
}

nb::object Call::finish() {
  if (library_.knows_stream() && !library_.holds_copy()) return result_;
  const Tensor& tensor = result_view_.value();
  {
    const nb::gil_scoped_release others_may_run;
    device_.synchronize(stream());
    if (library_.is_on_host()) {
      std::vector<std::byte> bytes(result_buffer_.size());
      device_.download(bytes.data(), result_buffer_, bytes.size());
      const std::byte* next = bytes.data();
      for_each_element(tensor, tensor.data, [&](std::byte* element) {
        std::memcpy(element, std::exchange(next, next + tensor.element_bytes()),
                    tensor.element_bytes());
      });
    }
  }
  return result_.is_none() ? library_.adopt(std::move(result_buffer_), tensor.shape, tensor.type)
                           : result_;
}

}  // namespace ptxgen::python
