#include "cuda/driver.hpp"

#include <ptxgen/detail/cuda.hpp>
#include <ptxgen/detail/shared_library.hpp>
#include <ptxgen/support/fail.hpp>

namespace ptxgen::detail {
namespace {

std::string describe(const Driver& driver, CUresult result) {
  const char* name = nullptr;
  const char* text = nullptr;
  driver.GetErrorName(result, &name);
  driver.GetErrorString(result, &text);
  if (name == nullptr || text == nullptr) {
    return formatted("driver error {}", static_cast<int>(result));
  }
  return formatted("{} ({})", text, name);
}

class EntryPoints {
 public:
  EntryPoints() {
    SharedLibrary{"the CUDA driver (525 or later)", {"libcuda.so.1"}}.bind(find_,
                                                                           "cuGetProcAddress_v2");
  }

  template <class FunctionPointer>
  void bind(FunctionPointer& function, const char* name, int version) const {
    void* address = nullptr;
    find_(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
    if (address == nullptr) fail(ErrorCode::unavailable, "the CUDA driver lacks {}", name);
    function = reinterpret_cast<FunctionPointer>(address);
  }

 private:
  PFN_cuGetProcAddress_v12000 find_ = nullptr;
};

/// Inlined, its frame would cost every call of the driver.
[[gnu::noinline]] Driver open_driver() {
  const EntryPoints entry_points;
  Driver driver;
#define PTXGEN_BIND(name, version) entry_points.bind(driver.name, "cu" #name, version);
  PTXGEN_DRIVER_FUNCTIONS(PTXGEN_BIND)
#undef PTXGEN_BIND
  if (const CUresult result = driver.Init(0); result != CUDA_SUCCESS) {
    fail(ErrorCode::unavailable, "cannot start the CUDA driver: {}", describe(driver, result));
  }
  return driver;
}

ErrorCode code_of(CUresult result) {
  switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY: return ErrorCode::out_of_memory;
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_NOT_FOUND: return ErrorCode::compile_failed;
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_JIT_COMPILATION_DISABLED: return ErrorCode::unavailable;
    default: return ErrorCode::device_failure;
  }
}

}  // namespace

const Driver& cu() {
  static const Driver driver = open_driver();
  return driver;
}

void check(CUresult result, std::string_view action) {
  if (result != CUDA_SUCCESS)
    fail(code_of(result), "cannot {}: {}", action, describe(cu(), result));
}

int driver_version() {
  int version = 0;
  check(cu().DriverGetVersion(&version), "read the driver's version");
  return version;
}

}  // namespace ptxgen::detail
