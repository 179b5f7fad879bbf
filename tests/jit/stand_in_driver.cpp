// A `libcuda.so.1` with one H100 that runs nothing. STAND_IN says what is wrong with it:
//   old             it is of CUDA 12.0, and takes neither later PTX nor cubins of CUDA 13
//   behind          it takes no PTX of the version in question, but any cubin
//   no_jit          its JIT is turned off
//   missing_symbol  it lacks cuLaunchKernelEx
//   out_of_memory   it has no room for a module
//   no_device       it has no GPU
//   stub            it is the toolkit's stub, and every function fails
//   mismatch        it does not start, as its kernel module is of another version
//   green           its context has 16 of the SMs
//   capturing       another thread captures a graph, and it says so if a call spoils that

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string_view>
#include <utility>

#include <cuda.h>

namespace {

bool is(std::string_view fault) {
  const char* chosen = std::getenv("STAND_IN");
  return chosen != nullptr && chosen == fault;
}

int token = 0;

CUresult succeed() { return CUDA_SUCCESS; }

template <class T, T kValue>
CUresult give(T* result) {
  *result = kValue;
  return CUDA_SUCCESS;
}

CUresult give_handle(void** handle) {
  *handle = &token;
  return CUDA_SUCCESS;
}

CUresult error_name(CUresult error, const char** name) {
  *name = error == CUDA_ERROR_UNSUPPORTED_PTX_VERSION    ? "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"
          : error == CUDA_ERROR_JIT_COMPILATION_DISABLED ? "CUDA_ERROR_JIT_COMPILATION_DISABLED"
          : error == CUDA_ERROR_OUT_OF_MEMORY            ? "CUDA_ERROR_OUT_OF_MEMORY"
                                                         : "CUDA_ERROR_INVALID_IMAGE";
  return CUDA_SUCCESS;
}

CUresult attribute(int* value, CUdevice_attribute which) {
  *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR            ? 9
           : which == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT              ? 132
           : which == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN ? 227 << 10
           : which == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED            ? 1
           : which == CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE                 ? 2'619'000
           : which == CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH           ? 5120
           : which == CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE                     ? 50 << 20
                                                                            : 0;
  return CUDA_SUCCESS;
}

CUresult load_module(void** module, const char* image) {
  constexpr int kAbiVersion = 8;
  if (is("out_of_memory")) return CUDA_ERROR_OUT_OF_MEMORY;
  if (std::strncmp(image, "\177ELF", 4) == 0)
    return is("old") && image[kAbiVersion] >= 8 ? CUDA_ERROR_INVALID_IMAGE : give_handle(module);
  if (is("no_jit")) return CUDA_ERROR_JIT_COMPILATION_DISABLED;
  const char* version = std::strstr(image, ".version ");
  const bool is_too_new = is("behind") || (is("old") && version != nullptr &&
                                           std::strncmp(version, ".version 8.0", 12) > 0);
  return is_too_new ? CUDA_ERROR_UNSUPPORTED_PTX_VERSION : give_handle(module);
}

CUresult driver_version(int* version) {
  *version = is("old") ? 12000 : 13000;
  return CUDA_SUCCESS;
}

CUresult start() {
  return is("no_device")  ? CUDA_ERROR_NO_DEVICE
         : is("mismatch") ? CUDA_ERROR_SYSTEM_DRIVER_MISMATCH
                          : CUDA_SUCCESS;
}

// As on an H100, a reset keeps the context's handle and the pool's memory, and changes the id.

unsigned long long context = 1;
bool is_active = false;

CUresult retain_context(void** handle) {
  is_active = true;
  return give_handle(handle);
}

CUresult context_id(CUcontext /*context*/, unsigned long long* id) {
  *id = context;
  return is_active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult context_sms(CUcontext /*context*/, CUdevResource* resource) {
  resource->type = CU_DEV_RESOURCE_TYPE_SM;
  resource->sm.smCount = is("green") ? 16 : 132;
  return CUDA_SUCCESS;
}

thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUresult exchange_capture_mode(CUstreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return CUDA_SUCCESS;
}

CUresult unsafe_call() {
  if (is("capturing") && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED)
    std::puts("the capture is spoiled");
  return CUDA_SUCCESS;
}

struct Allocation {
  std::size_t bytes;
  bool is_pooled;
};

std::map<CUdeviceptr, Allocation> allocations;

/// It takes the lowest free address.
template <bool kIsPooled>
CUresult allocate(CUdeviceptr* address, std::size_t bytes) {
  constexpr CUdeviceptr kApart = CUdeviceptr{1} << 36;
  *address = kApart;
  while (!allocations.emplace(*address, Allocation{bytes, kIsPooled}).second) *address += kApart;
  return unsafe_call();
}

CUresult release(CUdeviceptr address) {
  allocations.erase(address);
  return unsafe_call();
}

CUresult count_memory(std::size_t* free) {
  *free = std::size_t{80} << 30;
  for (const auto& [address, allocation] : allocations) *free -= allocation.bytes;
  return CUDA_SUCCESS;
}

CUresult touch(CUdeviceptr address) {
  return allocations.contains(address) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

template <class Function>
void* address_of(Function* function) {
  return reinterpret_cast<void*>(function);
}

}  // namespace

extern "C" CUresult cuDevicePrimaryCtxReset_v2(CUdevice /*dev*/) {
  is_active = false;
  ++context;
  std::erase_if(allocations, [](const auto& each) { return !each.second.is_pooled; });
  return CUDA_SUCCESS;
}

// On x86-64 a function may leave out the arguments at the end that it does not read.
extern "C" CUresult cuGetProcAddress_v2(const char* symbol, void** pfn, int /*version*/,
                                        cuuint64_t /*flags*/,
                                        CUdriverProcAddressQueryResult* /*status*/) {
  if (is("stub")) return CUDA_ERROR_STUB_LIBRARY;
  const std::map<std::string_view, void*> functions{
      {"cuGetErrorName", address_of(error_name)},
      {"cuGetErrorString", address_of(error_name)},
      {"cuDriverGetVersion", address_of(driver_version)},
      {"cuDeviceGetCount", address_of(give<int, 1>)},
      {"cuDeviceGetAttribute", address_of(attribute)},
      {"cuInit", address_of(start)},
      {"cuDevicePrimaryCtxRetain", address_of(retain_context)},
      {"cuCtxGetDevResource", is("old") ? nullptr : address_of(context_sms)},
      {"cuThreadExchangeStreamCaptureMode", address_of(exchange_capture_mode)},
      {"cuMemAlloc", address_of(allocate<false>)},
      {"cuMemAllocAsync", address_of(allocate<true>)},
      {"cuMemFree", address_of(release)},
      {"cuMemFreeAsync", address_of(release)},
      {"cuMemGetInfo", address_of(count_memory)},
      {"cuMemsetD8Async", address_of(touch)},
      {"cuStreamCreate", address_of(give_handle)},
      {"cuStreamSynchronize", address_of(unsafe_call)},
      {"cuCtxGetId", address_of(context_id)},
      {"cuModuleLoadDataEx", address_of(load_module)},
      {"cuModuleGetFunction", address_of(give_handle)},
      {"cuOccupancyMaxActiveBlocksPerMultiprocessor", address_of(give<int, 1>)},
      {"cuOccupancyMaxActiveClusters", address_of(give<int, 132>)},
      {"cuLaunchKernelEx", is("missing_symbol") ? nullptr : address_of(succeed)}};
  const auto found = functions.find(symbol);
  *pfn = found == functions.end() ? address_of(succeed) : found->second;
  return CUDA_SUCCESS;
}
