// Functions and errors by their names.

#include <cuda.h>
#include <dlfcn.h>

#include <array>
#include <string>

#include "driver/process.hpp"
#include "error_names.hpp"

namespace {

struct Revision {
  std::string_view name;
  int since = 0;
  const char* suffix = "";
};

/// A function's `_v2` is older than any version that we serve, except for these. Newest first.
constexpr std::array kRevisions{
    Revision{"cuCtxCreate", 13000, "_v4"},      Revision{"cuCtxCreate", 11040, "_v3"},
    Revision{"cuCtxCreate", 0, "_v2"},          Revision{"cuCtxGetDevice", 13000, "_v2"},
    Revision{"cuCtxSynchronize", 13000, "_v2"}, Revision{"cuGetProcAddress", 12000, "_v2"},
    Revision{"cuMemAdvise", 12020, "_v2"},      Revision{"cuMemPrefetchAsync", 12020, "_v2"},
    Revision{"cuStreamGetCtx", 12050, "_v2"}};

void* exported(const std::string& symbol) {
  static void* const self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  return dlsym(self, symbol.c_str());
}

std::string symbol_of(const std::string& name, int version) {
  bool is_listed = false;
  for (const Revision& revision : kRevisions) {
    is_listed |= revision.name == name;
    if (revision.name == name && version >= revision.since) return name + revision.suffix;
  }
  return !is_listed && exported(name + "_v2") != nullptr ? name + "_v2" : name;
}

}  // namespace

CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* status) {
  if (name == nullptr || function == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const std::string symbol = symbol_of(name, version);
  *function = symbol.starts_with("cu") ? exported(symbol) : nullptr;
  for (const char* suffix : {"_ptds", "_ptsz"}) {
    if (flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM && exported(symbol + suffix))
      *function = exported(symbol + suffix);
  }
  if (status != nullptr)
    *status = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  return CUDA_SUCCESS;
}

/// Only NVIDIA's own libraries know what these tables hold.
CUresult cuGetExportTable(const void** /*table*/, const CUuuid* /*id*/) {
  ptxgen::stand_in::refuse(
      "the program has a CUDA runtime of its own, which needs a real driver. Link it with "
      "`nvcc -cudart shared` from CUDA 13, or set CMAKE_CUDA_RUNTIME_LIBRARY to Shared. Libraries "
      "such as cuBLAS have one built in, and cannot be simulated");
}

CUresult cuGetErrorName(CUresult result, const char** name) {
  *name = ptxgen::stand_in::name_of_error(result);
  return *name == nullptr ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult result, const char** text) {
  return cuGetErrorName(result, text);
}

#undef cuGetProcAddress
extern "C" CUresult cuGetProcAddress(const char* name, void** function, int version,
                                     cuuint64_t flags) {
  return cuGetProcAddress_v2(name, function, version, flags, nullptr);
}
