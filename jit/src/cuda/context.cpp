// Finds the one backend of each context, and makes a context current.

#include <map>
#include <mutex>

#include <ptxgen/detail/cuda.hpp>
#include <ptxgen/support/fail.hpp>

#include "cuda/cuda_backend.hpp"

namespace ptxgen {
namespace {

using detail::check;
using detail::cu;

// The tables below are never destroyed: the driver may have shut down before statics are.

/// A context keeps its handle through a reset, and a new one may get that of a destroyed one. But
/// no id is used twice.
Device device_of(CUcontext context) {
  static auto& mutex = *new std::mutex;
  static auto& backends = *new std::map<std::uint64_t, std::shared_ptr<detail::CudaBackend>>;
  unsigned long long id = 0;
  check(cu().CtxGetId(context, &id), "identify the context");
  const std::lock_guard lock{mutex};
  if (const auto found = backends.find(id); found != backends.end()) return Device{found->second};

  const detail::ContextScope scope{context};
  for (const auto& [other_id, other] : backends) other->free_what_outlived_context();
  auto backend = std::make_shared<detail::CudaBackend>(context, id);
  backends.emplace(id, backend);
  return Device{std::move(backend)};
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

CUdevice gpu_of(int ordinal) {
  const int count = gpu_count();
  require(ordinal >= 0 && ordinal < count, "the GPU's ordinal is {}, but must be 0 to {}", ordinal,
          count - 1);
  CUdevice gpu = 0;
  check(cu().DeviceGet(&gpu, ordinal), "find the GPU");
  return gpu;
}

CUcontext primary_context(CUdevice gpu) {
  static auto& mutex = *new std::mutex;
  static auto& contexts = *new std::map<CUdevice, CUcontext>;
  std::unique_lock lock{mutex};
  unsigned long long id = 0;
  CUcontext context = contexts[gpu];
  if (context != nullptr && cu().CtxGetId(context, &id) == CUDA_SUCCESS) return context;
  // Retaining it also starts it anew after a reset. That is slow, so other GPUs must not wait.
  lock.unlock();
  check(cu().DevicePrimaryCtxRetain(&context, gpu), "create a context");
  lock.lock();
  return contexts[gpu] = context;
}

}  // namespace

int Device::count() try { return gpu_count(); } catch (const detail::NoGpu&) {
  return 0;
}

Device Device::cuda(int ordinal) { return device_of(primary_context(gpu_of(ordinal))); }

Device Device::current() {
  CUcontext context = current_context();
  return context == nullptr ? cuda(0) : device_of(context);
}

Device detail::device_of_stream(int ordinal, Stream stream) {
  // Asking the driver for the legacy stream's context can spoil another thread's capture.
  if (stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD) {
    CUdevice gpu = 0;
    const bool is_on_gpu = cu().CtxGetDevice(&gpu) == CUDA_SUCCESS && gpu == gpu_of(ordinal);
    return is_on_gpu ? Device::current() : Device::cuda(ordinal);
  }
  CUcontext context = nullptr;
  check(cu().StreamGetCtx(stream, &context), "find the stream's context");
  return device_of(context);
}

detail::ContextScope::ContextScope(CUctx_st* context) : pushed_{current_context() != context} {
  if (pushed_) check(cu().CtxPushCurrent(context), "make the context current");
}

detail::ContextScope::ContextScope(const Device& device) : ContextScope{context_of(device)} {}

detail::ContextScope::~ContextScope() {
  if (pushed_) cu().CtxPopCurrent(nullptr);
}

}  // namespace ptxgen
