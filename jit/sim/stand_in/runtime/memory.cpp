// Allocating memory, and asking about it.

#include <array>

#include "runtime/runtime.hpp"

using namespace ptxgen::stand_in;

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) { return done(cuMemGetInfo(free, total)); }

cudaError_t cudaMalloc(void** start, size_t bytes) {
  return done(cuMemAlloc(as_address(start), bytes));
}

cudaError_t cudaMallocPitch(void** start, size_t* pitch, size_t width, size_t height) {
  return done(cuMemAllocPitch(as_address(start), pitch, width, height, sizeof(int)));
}

cudaError_t cudaMallocManaged(void** start, size_t bytes, unsigned flags) {
  return done(cuMemAllocManaged(as_address(start), bytes, flags));
}

cudaError_t cudaMallocHost(void** start, size_t bytes) {
  return done(cuMemAllocHost(start, bytes));
}

cudaError_t cudaHostAlloc(void** start, size_t bytes, unsigned flags) {
  return done(cuMemHostAlloc(start, bytes, flags));
}

cudaError_t cudaHostRegister(void* start, size_t bytes, unsigned flags) {
  return done(cuMemHostRegister(start, bytes, flags));
}

cudaError_t cudaFree(void* start) { return done(cuMemFree(address_of(start))); }
cudaError_t cudaFreeHost(void* start) { return done(cuMemFreeHost(start)); }
cudaError_t cudaHostUnregister(void* start) { return done(cuMemHostUnregister(start)); }

cudaError_t cudaHostGetDevicePointer(void** on_device, void* on_host, unsigned flags) {
  return done(cuMemHostGetDevicePointer(as_address(on_device), on_host, flags));
}

cudaError_t cudaMemAdvise(const void* start, size_t bytes, cudaMemoryAdvise advice,
                          cudaMemLocation /*location*/) {
  return done(cuMemAdvise(address_of(start), bytes, static_cast<CUmem_advise>(advice), {}));
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  if (attributes == nullptr) return done(CUDA_ERROR_INVALID_VALUE);
  cudaPointerAttributes& all = *attributes = {};
  int is_managed = 0;
  std::array which{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                   CU_POINTER_ATTRIBUTE_HOST_POINTER, CU_POINTER_ATTRIBUTE_IS_MANAGED};
  std::array<void*, which.size()> results{&all.type, static_cast<void*>(&all.devicePointer),
                                          static_cast<void*>(&all.hostPointer), &is_managed};
  const CUresult result =
      cuPointerGetAttributes(which.size(), which.data(), results.data(), address_of(pointer));
  if (is_managed != 0) all.type = cudaMemoryTypeManaged;
  return done(result);
}
