// Finds the one backend of each context, and makes a context current.

#include <ptxgen/detail/cuda.hpp>
#include <ptxgen/support/fail.hpp>

#include "cuda/cuda_backend.hpp"

namespace ptxgen {
namespace {

using detail::check;
using detail::cu;

// The tables below are never destroyed: the driver may have shut down before statics are.

Device device_of(CUcontext context) {
  // A destroyed context's handle may be used again, but its id is not.
  static auto& devices = *new detail::OnceMap<unsigned long long, Device>;
  unsigned long long id = 0;
  check(cu().CtxGetId(context, &id), "identify the context");
  return devices.get(id, [&] { return Device{std::make_shared<detail::CudaBackend>(context)}; });
}

CUcontext current_context() {
  CUcontext context = nullptr;
  check(cu().CtxGetCurrent(&context), "read the current context");
  return context;
}

int gpu_count() {
  int count = 0;
  check(cu().DeviceGetCount(&count), "count the GPUs");
  return count;
}

CUcontext context_of(const Device& device) {
  const auto* backend = dynamic_cast<const detail::CudaBackend*>(&device.backend());
  if (backend == nullptr) {
    fail(ErrorCode::unsupported, "the device is {}, but this needs a real GPU", device.info().name);
  }
  return backend->context();
}

}  // namespace

int Device::count() {
  try {
    return gpu_count();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unavailable) throw;
    return 0;
  }
}

Device Device::cuda(int ordinal) {
  static auto& primary_contexts = *new detail::OnceMap<int, CUcontext>;
  const int count = gpu_count();
  require(ordinal >= 0 && ordinal < count, "the GPU's ordinal is {}, but must be 0 to {}", ordinal,
          count - 1);
  return device_of(primary_contexts.get(ordinal, [&] {
    CUdevice device = 0;
    check(cu().DeviceGet(&device, ordinal), "find the GPU");
    CUcontext context = nullptr;
    check(cu().DevicePrimaryCtxRetain(&context, device), "create a context");
    return context;
  }));
}

Device Device::current() {
  CUcontext context = current_context();
  return context == nullptr ? cuda(0) : device_of(context);
}

detail::ContextScope::ContextScope(CUctx_st* context) : pushed_{current_context() != context} {
  if (pushed_) check(cu().CtxPushCurrent(context), "make the context current");
}

detail::ContextScope::ContextScope(const Device& device) : ContextScope{context_of(device)} {}

detail::ContextScope::~ContextScope() {
  if (pushed_) cu().CtxPopCurrent(nullptr);
}

}  // namespace ptxgen
