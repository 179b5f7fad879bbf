// A `libcuda.so.1` with one H100 that runs nothing. STAND_IN says what is wrong with it:
//   old             it is of CUDA 12.0, and takes neither later PTX nor cubins of CUDA 13
//   behind          it takes no PTX of the version in question, but any cubin
//   no_jit          its JIT is turned off
//   missing_symbol  it lacks cuLaunchKernelEx
//   out_of_memory   it has no room for a module

#include <cstdlib>
#include <cstring>
#include <map>
#include <string_view>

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
  const bool is_too_new =
      is("behind") || (is("old") && std::strstr(image, ".version 8.1") != nullptr);
  return is_too_new ? CUDA_ERROR_UNSUPPORTED_PTX_VERSION : give_handle(module);
}

CUresult driver_version(int* version) {
  *version = is("old") ? 12000 : 13000;
  return CUDA_SUCCESS;
}

CUresult context_id(CUcontext /*context*/, unsigned long long* id) {
  return give<unsigned long long, 1>(id);
}

template <class Function>
void* address_of(Function* function) {
  return reinterpret_cast<void*>(function);
}

}  // namespace

// On x86-64 a function may leave out the arguments at the end that it does not read.
extern "C" CUresult cuGetProcAddress_v2(const char* symbol, void** pfn, int /*version*/,
                                        cuuint64_t /*flags*/,
                                        CUdriverProcAddressQueryResult* /*status*/) {
  const std::map<std::string_view, void*> functions{
      {"cuGetErrorName", address_of(error_name)},
      {"cuGetErrorString", address_of(error_name)},
      {"cuDriverGetVersion", address_of(driver_version)},
      {"cuDeviceGetCount", address_of(give<int, 1>)},
      {"cuDeviceGetAttribute", address_of(attribute)},
      {"cuDevicePrimaryCtxRetain", address_of(give_handle)},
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
