#include "library.hpp"

#include <algorithm>
#include <bit>

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <ptxgen/support/fail.hpp>

namespace ptxgen::python {
namespace {

/// What is slow enough to be written in Python.
nb::object helper(const char* name) { return nb::module_::import_("ptxgen._arrays").attr(name); }

/// Null unless the program has imported it.
nb::handle torch() {
  static const nb::handle kName = PyUnicode_InternFromString("torch");
  return PyDict_GetItem(PyImport_GetModuleDict(), kName.ptr());
}

nb::object tensor_type() {
  static const nb::handle kName = PyUnicode_InternFromString("Tensor");
  return torch().attr(kName);
}

bool is_torch(nb::handle object) {
  const nb::handle module = torch();
  return module.is_valid() && !module.is_none() && nb::isinstance(object, tensor_type());
}

/// A library's own functions, which cost a small part of what `__dlpack__` does. Only PyTorch's are
/// used, since a call that does not wait also needs the library's allocator.
const DLPackExchangeAPI* exchange_of(nb::handle object) {
  if (!is_torch(object)) return nullptr;
  constexpr const char* kCapsule = "dlpack_exchange_api";
  static const nb::handle kAttribute = PyUnicode_InternFromString("__dlpack_c_exchange_api__");
  const nb::object capsule = nb::getattr(object.type(), kAttribute, nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), kCapsule) == 0) return nullptr;
  const auto* header =
      static_cast<const DLPackExchangeAPIHeader*>(PyCapsule_GetPointer(capsule.ptr(), kCapsule));
  while (header != nullptr && header->version.major != DLPACK_MAJOR_VERSION)
    header = header->prev_api;
  const auto* exchange = reinterpret_cast<const DLPackExchangeAPI*>(header);
  return exchange != nullptr && exchange->dltensor_from_py_object_no_sync != nullptr ? exchange
                                                                                     : nullptr;
}

void raise_unless_zero(int result) {
  if (result != 0) throw nb::python_error{};
}

/// The kind is a plain number, as a library may know kinds that our DLPack does not.
DLDevice plain_place(int kind, int ordinal, std::string_view name) {
  switch (kind) {
    case kDLCPU:
    case kDLCUDAHost: return {kDLCPU, 0};
    case kDLCUDA:
    case kDLCUDAManaged: return {kDLCUDA, ordinal};
    default:
      fail(ErrorCode::unsupported,
           "{} is on a device of DLPack's kind {}, which is not CUDA or the CPU", name, kind);
  }
}

DLDevice place_of(const DLTensor& tensor, std::string_view name) {
  return plain_place(tensor.device.device_type, tensor.device.device_id, name);
}

DLDevice place_of(nb::handle object, std::string_view name) {
  if (!nb::hasattr(object, "__dlpack_device__")) {
    const std::string message = formatted("{} is a {}, but must be a tensor with DLPack's methods",
                                          name, nb::inst_name(object).c_str());
    throw nb::type_error(message.c_str());
  }
  const auto [kind, ordinal] = nb::cast<std::pair<int, int>>(helper("place_of")(object));
  return plain_place(kind, ordinal, name);
}

std::string to_string(DLDevice place) {
  return place.device_type == kDLCPU ? "the CPU" : formatted("cuda:{}", place.device_id);
}

nb::object tuple_of(const Axes& axes) {
  nb::object tuple = nb::steal(PyTuple_New(axes.size()));
  if (!tuple.is_valid()) throw nb::python_error{};
  for (int axis = 0; axis < axes.size(); ++axis)
    PyTuple_SetItem(tuple.ptr(), axis, nb::int_(axes[axis]).release().ptr());
  return tuple;
}

/// How PyTorch's compiled graphs allocate on the current GPU. It takes a third of `new_empty`'s
/// time.
struct DirectAllocator {
  nb::handle current_gpu;
  nb::handle empty_strided;
};

const DirectAllocator& direct_allocator() {
  static DirectAllocator found;  // Under the GIL, which a guarded initialisation could deadlock on.
  if (found.current_gpu.is_valid()) return found;
  const nb::object core = torch().attr("_C");
  nb::object empty_strided = core.attr("_dynamo").attr("guards").attr("_empty_strided_cuda");
  return found = {nb::getattr(core, "_cuda_getDevice").release(), empty_strided.release()};
}

Axes strides_in_c_order(const Axes& shape) {
  Axes strides = shape;
  std::int64_t count = 1;
  for (int axis = shape.size() - 1; axis >= 0; count *= std::max<std::int64_t>(shape[axis--], 1))
    strides[axis] = count;
  return strides;
}

}  // namespace

Library::Library(nb::handle first, std::string_view name)
    : first_{first}, first_name_{name}, exchange_{exchange_of(first)} {
  if (exchange_ == nullptr) {
    place_ = place_of(first, name);
    if (is_on_host()) return;
    if (const auto address = nb::cast<std::optional<std::uintptr_t>>(
            helper("current_stream")(first, place_.device_id)))
      stream_ = std::bit_cast<Stream>(*address);
    return;
  }
  DLTensor description;
  raise_unless_zero(exchange_->dltensor_from_py_object_no_sync(first.ptr(), &description));
  place_ = place_of(description, name);
  first_type_ = description.dtype;
  if (is_on_host()) return;
  void* stream = nullptr;
  raise_unless_zero(exchange_->current_work_stream(place_.device_type, place_.device_id, &stream));
  stream_ = static_cast<Stream>(stream);
}

Tensor Library::view(nb::handle object, std::string_view name, bool is_written) {
  return {name, describe(object, name, is_written)};
}

DLTensor Library::describe(nb::handle object, std::string_view name, bool is_written) {
  const auto check_place = [&](DLDevice place) {
    if (place.device_type == place_.device_type && place.device_id == place_.device_id) return;
    fail(ErrorCode::invalid_argument, "{} is on {}, but {} is on {}", name, to_string(place),
         first_name_, to_string(place_));
  };
  if (exchange_ != nullptr &&
      (object.type().is(first_.type()) || exchange_of(object) == exchange_)) {
    DLTensor description;
    raise_unless_zero(exchange_->dltensor_from_py_object_no_sync(object.ptr(), &description));
    check_place(place_of(description, name));
    return description;
  }

  // A capsule that is not consumed releases its tensor when it goes.
  check_place(place_of(object, name));
  require(!is_written || !nb::cast<bool>(helper("is_immutable")(object)),
          "{} is an array of JAX, which cannot be changed", name);
  const std::optional<std::uintptr_t> address =
      is_on_host() ? std::nullopt : std::optional{std::bit_cast<std::uintptr_t>(stream())};
  PyObject* capsule = held_.emplace_back(helper("capsule_of")(object, address)).ptr();
  if (PyCapsule_IsValid(capsule, "dltensor") != 0)
    return static_cast<const DLManagedTensor*>(PyCapsule_GetPointer(capsule, "dltensor"))
        ->dl_tensor;
  const auto* managed = static_cast<const DLManagedTensorVersioned*>(
      PyCapsule_GetPointer(capsule, "dltensor_versioned"));
  if (managed == nullptr) throw nb::python_error{};
  require(managed->version.major == DLPACK_MAJOR_VERSION, "{} is of DLPack {}, but must be of {}",
          name, managed->version.major, DLPACK_MAJOR_VERSION);
  require(!is_written || (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) == 0, "{} is read-only",
          name);
  if ((managed->flags & DLPACK_FLAG_BITMASK_IS_COPIED) != 0) {
    require(!is_written, "{} can be shared only as a copy, so the result would not reach it", name);
    holds_copy_ = true;
  }
  return managed->dl_tensor;
}

bool Library::allocates_for_graphs() const { return exchange_ != nullptr || is_torch(first_); }

DeviceSpan Library::scratch(std::size_t bytes) {
  const nb::object memory =
      held_.emplace_back(allocate({static_cast<std::int64_t>(bytes)}, kBytes));
  return view(memory, "scratch", /*is_written=*/true).memory();
}

void Library::free_cached_memory() const { helper("free_cached_memory")(first_); }

nb::object Library::allocate(const Axes& shape, DLDataType type) const {
  if (exchange_ == nullptr)
    return helper("empty")(first_, tuple_of(shape), name_of(type), is_on_host());
  // A tensor from DLPack would not count as the allocator's own, which streams and graphs rely on.
  static const nb::handle kDtype = PyUnicode_InternFromString("dtype");
  const nb::object dtype = type == first_type_ ? nb::getattr(first_, kDtype)
                                               : nb::getattr(torch(), name_of(type).c_str());
  if (!is_on_host() && first_.type().is(tensor_type())) {
    const auto& [current_gpu, empty_strided] = direct_allocator();
    if (nb::cast<int>(current_gpu()) == ordinal())
      return empty_strided(tuple_of(shape), tuple_of(strides_in_c_order(shape)), dtype);
  }
  return first_.attr("new_empty")(tuple_of(shape), nb::arg("dtype") = dtype);
}

nb::object Library::adopt(Buffer buffer, const Axes& shape, DLDataType type) const {
  auto owned = std::make_unique<Buffer>(std::move(buffer));
  const nb::capsule owner{owned.get(),
                          [](void* each) noexcept { delete static_cast<Buffer*>(each); }};
  const std::vector<std::size_t> sizes{shape.begin(), shape.end()};
  const nb::ndarray<nb::array_api> array{owned.release()->data(),
                                         sizes.size(),
                                         sizes.data(),
                                         owner,
                                         nullptr,
                                         {type.code, type.bits, type.lanes},
                                         place_.device_type,
                                         place_.device_id};
  return helper("adopted")(first_, nb::cast(array));
}

}  // namespace ptxgen::python
