#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

/// The runtime's API on top of the driver's. The two have the same handles, and the same numbers
/// for errors, flags and attributes.
namespace ptxgen::stand_in {

/// What a call returns, which also becomes the thread's last error if it is one.
cudaError_t done(CUresult result);

/// The kernel of a `__global__` function on the host. A driver's handle stands for itself.
[[nodiscard]] CUfunction kernel_of(const void* function);

/// Where `bytes` at `offset` of a `__device__` variable are.
[[nodiscard]] cudaError_t locate_symbol(void** address, const void* symbol, size_t offset,
                                        size_t bytes);

[[nodiscard]] CUlaunchConfig translated(const cudaLaunchConfig_t& config);

inline CUdeviceptr address_of(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

inline CUdeviceptr* as_address(void** pointer) { return reinterpret_cast<CUdeviceptr*>(pointer); }

}  // namespace ptxgen::stand_in
