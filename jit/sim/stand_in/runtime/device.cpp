// Errors, the device, streams and events.

#include <utility>

#include "error_names.hpp"
#include "runtime/runtime.hpp"

using ptxgen::stand_in::done;

namespace {

thread_local cudaError_t last_error = cudaSuccess;

}  // namespace

cudaError_t ptxgen::stand_in::done(CUresult result) {
  if (result != CUDA_SUCCESS) last_error = static_cast<cudaError_t>(result);
  return static_cast<cudaError_t>(result);
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }

const char* cudaGetErrorName(cudaError_t error) {
  const char* name = ptxgen::stand_in::name_of_error(error);
  return name == nullptr ? "unrecognized error code" : name;
}

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorMemoryAllocation: return "out of memory";
    default: return cudaGetErrorName(error);
  }
}

cudaError_t cudaDriverGetVersion(int* version) { return done(cuDriverGetVersion(version)); }
cudaError_t cudaRuntimeGetVersion(int* version) { return done(cuDriverGetVersion(version)); }
cudaError_t cudaGetDeviceCount(int* count) { return done(cuDeviceGetCount(count)); }
cudaError_t cudaGetDevice(int* device) { return done(cuCtxGetDevice(device)); }
cudaError_t cudaSetDevice(int device) { return done(cuDeviceGet(&device, device)); }
cudaError_t cudaInitDevice(int device, unsigned, unsigned) { return cudaSetDevice(device); }
cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return done(cuDevicePrimaryCtxSetFlags(0, flags));
}
cudaError_t cudaDeviceSynchronize() { return done(cuCtxSynchronize()); }
cudaError_t cudaDeviceReset() { return done(cuDevicePrimaryCtxReset(0)); }

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache choice) {
  return done(cuCtxSetCacheConfig(static_cast<CUfunc_cache>(choice)));
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return done(cuCtxSetLimit(static_cast<CUlimit>(limit), value));
}

cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  return done(cuCtxGetLimit(value, static_cast<CUlimit>(limit)));
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int device) {
  return done(cuDeviceGetAttribute(value, static_cast<CUdevice_attribute>(which), device));
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (properties == nullptr) return done(CUDA_ERROR_INVALID_VALUE);
  cudaDeviceProp& all = *properties = {};
  if (const CUresult result = cuDeviceGetName(all.name, sizeof all.name, device))
    return done(result);
  const auto get = [&](auto& field, cudaDeviceAttr which) {
    int value = 0;
    cudaDeviceGetAttribute(&value, which, device);
    field = value;
  };
  get(all.major, cudaDevAttrComputeCapabilityMajor);
  get(all.minor, cudaDevAttrComputeCapabilityMinor);
  get(all.multiProcessorCount, cudaDevAttrMultiProcessorCount);
  get(all.warpSize, cudaDevAttrWarpSize);
  get(all.maxThreadsPerBlock, cudaDevAttrMaxThreadsPerBlock);
  get(all.maxThreadsDim[0], cudaDevAttrMaxBlockDimX);
  get(all.maxThreadsDim[1], cudaDevAttrMaxBlockDimY);
  get(all.maxThreadsDim[2], cudaDevAttrMaxBlockDimZ);
  get(all.maxGridSize[0], cudaDevAttrMaxGridDimX);
  get(all.maxGridSize[1], cudaDevAttrMaxGridDimY);
  get(all.maxGridSize[2], cudaDevAttrMaxGridDimZ);
  get(all.maxThreadsPerMultiProcessor, cudaDevAttrMaxThreadsPerMultiProcessor);
  get(all.maxBlocksPerMultiProcessor, cudaDevAttrMaxBlocksPerMultiprocessor);
  get(all.regsPerBlock, cudaDevAttrMaxRegistersPerBlock);
  get(all.regsPerMultiprocessor, cudaDevAttrMaxRegistersPerMultiprocessor);
  get(all.sharedMemPerBlock, cudaDevAttrMaxSharedMemoryPerBlock);
  get(all.sharedMemPerBlockOptin, cudaDevAttrMaxSharedMemoryPerBlockOptin);
  get(all.sharedMemPerMultiprocessor, cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  get(all.reservedSharedMemPerBlock, cudaDevAttrReservedSharedMemoryPerBlock);
  get(all.totalConstMem, cudaDevAttrTotalConstantMemory);
  get(all.l2CacheSize, cudaDevAttrL2CacheSize);
  get(all.memPitch, cudaDevAttrMaxPitch);
  get(all.memoryBusWidth, cudaDevAttrGlobalMemoryBusWidth);
  get(all.textureAlignment, cudaDevAttrTextureAlignment);
  get(all.asyncEngineCount, cudaDevAttrAsyncEngineCount);
  get(all.canMapHostMemory, cudaDevAttrCanMapHostMemory);
  get(all.canUseHostPointerForRegisteredMem, cudaDevAttrCanUseHostPointerForRegisteredMem);
  get(all.clusterLaunch, cudaDevAttrClusterLaunch);
  get(all.concurrentKernels, cudaDevAttrConcurrentKernels);
  get(all.concurrentManagedAccess, cudaDevAttrConcurrentManagedAccess);
  get(all.cooperativeLaunch, cudaDevAttrCooperativeLaunch);
  get(all.hostRegisterSupported, cudaDevAttrHostRegisterSupported);
  get(all.managedMemory, cudaDevAttrManagedMemory);
  get(all.memoryPoolsSupported, cudaDevAttrMemoryPoolsSupported);
  get(all.unifiedAddressing, cudaDevAttrUnifiedAddressing);
  return done(cuDeviceTotalMem(&all.totalGlobalMem, device));
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return done(cuCtxGetStreamPriorityRange(least, greatest));
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return done(cuStreamCreate(stream, 0)); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return done(cuStreamCreate(stream, flags));
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return done(cuStreamCreateWithPriority(stream, flags, priority));
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return done(cuStreamDestroy(stream)); }

cudaError_t cudaEventCreate(cudaEvent_t* event) { return done(cuEventCreate(event, 0)); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return done(cuEventCreate(event, flags));
}

cudaError_t cudaEventDestroy(cudaEvent_t event) { return done(cuEventDestroy(event)); }
cudaError_t cudaEventQuery(cudaEvent_t event) { return done(cuEventQuery(event)); }
cudaError_t cudaEventSynchronize(cudaEvent_t event) { return done(cuEventSynchronize(event)); }

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return done(cuEventElapsedTime(milliseconds, start, end));
}

/// No stream ever captures, so the mode can stay as it is.
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode*) { return cudaSuccess; }

// Their header is a package of its own.
extern "C" cudaError_t cudaProfilerStart() { return cudaSuccess; }
extern "C" cudaError_t cudaProfilerStop() { return cudaSuccess; }
