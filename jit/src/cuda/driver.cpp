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

SharedLibrary open_library() try {
  return {"the CUDA driver (525 or later)", {"libcuda.so.1"}};
} catch (const Error& error) {
  throw NoGpu{error.what()};
}

class EntryPoints {
 public:
  EntryPoints() { open_library().bind(find_, "cuGetProcAddress_v2"); }

  /// Returns whether the driver has it.
  template <class FunctionPointer>
  bool bind(FunctionPointer& function, const char* name, int version) const {
    void* address = nullptr;
    if (find_(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr) ==
        CUDA_ERROR_STUB_LIBRARY) {
      throw NoGpu{"libcuda.so.1 is the toolkit's stub, and no driver"};
    }
    function = reinterpret_cast<FunctionPointer>(address);
    return address != nullptr;
  }

 private:
  PFN_cuGetProcAddress_v12000 find_ = nullptr;
};

/// Inlined, its frame would cost every call of the driver.
[[gnu::noinline]] Driver open_driver() {
  const EntryPoints entry_points;
  Driver driver;
  const auto need = [&](auto& function, const char* name, int version) {
    if (!entry_points.bind(function, name, version))
      fail(ErrorCode::unavailable, "the CUDA driver lacks {}", name);
  };
#define PTXGEN_BIND(name, version) need(driver.name, "cu" #name, version);
  PTXGEN_DRIVER_FUNCTIONS(PTXGEN_BIND)
#undef PTXGEN_BIND
#if CUDA_VERSION >= 12040
  entry_points.bind(driver.CtxGetDevResource, "cuCtxGetDevResource", 12040);
#endif
  const CUresult result = driver.Init(0);
  if (result == CUDA_SUCCESS) return driver;
  const std::string message = "cannot start the CUDA driver: " + describe(driver, result);
  if (result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY) throw NoGpu{message};
  throw Error{ErrorCode::device_failure, message};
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
