// Kernels' attributes and occupancy, and the first half of a `<<<>>>`.

#include <algorithm>
#include <climits>
#include <vector>

#include "runtime/runtime.hpp"

using namespace ptxgen::stand_in;

namespace {

/// A launch's arguments may launch kernels themselves.
thread_local std::vector<cudaLaunchConfig_t> pending_launches;

}  // namespace

CUlaunchConfig ptxgen::stand_in::translated(const cudaLaunchConfig_t& config) {
  static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute));
  const auto [grid, block] = std::pair{config.gridDim, config.blockDim};
  return {grid.x,
          grid.y,
          grid.z,
          block.x,
          block.y,
          block.z,
          static_cast<unsigned>(std::min<size_t>(config.dynamicSmemBytes, UINT_MAX)),
          config.stream,
          reinterpret_cast<CUlaunchAttribute*>(config.attrs),
          config.numAttrs};
}

extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                                cudaStream_t stream) {
  pending_launches.push_back({grid, block, shared_bytes, stream, nullptr, 0});
  return 0;
}

extern "C" cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                                  cudaStream_t* stream) {
  if (pending_launches.empty()) return done(static_cast<CUresult>(cudaErrorMissingConfiguration));
  const cudaLaunchConfig_t& config = pending_launches.back();
  *grid = config.gridDim;
  *block = config.blockDim;
  *shared_bytes = config.dynamicSmemBytes;
  *stream = config.stream;
  pending_launches.pop_back();
  return cudaSuccess;
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* kernel, const void* function) {
  return done(cuKernelGetFunction(kernel, reinterpret_cast<CUkernel>(kernel_of(function))));
}

cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* function) {
  return cudaGetFuncBySymbol(reinterpret_cast<cudaFunction_t*>(kernel), function);
}

extern "C" cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* function) {
  return cudaGetKernel(kernel, function);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  if (attributes == nullptr) return done(CUDA_ERROR_INVALID_VALUE);
  cudaFuncAttributes& all = *attributes = {};
  CUresult result = CUDA_SUCCESS;
  const auto get = [&, kernel = kernel_of(function)](auto& field, CUfunction_attribute which) {
    int value = 0;
    if (result == CUDA_SUCCESS) result = cuFuncGetAttribute(&value, which, kernel);
    field = value;
  };
  get(all.sharedSizeBytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  get(all.maxThreadsPerBlock, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  get(all.numRegs, CU_FUNC_ATTRIBUTE_NUM_REGS);
  get(all.ptxVersion, CU_FUNC_ATTRIBUTE_PTX_VERSION);
  get(all.binaryVersion, CU_FUNC_ATTRIBUTE_BINARY_VERSION);
  get(all.maxDynamicSharedSizeBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  get(all.preferredShmemCarveout, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
  get(all.clusterDimMustBeSet, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET);
  get(all.requiredClusterWidth, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
  get(all.requiredClusterHeight, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT);
  get(all.requiredClusterDepth, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
  get(all.nonPortableClusterSizeAllowed, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
  return done(result);
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute which, int value) {
  return done(
      cuFuncSetAttribute(kernel_of(function), static_cast<CUfunction_attribute>(which), value));
}

cudaError_t cudaFuncSetCacheConfig(const void* function, cudaFuncCache choice) {
  return done(cuFuncSetCacheConfig(kernel_of(function), static_cast<CUfunc_cache>(choice)));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function,
                                                          int threads, size_t shared_bytes) {
  return done(cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel_of(function), threads,
                                                          shared_bytes));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks,
                                                                   const void* function,
                                                                   int threads, size_t shared_bytes,
                                                                   unsigned /*flags*/) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes);
}

cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void* function,
                                           const cudaLaunchConfig_t* config) {
  if (config == nullptr) return done(CUDA_ERROR_INVALID_VALUE);
  const CUlaunchConfig drivers = translated(*config);
  return done(cuOccupancyMaxActiveClusters(clusters, kernel_of(function), &drivers));
}
