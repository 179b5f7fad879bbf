// All that goes into a stream. It is compiled twice, and with CUDA_API_PER_THREAD_DEFAULT_STREAM,
// NVIDIA's headers give these functions and the driver's their second names.

#include "runtime/runtime.hpp"

using namespace ptxgen::stand_in;

namespace {

CUDA_MEMCPY2D rows_of(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                      size_t height) {
  CUDA_MEMCPY2D rows{};
  rows.srcMemoryType = rows.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  rows.srcDevice = address_of(from);
  rows.srcPitch = from_pitch;
  rows.dstDevice = address_of(to);
  rows.dstPitch = to_pitch;
  rows.WidthInBytes = width;
  rows.Height = height;
  return rows;
}

template <class Copy>
cudaError_t with_symbol(const void* symbol, size_t offset, size_t bytes, const Copy& copy) {
  void* address = nullptr;
  const cudaError_t error = locate_symbol(&address, symbol, offset, bytes);
  return error != cudaSuccess ? error : copy(address);
}

unsigned char low_byte(int value) { return static_cast<unsigned char>(value); }

}  // namespace

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function,
                                void** arguments) {
  if (config == nullptr) return done(CUDA_ERROR_INVALID_VALUE);
  const CUlaunchConfig drivers = translated(*config);
  return done(cuLaunchKernelEx(&drivers, kernel_of(function), arguments, nullptr));
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  const cudaLaunchConfig_t config{grid, block, shared_bytes, stream, nullptr, 0};
  return cudaLaunchKernelExC(&config, function, arguments);
}

/// The second half of a `<<<>>>`.
extern "C" cudaError_t __CUDART_API_PTSZ(__cudaLaunchKernel)(cudaKernel_t kernel, dim3 grid,
                                                             dim3 block, void** arguments,
                                                             size_t shared_bytes,
                                                             cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block,
                                        void** arguments, size_t shared_bytes,
                                        cudaStream_t stream) {
  cudaLaunchAttribute together{cudaLaunchAttributeCooperative, {}, {.cooperative = 1}};
  const cudaLaunchConfig_t config{grid, block, shared_bytes, stream, &together, 1};
  return cudaLaunchKernelExC(&config, function, arguments);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return done(cuLaunchHostFunc(stream, function, data));
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void* data,
                                  unsigned flags) {
  return done(
      cuStreamAddCallback(stream, reinterpret_cast<CUstreamCallback>(function), data, flags));
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/) {
  return done(cuMemcpy(address_of(to), address_of(from), bytes));
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  return done(cuMemcpyAsync(address_of(to), address_of(from), bytes, stream));
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind /*kind*/) {
  const CUDA_MEMCPY2D rows = rows_of(to, to_pitch, from, from_pitch, width, height);
  return done(cuMemcpy2D(&rows));
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind /*kind*/,
                              cudaStream_t stream) {
  const CUDA_MEMCPY2D rows = rows_of(to, to_pitch, from, from_pitch, width, height);
  return done(cuMemcpy2DAsync(&rows, stream));
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                               cudaMemcpyKind kind) {
  return with_symbol(symbol, offset, bytes,
                     [&](void* to) { return cudaMemcpy(to, from, bytes, kind); });
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset,
                                 cudaMemcpyKind kind) {
  return with_symbol(symbol, offset, bytes,
                     [&](void* from) { return cudaMemcpy(to, from, bytes, kind); });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes,
                                    size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  return with_symbol(symbol, offset, bytes,
                     [&](void* to) { return cudaMemcpyAsync(to, from, bytes, kind, stream); });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return with_symbol(symbol, offset, bytes,
                     [&](void* from) { return cudaMemcpyAsync(to, from, bytes, kind, stream); });
}

cudaError_t cudaMemset(void* to, int value, size_t bytes) {
  return done(cuMemsetD8(address_of(to), low_byte(value), bytes));
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return done(cuMemsetD8Async(address_of(to), low_byte(value), bytes, stream));
}

cudaError_t cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return done(cuMemsetD2D8(address_of(to), pitch, low_byte(value), width, height));
}

cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
  return done(cuMemsetD2D8Async(address_of(to), pitch, low_byte(value), width, height, stream));
}

cudaError_t cudaMallocAsync(void** start, size_t bytes, cudaStream_t stream) {
  return done(cuMemAllocAsync(as_address(start), bytes, stream));
}

cudaError_t cudaFreeAsync(void* start, cudaStream_t stream) {
  return done(cuMemFreeAsync(address_of(start), stream));
}

cudaError_t cudaMemPrefetchAsync(const void* start, size_t bytes, cudaMemLocation /*location*/,
                                 unsigned flags, cudaStream_t stream) {
  return done(cuMemPrefetchAsync(address_of(start), bytes, {}, flags, stream));
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* start, size_t bytes,
                                     unsigned flags) {
  return done(cuStreamAttachMemAsync(stream, address_of(start), bytes, flags));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return done(cuStreamSynchronize(stream)); }
cudaError_t cudaStreamQuery(cudaStream_t stream) { return done(cuStreamQuery(stream)); }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return done(cuStreamWaitEvent(stream, event, flags));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return done(cuEventRecord(event, stream));
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return done(cuEventRecordWithFlags(event, stream, flags));
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return done(cuStreamIsCapturing(stream, reinterpret_cast<CUstreamCaptureStatus*>(status)));
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long*, cudaGraph_t*, const cudaGraphNode_t**,
                                     const cudaGraphEdgeData**, size_t*) {
  return cudaStreamIsCapturing(stream, status);
}

cudaError_t cudaStreamGetDevice(cudaStream_t /*stream*/, int* device) {
  return cudaGetDevice(device);
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return done(cuStreamGetFlags(stream, flags));
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return done(cuStreamGetId(stream, id));
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return done(cuStreamGetPriority(stream, priority));
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                             unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* status) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  if (flags == cudaEnableDefault) flags = cudaEnablePerThreadDefaultStream;
#endif
  return done(cuGetProcAddress(name, function, static_cast<int>(version), flags,
                               reinterpret_cast<CUdriverProcAddressQueryResult*>(status)));
}

cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* status) {
  return cudaGetDriverEntryPointByVersion(name, function, CUDART_VERSION, flags, status);
}
